from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from riskcore.core.cohort import Cohort
from riskcore.errors import SpecError
from riskcore.evaluation.evaluator import LandmarkEvaluator, evaluate
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.scores import AtLandmark
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.metrics.censoring import Censoring
from riskcore.models import fit_cox, newton
from riskcore.schedules.history import build_history, rows_at
from riskcore.schedules.schedule import make_schedule
from tests.support import pbc_cohort, pbc_intervals, reference, toy_cohort

PAPER = ModelSpec(kind="time_dependent_cox", time_scale="age", features=("mean", "change"))
GRID = EvaluationSpec(landmarks=(0, 2, 4, 6), horizon=3).resolved(10, "cross_validation")
MODELS = [
    ModelSpec(),
    ModelSpec(features=("level", "slope")),
    ModelSpec(shape="restricted_cubic"),
    ModelSpec(shape="pspline", features=("latest",)),
    PAPER,
    ModelSpec(kind="weibull"),
]


def rng():
    return np.random.default_rng(1)


def schedules(cohort, **typed):
    typed = typed or {"baseline": (0,), "all": "all"}
    return [make_schedule(n, t, cohort.waves, list(cohort.markers)) for n, t in typed.items()]


def risks(cohort, model, evaluation=GRID):
    evaluator = LandmarkEvaluator(cohort, model, evaluation.resolved_for(cohort), rng())
    return evaluator, evaluator.predict(schedules(cohort)[1]).risks


def one_person(time, end, **markers):
    values = {name: np.array(series, float) for name, series in markers.items()}
    time = np.array(time, float)
    return Cohort(
        np.arange(1),
        np.array([end]),
        np.zeros(1, int),
        np.zeros(len(time), int),
        time,
        values,
        time,
    )


def test_the_papers_analysis_of_pbc_matches_r():
    r, cohort = reference("section4_pbcseq")["analysis"], pbc_cohort()
    cohort = replace(cohort, age=np.round(cohort.age * 365.25) / 365.25)
    chosen = schedules(cohort, none=(), baseline=(0,), other_by_wave="every_other", all="all")
    names, days = [s.name for s in chosen], [mark["landmark"] for mark in r["landmarks"]]
    evaluation = EvaluationSpec(
        landmarks=tuple(d / 365.25 for d in days), horizon=1095 / 365.25, validation="apparent"
    )
    evaluator = LandmarkEvaluator(cohort, PAPER, evaluation, rng(), tolerance=newton.EXACT)
    predictions = [evaluator.predict(schedule) for schedule in chosen]
    scores = evaluator.score(predictions)
    for at, mark in enumerate(r["landmarks"]):
        assert (scores.at_risk[at], scores.events[at]) == (mark["n_at_risk"], mark["n_events"])
        for s, name in enumerate(names):
            want = mark["schedules"][name]
            assert_allclose(predictions[s].risks[at][:3], want["first_risks"], atol=1e-6)
            got = [scores.metrics[m][s, at] for m in ("auc", "brier")]
            assert_allclose(got, [want["auc"], want["brier"]], atol=1e-6)
            assert_allclose(scores.net_benefit[s, at, [9, 24]], want["net_benefit_ipcw"], atol=1e-6)
        for pair in (p for p in mark["comparisons"] if {p["new"], p["old"]} <= set(names)):
            cell = names.index(pair["new"]), names.index(pair["old"]), at
            got = [scores.metrics[m][cell] for m in ("nri", "idi")]
            assert_allclose(got, [pair["nri"], pair["idi"]], atol=1e-6)


def test_features_use_real_measurements_only():
    r = reference("section4_pbcseq")["missing_value_features"]
    chol = np.array(r["chol"], float)
    history = build_history(one_person(r["day"], 1e4, chol=chol), ("latest", "mean", "sd", "max"))
    assert_allclose(history.values[:, :2].T, [r["locf"], r["mean_of_observed"]], rtol=1e-12)
    assert_allclose(history.values[-1, 2:], [np.nanstd(chol, ddof=1), np.nanmax(chol)])


def test_a_gap_in_one_marker_leaves_the_other():
    cohort = one_person([0, 2, 4], 6, sbp=[120, np.nan, 140], chol=[5, 6, np.nan])
    values = build_history(cohort, ("latest", "change")).values
    assert_array_equal(values, [[120, 0, 5, 0], [120, 0, 6, 1], [140, 20, 6, 1]])


def test_a_categorical_marker_has_a_term_per_level():
    cohort = one_person([0, 1, 2], 3, smoking=[0, 2, np.nan])
    cohort = replace(cohort, levels={"smoking": ("never", "former", "current")})
    history = build_history(cohort, ("mean", "sd"))
    assert history.terms == ("smoking=former:mean", "smoking=current:mean")
    assert_array_equal(history.values, [[0, 0], [0, 0.5], [0, 0.5]])


@pytest.mark.parametrize("seed", range(3))
def test_a_later_visit_never_changes_earlier_features(seed):
    cohort, features = toy_cohort(200, seed), ("latest", "mean", "change", "sd", "max")
    altered = replace(cohort, markers={"x": cohort.markers["x"] + 9 * (cohort.time > 4)})

    def known(cohort, landmark):
        return build_history(cohort, features).at(rows_at(cohort, landmark))

    assert_array_equal(known(cohort, 5.9), known(altered, 5.9))
    assert (known(cohort, 6) != known(altered, 6)).any()


def test_a_window_is_open_at_the_landmark_and_closed_at_the_horizon():
    end, status = np.array([6, 12, 12, 15, 15]) / 10, np.array([1, 1, 1, 0, 0])
    cohort = Cohort(np.arange(5), end, status, np.arange(5), np.zeros(5), {}, np.zeros(1))
    now = AtLandmark.of(cohort, Censoring.of(cohort), rows_at(cohort, 0.2 * 3), 0.6, None, None)
    assert (now.outcomes.cases, now.outcomes.controls) == (2, 2)


@pytest.mark.parametrize("model", MODELS)
def test_held_out_outcomes_never_reach_their_own_predictions(model, monkeypatch):
    cohort = toy_cohort(900, 1)
    cohort.markers["x"][cohort.first_visit[::9]] = np.nan  # so imputation is learned too
    evaluator, before = risks(cohort, model)
    flipped = replace(
        cohort, status=np.where(evaluator.fold == 0, 1 - cohort.status, cohort.status)
    )
    monkeypatch.setattr("riskcore.evaluation.evaluator.deal_folds", lambda *_: evaluator.fold)
    _, after = risks(flipped, model)
    for now, old, new in zip(evaluator.at_landmarks, before, after, strict=True):
        assert_allclose(old[now.fold == 0], new[now.fold == 0], rtol=1e-9)
        assert not np.allclose(old[now.fold == 1], new[now.fold == 1], rtol=1e-3)


@pytest.mark.parametrize("model", [ModelSpec(), ModelSpec(kind="weibull")])
def test_temporal_validation_sees_no_later_outcome(model):
    cohort, evaluation = (
        toy_cohort(900, 2),
        EvaluationSpec(landmarks=(4,), horizon=3, validation="temporal"),
    )
    flipped = replace(cohort, status=np.where(cohort.end > 4, 1 - cohort.status, cohort.status))
    assert_array_equal(risks(cohort, model, evaluation)[1], risks(flipped, model, evaluation)[1])


def test_identical_schedules_gain_nothing_and_no_predictors_score_a_half():
    cohort = replace(toy_cohort(600, 3), age=None)
    scores = evaluate(
        cohort, schedules(cohort, none=(), a="all", b="all"), ModelSpec(), GRID, rng()
    )
    assert_allclose(scores.metrics["auc"][0], 0.5)
    assert np.isnan(scores.metrics["calibration_slope"][0]).all()
    assert_array_equal(scores.metrics["auc"][1], scores.metrics["auc"][2])
    assert not scores.metrics["nri"][2, 1].any() and not scores.metrics["idi"][2, 1].any()


def test_one_landmark_is_a_plain_cox_model_of_its_window():
    d = pbc_intervals()
    now = d[(d.day <= 730.5) & (d.futime > 730.5)].groupby("id").tail(1)
    X, time = now[["logbili", "albumin", "logprotime", "age"]], now.futime / 365.25
    fit = fit_cox(X, 2, np.minimum(time, 5), (now.status == 2) & (time <= 5))
    evaluation = EvaluationSpec(landmarks=(2,), horizon=3, validation="apparent")
    _, got = risks(pbc_cohort(), ModelSpec(features=("latest",)), evaluation)
    assert_allclose(got[0], fit.risk(X, 2, 5), rtol=0.01)


def test_a_stale_value_loses_weight_only_when_the_events_show_it():
    def hazard(people, persistence):
        cohort = toy_cohort(people, 4, persistence=persistence)
        prediction = LandmarkEvaluator(cohort, ModelSpec(), GRID, rng()).predict(
            schedules(cohort)[0]
        )
        return prediction.effects[0].fit.hazards[0]

    fading = hazard(20_000, 0.3)
    assert fading.drifts and fading.coef[0, 0] > 5 * abs(fading.coef[-1, 0])
    assert not hazard(20_000, 1).drifts
    assert not hazard(100, 0.8).drifts


@pytest.mark.parametrize("model", [ModelSpec(features=("latest",)), ModelSpec(kind="weibull")])
def test_competing_risks_match_the_closed_form(model):
    cohort = toy_cohort(60_000, 5, persistence=1, competing=0.15)
    evaluator, got = risks(cohort, model, GRID.model_copy(update={"validation": "apparent"}))
    own = 0.06 * np.exp(0.6 * cohort.markers["x"][evaluator.rows[1].visit])
    truth = own / (own + 0.15) * -np.expm1(-3 * (own + 0.15))
    assert np.abs(got[1] / truth - 1).mean() < 0.03


def test_a_diverging_fit_is_named_and_the_other_schedules_stand():
    cohort = toy_cohort(600, 6)
    tells = np.where(cohort.time > 0, 2.0 * (cohort.status[cohort.person] == 0), 0.0)
    tells[cohort.first_visit[cohort.status == 0][0]] = 1  # so that it is no category
    cohort = replace(cohort, markers=cohort.markers | {"tells": tells})
    scores = evaluate(cohort, schedules(cohort), ModelSpec(features=("latest",)), GRID, rng())
    assert np.isfinite(scores.metrics["auc"][0]).all() and np.isnan(scores.metrics["auc"][1]).all()
    assert "All visits is left blank. The effect of 'tells:latest' grows" in scores.problems[0]


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (PAPER, {"validation": "temporal"}, "no baseline hazard"),
        (ModelSpec(), {"validation": "temporal"}, "from 3 years on"),
        (ModelSpec(), {"validation": "fresh"}, "Only a simulation"),
    ],
)
def test_settings_that_cannot_go_together_are_refused(model, changes, message):
    with pytest.raises(SpecError, match=message):
        risks(toy_cohort(100, 0), model, GRID.model_copy(update=changes))


def test_a_horizon_longer_than_follow_up_is_refused():
    with pytest.raises(SpecError, match="check the time unit"):
        EvaluationSpec(horizon=50).resolved_for(toy_cohort(100, 0))


def test_one_early_second_visit_does_not_cost_baseline_only_its_model():
    cohort = toy_cohort(600, 3)
    spared = np.flatnonzero((cohort.status == 0) & (cohort.end > 9))[0]
    time = cohort.time.copy()
    time[cohort.first_visit[spared] + 1] = 0.5  # nearest to the wave at entry
    cohort = replace(cohort, time=time)
    prediction = LandmarkEvaluator(cohort, ModelSpec(), GRID, rng()).predict(schedules(cohort)[0])
    assert not prediction.problems
    assert prediction.effects[0].trainer.column_names == ["x:latest", "age"]


def test_events_tied_with_a_windows_edge_count_alike_in_any_time_unit():
    cohort = toy_cohort(900, 4)
    years = replace(cohort, end=np.ceil(cohort.end))
    months = replace(years, end=years.end / 12, time=years.time / 12, waves=years.waves / 12)
    model = ModelSpec(kind="time_dependent_cox")
    found = [
        risks(
            own,
            model,
            EvaluationSpec(landmarks=(unit, 4 * unit), horizon=3 * unit).resolved_for(own),
        )[1]
        for own, unit in ((years, 1), (months, 1 / 12))
    ]
    assert_allclose(np.concatenate(found[1]), np.concatenate(found[0]), rtol=1e-6)
