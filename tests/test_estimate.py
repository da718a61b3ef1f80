from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from riskcore.core.cohort import EVENT
from riskcore.errors import FitError, SpecError
from riskcore.io import load
from riskcore.io.examples import SPECS
from riskcore.report.estimate import exhibits
from riskcore.simulate import Correlation, Fixed, Hazard, Marker, Scenario, draw
from riskcore.simulate.estimate.check import check
from riskcore.simulate.estimate.scenario import estimate_scenario
from riskcore.simulate.world import world_of

SBP = Marker(
    name="sbp",
    hazard_ratio=2,
    reliability=0.75,
    stable_share=0.3,
    correlation=0.42,
    mean=130,
    sd=20,
    age_trend=0.5,
)
SMOKER = Marker(
    name="smoker",
    prevalence=0.35,
    hazard_ratio=2,
    reliability=0.9,
    stable_share=0.4,
    correlation=0.65,
    age_trend=-0.005,
)
CHOL = Marker(
    name="chol",
    hazard_ratio=1.3,
    competing_hazard_ratio=1.5,
    reliability=0.9,
    stable_share=0.6,
    correlation=0.7,
    progression=0.05,
)
WORLD = Scenario(
    people=40_000,
    follow_up=8,
    entry_age=(50, 75),
    weibull_scale=85,
    markers=(SBP, SMOKER, CHOL),
    fixed=(Fixed(name="male", prevalence=0.5, hazard_ratio=1.6),),
    correlations=(
        Correlation(between=("sbp", "chol"), value=0.3),
        Correlation(between=("smoker", "male"), value=0.3),
    ),
    competing=Hazard(gompertz_doubling=8, gompertz_rate=0.005),
    missed_visits=0.1,
    dropout=0.03,
    absence_ratio=1.3,
    loss_to_follow_up=0.01,
)
SMALL = WORLD.changed(people=3000, markers=(SBP,), fixed=(), correlations=())


def drawn(scenario, waves=(0, 1, 3, 6)):
    return draw(scenario, waves, np.random.default_rng(1))


@cache
def estimated():
    return estimate_scenario(drawn(WORLD))


@pytest.mark.parametrize("index", range(3))
def test_a_markers_settings_come_back(index):
    true, got = WORLD.markers[index], estimated().scenario.markers[index]
    assert got.reliability == pytest.approx(true.reliability, abs=0.03)
    assert got.correlation == pytest.approx(true.correlation, abs=0.02)
    # Six years say little of where the correlation levels off, so its own interval is the test.
    lower, upper = np.quantile(estimated().movements[index].curves[:, 1], [0.025, 0.975])
    assert lower < true.stable_share < upper < lower + 0.55
    assert got.hazard_ratio == pytest.approx(true.hazard_ratio, rel=0.06)
    assert got.competing_hazard_ratio == pytest.approx(true.competing_hazard_ratio, rel=0.1)
    assert got.age_trend == pytest.approx(
        true.age_trend, rel=0.15, abs=0.002 * true.sd * (not true.age_trend)
    )
    assert got.progression == pytest.approx(true.progression, abs=0.015)
    assert (got.mean, got.sd) == pytest.approx((true.mean, true.sd), abs=0.015 * true.sd)


def test_hazards_correlations_and_attendance_come_back():
    got = estimated().scenario
    assert estimated().notes == (
        "Risk follows the markers' current value, which fits clearly better than the running mean.",
    )
    assert got.fixed[0].hazard_ratio == pytest.approx(1.6, rel=0.06)
    pairs = {pair.between: pair.value for pair in got.correlations}
    true = dict.fromkeys(pairs, 0) | {pair.between: pair.value for pair in WORLD.correlations}
    assert pairs == pytest.approx(true, abs=0.02)
    for cause, baseline in world_of(WORLD).baselines.items():
        ages = np.array([55.0, 65, 75, 85])
        fitted = world_of(got).baselines[cause]
        assert np.diff(fitted.cumulative(ages)) == pytest.approx(
            np.diff(baseline.cumulative(ages)), rel=0.12
        )
    for key in ("missed_visits", "dropout", "absence_ratio", "loss_to_follow_up"):
        assert getattr(got, key) == pytest.approx(getattr(WORLD, key), rel=0.1)


def test_the_filter_is_the_gaussian_conditional_when_nobody_dies():
    estimate = estimate_scenario(
        drawn(
            WORLD.changed(
                people=600, markers=(SBP, CHOL), fixed=(), correlations=WORLD.correlations[:1]
            )
        )
    )
    world, histories, cohort = (
        world_of(estimate.scenario.changed(step=estimate.frame.step)),
        estimate.histories,
        estimate.cohort,
    )
    process, histories = world.process, replace(histories, averaged=False)
    noise = np.broadcast_to(np.eye(5, 4, -1)[..., None], (5, 4, len(cohort))).copy()
    states = histories.filter(
        world, np.zeros((1, 2)), np.zeros((1, len(histories.spells.age))), noise
    ).states

    def covariance(s, i, t, j):
        later = j if t >= s else i
        return process.level_covariance[i, j] + process.drift_covariance[i, j] * process.carried[
            later
        ] ** abs(t - s)

    for person in range(5):
        end, rows = cohort.end[person], np.flatnonzero(cohort.person == person)
        seen = [(cohort.time[row], k) for row in rows for k in range(2)]
        load = np.sqrt([process.reliability[k] for _, k in seen])
        values = [column.point[row] for row in rows for column in histories.markers]
        values -= load * [t * process.progression[k] for t, k in seen]
        among = np.outer(load, load) * [[covariance(*a, *b) for b in seen] for a in seen] + np.diag(
            1 - load**2
        )
        ahead = load * [[covariance(*a, end, k) for a in seen] for k in range(2)]
        true = states[:, :2, person] + states[:, 2:, person]
        mean = ahead @ np.linalg.solve(among, values) + end * process.progression
        doubt = [
            [covariance(end, i, end, j) for j in range(2)] for i in range(2)
        ] - ahead @ np.linalg.solve(among, ahead.T)
        assert true[0] == pytest.approx(mean, abs=1e-4)
        assert (true[1:] - true[0]).T @ (true[1:] - true[0]) == pytest.approx(doubt, abs=1e-4)


def test_risk_that_follows_the_running_mean_is_recognised():
    world = SMALL.changed(people=30_000, follow_up=12, markers=(SBP.changed(acts_through="mean"),))
    cohort = drawn(world, (0, 1, 3, 6, 9))
    (got,) = estimate_scenario(cohort).scenario.markers
    assert got.acts_through == "mean"
    assert got.hazard_ratio == pytest.approx(2, rel=0.05)
    assert (
        estimate_scenario(cohort, follows="current").scenario.markers[0].acts_through == "current"
    )


def test_two_waves_are_said_to_be_too_few_and_the_doubt_is_kept():
    estimate = estimate_scenario(drawn(SMALL, (0, 5)))
    assert any("separate measurement error from true drift" in note for note in estimate.notes)
    assert estimate.scenario.markers[0].correlation == pytest.approx(0.42, abs=0.05)
    rng = np.random.default_rng(0)
    markers = [estimate.draw(rng, 0)[0].scenario.markers[0] for _ in range(30)]
    reliability = np.array([marker.reliability for marker in markers])
    assert reliability.min() < 0.6 and reliability.max() > 0.85


def test_a_known_reliability_is_kept_and_nothing_is_said_to_be_assumed_of_it():
    estimate = estimate_scenario(drawn(SMALL, (0, 5)), {"sbp": 0.75})
    assert estimate.scenario.markers[0].reliability == pytest.approx(0.75, abs=1e-3)
    assert not any("separate" in note for note in estimate.notes)
    with pytest.raises(SpecError, match="Choose among: sbp"):
        estimate_scenario(drawn(SMALL), {"dbp": 0.75})


def test_one_wave_assumes_the_movement_and_says_so():
    assert any("assumed, not estimated" in n for n in estimate_scenario(drawn(SMALL, (0,))).notes)


def test_sampling_weights_undo_a_case_cohort_sample():
    cohort = drawn(SMALL.changed(people=30_000))
    case = cohort.status == EVENT
    keep = case | (np.arange(len(cohort)) % 5 == 0)
    sample = replace(cohort, weight=np.where(case, 1.0, 5)).subset(keep)
    whole, got = (estimate_scenario(c).scenario for c in (cohort, sample))
    assert got.markers[0].hazard_ratio == pytest.approx(whole.markers[0].hazard_ratio, rel=0.05)
    assert dict(got.hazard_by_age)[65] == pytest.approx(dict(whole.hazard_by_age)[65], rel=0.05)


def test_too_few_events_are_refused():
    with pytest.raises(FitError, match="at least 20 events"):
        estimate_scenario(drawn(SMALL.changed(people=30)))


def test_the_simulated_pbc_cohort_resembles_the_real_one():
    tables = check(estimate_scenario(load(SPECS["pbc"]).cohort))
    # The early deaths of its most jaundiced patients are beyond normal markers; the total is not.
    late = tables["check_survival"].query("group == 'Everyone' and time > 8")
    assert len(late) and late.eval("lower < simulated < upper").all()
    bili = tables["check_correlations"].query("marker == 'bili' and gap < 5")
    assert bili.simulated.to_numpy() == pytest.approx(bili.observed.to_numpy(), abs=0.1)
    assert len(exhibits(tables)) == 3


def test_two_markers_that_share_their_errors_are_refused():
    cohort = drawn(SMALL)
    twin = cohort.markers["sbp"] + np.random.default_rng(2).normal(0, 12, len(cohort.time))
    with pytest.raises(FitError, match="'sbp' and 'dbp' are so alike"):
        estimate_scenario(replace(cohort, markers=cohort.markers | {"dbp": twin}))


def test_a_fast_marker_comes_back_moving_all_the_time_with_its_own_hazard_ratio():
    fast = Marker(name="x", hazard_ratio=2, correlation=0.1, reliability=0.85)
    world = Scenario(people=30_000, follow_up=8, ten_year_risk=0.3, markers=(fast,))
    found = estimate_scenario(draw(world, (0, 1, 2, 4, 6), np.random.default_rng(1))).scenario
    assert found.step is None
    assert found.markers[0].hazard_ratio == pytest.approx(2, abs=0.1)
