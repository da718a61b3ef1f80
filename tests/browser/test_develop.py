"""The page "Build a model", as an epidemiologist would use it."""

import json
import re
import tomllib

import riskcore
from riskcore.analyses.record import study_file
from riskcore.models.equation import ModelFile
from tests.support import ROOT

STUDY = "replicates = 5\n" + (ROOT / "examples" / "develop.toml").read_text()


def open_tab(tab, name):
    tab.page.get_by_role("tab", name=name).click()
    assert tab.idle().errors() == []
    return tab.text()


def test_a_study_file_gives_every_tab_and_a_model_that_loads_back(tab):
    tab.open("develop").open_study(STUDY)
    expected = riskcore.run(tomllib.loads(STUDY))
    assert tab.answer() == expected.answer
    assert tab.download("Study file").decode() == study_file(expected)
    assert "How often each predictor was chosen" in tab.text()

    assert "At a cut-off of 29%" in open_tab(tab, "Performance")
    assert "At a cut-off of 30%" in tab.slide("Cut-off", 2).text()
    assert "V over time" in open_tab(tab, "Studies and time")
    assert "Reclassification" in open_tab(tab, "New marker")
    assert "20.0 per candidate parameter" in open_tab(tab, "Data")
    open_tab(tab, "Shapes and outliers")
    assert "Risk along albumin" in tab.choose("Predictor to draw", "albumin").text()
    assert tab.click("Show who they are").errors() == []

    report = tab.download("Report").decode()
    assert "At a cut-off of 30%" in report and "Risk along albumin" in report

    assert "Nomogram" in open_tab(tab, "Use it")
    content = tab.download("Model file")
    assert json.loads(content) == expected.summary["model"]
    model = ModelFile.parse(content)
    person = {name: own.typical for name, own in model.inputs.items()} | {"bili": 8}
    assert f"{model.predict(person, 'f'):.1%}" in tab.fill("bili", 8).text()
    assert f"{model.predict(person, 'f'):.1%}" in tab.reload().text()
    assert "must be above 0" in tab.fill("bili", 0).errors()[0]
    assert "Give a number for 'bili'" in tab.fill("bili", "").errors()[0]
    assert tab.fill("bili", 8).choose("edema", "0.5").errors() == []
    assert f"{model.predict(person | {'edema': 0.5}, 'f'):.1%}" in tab.text()

    tab.click("Validate a saved model").upload("model.json", content, label="Model file")
    assert "the data that the model was built on" in tab.answer()
    tab.upload("other.json", "{}", label="Model file")
    assert "not a riskcore model file" in tab.errors()[0]


def test_the_controls_build_a_model_with_a_new_predictor(tab):
    name = "**well** <b>fed</b>"  # must stay text
    tab.open("develop").example()
    assert "from age, bili, albumin and protime" in tab.answer()
    assert "had a competing event" in tab.text()
    tab.click("Advanced").choose("Check for overfitting", "No check")

    tab.click("Make new predictors").choose("Operation", "Is column ≥ value?")
    tab.choose("Column", "albumin").fill("Value", 3.5).fill("Name of the new predictor", name)
    assert f"from age, bili, protime and {name}" in tab.click("Add predictor").answer()
    open_tab(tab, "Use it")
    assert f"{name} = 1 if albumin ≥ 3.5, else 0" in tab.text()
    tab.click("Remove").click("Use later visits").fill("Predict from (years after entry)", 2)
    assert "7 predictors" in tab.answer()
    assert (
        40
        < float(tab.widget("stNumberInput", re.compile("^age")).locator("input").input_value())
        < 60
    )
    tab.choose("Kind of model", "Cox")
    assert tab.errors() == [] and "rival score" in open_tab(tab, "Use it")
    assert "Their effects on the competing event" in open_tab(tab, "Predictors")


def test_chosen_markers_follow_the_landmark(tab):
    roles = (
        (ROOT / "examples/compare.toml").read_text().partition("[cohort]")[2].partition("\n[")[0]
    )
    asked = 'predictors = {candidates = ["age", "bili"]}\nevaluation = {validation = "apparent"}'
    tab.open("cohort").open_study(f'analysis = "develop"\n{asked}\n[cohort]{roles}')
    assert "from age and bili." in tab.go("Build a model").answer()
    tab.click("Use later visits").fill("Predict from (years after entry)", 2)
    assert "from age, bili:latest and bili:mean." in tab.answer()
    assert "from age and bili." in tab.fill("Predict from (years after entry)", 0).answer()
