"""Rules for whom to remeasure: who is picked, and what they may not know."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from riskcore.core.cohort import CENSORED, EVENT, Cohort
from riskcore.errors import SpecError
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.schedules.rules import WHOM
from riskcore.schedules.schedule import Remeasure, ScheduleSpec, make_schedule
from tests.support import pbc_cohort, toy_cohort

every_rule = pytest.mark.parametrize("whom", WHOM)


def schedule(cohort, whom, seed=1, **keys):
    near = {"threshold": 0.2, "horizon": 2} if whom == "near_threshold" else {}
    typed = Remeasure(whom=whom, **near | keys)
    return make_schedule("rule", typed, cohort.waves, list(cohort.markers), seed)


def measured(cohort, rule):
    return np.any([~np.isnan(values) for values in rule.apply(cohort).markers.values()], axis=0)


def cut_off_at(cohort, day, keep):
    """As if follow-up had stopped on that day, but for the visits in `keep`."""
    later = cohort.end > day
    return replace(
        cohort,
        end=np.where(later, 99.0, cohort.end),
        status=np.where(later, CENSORED, cohort.status),
        person=cohort.person[keep],
        time=cohort.time[keep],
        markers={name: values[keep] for name, values in cohort.markers.items()},
    )


@every_rule
def test_everyone_has_a_baseline_and_the_share_is_invited_later(whom):
    cohort = toy_cohort(4000, 1)
    seen = measured(cohort, schedule(cohort, whom, times=(0, 4, 8), share=0.25))
    shares = [seen[cohort.time == time].mean() for time in cohort.waves]
    assert shares == pytest.approx([1, 0, 0.25, 0, 0.25], abs=0.035)


@every_rule
@pytest.mark.parametrize("wave", [2, 5])
def test_a_rule_sees_only_what_was_known_at_the_time(whom, wave):
    cohort = pbc_cohort()
    rule, day = schedule(cohort, whom), cohort.waves[wave - 1 : wave + 1].mean()
    so_far = cohort.wave <= wave
    other = cut_off_at(cohort, day, so_far)
    for values in other.markers.values():  # what the visit itself will show is not known either
        values[other.wave == wave] *= -3
    assert (measured(other, rule) == measured(cohort, rule)[so_far]).all()


@every_rule
def test_a_rule_sees_only_the_measurements_that_it_took(whom):
    cohort = pbc_cohort()
    rule = schedule(cohort, whom, times={"logbili": "every_other", "albumin": (0, 2, 3)})
    thinned = rule.apply(cohort).markers
    noise = np.random.default_rng(1).normal(0, 9, len(cohort.time))
    markers = {m: np.where(np.isnan(v), noise, v) for m, v in thinned.items()}
    again = rule.apply(replace(cohort, markers=markers | {"logprotime": noise})).markers
    np.testing.assert_equal(again, thinned)


@every_rule
def test_no_held_out_outcome_reaches_a_cross_validated_prediction(whom, monkeypatch):
    cohort = toy_cohort(900, 2)
    fold = np.arange(900) % 3
    monkeypatch.setattr("riskcore.evaluation.evaluator.deal_folds", lambda *_: fold)
    flipped = replace(cohort, status=np.where(fold == 0, EVENT - cohort.status, cohort.status))
    evaluation = EvaluationSpec(landmarks=(2, 4, 6), horizon=2, folds=3).resolved_for(cohort)
    evaluators = [LandmarkEvaluator(c, ModelSpec(), evaluation, None) for c in (cohort, flipped)]
    first, second = (evaluator.predict(schedule(cohort, whom)).risks for evaluator in evaluators)
    for now, one, other in zip(evaluators[0].at_landmarks, first, second, strict=True):
        held_out = now.fold == 0
        assert one[held_out] == pytest.approx(other[held_out], rel=1e-9)
        assert np.abs(one - other)[~held_out].max() > 0.01


@every_rule
def test_once_learned_a_rule_treats_each_person_on_their_own(whom):
    cohort, others = toy_cohort(1500, 3), toy_cohort(300, 4)
    rule, some = schedule(cohort, whom).learned(cohort), np.arange(300) % 7 == 0
    alone = replace(others.subset(some), status=np.zeros(some.sum(), dtype=int))
    assert (measured(alone, rule) == measured(others, rule)[some[others.person]]).all()


def test_a_subcohort_follows_the_seed_and_the_ids_and_stays_the_same():
    cohort = toy_cohort(1000, 5)
    cohort = replace(cohort, ids=np.array([f"p{i}" for i in range(1000)], dtype=object))
    one, same, other = (measured(cohort, schedule(cohort, "random", seed)) for seed in (1, 1, 2))
    assert (one == same).all()
    assert (one & other)[cohort.time == 2].mean() == pytest.approx(0.3 * 0.3, abs=0.03)
    members = np.isin(cohort.person, cohort.person[one & (cohort.time > 0)])
    assert (one == members)[cohort.time > 0].all()


def test_extreme_values_by_hand():
    # Baseline mean 0. Persons 0 and 3 are furthest out; then 0 falls back and 1 takes the place.
    x = np.array([[5, 0, 0], [-3, 9, 0], [2, 9, 0], [-4, -6, 0]], dtype=float)
    person, time = np.repeat(np.arange(4), 3), np.tile([0.0, 1, 2], 4)
    ends, status = np.full(4, 5.0), np.zeros(4, dtype=int)
    cohort = Cohort(np.arange(4), ends, status, person, time, {"x": x.ravel()}, time[:3])
    seen = measured(cohort, schedule(cohort, "extreme", share=0.5)).reshape(4, 3)
    assert seen.astype(int).tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 0], [1, 1, 1]]


def test_risk_rules_find_the_people_they_name():
    cohort = toy_cohort(20_000, 6, persistence=1.0)  # hazard 0.06 exp(0.6 x), x never changing
    x, last = cohort.markers["x"], cohort.time == 8
    highest = measured(cohort, schedule(cohort, "highest_risk"))
    assert highest[last & (x > np.quantile(x[last], 0.75))].all()
    near = measured(cohort, schedule(cohort, "near_threshold", share=0.1))
    assert x[near & last].mean() == pytest.approx(np.log(-np.log(0.8) / 2 / 0.06) / 0.6, abs=0.1)
    tailored = measured(cohort, schedule(cohort, "tailored"))
    groups = [(x < -0.5) & (x > -1.5), np.abs(x) < 0.5, x > 1]
    low, middle, high = (tailored[group & (cohort.time > 0)].mean() for group in groups)
    assert 0 < low < middle < high


def test_the_forms_of_a_schedule_are_told_apart():
    read = TypeAdapter(ScheduleSpec).validate_python
    assert read({"whom": "extreme", "times": [0, "6 months"]}).times == (0, 0.5)
    assert read({"whom": "all", "share": [0, 1]}) == {"whom": "all", "share": (0, 1)}
    assert (read("every_other"), read([0, 5])) == ("every_other", (0, 5))
    with pytest.raises(ValueError, match="needs the risk at which you would act"):
        read({"whom": "near_threshold"})
    with pytest.raises(SpecError, match="no visit after baseline"):
        schedule(toy_cohort(50, 1), "random", times=(0,))
