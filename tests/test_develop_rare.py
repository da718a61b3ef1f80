"""Rare categories stop nothing, and neither names nor the order of rows change a result."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from riskcore.analyses.develop import report
from riskcore.analyses.develop.report.common import model_of
from tests.developing import (
    coefficients,
    cohort,
    competing,
    metric,
    risks,
    run,
    simulated,
    validate,
)


def with_one_unknown(people=2000):
    frame = simulated(people).assign(sex=lambda d: np.where(d.x1 > 0.3, "male", "female"))
    frame.loc[0, ["sex", "time", "status"]] = "unknown", 2.5, 0
    return frame


@pytest.mark.parametrize("kind", ["cox", "logistic"])
@pytest.mark.parametrize("role", ["predictor", "interaction", "stratum"])
def test_one_censored_person_of_unknown_sex_changes_nothing_and_is_named(kind, role):
    frame = with_one_unknown()
    fixed, strata = (["x0"], ("sex",)) if role == "stratum" else (["x0", "sex"], ())
    model = {"kind": kind, "interactions": [["x0", "sex"]] * (role == "interaction"), "compare": []}
    result = run(cohort(frame, fixed, strata=strata), model=model, replicates=3)
    without = run(cohort(frame[1:], fixed, strata=strata), model=model)
    assert result.summary["failed_resamples"] == 0
    assert result["metrics"].estimate.notna().all()
    shared = coefficients(without)
    assert coefficients(result)[shared.index].tolist() == pytest.approx(shared.tolist(), abs=0.002)
    twins = pd.DataFrame({"x0": 0.0, "sex": ["unknown", "female", "male"]})
    unknown, *known = risks(result, twins, *strata)
    assert 0.7 * min(known) < unknown <= max(known) + 1e-6
    for text in " ".join(result.notes), report.methods(result)["Methods"]:
        assert "unknown" in text and ("pooled" if strata else "shrunk toward") in text


def test_a_thin_category_gets_the_mode_of_its_posterior():
    rng = np.random.default_rng(1)
    group = np.repeat(["a rare", "common", "other"], [12, 300, 100])
    ill = (rng.random(412) < 0.3) & (group != "a rare")
    frame = pd.DataFrame({"group": group, "status": 1 * ill, "time": 2 - 1.5 * ill})
    result = run(cohort(frame, ["group"]), 1, model={"kind": "logistic"})

    def cost(log_odds):
        own = np.repeat(log_odds, [12, 300, 100])
        return np.sum(np.logaddexp(0, own) - ill * own) + (log_odds[0] - log_odds[1]) ** 2 / 2

    mode = minimize(cost, np.zeros(3), tol=1e-10).x
    assert coefficients(result).tolist() == pytest.approx([mode[0], *mode[1:] - mode[0]], abs=1e-5)


def test_a_second_cohort_may_have_a_rare_category_or_stratum_that_the_model_lacks():
    frame = with_one_unknown(1000)
    for fixed, strata in (["x0", "sex"], ()), (["x0"], ("sex",)):
        built = run(cohort(frame[1:], fixed, strata=strata), model={"kind": "logistic"})
        tested = validate(built, cohort(frame, fixed, strata=strata))
        expected = risks(built, frame.replace("unknown", "female"), *strata).mean()
        assert metric(tested, "oe_ratio") == pytest.approx(
            tested.summary["observed_risk"] / expected
        )
        assert "unknown" in report.methods(tested)["Methods"]


def test_a_stratum_that_is_rare_in_a_second_cohort_keeps_its_own_baseline_risk():
    frame = with_one_unknown(1000)[1:]
    built = run(cohort(frame, ["x0"], strata=("sex",)))
    few = frame.drop(frame.index[frame.sex == "male"][6:])
    tested = validate(built, cohort(few, ["x0"], strata=("sex",)))
    expected = tested.summary["observed_risk"] / risks(built, few, "sex").mean()
    assert metric(tested, "oe_ratio") == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["cox", "logistic"])
def test_new_names_and_another_order_of_rows_change_no_result(kind):
    """With tied times, gaps, equal strata, a rare reference, an interaction and the bootstrap."""
    rng = np.random.default_rng(2)
    frame = competing(600).assign(time=lambda d: np.ceil(d.time), x0=lambda d: d.x0.round())
    frame["site"] = np.tile(["east", "west"], 300)
    frame["diet"] = rng.choice(["b", "c", "d", None], 600)
    frame["sex"] = ["a", *rng.choice(["f", "m"], 599)]
    names = {"a": "z", "f": "y", "b": "x", "east": "yonder"}
    model = {"kind": kind, "interactions": [["sex", "diet"]], "selection": "backward_aic"}
    settings = {
        "model": model | {"force": ["sex × diet"], "compare": []},
        "predictors": {"imputations": 2},
        "replicates": 3,
    }
    roles = {"strata": ("site",), "competing_codes": (2,)}
    first, second = (
        run(cohort(own, ["x0", "sex", "diet"], **roles), 5, **settings)
        for own in (frame, frame.replace(names).sample(frac=1, random_state=1))
    )
    for table in "metrics", "optimism", "calibration":
        pd.testing.assert_frame_equal(first[table], second[table], rtol=0, atol=1e-7)
    people = frame.dropna()[:40]
    assert risks(first, people, "site") == pytest.approx(
        risks(second, people.replace(names), "site")
    )
    assert model_of(first).fingerprint == model_of(second).fingerprint
