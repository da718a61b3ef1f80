"""The simulator against closed forms, numerical integration and its own laws."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from riskcore.core.cohort import CENSORED, COMPETING, EVENT
from riskcore.errors import SpecError
from riskcore.metrics.auc import auc
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.models import fit_cox
from riskcore.simulate import Marker, Scenario, draw, draw_truth
from riskcore.simulate.ceiling import ceiling_risk, true_chance
from riskcore.simulate.east_west import east_west
from riskcore.simulate.presets import PAPER, PRESETS
from riskcore.simulate.world import world_of

IMMORTAL = {"people": 60_000, "entry_age": 50, "hazard_by_age": [(0, 1e-9)]}
NO_EFFECT = [{"name": "x", "hazard_ratio": 1}]


def rng(seed=1):
    return np.random.default_rng(seed)


def wide(cohort, marker):
    values = np.full((len(cohort), len(cohort.waves)), np.nan)
    values[cohort.person, cohort.wave] = cohort.markers[marker]
    return values


def test_the_papers_cohort_dies_as_numerical_integration_says():
    cohort = draw(PAPER.changed(people=500_000), [0, 5], rng())
    assert np.mean(cohort.end <= 5) == pytest.approx(0.134, abs=0.002)
    assert np.mean(cohort.status[cohort.end > 5] == EVENT) == pytest.approx(0.191, abs=0.002)


@pytest.mark.parametrize(
    ("hazard", "cumulative"),
    [
        ({"weibull_shape": 3, "weibull_scale": 70}, lambda t: ((50 + t) ** 3 - 50**3) / 70**3),
        (
            {"gompertz_doubling": 10, "gompertz_rate": 0.04},
            lambda t: 0.02 * 10 / np.log(2) * (2 ** (t / 10) - 1),
        ),
        (
            {"hazard_by_age": [(52, 0.01), (55.5, 0.1)]},
            lambda t: 0.01 * t + 0.09 * np.maximum(t - 5.5, 0),
        ),
    ],
)
def test_event_times_follow_the_baseline_within_steps(hazard, cumulative):
    scenario = Scenario(people=200_000, entry_age=50, step=4, markers=NO_EFFECT, **hazard)
    end, times = draw(scenario, [0], rng()).end, np.linspace(0.1, 14.9, 30)
    assert (end > times[:, None]).mean(axis=1) == pytest.approx(
        np.exp(-cumulative(times)), abs=0.004
    )


def test_ten_year_risk_is_that_of_the_whole_cohort():
    scenario = PRESETS["classic"].scenario.changed(people=100_000, competing=None, follow_up=10)
    assert np.mean(draw(scenario, [0], rng()).status == EVENT) == pytest.approx(0.1, abs=0.003)
    assert world_of(PAPER).ten_year_risk() == pytest.approx(1 - 0.866 * 0.809, abs=0.001)


def test_competing_deaths_and_losses_share_out_as_constant_hazards_do():
    scenario = Scenario(
        people=200_000,
        follow_up=10,
        markers=NO_EFFECT,
        hazard_by_age=[(0, 0.03)],
        competing={"hazard_by_age": [(0, 0.06)]},
        loss_to_follow_up=1 - np.exp(-0.01),
    )
    cohort = draw(scenario, [0], rng())
    shares = np.bincount(cohort.status[cohort.end < 10]) / len(cohort)
    expected = (1 - np.exp(-1)) * np.array([0.3, 0.6, 0.1])
    assert shares[[EVENT, COMPETING, CENSORED]] == pytest.approx(expected, abs=0.004)


def test_measurements_have_the_stated_mean_trend_spread_and_correlations():
    marker = {"name": "x", "correlation": 0.6, "reliability": 0.8, "stable_share": 0.5}
    marker |= {"mean": 130, "sd": 20, "age_trend": 0.5}
    x = wide(draw(Scenario(markers=[marker], **IMMORTAL), [0, 0.1, 5, 10], rng()), "x")
    assert x.mean(axis=0) == pytest.approx([130, 130.05, 132.5, 135], abs=0.3)
    assert x.std(axis=0) == pytest.approx(20, abs=0.2)
    # Half of the drift is left after five years: 0.8 (0.5 + 0.5 / 4) after ten.
    assert np.corrcoef(x.T)[0, 1:] == pytest.approx([0.8, 0.6, 0.5], abs=0.01)


def test_a_binary_marker_has_the_stated_prevalence_and_correlation():
    marker = {"name": "x", "prevalence": 0.2, "correlation": 0.7, "reliability": 0.9}
    x = wide(draw(Scenario(markers=[marker], **IMMORTAL), [0, 0.1, 5], rng()), "x")
    assert set(np.unique(x)) == {0, 1}
    assert x.mean(axis=0) == pytest.approx(0.2, abs=0.005)
    assert np.corrcoef(x.T)[0, 1:] == pytest.approx([0.9, 0.7], abs=0.01)


def test_predictors_keep_their_correlations_although_they_drift_at_different_speeds():
    scenario = Scenario(
        markers=[
            {"name": "a", "correlation": 0.3, "reliability": 0.8, "stable_share": 0.3},
            {"name": "b", "correlation": 0.9, "stable_share": 0.5},
        ],
        fixed=[{"name": "c"}],
        correlations=[
            {"between": ("a", "b"), "value": 0.35},
            {"between": ("c", "b"), "value": -0.3},
        ],
        **IMMORTAL,
    )
    cohort = draw(scenario, [0, 14], rng())
    for wave in (0, 1):
        a, b = (wide(cohort, name)[:, wave] for name in "ab")
        found = np.corrcoef([a, b, cohort.fixed["c"]])[np.triu_indices(3, 1)]
        assert found == pytest.approx([0.35, 0, -0.3], abs=0.012)


@pytest.mark.parametrize("acts_through", ["current", "mean", "change"])
def test_a_cox_model_on_exact_yearly_values_finds_the_hazard_ratios(acts_through):
    scenario = Scenario(
        people=15_000,
        entry_age=65,
        follow_up=10,
        step=1,
        markers=[
            {"name": "x", "hazard_ratio": 1.6, "correlation": 0.3, "acts_through": acts_through},
            {"name": "smokes", "hazard_ratio": 2, "prevalence": 0.3, "age_trend": -0.01},
        ],
        fixed=[{"name": "male", "hazard_ratio": 0.7, "prevalence": 0.5}],
    )
    cohort = draw(scenario, range(10), rng())
    x = wide(cohort, "x")
    exposure = {
        "current": x,
        "mean": x.cumsum(axis=1) / np.arange(1, 11),
        "change": x - x[:, [0, 0, 0, 0, 0, 0, 1, 2, 3, 4]],
    }[acts_through][cohort.person, cohort.wave]
    end = cohort.end[cohort.person]
    stop = np.minimum(cohort.time + 1, end)
    X = np.column_stack([exposure, cohort.markers["smokes"], cohort.fixed["male"][cohort.person]])
    fit = fit_cox(X, cohort.time, stop, (stop == end) & (cohort.status[cohort.person] == EVENT))
    assert np.all(np.abs(fit.coef - np.log([1.6, 2, 0.7])) < 3 * fit.se)
    assert np.all(fit.se < 0.04)


def test_attendance_falls_with_dropout_and_missed_visits():
    cohort = draw(Scenario(missed_visits=0.2, dropout=0.05, **IMMORTAL), [0, 2.5, 10], rng())
    expected = [1, 0.8 * 0.95**2.5, 0.8 * 0.95**10]
    assert np.bincount(cohort.wave) / len(cohort) == pytest.approx(expected, abs=0.006)


def test_doubled_risk_multiplies_the_odds_of_absence():
    fixed = [{"name": "ill", "prevalence": 0.5, "hazard_ratio": 4}]  # half and twice the average
    scenario = Scenario(
        missed_visits=0.2, absence_ratio=3, markers=NO_EFFECT, fixed=fixed, **IMMORTAL
    )
    cohort = draw(scenario, [0, 5], rng())
    absent = np.isnan(wide(cohort, "x")[:, 1])
    shares = [absent[cohort.fixed["ill"] == ill].mean() for ill in (0, 1)]
    assert shares == pytest.approx([1 / 13, 3 / 7], abs=0.008)


@pytest.mark.parametrize("name", PRESETS)
def test_the_truth_does_not_depend_on_the_waves(name):
    scenario, one, other = PRESETS[name].scenario.changed(people=300), rng(), rng()
    few, many = draw(scenario, [0], one), draw(scenario, [0, 0.5, 5, 7], other)
    assert np.array_equal(few.end, many.end) and np.array_equal(few.status, many.status)
    assert one.random() == other.random()
    # What a Cohort promises
    assert np.array_equal(many.person[many.first_visit], np.arange(300))
    assert np.all(many.time < many.end[many.person])
    assert np.all(np.diff(many.person * 100 + many.time) > 0)
    assert np.array_equal(many.waves[many.wave], many.time)


def test_a_visit_at_the_moment_of_a_move_sees_the_new_value():
    scenario = Scenario(step=0.1, **IMMORTAL | {"people": 50})
    x = wide(draw(scenario, [0, 0.29, 0.3, 0.39], rng()), "marker")
    assert np.all(x[:, 1] != x[:, 2]) and np.all(x[:, 2] == x[:, 3])


def test_people_continued_from_a_later_time_have_the_conditional_survival():
    truth = draw_truth(Scenario(people=100_000, entry_age=60, markers=NO_EFFECT), rng())
    end, _ = truth.world.outcomes(truth.level, truth.path, truth.age, rng(2), since=6.5)
    law = stats.weibull_min(6.1, scale=76.66)
    assert end.min() > 6.5
    assert np.mean(end > 12) == pytest.approx(law.sf(72) / law.sf(66.5), abs=0.005)


def test_the_ceiling_ranks_people_as_well_as_simulating_each_ones_future():
    scenario = PRESETS["classic"].scenario.changed(people=1500, ten_year_risk=0.3, step=1)
    scenario = scenario.with_marker(0, scenario.markers[0].changed(acts_through="change"))
    truth, again = draw_truth(scenario, rng()), rng(2)
    world, path, events = truth.world, truth.path.copy(), np.zeros(1500)
    for _ in range(400):
        path[5:] = world.process.path(truth.level, truth.path[5] - truth.level[:3], 10, again)
        end, status = world.outcomes(truth.level, path, truth.age, again, since=5.0)
        events += (end <= 10) & (status == EVENT)
    # Each person counts as a case and as a control, in proportion to their simulated risk.
    outcomes = IPCWOutcomes.binary(np.repeat([1, 0], 1500), np.append(events, 400 - events))
    ours = auc(np.tile(ceiling_risk(truth, 5, 5, again), 2), outcomes)
    assert ours == pytest.approx(auc(np.tile(events, 2), outcomes), abs=0.003)


def test_the_east_west_example_comes_near_the_papers_table_1():
    cohort = east_west()
    alive = (cohort.end > cohort.waves[:, None]).sum(axis=1)
    assert alive == pytest.approx([1711, 1594, 1428, 1225, 766, 525, 317, 189], abs=30)
    seen = 100 * np.bincount(cohort.wave) / alive
    assert seen[:-1] == pytest.approx([98, 97, 96, 96, 92, 86, 87], abs=5)
    table = {
        "sbp": [0.70, 0.66, 0.55, 0.56, 0.48],
        "cholesterol": [0.70, 0.73, 0.63, 0.54, 0.69],
        "bmi": [0.90, 0.91, 0.88, 0.81, 0.87],
        "heart_rate": [0.54, 0.50, 0.53, 0.37, 0.45],
        "smoking": [0.71, 0.72, 0.65, 0.63, 0.81],
    }
    for marker, expected in table.items():
        found = cohort.visits.pivot(index="id", columns="time", values=marker).corr()
        assert np.abs(np.diag(found, 1)[:5] - expected).mean() < 0.09


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"markers": [{"name": "x", "correlation": 0.9, "reliability": 0.8}]}, "must lie between"),
        ({"weibull_scale": 70, "ten_year_risk": 0.1}, "does not describe one hazard"),
        ({"gompertz_doubling": 8}, "does not describe one hazard"),
        ({"hazard_by_age": [(60, 0.1), (50, 0.1)]}, "youngest to oldest"),
        ({"entry_age": (70, 40)}, "youngest to oldest"),
        ({"fixed": [{"name": "marker"}]}, "is taken"),
        ({"correlations": [{"between": ("marker", "y"), "value": 0.1}]}, "Name two of these"),
        ({"people": 1_000_000, "step": 0.1}, "the limit is 100,000,000"),
        ({"step": 0.01}, "the limit is 600"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Scenario(**settings)


def test_impossible_correlations_are_refused():
    pair = [{"between": ("marker", "a"), "value": 0.5}]
    with pytest.raises(SpecError, match="allow at most 0.00"):
        draw(Scenario(fixed=[{"name": "a"}], correlations=pair), [0], rng())
    pairs = [{"between": tuple(names), "value": -0.7} for names in ("ab", "ac", "bc")]
    with pytest.raises(SpecError, match="cannot all hold"):
        draw(Scenario(fixed=[{"name": name} for name in "abc"], correlations=pairs), [0], rng())


@pytest.mark.parametrize("correlation", [0, 0.1, 0.6, 0.95, 1])
def test_any_correlation_on_the_slider_can_be_had(correlation):
    marker = Marker(name="x", reliability=0.8, stable_share=0.5).with_correlation(correlation)
    x = wide(draw(Scenario(markers=[marker], **IMMORTAL), [0, 5], rng()), "x")
    assert np.corrcoef(x.T)[0, 1] == pytest.approx(correlation, abs=0.012)


def test_progression_moves_the_marker_and_carries_risk_with_it():
    marker = {"name": "x", "progression": 0.2, "hazard_ratio": 2, "sd": 10}
    x = wide(draw(Scenario(markers=[marker], **IMMORTAL), [0, 5], rng()), "x")
    assert x.mean(axis=0) == pytest.approx([0, 10], abs=0.15)
    scenario = Scenario(people=100_000, follow_up=10, step=1, markers=[marker], ten_year_risk=0.2)
    truth = draw_truth(scenario, rng())
    assert np.mean(truth.status == EVENT) == pytest.approx(0.2, abs=0.005)
    assert true_chance(truth, 0, 10).mean() == pytest.approx(0.2, abs=0.003)
    alive = truth.end > 9  # one step is left, so the true risk is exact
    assert ceiling_risk(truth, 9, 1, rng())[alive].mean() == pytest.approx(
        truth.status[alive].mean(), rel=0.05
    )


def test_true_values_move_between_any_two_visits():
    slow, fast = {"name": "slow", "correlation": 0.7}, {"name": "fast", "correlation": 0.3}
    together = [{"between": ("slow", "fast"), "value": 0.5}]
    scenario = Scenario(markers=[slow, fast], correlations=together, **IMMORTAL)
    waves = np.array([0, 0.1, 0.3, 1, 2.7, 2.8, 5])
    cohort = draw(scenario, waves, rng())
    for marker in (slow, fast):
        x = wide(cohort, marker["name"])
        closed_form = marker["correlation"] ** (np.abs(waves - waves[:, None]) / 5)
        assert np.cov(x.T) == pytest.approx(closed_form, abs=0.015)
        assert np.var(x[:, 5] - x[:, 4]) == pytest.approx(2 - 2 * closed_form[4, 5], rel=0.03)
    at_once = np.corrcoef(wide(cohort, "slow")[:, 4], wide(cohort, "fast")[:, 4])[0, 1]
    assert at_once == pytest.approx(0.5, abs=0.01)


def test_a_typed_step_holds():
    scenario = Scenario(step=2, markers=[{"name": "x"}], **IMMORTAL)
    x = wide(draw(scenario, [0, 1.9, 2], rng()), "x")
    assert (x[:, 0] == x[:, 1]).all() and (x[:, 1] != x[:, 2]).all()
