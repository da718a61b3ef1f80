"""Cause-specific Cox models in the develop analysis."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

from riskcore.analyses.develop import report
from riskcore.analyses.develop.report.common import model_of
from riskcore.analyses.develop.report.use import equation_lines
from tests.developing import cohort, competing, metric, points_from, risks, run, simulated, validate

X, COX = ["x0", "x1"], {"kind": "cox", "compare": []}


def both_causes(frame, fixed=X, **roles):
    return cohort(frame, fixed, competing_codes=(2,), **roles)


@cache
def built():
    return run(both_causes(competing(12_000)), 5, model=COX)


def test_each_cause_has_the_coefficients_of_its_own_cox_model():
    frame = competing(12_000)[:1500]
    result = run(both_causes(frame), 5, model=COX)
    for table, cause in ("coefficients", 1), ("competing_coefficients", 2):
        fit = PHReg(frame.time, frame[X], frame.status == cause, ties="efron").fit()
        assert result[table].estimate.tolist() == pytest.approx(fit.params, rel=1e-6)
        assert result[table].se.tolist() == pytest.approx(fit.bse, rel=1e-6)


def test_the_risk_is_the_true_cumulative_incidence():
    def truth(x0, x1):
        a, b = np.exp(0.5 * x0 + 0.6 * x1) / 81, np.exp(0.8 * x0) / 8
        return quad(lambda t: 2 * a * t * np.exp(-a * t * t - b * t), 0, 5)[0]

    people = pd.DataFrame([(0, 0), (1.5, 1), (-1, 1), (1, -1)], columns=X)
    expected = [truth(*person) for person in people.to_numpy()]
    assert risks(built(), people) == pytest.approx(expected, abs=0.015)


def test_without_predictors_each_stratum_gets_its_aalen_johansen_estimate():
    frame = competing(3000).eval("high = 1 * (x0 > 0)")
    frame["noise"] = np.random.default_rng(1).normal(size=3000)
    none = COX | {"selection": "backward_p", "alpha": 1e-9}
    model = model_of(run(both_causes(frame, ["noise"], strata=("high",)), 5, model=none))
    for name, own in frame.groupby("high"):
        curve = CumIncidenceRight(own.time.to_numpy(), own.status.to_numpy())
        expected = curve.cinc[0][curve.times <= 5][-1]
        assert model.predict({}, str(name)) == pytest.approx(expected, abs=0.001)


def test_the_saved_model_is_calibrated_in_new_people_and_one_without_the_rival_is_not():
    fresh = both_causes(competing(6000, seed=1))
    tested = validate(built(), fresh)
    assert "right within chance" in tested.answer
    assert tested.summary["hosmer_lemeshow"]["p"] > 0.05
    assert metric(tested, "competing_slope") == pytest.approx(1, abs=0.07)
    naive = validate(run(cohort(competing(2000), X), 5), fresh)
    assert metric(naive, "oe_ratio") < 0.75 and "allows for none" in naive.answer


def test_the_printed_equation_and_the_points_give_the_calculators_risk():
    result, people = built(), competing(300, seed=2)
    exact, lines = risks(result, people), equation_lines(model_of(result))
    names = dict(people[X].iloc[0], exp=np.exp)
    text = "\n".join(lines[:8]).replace("\n  ", " ").replace("×", "*").replace("rival s", "rival_s")
    for line in lines[-2:]:
        names[line.split()[0]] = np.array(line.partition(" = ")[2].split(", "), float)
    exec(text.replace("[k]", ""), names)
    a, b = names["a"], names["b"]
    free = np.exp(-np.append(0, (a + b).cumsum()))
    assert -np.diff(free) @ (a / (a + b)) == pytest.approx(exact[0], abs=1e-5)
    total = sum(
        points_from(own, people[name]) for name, own in result["points"].groupby("predictor")
    )
    assert np.quantile(np.abs(result["points_risk"].risk[total] - exact), 0.95) < 0.05


def test_a_few_competing_events_are_shrunk_and_named_and_fail_no_resample():
    frame = competing(400)
    frame.loc[frame.index[frame.status == 2][2:], "status"] = 0
    added = {"markers": ["x1"]}
    result = run(both_causes(frame), 5, model=COX, added_value=added, replicates=10)
    assert result.summary["failed_resamples"] == 0
    assert result["competing_coefficients"].estimate.abs().max() < 2
    assert "competing events (2) are too few" in report.methods(result)["Methods"]
    assert metric(result, "oe_ratio") == pytest.approx(1, abs=0.05)
    assert report.exhibits(result)


def test_the_kind_of_model_does_not_depend_on_cutting_follow_up():
    frame = simulated(600)
    frame.loc[(frame.status == 0) & (frame.time > 8), "status"] = 2
    results = (run(both_causes(frame), 5, model={"cut_at_horizon": cut}) for cut in (False, True))
    assert [result.spec.model.kind for result in results] == ["logistic", "logistic"]
