"""What the develop analysis hands over: the model file, the points, and a marker's verdict."""

import json

import numpy as np
import pandas as pd
import pytest

import riskcore
from riskcore.analyses.develop import charts, report
from riskcore.analyses.develop.report.common import model_of
from riskcore.analyses.develop.report.performance import marker_answer
from riskcore.errors import RiskcoreError
from riskcore.io import examples, load
from riskcore.models.equation import ModelFile
from tests.developing import breast, cohort, metric, points_from, risks, run, simulated, validate
from tests.support import ROOT, dataset, gbsg

PBC = examples.SPECS["pbc"]


def test_only_new_people_with_the_same_outcome_get_a_verdict():
    frame = simulated(1200).rename(columns={"status": "death"}).eval("cvd = death")
    first, second = frame[:600], frame[600:]
    built = run(cohort(first, ["x0"], status="death"))
    assert "death = 1" in built.answer and "death = 1" in report.files(built)["model.json"]
    assert "(death = 1) within 5 years are on average" in (
        validate(built, cohort(second, ["x0"], status="death")).answer
    )
    other = validate(built, cohort(second, ["x0"], status="cvd")).answer
    assert other.startswith("The model predicts “death = 1”, but this cohort's event is “cvd = 1”")
    resaved = first[::-1].assign(extra=1)
    same = validate(built, cohort(resaved, ["x0", "x1"], status="death")).answer
    assert same.startswith("These are the data that the model was built on")
    assert "on average" not in other + same


def test_a_model_file_of_format_1_opens_whole_and_gives_the_same_risks():
    text = (ROOT / "tests/reference/model_format_1.json").read_text()
    old, model = json.loads(text), ModelFile.parse(text)
    person = {"age": 60, "bili": 3, "albumin": 3.1, "protime": 11, "edema": 0.5}
    x = person | {"bili": np.log(3)}
    score = sum(own["coefficients"][0] * x[own["term"]["name"]] for own in old["effects"])
    for sex, baseline in old["baseline_risk"].items():
        expected = 1 - (1 - baseline) ** np.exp(score - old["centre"])
        assert model.predict(person, sex) == pytest.approx(expected, rel=1e-12)
    kept = model.model_dump(mode="json", exclude_unset=True)
    assert kept == old | {"format_version": 2, "outcome": None, "fingerprint": None}
    assert ModelFile.parse(model.model_dump_json()) == model
    data = load(PBC.model_copy(update={"fixed": ("edema",), "strata": ("sex",)}))
    assert "does not say which event" in run(data, None, saved_model=text).answer


def test_a_code_takes_only_its_own_values():
    frame = simulated(400).eval("sex = 1 + (x1 > 0)")
    built = run(cohort(frame, ["x0", "sex"]))
    for wrong, message in ({"sex": 1.5}, "one of: 1, 2"), ({"x0": None}, "a number for 'x0'"):
        with pytest.raises(RiskcoreError, match=message):
            model_of(built).predict({"x0": 0, "sex": 1} | wrong)
    recoded = validate(built, cohort(frame.eval("sex = sex - 1"), ["x0", "sex"]))
    assert any("Check the coding of 'sex'" in note for note in recoded.notes)


def test_the_points_of_every_pbc_patient_are_near_the_calculator():
    result, people = run(load(PBC), 5), dataset("survival", "pbcseq").query("day == 0")
    total = sum(
        points_from(own, people[name]) for name, own in result["points"].groupby("predictor")
    )
    gap = np.abs(result["points_risk"].risk.to_numpy()[total] - risks(result, people))
    assert gap.max() < 0.1 and np.quantile(gap, 0.95) < 0.05
    assert result.summary["points_gap"]["largest"] == pytest.approx(gap.max())


def test_points_that_would_mislead_are_left_out_with_a_note():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    ill = rng.logistic(size=1500) < 3 * frame.a * frame.b
    data = cohort(frame.assign(status=1 * ill, time=2 - 1.5 * ill), ["a", "b"])
    result = run(data, 1, model={"kind": "logistic", "interactions": [["a", "b"]]})
    assert "points" not in result.tables
    assert any(note.startswith("There is no points score") for note in result.notes)


def test_rulers_are_in_the_files_units_and_marked_along_their_length():
    logged = {"lpgr": {"operation": "log", "of": ["pgr"], "value": 1}}
    result = run(breast(["pgr", "nodes"]), transforms=logged, model={"selection": "mfp"})
    rulers = dict(list(result["nomogram"].query("kind == 'predictor'").groupby("ruler")))
    pgr, nodes = rulers["pgr (for lpgr)"], rulers["nodes"]
    assert pgr.label.astype(float).max() > 500
    assert nodes.points.diff().abs().max() < 0.3 * np.ptp(nodes.points)
    d = gbsg()
    bands = dict(list(result["points"].groupby("predictor")))
    total = points_from(bands["pgr (for lpgr)"], d.pgr) + points_from(bands["nodes"], d.nodes)
    assert np.abs(result["points_risk"].risk.to_numpy()[total] - risks(result, d)).max() < 0.1


def test_a_short_ruler_is_labelled_at_both_ends():
    short = {"label": ["100", "120", "140", "160"], "points": [0.0, 1, 2, 3]}
    figure = charts.nomogram(pd.DataFrame({"kind": "predictor", "ruler": "sbp"} | short), {})
    assert list(figure.data[1].text) == ["100", "", "", "160"]


def test_a_replacement_is_judged_against_what_it_replaces():
    """x1 adds to x0, by its likelihood ratio, but is the weaker of the two."""
    data = cohort(simulated(1000, effects=(0.9, 0.3)), ["x0", "x1"])
    for new, old, verdict in ("x1", "x0", "worse"), ("x0", "x1", "better"):
        result = run(data, added_value={"markers": [new], "replaces": [old]}, replicates=8)
        assert result["marker_tests"].p.max() < 0.001
        assert marker_answer(result).endswith(f"ranks people {verdict} for it.")


def test_a_markers_intervals_are_as_wide_as_its_gains_vary_between_cohorts():
    def added(seed, **settings):
        data = cohort(simulated(500, seed), ["x0", "x1"])
        model = {"kind": "logistic", "compare": []}
        return run(data, model=model, added_value={"markers": ["x1"]}, **settings)

    others = [added(seed) for seed in range(1, 26)]
    assert np.isnan(metric(others[0], "nri", "lower"))  # none without refits
    result = added(0, replicates=60)

    def width_over_spread(name):
        se = (metric(result, name, "upper") - metric(result, name)) / 2
        return se / np.std([metric(own, name) for own in others])

    assert [width_over_spread("nri"), width_over_spread("idi")] == pytest.approx([1, 1], abs=0.35)
    assert width_over_spread("nri_categorical") > 1  # the bootstrap errs wide for a step function


def test_a_marker_that_moves_nobody_between_categories_still_has_an_interval():
    data = cohort(simulated(150, seed=3), ["x0", "x2"])
    result = run(data, added_value={"markers": ["x2"], "cutoffs": [0.8]}, replicates=30)
    assert metric(result, "nri_categorical") == 0
    limits = (metric(result, "nri_categorical_corrected", side) for side in ("lower", "upper"))
    assert next(limits) < 0 < next(limits)


def test_frames_with_no_complete_case_run_as_their_file_does(tmp_path):
    frame = simulated(300).round(6)
    frame.loc[:149, "x1"], frame.loc[150:, "x2"] = np.nan, np.nan
    data, quick = cohort(frame, ["x0", "x1", "x2"]), {"predictors": {"imputations": 2}}
    frame.to_csv(tmp_path / "data.csv", index=False)
    from_file = load(data.spec.model_copy(update={"file": "data.csv"}), tmp_path)
    study = {"analysis": "develop", "evaluation": {"validation": "apparent"}} | quick
    expected = riskcore.analyses.make_study(study | {"cohort": from_file.spec})
    *_, last = riskcore.analyses.steps(expected, from_file)
    pd.testing.assert_frame_equal(riskcore.run(study, data)["metrics"], last.result["metrics"])
