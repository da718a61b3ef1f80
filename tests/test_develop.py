"""The develop analysis from settings to tables."""

import re
import tomllib
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import riskcore
from riskcore.analyses import study_text
from riskcore.analyses.develop import on_demand, report
from riskcore.analyses.develop.report.common import model_of
from riskcore.analyses.develop.report.use import equation_lines
from riskcore.errors import RiskcoreError
from riskcore.io import examples, load
from riskcore.models import fit_cox
from tests.developing import (
    FIVE,
    breast,
    coefficients,
    cohort,
    metric,
    points_from,
    risks,
    run,
    simulated,
    validate,
)
from tests.support import ROOT, dataset, gbsg, reference, shared

EIGHT = ("age", "meno", "size", "grade", "lognodes", "logpgr", "loger", "hormon")


def pima(part):
    d = dataset("MASS", part)
    frame = d.assign(status=1 * (d.type == "Yes"), time=np.where(d.type == "Yes", 0.5, 2))
    return cohort(frame, ["age", "bmi", "glu", "ped"])


def test_the_shared_study_runs_as_written(tmp_path):
    result = riskcore.run(shared("studies/develop_pbc.toml"))
    assert list(coefficients(result).index) == ["age", "bili", "albumin", "protime", "edema"]
    assert result["candidates"].set_index("predictor").missing["platelet"] == 4
    assert result["ledger"].people.tolist() == [312, -4, 308]
    assert metric(result, "harrell_c_corrected") < metric(result, "harrell_c")
    assert {"royston_d_corrected", "schemper_v_corrected"} <= set(result["metrics"].metric)
    riskcore.api.save(result, tmp_path)
    assert (tmp_path / "model.json").exists()


@pytest.mark.parametrize("strata", [(), ("meno",)])
def test_c_d_and_v_over_time_match_r(strata):
    result = run(breast(strata=strata), evaluation={"times": ["730 days", "1825 days"]})
    cases, suffix = reference("c_d_v"), "_stratified" * bool(strata)
    c, d = cases["harrell" + suffix], cases["royston" + suffix]
    v = cases["schemper_stratified" if strata else "schemper_gbsg"]["values"]["V"]
    expected = {
        "harrell_c": [c["overall"]["C"], c["truncated"]["730"]["C"], c["truncated"]["1825"]["C"]],
        "royston_d": [d.get("overall", d)["D"], d["at_tau"]["730"]["D"], d["at_tau"]["1825"]["D"]],
        "schemper_v": [v[3], v[0], v[2]],
    }
    for name, values in expected.items():
        rows = result["metrics"].query(f"metric == '{name}'")
        assert rows.estimate.tolist() == pytest.approx(values, rel=1e-6)
        assert (rows.landmark * 365.25).tolist() == pytest.approx([np.nan, 730, 1825], nan_ok=True)
        assert ((rows.lower < rows.estimate) & (rows.estimate < rows.upper)).all()
    assert coefficients(result).to_dict() == pytest.approx(c["coef"], rel=1e-6)
    assert len(result["studies"]) == (9 if strata else 3)


def test_events_after_the_horizon_can_be_ignored():
    d, result = gbsg(), run(breast(), 2, model={"cut_at_horizon": True})
    fit = fit_cox(d[list(FIVE)], 0, d.rfstime.clip(0, 730.5), d.status * (d.rfstime < 730.5))
    assert coefficients(result).tolist() == pytest.approx(fit.coef)


def test_optimism_matches_rms_and_shrinks_the_model():
    result, expected = (
        run(breast(EIGHT), replicates=200),
        reference("development")["bootstrap_optimism"],
    )
    allowed = 4 * np.sqrt(100 / 200 + 0.1)
    c, shrinkage = metric(result, "harrell_c"), result.summary["shrinkage"]
    assert c == pytest.approx(expected["c_apparent"], abs=1e-5)
    optimism = c - metric(result, "harrell_c_corrected")
    assert optimism == pytest.approx(expected["c_optimism"], abs=allowed * expected["c_mc_sd_b100"])
    assert result["optimism"].mc_se[0] < expected["c_mc_sd_b100"] / np.sqrt(2) / 2  # half of rms's
    assert metric(result, "schemper_v_corrected") < metric(result, "schemper_v")
    assert shrinkage == pytest.approx(
        expected["slope_corrected"], abs=allowed * expected["slope_mc_sd_b100"]
    )
    model, d = model_of(result), gbsg()
    shrunk = np.concatenate([effect.coefficients for effect in model.effects])
    assert shrunk == pytest.approx(shrinkage * coefficients(result).to_numpy())
    score = d[list(EIGHT)].to_numpy() @ shrunk - model.centre
    breslow = sum(
        1 / np.exp(score[d.rfstime >= t]).sum()
        for t in d.query("status == 1 and rfstime <= 1825").rfstime
    )
    assert model.baseline_risk["everyone"] == pytest.approx(1 - np.exp(-breslow), rel=1e-3)


def test_the_bootstrap_repeats_selection_so_noise_is_exposed():
    frame = simulated(250, effects=(0,) * 15)
    result = run(
        cohort(frame, frame.columns[:15]), replicates=40, model={"selection": "backward_aic"}
    )
    kept = list(coefficients(result).index)
    fixed = run(cohort(frame, kept), replicates=40)
    assert metric(result, "harrell_c_corrected") < metric(fixed, "harrell_c_corrected") - 0.02
    assert result.summary["shrinkage"] < 0.5
    assert result["stability"].chosen.between(0.01, 0.99).sum() >= 12


def test_a_logistic_model_and_its_validation_match_r():
    built, expected = run(pima("Pima.tr"), 1, model={"kind": "logistic"}), reference("binary")
    fit, calibration = expected["logistic"], expected["calibration"]
    assert coefficients(built).tolist() == pytest.approx(list(fit["coef"].values()), rel=1e-6)
    assert coefficients(built, "se").tolist() == pytest.approx(list(fit["se"].values()), rel=1e-6)
    tested = validate(built, pima("Pima.te"))
    for result, case in (built, "hosmer_lemeshow_fit"), (tested, "hosmer_lemeshow_test"):
        wanted = [fit[case][key] for key in ("chisq", "df", "p")]
        assert list(result.summary["hosmer_lemeshow"].values()) == pytest.approx(wanted, rel=1e-6)
    names = {"calibration_slope": "slope", "calibration_in_the_large": "in_the_large"}
    for name, key in (names | {"oe_ratio": "o_over_e", "brier": "brier"}).items():
        assert metric(tested, name) == pytest.approx(calibration[key], rel=1e-6)
        if name in names:
            se = (metric(tested, name, "upper") - metric(tested, name)) / 1.959964
            assert se == pytest.approx(calibration[f"{key}_se"], rel=1e-5)
    assert metric(tested, "harrell_c") == pytest.approx(expected["delong"]["auc"][1])
    d = dataset("MASS", "Pima.te")
    risk, ill = risks(built, d), (d.type == "Yes").to_numpy()
    assert metric(tested, "r2") == pytest.approx(np.corrcoef(risk, ill)[0, 1] ** 2)
    at = tested["cutoffs"].query("cutoff == 0.3").iloc[0]
    assert (at.sensitivity, at.specificity) == pytest.approx(
        ((risk[ill] >= 0.3).mean(), (risk[~ill] < 0.3).mean())
    )
    benefit = tested["net_benefit"].query(
        "schedule == 'model' and threshold in (0.1, 0.2, 0.3, 0.5)"
    )
    assert benefit.estimate.tolist() == pytest.approx(expected["net_benefit"]["new"])


def test_a_cox_model_carried_to_a_second_cohort_matches_r(tmp_path):
    expected, d = reference("development")["external_calibration"], dataset("survival", "rotterdam")
    d = d[d.nodes > 0].assign(
        rfstime=d.rtime.where(d.recur == 1, d.dtime), status=d.recur | d.death
    )
    names = ["age", "nodes", "pgr", "hormon"]
    transforms = {"logpgr": {"operation": "log", "of": ["pgr"], "value": 1}}
    built = run(breast(names, d, log=("nodes",)), transforms=transforms)
    (tmp_path / "model.json").write_text(report.files(built)["model.json"])
    (tmp_path / "study.toml").write_text('analysis = "develop"\nmodel_file = "model.json"')
    tested = riskcore.run(tmp_path / "study.toml", breast(names))  # read without the logarithm
    assert metric(tested, "calibration_slope") == pytest.approx(expected["slope"], rel=1e-6)
    assert metric(tested, "oe_ratio") == pytest.approx(expected["o_over_e"], rel=1e-6)
    assert risks(built, gbsg()).mean() == pytest.approx(expected["expected"], rel=1e-6)
    again = riskcore.run(tomllib.loads(study_text(tested.spec)), breast(names))
    pd.testing.assert_frame_equal(again["metrics"], tested["metrics"])
    assert report.exhibits(tested) and "validated unchanged" in report.methods(tested)["Methods"]


def test_mfp_from_a_study_file_finds_the_published_model():
    transforms = {
        "pgr1": {"operation": "add", "of": ["pgr"], "value": 1},
        "grade2": {"operation": "at_least", "of": ["grade"], "value": 2},
        "grade3": {"operation": "at_least", "of": ["grade"], "value": 3},
    }
    data = breast(["age", "meno", "size", "nodes", "pgr", "er", "grade", "hormon"])
    model = {"selection": "mfp", "ties": "breslow", "force": ["hormon"]}
    result = run(data, transforms=transforms, model=model, replicates=2)
    published = {"age^-2", "age^-0.5", "nodes^-2", "nodes^-1", "pgr1^0.5", "grade2", "hormon"}
    assert set(coefficients(result).index) == published
    assert set(result["strategies"].strategy) == {"none", "backward_aic", "backward_p", "mfp"}
    assert result["stability"].curved.sum() > 0
    assert result["nomogram"].ruler.str.startswith("age (").any()  # risk falls with age, then rises


@cache
def elaborate(kind):
    """Every sort of term at once."""
    frame = gbsg().assign(grade=lambda d: d.grade.map({1: "low", 2: "mid", 3: "high"}))
    data = breast(
        ["age", "size", "nodes", "pgr", "grade", "hormon"], frame, strata=("meno",), log=("size",)
    )
    transforms = {
        "worst": {"operation": "categories", "of": ["grade"], "groups": {"no": ["low", "mid"]}}
    }
    model = {
        "kind": kind,
        "selection": "mfp",
        "splines": ["age"],
        "interactions": [["worst", "size"]],
        "alpha": 0.2,
        "force": ["age", "hormon", "worst × size"],
        "compare": [],
    }
    return frame, data, run(data, 3, transforms=transforms, model=model)


@pytest.mark.parametrize("kind", ["cox", "logistic"])
def test_the_model_file_and_the_printed_equation_give_the_same_risks(kind):
    frame, data, built = elaborate(kind)
    assert {term.coding for term in model_of(built).terms} >= {"spline", "powers", "interaction"}
    tested = validate(built, data)
    for name in "harrell_c", "brier", "oe_ratio":
        assert metric(tested, name) == pytest.approx(metric(built, name), rel=1e-12)
    text = "\n".join(equation_lines(model_of(built))[1:]).replace("\n  ", " ").replace("×", "*")
    text = re.sub(r"1 if worst is (\w+), else 0", r"worst == '\1'", text).replace("^", "**")
    for _, person in frame.head(25).iterrows():
        names = dict(
            person, worst="high" if person.grade == "high" else "no", ln=np.log, exp=np.exp
        )
        exec(text.replace(" in the stratum ", "_"), names)
        expected = model_of(built).predict(person, str(person.meno))
        assert names[f"risk_{person.meno}"] == pytest.approx(expected, abs=1e-5)
    assert len(report.exhibits(built)) > 12


def test_a_second_cohort_may_order_its_categories_differently():
    frame, _, built = elaborate("cox")
    rest = frame[frame.grade != "high"]
    data = breast(["age", "size", "nodes", "pgr", "grade", "hormon"], rest, strata=("meno",))
    tested = validate(built, data)
    expected = tested.summary["observed_risk"] / risks(built, rest, "meno").mean()
    assert metric(tested, "oe_ratio") == pytest.approx(expected)


def test_points_and_nomogram_agree_with_the_equation():
    result = run(
        breast(["age", "nodes", "hormon", "grade"], log=("nodes",), categorical=("grade",))
    )
    marks, d = result["nomogram"], gbsg()
    person = marks[marks.kind == "predictor"].groupby("ruler").nth(1).set_index("ruler")
    scale = marks[marks.kind == "risk"]
    cloglog = np.log(-np.log1p(-scale.label.str.rstrip("%").astype(float) / 100))
    read = 1 - np.exp(-np.exp(np.interp(person.points.sum(), scale.points, cloglog)))
    values = person.label.astype(float).to_dict() | {"grade": person.label["grade"]}
    assert read == pytest.approx(model_of(result).predict(values), abs=1e-4)
    total = 0
    for name, bands in result["points"].groupby("predictor"):
        total += points_from(bands, d[name])
    own = run(breast(["total"], d.assign(total=total)))
    assert result["points_c"].estimate[0] == pytest.approx(metric(own, "harrell_c"))
    by_points = result["points_risk"].risk.to_numpy()[total]
    assert np.abs(by_points - risks(result, d.astype({"grade": str}))).mean() < 0.03


@pytest.mark.parametrize(("share", "imputed"), [(0.04, False), (0.3, True)])
def test_imputation_is_the_default_when_over_5_percent_would_be_lost(share, imputed):
    frame = simulated(1500)
    whole = run(cohort(frame, ["x0", "x1"]))
    frame.loc[: 1500 * share - 1, "x0"] = np.nan
    result = run(cohort(frame, ["x0", "x1"]), replicates=3)
    assert result.spec.predictors.missing == ("impute" if imputed else "complete_cases")
    assert (
        result.summary["people"] == result["ledger"].people.iloc[-1] == (1500 if imputed else 1440)
    )
    assert sum("left out" in note for note in result.notes) == (not imputed)
    measured = coefficients(run(cohort(frame.dropna(), ["x0", "x1"])))
    assert coefficients(result)["x0"] == pytest.approx(measured["x0"], abs=0.05)
    assert coefficients(result, "se")["x0"] > coefficients(whole, "se")["x0"]
    again = riskcore.run(tomllib.loads(study_text(result.spec)), cohort(frame, ["x0", "x1"]))
    pd.testing.assert_frame_equal(again["metrics"], result["metrics"])


def test_history_at_a_landmark_matches_a_table_made_by_hand():
    data = load(examples.SPECS["pbc"].model_copy(update={"competing_codes": ()}))
    predictors = {"landmark": 2, "candidates": ["age", "bili:mean", "albumin:latest"]}
    result = run(data, 3, predictors=predictors)
    d = dataset("survival", "pbcseq").query("day <= 730.5 and futime > 730.5")
    people = (
        d.assign(bili=np.log(d.bili))
        .groupby("id")
        .agg(
            {
                "age": "first",
                "bili": "mean",
                "albumin": "last",
                "futime": "first",
                "status": "first",
            }
        )
    )
    fit = fit_cox(people.iloc[:, :3], 0, people.futime - 730.5, people.status == 2)
    assert coefficients(result).tolist() == pytest.approx(fit.coef, rel=1e-6)
    person = {"age": 50, "bili:mean": 2, "albumin:latest": 3}
    expected = fit.risk([[50, np.log(2), 3]], 0, 3 * 365.25)[0]
    assert model_of(result).predict(person) == pytest.approx(expected, rel=1e-6)
    early = run(data, 3, predictors={"landmark": 0.1})  # nobody has been back yet
    assert not any(name.endswith(":mean") for name in early.spec.predictors.candidates)


def test_competing_events_get_a_logistic_model_of_the_cumulative_incidence():
    rng = np.random.default_rng(1)
    x = rng.integers(2, size=20_000)
    times = np.array(
        [rng.uniform(1, 12, len(x)), rng.exponential(10 / (1 + x)), rng.exponential(5, len(x))]
    )
    frame = pd.DataFrame({"x": x, "time": times.min(axis=0), "status": times.argmin(axis=0)})
    data, rate = cohort(frame, ["x"], competing_codes=(2,)), np.array([0.1, 0.2])
    truth = rate / (rate + 0.2) * (1 - np.exp(-5 * (rate + 0.2)))
    assert risks(run(data, 5), pd.DataFrame({"x": [0, 1]})) == pytest.approx(truth, abs=0.015)


@pytest.mark.parametrize("kind", ["cox", "logistic"])
def test_a_sampling_weight_counts_as_that_many_people_but_adds_no_precision(kind):
    frame = simulated(3000, effects=(0.7, 0.4))
    sample = frame[(frame.status == 1) | (frame.index % 5 == 0)].eval("w = 5 - 4 * status")
    whole = run(
        cohort(sample.loc[sample.index.repeat(sample.w)], ["x0", "x1"]), model={"kind": kind}
    )
    result = run(cohort(sample, ["x0", "x1"], weight="w"), model={"kind": kind})
    for name in set(whole["metrics"].metric):
        close = 2e-3 if name.endswith("_d") else 1e-6  # normal scores depend a little on the count
        assert metric(result, name) == pytest.approx(metric(whole, name), abs=close)
    assert risks(result, frame[:50]) == pytest.approx(risks(whole, frame[:50]))
    assert (coefficients(result, "se") > 1.1 * coefficients(whole, "se")).all()


def test_a_study_that_ends_before_the_horizon_gets_no_risk_there():
    frame = simulated(900).assign(study=np.repeat(["long", "longer", "short"], 300))
    cut = (frame.study == "short") & (frame.time > 2)
    frame.loc[cut, ["time", "status"]] = 2, 0
    result = run(cohort(frame, ["x0", "x1"], strata=("study",)), 5, replicates=5)
    assert list(model_of(result).baseline_risk) == ["long", "longer"]
    assert metric(result, "oe_ratio") == pytest.approx(1, abs=0.03)
    assert any("ends before 5 years in 'short'" in note for note in result.notes)


def test_a_marker_is_judged_as_an_addition_or_a_replacement():
    data, d = pima("Pima.tr"), dataset("MASS", "Pima.tr")
    settings = {"model": {"kind": "logistic"}, "replicates": 5}
    result = run(data, 1, added_value={"markers": ["glu", "ped"], "cutoffs": [0.3]}, **settings)
    logistic = {"model": settings["model"]}
    old = risks(run(data, 1, predictors={"candidates": ["age", "bmi"]}, **logistic), d)
    new, ill = risks(run(data, 1, **logistic), d), (d.type == "Yes").to_numpy()
    moves = {
        "nri": np.sign(new - old),
        "idi": new - old,
        "nri_categorical": 1 * (new >= 0.3) - (old >= 0.3),
    }
    for name, move in moves.items():
        assert metric(result, name) == pytest.approx(move[ill].mean() - move[~ill].mean())
    ratio = 2 * np.log(np.where(ill, new / old, (1 - new) / (1 - old))).sum()
    assert result["marker_tests"].loc[0, ["chi_square", "df"]].tolist() == pytest.approx([ratio, 2])
    up = result["reclassification"].query("outcome == 'event' and without_marker == 'under 30%'")
    assert up.people.iloc[1] == ((old < 0.3) & (new >= 0.3) & ill).sum()
    assert metric(result, "delta_c") == pytest.approx(result["marker_models"].estimate.diff()[1])
    assert np.isfinite(metric(result, "delta_c_corrected"))
    swapped = run(data, 1, added_value={"markers": ["glu"], "replaces": ["bmi"]}, **logistic)
    assert swapped["marker_models"].predictors.tolist() == ["age, bmi, ped", "age, ped, glu"]
    assert swapped["marker_tests"].adding.tolist() == ["glu", "bmi"]
    assert report.exhibits(swapped)


def test_shapes_show_a_curve_that_a_line_misses():
    rng = np.random.default_rng(2)
    x = rng.uniform(1, 9, 5000)
    ill = rng.random(5000) < expit(6 / x - 3)
    frame = pd.DataFrame({"x": x, "status": 1 * ill, "time": 2.0 - 1.5 * ill})
    table = run(cohort(frame, ["x"]), 1, model={"kind": "logistic"})["shapes"]
    error = (logit(table.risk) - (6 / table.value - 3)).abs().groupby(table.coding).mean()
    assert len(error) == 5
    assert error["fractional polynomial"] < 0.1 < 0.3 < error["linear"]


def test_an_outlier_is_found_and_named_on_screen_only():
    frame = simulated(300).assign(id=lambda d: "P" + d.index.astype(str))
    frame.loc[7, ["x1", "time", "status"]] = 6, 11, 0
    data = cohort(frame, ["x0", "x1"], id="id")
    result = run(data)
    worst = on_demand.most_influential(model_of(result), result.spec, data).iloc[0]
    without = coefficients(run(cohort(frame.drop(7), ["x0", "x1"])))
    actual = ((coefficients(result) - without) / coefficients(result, "se"))["x1"]
    assert worst.tolist()[:2] == ["P7", "x1"] and actual < worst.iloc[2] < -1
    assert any("One person moves the coefficient of 'x1'" in note for note in result.notes)
    assert not any("P7" in table.to_csv() for table in result.tables.values())


@pytest.mark.parametrize("kind", ["cox", "logistic"])
def test_a_model_may_end_with_no_predictor(kind):
    data = cohort(simulated(300, effects=(0, 0)), ["x0", "x1"])
    result = run(data, model={"kind": kind, "selection": "backward_p", "alpha": 1e-6}, replicates=3)
    assert result.answer.startswith("None of the 2 candidates")
    assert metric(result, "harrell_c") == 0.5
    assert model_of(result).predict({}) == pytest.approx(result.summary["observed_risk"], abs=0.005)
    assert report.exhibits(result)


def test_transforms_work_in_the_files_units():
    transforms = {
        "large": {"operation": "at_least", "of": ["size"], "value": 30},
        "mix": {"operation": "sum", "of": ["pgr", "er"], "weights": [0.01, 0.02]},
        "per_node": {"operation": "ratio", "of": ["size", "nodes"]},
        "grades": {"operation": "categories", "of": ["grade"], "groups": {"low": [1, 2]}},
    }
    result = run(
        breast(["size", "pgr", "er", "nodes", "grade"], log=("size",)), transforms=transforms
    )
    d = gbsg()
    X = np.column_stack(
        [d["size"] >= 30, 0.01 * d.pgr + 0.02 * d.er, d["size"] / d.nodes, d.grade == 3]
    )
    assert list(coefficients(result).index) == ["large", "mix", "per_node", "grades=3"]
    assert coefficients(result).tolist() == pytest.approx(fit_cox(X, 0, d.rfstime, d.status).coef)


def test_correlated_candidates_and_thin_categories_are_named():
    frame = simulated(200).eval("twin = x0 + 0.2 * x2")
    frame["rare"] = 1 * frame.index.isin([*frame.index[frame.status == 1][:2], 100, 101, 102])
    notes = " ".join(run(cohort(frame, ["x0", "twin", "rare"])).notes)
    assert "'x0' and 'twin' are highly correlated" in notes
    assert "under 5 events where 'rare' is 1" in notes


@pytest.mark.parametrize(
    ("fixed", "settings", "message"),
    [
        (["x0", "spared"], {}, "'spared' grows without limit"),
        (["x0", "spared"], {"model": {"kind": "logistic"}}, "'spared' grows without limit"),
        (["x0", "x1", "both"], {}, "'both' is constant, or follows"),
        (["x0", "same"], {}, "'same' is constant"),
        (
            ["x0", "site"],
            {"horizon": 1, "model": {"kind": "logistic"}},
            "Too few events.*'site' takes 19",
        ),
        (["x0"], {"horizon": 50}, "Nobody is followed beyond the horizon"),
        (["x0"], {"horizon": 1e-6}, "No event falls within the horizon"),
        (["x0"], {"predictors": {"landmark": 40}}, "Nobody is left"),
        (["x0"], {"model": {"force": ["x9"]}}, "'force' cannot name 'x9'. Choose among: x0"),
        (["x0", "site"], {"model": {"splines": ["site"]}}, "'splines' cannot name 'site'"),
        (["x0"], {"model": {"interactions": [["x0", "x0"]]}}, "two different predictors"),
        (["x0"], {"transforms": {"l": {"operation": "log", "of": ["x0"]}}}, "'l' is undefined for"),
        (["x0"], {"transforms": {"l": {"operation": "ratio", "of": ["x0"]}}}, "needs two columns"),
        (["x0"], {"transforms": {"l": {"operation": "categories", "of": ["x0"]}}}, "too many"),
        (
            ["site"],
            {"transforms": {"l": {"operation": "sqrt", "of": ["site"]}}},
            "holds categories",
        ),
        (["x0"], {"saved_model": "[1"}, "not a riskcore model file"),
        (["x0"], {"saved_model": '{"format": "riskcore model", "format_version": 3}'}, "Upgrade"),
    ],
)
def test_bad_data_and_settings_get_a_message_that_names_the_cause(fixed, settings, message):
    frame = simulated(200).eval("both = x0 + x1\nsame = 3")
    frame["spared"] = frame.x2.where((frame.status == 0) & (frame.x2 > 1), 0)
    frame["site"] = [f"site {i % 20}" for i in range(200)]
    with pytest.raises(RiskcoreError, match=message):
        run(cohort(frame, fixed), **settings)


def test_a_saved_model_refuses_a_cohort_that_it_does_not_fit():
    frame, data, built = elaborate("cox")
    names = ["age", "size", "nodes", "pgr", "grade", "hormon"]
    wrong = {
        "needs 'size'": breast(names[::2], frame, strata=("meno",)),
        "none for 'everyone'": breast(names, frame),
        "takes 'grade' as categories": breast(names, strata=("meno",)),
        "category 'top'": breast(names, frame.replace("high", "top"), strata=("meno",)),
    }
    for message, other in wrong.items():
        with pytest.raises(RiskcoreError, match=message):
            validate(built, other)
    saved = report.files(built)["model.json"]
    with pytest.raises(RiskcoreError, match="'horizon' cannot be set"):
        run(data, 1, saved_model=saved)
    with pytest.raises(RiskcoreError, match="does not match an input"):
        run(data, None, saved_model=saved.replace('"name": "age"', '"name": "other"'))
    months = breast(names, frame.eval("age = 12 * age"), strata=("meno",))
    assert any("Check the unit of 'age'" in note for note in validate(built, months).notes)


def test_an_uploaded_study_cannot_name_a_file_on_the_server():
    text = (ROOT / "examples" / "develop.toml").read_text()
    with pytest.raises(RiskcoreError, match="only in a study file run from disk"):
        riskcore.analyses.parse_study(f'model_file = "model.json"\n{text}'.encode())


def test_a_bootstrap_that_mostly_fails_leaves_the_apparent_result_and_says_why():
    frame = simulated(300)
    ill, well = frame.index[frame.status == 1], frame.index[frame.status == 0]
    for j in range(5):  # each has a single event, which a third of the resamples miss
        exposed = frame.index.isin([ill[j], *well[10 * j : 10 * j + 10]])
        frame[f"rare{j}"] = exposed * (1 + frame.index / 300)  # a dose, so not a category
    result = run(cohort(frame, frame.filter(like="rare")), replicates=12)
    assert "before any allowance" in result.answer and "shrinkage" not in result.summary
    assert re.search("overfitting could not be measured.*'rare.'", result.notes[0])


@pytest.mark.parametrize("strata", [(), ("meno",)])
def test_the_answer_says_when_c_pairs_people_within_strata(strata):
    data = breast(["nodes", "size"], strata=strata)
    built = run(data)
    for result in (built, validate(built, data)):
        assert ("in the same stratum" in result.answer) == bool(strata)


def test_events_tied_with_a_cut_count_alike_in_any_time_unit():
    frame, found = simulated(600).assign(time=lambda d: np.ceil(d.time)), []
    for unit in ("years", "months"):
        data, cuts = cohort(frame, ["x0", "x1"], time_unit=unit), [f"{t} {unit}" for t in (1, 4, 5)]
        at = {"predictors": {"landmark": f"2 {unit}"}, "evaluation": {"times": cuts}}
        found.append(run(data, f"8 {unit}", **at)["metrics"].estimate)
    np.testing.assert_allclose(found[1], found[0], atol=1e-8)


@pytest.mark.parametrize("kind", ["cox", "logistic"])
def test_a_short_study_is_not_taken_for_a_risky_one(kind):
    """Both have the hazard 0.05 exp(x / 2). Follow-up is cut at 5 and at 15 years."""
    rng, people = np.random.default_rng(3), 6000
    x, short = rng.normal(size=people), np.arange(people) % 2
    onset, cut = rng.exponential(20 * np.exp(-x / 2)), np.where(short, 5, 15)
    known = {"x": x, "short": short, "time": np.minimum(onset, cut), "status": 1 * (onset < cut)}
    data = cohort(pd.DataFrame(known), ["x", "short"])
    result = run(data, None, model={"kind": kind})
    effect = result["coefficients"].set_index("term").loc["short"]
    assert effect.lower < 0 < effect.upper
    assert metric(result, "oe_ratio") == pytest.approx(1, abs=0.03)
    if kind == "cox":
        assert any("ends before 10 years in 'short = 1'" in note for note in result.notes)
        return
    assert result.spec.evaluation.horizon == 5
    assert result.summary["observed_risk"] == pytest.approx(np.mean(onset < 5))
    with pytest.raises(RiskcoreError, match="Nobody in 'short = 1' is followed"):
        run(data, 10, model={"kind": kind})


def test_follow_up_that_ends_at_an_age_does_not_inflate_the_effect_of_age():
    rng, people = np.random.default_rng(4), 8000
    age = rng.uniform(45, 70, people)
    onset, closing = rng.exponential(50, people), np.minimum(75 - age, 20)  # age has no effect
    known = {"age": age, "time": np.minimum(onset, closing), "status": 1 * (onset < closing)}
    result = run(cohort(pd.DataFrame(known), [], age="age"), None, model={"kind": "logistic"})
    effect = result["coefficients"].set_index("term").loc["age"]
    assert effect.lower < 0 < effect.upper
    assert "5 years rather than 20 years" in " ".join(result.notes)
