from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import riskcore
from riskcore.analyses.next_visit import NextVisitSpec, forecast
from riskcore.analyses.next_visit.plan import make_plan
from riskcore.analyses.outputs import outputs
from riskcore.core.cohort import CENSORED, EVENT
from riskcore.errors import SpecError
from riskcore.evaluation.draws import summarise_pairs
from riskcore.evaluation.evaluator import evaluate
from riskcore.io import CohortSpec, from_frames
from riskcore.schedules.schedule import make_schedule
from riskcore.simulate import Marker, Scenario, draw
from tests.support import shared

STRONG = Marker(name="x", hazard_ratio=2.2, reliability=0.8, stable_share=0.3, correlation=0.45)
WORLD = Scenario(
    people=1500,
    entry_age=(55, 70),
    follow_up=16,
    weibull_scale=85,
    markers=(STRONG, Marker(name="idle", hazard_ratio=1, reliability=0.9)),
    missed_visits=0.1,
)
WAVES = (0, 1, 3, 6, 11)
ROLES = CohortSpec(
    id="id",
    visit_time="time",
    end_time="end",
    status="status",
    event_codes=(1,),
    age="age",
    markers=("x", "idle"),
)
ASKED = {
    "today": 7,
    "schedules": {"later": [11]},
    "evaluation": {"landmarks": [11], "horizon": 5},
    "replicates": 20,
    "backtest": "none",
}
AUC_ONLY = {"evaluation": ASKED["evaluation"] | {"metrics": ["auc"]}}


@cache
def records(people=1500):
    rng = np.random.default_rng(1)
    cohort = draw(WORLD.changed(people=people), WAVES, rng)
    frame = cohort.people.merge(cohort.visits, on="id")
    return frame.assign(time=frame.time - rng.uniform(0, 0.2, len(frame)) * (frame.time > 0))


def run(frame=None, **settings):
    data = from_frames(ROLES, records() if frame is None else frame)
    return riskcore.run({"analysis": "next_visit"} | ASKED | settings, data)


def test_the_forecast_sees_nothing_after_today():
    frame, rng = records(), np.random.default_rng(2)
    alive = frame.end > 7
    cut = frame.assign(end=frame.end.clip(upper=7), status=frame.status * ~alive).query("time <= 7")
    # A different future: other outcomes, wild values, and visits so dense that the waves change.
    changed = frame.assign(
        end=frame.end.mask(alive, 9 + frame.id % 9), status=frame.status.mask(alive, frame.id % 2)
    )
    survivors = changed[alive].drop_duplicates("id")
    extra = [
        survivors.assign(time=rng.uniform(7.01, 8.9, len(survivors)), x=50.0) for _ in range(9)
    ]
    changed = pd.concat([changed.query("time <= 7"), *extra])
    assert from_frames(ROLES, changed).spec.waves[:4] != from_frames(ROLES, frame).spec.waves[:4]
    real, *others = (run(data) for data in (frame, cut, changed))
    for other in others:
        assert (other.answer, other.spec.waves) == (real.answer, real.spec.waves)
        for name in real.tables.keys() - {"ledger"}:
            pd.testing.assert_frame_equal(other[name], real[name], check_exact=True)


def test_a_future_continues_each_persons_own_past():
    cohort = draw(WORLD.changed(people=40_000), WAVES, np.random.default_rng(3))
    plan = make_plan(NextVisitSpec(cohort=ROLES, **ASKED), cohort)
    (future,) = plan.forecast.draw(np.random.default_rng(0))
    over = cohort.end <= 7
    assert (future.end[over] == cohort.end[over]).all() and (future.end[~over] > 7).all()
    assert (future.markers["x"][future.time < 7] == cohort.markers["x"][cohort.time < 7]).all()
    assert (future.time < future.end[future.person]).all()  # the dead do not attend

    def features(c):
        x = c.visits.pivot(index="id", columns="time", values="x")
        late = (c.status == EVENT) & (c.end > 11)
        attended = x[11].count() / np.sum(c.end > 11)
        return (
            x[6].corr(x[11]),
            x[0].corr(x[11]),
            attended,
            late.mean(),
            x[11][late].mean(),
            np.mean(c.status == CENSORED),
        )

    assert features(future) == pytest.approx(features(cohort), abs=0.05)


@pytest.mark.parametrize("marker", [STRONG, STRONG.changed(hazard_ratio=4, acts_through="mean")])
def test_the_forecast_finds_the_gain_of_the_true_world(marker):
    world, rng = WORLD.changed(people=40_000, markers=(marker,)), np.random.default_rng(4)
    plan = make_plan(NextVisitSpec(cohort=ROLES, **ASKED | AUC_ONLY), draw(world, WAVES, rng))
    *_, gains = forecast(plan)
    large = draw(world.changed(people=300_000), WAVES, rng)
    schedules = [make_schedule("", times, large.waves, ["x"]) for times in (WAVES[:-1], WAVES)]
    apparent = plan.spec.evaluation.model_copy(update={"validation": "apparent"})
    before, after = evaluate(large, schedules, plan.spec.model, apparent, rng).metrics["auc"][:, 0]
    assert after - before > 0.01
    assert gains.tables()["choices"].estimate[0] == pytest.approx(after - before, rel=0.15)


def test_leaving_out_a_marker_and_what_it_costs():
    result = run(
        records(6000),
        leave_out=["idle", "x"],
        cost_per_visit=50,
        cost_per_marker={"x": 7, "idle": 3},
    )
    rows = result["choices"].set_index("schedule")
    assert (rows.cost / rows.visits).tolist() == pytest.approx([60, 57, 53])
    assert rows.visits["later"] < 0.9 * result.summary["followed"]
    assert rows.estimate["later_without_idle"] == pytest.approx(rows.estimate["later"], abs=0.005)
    assert rows.estimate["later_without_x"] == pytest.approx(0, abs=0.005)
    assert rows.chance["later"] > 0.5 > rows.chance["later_without_x"]
    assert result.summary["recommended"] == "later_without_idle"


def test_the_backtest_shows_what_comparing_the_real_wave_shows():
    result = run(backtest="auto", today=None, schedules=None, evaluation={"horizon": 4})
    hidden = result.summary["backtest"]
    assert (hidden["wave"], result.spec.backtest, result.spec.today) == (11, 11, 16)
    assert hidden["today"] < records().query("wave == 11").time.min()
    cohort = from_frames(ROLES, records()).cohort
    schedules = [
        make_schedule("", times, cohort.waves, ["x", "idle"]) for times in (WAVES[:-1], WAVES)
    ]
    when = {"landmarks": (hidden["landmark"],), "validation": "cross_validation"}
    evaluation = result.spec.evaluation.model_copy(update=when)
    scores = evaluate(cohort, schedules, result.spec.model, evaluation, np.random.default_rng(1))
    foreseen, real = (
        row for _, row in result["backtest"].query("metric == 'delta_auc'").iterrows()
    )
    assert real.estimate == pytest.approx(np.diff(scores.metrics["auc"][:, 0])[0])
    assert foreseen.lower < real.upper and real.lower < foreseen.upper
    assert b"What really happened" in outputs(result)["report.html"]


def test_intervals_hold_95_percent_of_new_draws_even_from_few():
    draws = np.random.default_rng(5).normal(size=(61, 20_000))
    found = summarise_pairs(draws[:60])
    inside = (found["lower"] < draws[60]) & (draws[60] < found["upper"])
    assert inside.mean() == pytest.approx(0.95, abs=0.01)
    assert found["mc_se"].mean() == pytest.approx(60**-0.5, rel=0.05)
    assert np.isnan(summarise_pairs(np.array([1.0, np.nan, np.nan, 2]))["upper"])


def test_the_framingham_study_file_runs():
    spec, data = riskcore.api.prepare(shared("studies/next_visit_framingham.toml"))
    result = riskcore.run(spec.model_copy(update={"replicates": 20}), data)
    assert result["choices"].schedule.tolist() == ["year_12", "year_15"]
    assert result["choices"].estimate.between(0, 0.01).all()
    assert (result.spec.waves, result.spec.backtest) == ((0, 6), 12)
    assert any("extrapolated on age" in note for note in result.notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"today": 2024}, "today"),
        ({"today": 30}, "still followed"),
        ({"today": 0.5}, "second visit"),
        ({"schedules": {"soon": [2]}}, "before today"),
        ({"schedules": {"late": [13]}}, "after the last landmark"),
        ({"schedules": {"never": []}}, "No schedule has a visit"),
        ({"schedules": {"some": {"y": [11]}}}, "Choose among: x, idle"),
        ({"evaluation": {"landmarks": [5, 11]}}, "prediction at year 5"),
        ({"evaluation": {"horizon": 180}}, "at most"),
        ({"backtest": 1}, "Choose among: 3, 6, 11"),
    ],
)
def test_wrong_settings_say_what_to_do(settings, message):
    with pytest.raises(SpecError, match=message):
        run(**settings)


def test_a_visit_now_adds_to_one_made_today():
    cohort = replace(draw(WORLD, WAVES, np.random.default_rng(6)), age=None)
    asked = {"today": 6, "schedules": {"now": [6]}, "evaluation": {"landmarks": [6], "horizon": 5}}
    plan = make_plan(NextVisitSpec(cohort=ROLES, **asked), cohort)
    never, now = plan.play(np.random.default_rng(0))[0].scores.measurements
    assert never == pytest.approx(2 * np.sum(cohort.time <= 6) / len(cohort))
    assert now - never == pytest.approx(2 * 0.9 * np.mean(cohort.end > 6), abs=0.08)


def test_a_sampled_cohort_is_still_counted_whole(monkeypatch):
    monkeypatch.setattr("riskcore.simulate.estimate.scenario.MOST_PEOPLE", 750)
    frame = records()
    frame = frame.assign(end=frame.end.mask((frame.id % 10 == 0) & (frame.status == 0), 6.5))
    result = run(frame.query("time < end"), **AUC_ONLY)
    followed = result.summary["followed"]
    assert followed == pytest.approx(frame.query("end > 7").id.nunique(), rel=0.03)
    assert any(f"Only the {followed:,} people still followed" in note for note in result.notes)


def test_a_skewed_marker_is_forecast_as_its_logarithm_would_be():
    def future(frame):
        spec = NextVisitSpec(cohort=ROLES, **ASKED)
        plan = make_plan(spec, from_frames(ROLES, frame).cohort)
        return plan.forecast.draw(np.random.default_rng(1))[0]

    normal, skewed = future(records()), future(records().assign(x=np.exp(records().x)))
    np.testing.assert_allclose(np.log(skewed.markers["x"]), normal.markers["x"], atol=1e-4)
    np.testing.assert_allclose(skewed.end, normal.end, rtol=1e-4)


def test_a_marker_that_cannot_be_simulated_leaves_the_answer_open():
    thirds = pd.qcut(records().x, 3, labels=["low", "middle", "high"])
    result = run(records().assign(x=thirds.astype(str)), **AUC_ONLY)
    assert "cannot simulate 'x'" in result.answer
    assert (result.summary["recommended"], result.summary["conclusive"]) == (None, False)
