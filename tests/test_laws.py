"""One question has one answer: what must not change it, and that all analyses agree on it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import riskcore
from riskcore.simulate import Scenario, draw
from tests.worlds import World

AUC = {"metrics": ["auc"]}
YEARLY = World(waves=tuple(range(15)), strength=0.8, stable=0.1, memory=0.15, age_effect=0.1)
MARKER = {"name": "x", "hazard_ratio": 2, "correlation": 0.35, "reliability": 0.85}
SCENARIO = {"people": 6000, "entry_age": [55, 65], "follow_up": 12, "ten_year_risk": 0.3}
SCENARIO |= {"markers": [MARKER], "missed_visits": 0.1}
PAIR = {"baseline": [0], "twice": [0, 4]}


@cache
def population(world=YEARLY, people=6000):
    return world.draw(people, np.random.default_rng(1))


def run(frame=None, roles=None, evaluation=None, **settings):
    frame = population().table() if frame is None else frame
    spec = riskcore.CohortSpec(**population().roles() | (roles or {}))
    study = {"analysis": "compare", "resamples": 0, "evaluation": AUC | (evaluation or {})}
    return riskcore.run(study | settings, riskcore.from_frames(spec, frame))


@cache
def usual():
    return run()


def plan(schedules=PAIR, scenario=None, evaluation=None, **settings):
    study = {"analysis": "simulate", "replicates": 16, "ceiling": False, "schedules": schedules}
    own = {"scenario": SCENARIO | (scenario or {}), "evaluation": AUC | (evaluation or {})}
    return riskcore.run(study | own | settings)


@cache
def usual_plan():
    return plan()


def gains(result):
    rows = result["overall"].query("metric == 'delta_auc' and reference == 'baseline'")
    return rows.set_index("schedule")


def losses(result):
    return result["losses"].set_index("schedule").loss


def assert_same_gain(one, other, name="twice"):
    """Within three Monte Carlo errors."""
    a, b = gains(one).loc[name], gains(other).loc[name]
    assert abs(a.estimate - b.estimate) < 3 * np.hypot(a.mc_se, b.mc_se) < a.estimate / 4


def test_yearly_visits_lose_what_they_truly_lose():
    evaluation, rows = usual().spec.evaluation, usual()["losses"].set_index("schedule")
    true = population(people=20_000).losses(evaluation.window, evaluation.horizon)[0]
    assert true[2] > 0.005
    assert (np.abs(rows.loss - true) <= 3 * (rows.upper - rows.loss) / 1.96).all()
    assert rows.upper.every_other - rows.loss.every_other < true[2] / 2


@pytest.mark.parametrize("waves", [YEARLY.waves, None], ids=["typed waves", "found waves"])
@pytest.mark.parametrize("days", [-1, 1])
def test_moving_all_repeat_visits_by_a_day_changes_little(days, waves):
    frame = population().table()
    frame["year"] += (frame.year > 0) * days / 365.25
    moved = run(frame[frame.year < frame.end], {"waves": waves})
    assert losses(moved).to_numpy() == pytest.approx(losses(usual()), abs=0.001)
    assert moved.summary["recommended"] == usual().summary["recommended"]


def test_doubling_the_landmarks_changes_little(monkeypatch):
    once = usual()
    monkeypatch.setattr("riskcore.evaluation.spec.PIECES", 20)
    twice = run()
    assert len(twice["landmarks"]) == 2 * len(once["landmarks"])
    assert losses(twice).to_numpy() == pytest.approx(losses(once), abs=0.001, rel=0.1)


def test_halving_the_default_step_changes_little():
    half = Scenario(**SCENARIO).time_step / 2
    assert_same_gain(plan(scenario={"step": half}), usual_plan())


def test_listing_another_schedule_changes_no_gain_in_a_cohort():
    more = run(schedules={"early": [0, 1], "baseline": [0], "every_other": "every_other"})
    assert gains(more).estimate.every_other == pytest.approx(gains(usual()).estimate.every_other)
    assert more.summary["window"] == usual().summary["window"]


@pytest.mark.parametrize("other", [[0, 0.25], [0, 7.5], []])
def test_listing_another_schedule_changes_no_gain_in_a_plan_and_lets_none_pass(other):
    assert usual_plan().summary["recommended"] == "twice"
    more = plan(PAIR | {"other": other})
    assert_same_gain(more, usual_plan())
    assert more.summary["recommended"] == "twice"


def test_a_gain_is_over_baseline_only_whether_that_is_listed_or_not():
    alone = plan({"twice": [0, 4], "late": [0, 7]})
    assert_same_gain(alone, usual_plan())
    assert set(alone["schedules"].schedule) == {"twice", "late"}


def test_a_useless_early_visit_does_not_make_a_schedule_enough():
    schedules = {"baseline": [0], "soon": [0, 0.02], "both": [0, 0.02, 4]}
    exact = {"markers": [MARKER | {"reliability": 1}]}
    assert plan(schedules, exact).summary["recommended"] == "both"


def test_losing_people_earns_no_saving():
    equals = {"early": [0, 1, 2], "even": [0, 3, 5], "late": [0, 6, 7.5]}
    result = plan(equals, {"dropout": 0.05}, {"margin": 0.05})
    assert result["schedules"].measurements.idxmin() == 2
    assert result.summary["recommended"] == "even"


def test_a_small_plan_is_asked_the_same_question():
    small = plan(scenario={"people": 300}, replicates=40)
    assert small.summary["window"] == usual_plan().summary["window"]
    assert small["landmarks"].weight.equals(usual_plan()["landmarks"].weight)
    assert gains(small).estimate.twice < gains(usual_plan()).estimate.twice + 0.003


def budget(**keys):
    prices = {"cost_per_person": 10, "cost_per_visit": 10, "candidate_times": [4]}
    return {"analysis": "budget", "scenario": SCENARIO, "budget": prices | keys}


def drawn(people, seed, **evaluation):
    scenario = Scenario(**SCENARIO | {"people": people})
    cohort = draw(scenario, [0, 4], np.random.default_rng(seed))
    frame = cohort.visits.merge(cohort.people).rename(columns={"time": "year"})
    return run(
        frame, {"waves": (0, 4)}, {"window": [0, 9], "horizon": 3} | evaluation, schedules=PAIR
    )


def test_plan_budget_and_compare_give_one_gain():
    planned = gains(usual_plan()).loc["twice"]
    assert usual_plan().summary["window"] == (0, 9)
    design = riskcore.run(budget())["designs"].set_index("schedule").loc["0 4"]
    error = np.hypot(planned.mc_se, (design.gain_upper - design.gain) / 2)
    assert abs(design.gain - planned.estimate) < 3 * error < planned.estimate / 4
    seen = gains(drawn(100_000, 1)).loc["twice"]
    error = np.hypot(planned.mc_se, (seen.upper - seen.estimate) / 1.96)
    assert abs(seen.estimate - planned.estimate) < 3 * error < planned.estimate / 4


def test_plan_and_budget_promise_the_power_and_width_that_compare_then_gives():
    small = {"people": 1000}
    planned = plan(scenario=small, replicates=100)["schedules"].chance_of_showing[1]
    sizes = riskcore.run(budget() | {"scenario": SCENARIO | small})["cohort_size"]
    promised = sizes.set_index("aim").loc["planned"]
    seen = pd.DataFrame([gains(drawn(1000, seed, repeats=2)).loc["twice"] for seed in range(80)])
    shown = (seen.lower > 0).mean()
    assert 0.1 < shown < 0.9
    assert [planned, promised.chance] == pytest.approx([shown, shown], abs=0.15)
    assert promised.width == pytest.approx((seen.upper - seen.lower).mean(), rel=0.1)


def test_the_first_row_of_compares_sensitivity_table_is_the_answer():
    result = run(population(people=1500).table(), sensitivity=True)
    first, gain = result["sensitivity"].iloc[0], gains(result).loc["all"]
    expected = [gain.estimate, gain.lower, gain.upper]
    assert [first.gain, first.lower, first.upper] == pytest.approx(expected, abs=1e-14)
    assert first.conclusive == result.summary["conclusive"]
    assert (first.recommended if pd.notna(first.recommended) else None) == (
        result.summary["recommended"]
    )


def test_the_first_row_of_plans_sensitivity_table_is_the_answer():
    result = plan(scenario={"people": 1000}, sensitivity="x")
    first = result["flips"].iloc[0]
    assert first.gain == pytest.approx(gains(result).estimate.twice, abs=1e-14)
    assert (first.cheapest_enough, first.sure) == ("twice", True)
    assert result.summary["recommended"] == "twice" and result.summary["conclusive"]


def with_categories():
    """Three centres, and one censored person whose sex is unknown."""
    frame = population(people=2000).table()
    odd = frame.id[frame.status == 0].iloc[0]
    sex = np.where(frame.id == odd, "unknown", np.where(frame.id % 2, "female", "male"))
    return frame.assign(sex=sex, centre=np.array(["a", "b", "c"])[frame.id % 3])


def test_a_rare_category_blanks_nothing_and_neither_names_nor_row_order_matter():
    frame, roles = with_categories(), {"fixed": ("sex", "centre")}
    first = run(frame, roles)
    assert first["overall"].estimate.notna().all()
    assert any("Some level of 'sex'" in note for note in first.notes)
    renamed = frame.replace({"unknown": "a rare one", "a": "z"}).sample(frac=1, random_state=1)
    again = run(renamed.assign(id=5000 - renamed.id), roles)
    numbers = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(again["overall"][numbers], first["overall"][numbers], atol=1e-6)
    assert again.answer == first.answer


def next_visit(schedules, frame=None, roles=None):
    world = replace(YEARLY, waves=(0, 2, 4, 6), memory=0.4)
    frame = population(world, 3000).table() if frame is None else frame
    keys = {"analysis": "next_visit", "today": 7, "backtest": "none", "replicates": 40}
    roles = riskcore.CohortSpec(**population(world, 3000).roles() | (roles or {}))
    keys |= {"schedules": schedules, "evaluation": AUC}
    return riskcore.run(keys, riskcore.from_frames(roles, frame))


def test_what_a_visit_is_worth_does_not_depend_on_the_other_choices():
    alone = next_visit({"soon": [9]})
    beside = next_visit({"now": [7], "soon": [9], "late": [15]})
    a, b = (r["choices"].set_index("schedule").loc["soon"] for r in (alone, beside))
    assert abs(a.estimate - b.estimate) < 3 * np.hypot(a.mc_se, b.mc_se) < a.estimate / 2
    assert alone.summary["window"] == beside.summary["window"]


def test_a_longer_wait_is_worth_more_without_a_zigzag():
    worth = next_visit({f"w{wait}": [7 + wait] for wait in range(4)})["choices"].estimate
    assert (np.diff(worth) > 0).all()


def test_a_rare_category_does_not_stop_a_forecast():
    frame = with_categories().query("year in (0, 2, 4, 6)")
    result = next_visit({"soon": [9]}, frame, {"fixed": ("sex",)})
    assert result["choices"].estimate.item() > 0.01
    assert "longer horizon" not in result.answer
