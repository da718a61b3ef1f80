import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from riskcore.metrics.auc import auc, auc_influence
from riskcore.metrics.brier import brier, brier_influence
from riskcore.metrics.calibration import calibration_groups
from riskcore.metrics.calibration_slope import calibration_slope, slope_influence
from riskcore.metrics.idi import idi
from riskcore.metrics.influence import standard_error
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.net_benefit import THRESHOLDS, net_benefit, positives
from riskcore.metrics.nri import nri
from riskcore.metrics.nri_categorical import category, reclassification
from riskcore.metrics.oe_ratio import log_oe_influence, oe_ratio
from tests.support import dataset, gbsg, reference


def outcomes(time, status, horizon, sampling=None):
    return IPCWOutcomes(np.array(time, float), np.array(status), horizon, sampling)


def gbsg_risks():
    d = gbsg()
    old = expit(-0.6 + 0.7 * d.lognodes)
    new = expit(0.4 + 0.7 * d.lognodes - 0.25 * d.logpgr - 0.5 * d.hormon)
    return old.to_numpy(), new.to_numpy(), outcomes(d.rfstime, d.status, 1825)


def mgus_risks():
    d = dataset("survival", "mgus2").dropna(subset="mspike")
    old, new = expit(-3.7 + 0.8 * d.mspike), expit(-4.4 + 0.8 * d.mspike + 0.01 * d.age)
    progressed = d.pstat == 1
    seen = outcomes(d.ptime.where(progressed, d.futime), np.where(progressed, 1, 2 * d.death), 120)
    return old.round(10).to_numpy(), new.round(10).to_numpy(), seen


def pima_risks():
    from scipy.optimize import root

    train, test = dataset("MASS", "Pima.tr"), dataset("MASS", "Pima.te")
    risks = []
    for terms in (["age", "bmi"], ["age", "bmi", "glu", "ped"]):
        X, y = np.c_[np.ones(200), train[terms]], (train.type == "Yes").to_numpy()
        coef = root(lambda b, X=X, y=y: (y - expit(X @ b)) @ X, np.zeros(X.shape[1]), tol=1e-13).x
        risks.append(expit(coef[0] + test[terms].to_numpy() @ coef[1:]))
    return *risks, IPCWOutcomes.binary((test.type == "Yes").to_numpy().astype(int))


@pytest.mark.parametrize(
    ("name", "data"), [("gbsg_1825", gbsg_risks), ("mgus2_competing", mgus_risks)]
)
def test_auc_and_brier_match_risk_regression(name, data):
    r, (*risks, seen) = reference("censored_accuracy")[name], data()
    assert seen.case.sum() == r["n_cases"]
    for metric, score, influence in (
        ("auc", auc, lambda risk, seen: auc_influence(risk, seen)[1]),
        ("brier", brier, brier_influence),
    ):
        assert_allclose([score(risk, seen) for risk in risks], r[metric], atol=1e-8)
        old, new = (influence(risk, seen) for risk in risks)
        assert_allclose(
            [standard_error(x) for x in (old, new, new - old)],
            [*r[f"{metric}_se"], r[f"{metric}_difference_se"]],
            rtol=1e-2,
        )


def test_nri_idi_and_net_benefit_under_censoring_match_r():
    r, (old, new, seen) = reference("censored_accuracy")["gbsg_nri_net_benefit"], gbsg_risks()
    assert_allclose(
        [nri(old, new, seen).total, idi(old, new, seen)], [r["nri"], r["idi"]], atol=1e-8
    )
    thresholds = np.array(r["thresholds"])
    assert_allclose(net_benefit(new, seen, thresholds), r["net_benefit_ipcw"]["new"], atol=1e-8)
    everyone = net_benefit(np.ones_like(new), seen, thresholds)
    assert_allclose(everyone, r["net_benefit_km"]["treat_all"], atol=1e-8)


def test_binary_outcomes_match_r():
    r, (old, new, seen) = reference("binary"), pima_risks()
    assert_allclose([auc(old, seen), auc(new, seen)], r["delong"]["auc"], rtol=1e-6)
    gain = r["nri_idi"]
    assert_allclose(nri(old, new, seen), [gain["nri_events"], gain["nri_nonevents"]], rtol=1e-6)
    assert_allclose(
        [calibration_slope(new, seen), oe_ratio(new, seen), brier(new, seen)],
        [r["calibration"][key] for key in ("slope", "o_over_e", "brier")],
        rtol=1e-6,
    )
    groups, table = calibration_groups(new, seen), r["logistic"]["hosmer_lemeshow_test"]
    assert_allclose(groups.people * groups.observed, table["observed"], atol=1e-9)
    assert_allclose(groups.people * groups.predicted, table["expected"], rtol=1e-6)


@pytest.mark.parametrize("power", [1, 12, 0])  # even, crowded near 0, and all the same
def test_auc_within_folds_counts_every_pair(power):
    rng = np.random.default_rng(power)
    risk, fold = (rng.integers(1, 300, 900) / 300) ** power, rng.integers(3, size=900)
    seen = IPCWOutcomes(rng.exponential(5, 900), rng.integers(0, 3, 900), 4, rng.random(900))
    pairs = np.outer(seen.case_weight, seen.control_weight) * (fold[:, None] == fold)
    right = (np.sign(risk[:, None] - risk) + 1) / 2
    assert_allclose(auc(risk, seen, fold), (pairs * right).sum() / pairs.sum(), rtol=1e-12)


@pytest.mark.parametrize("pooled", [False, True])
def test_influence_is_the_effect_of_a_persons_weight(pooled):
    rng = np.random.default_rng(1)
    time, status, risk = rng.exponential(5, 2000), rng.integers(0, 3, 2000), rng.random(2000)
    group = np.arange(2000) % 3 if pooled else None
    if pooled:  # the first study ends before the horizon
        closed = (group == 0) & (time > 3)
        time[closed], status[closed] = 3, 0
    seen = IPCWOutcomes(time, status, 4, group=group)
    scores = {
        lambda s: np.log(oe_ratio(risk, s)): log_oe_influence(risk, seen),
        lambda s: calibration_slope(risk, s): slope_influence(risk, seen),
    }
    nudge = rng.normal(size=(8, 2000)) * 1e-3
    for score, influence in scores.items():
        moved = [
            score(IPCWOutcomes(time, status, 4, 1 + step, group)) - score(seen) for step in nudge
        ]
        assert_allclose(moved, nudge @ influence, atol=0.01 * np.std(moved))


def test_auc_stands_until_the_censoring_curve_reaches_zero():
    time, status, risk = [1, 2, 3, 4, 5, 5], [1, 0, 1, 0, 1, 0], np.array([9, 5, 3, 4, 2, 1]) / 10
    assert auc(risk, outcomes(time, status, 3.5)) == pytest.approx(0.81481, abs=5e-6)
    assert np.isnan(auc(risk, outcomes(time, status, 5)))
    assert "beyond the horizon" in outcomes(time, status, 5).problem


def test_an_event_and_a_censoring_at_one_time():
    seen = outcomes([1, 2, 2, 4, 5], [1, 1, 0, 0, 0], 3)
    assert auc(np.array([0.9, 0.3, 0.5, 0.4, 0.1]), seen) == pytest.approx(0.75)


def test_each_study_has_its_own_censoring_and_one_that_ended_is_left_out():
    time = np.array([1, 2, 3, 6, 1, 2, 6, 6, 1, 2], dtype=float)
    status = np.array([0, 1, 0, 0, 1, 1, 0, 0, 1, 0])
    study = np.repeat([0, 2, 3], [4, 4, 2])  # in the first, G is 3/4 after year 1 and 3/8 after 3
    seen = IPCWOutcomes(time, status, 5, group=study)
    assert_allclose(seen.weight, [0, 4 / 3, 0, 8 / 3, 1, 1, 1, 1, 0, 0])
    assert seen.observed_risk == pytest.approx((4 / 3 + 2) / 8)
    assert seen.case_rows.tolist() == [1, 4, 5]
    assert "Nobody is followed" in IPCWOutcomes(time[8:], status[8:], 5, group=study[8:]).problem


def test_a_lone_survivor_does_not_stand_in_for_everyone():
    time, status = np.append(np.linspace(1, 4.9, 100), 6), np.arange(1, 102) % 10 == 0
    assert "too few" in outcomes(time, status, 5).problem


def test_net_benefit_counts_competing_events_as_controls():
    seen = outcomes([1, 2, 3, 6, 6], [2, 1, 2, 0, 0], 5)
    assert net_benefit(np.full(5, 0.5), seen)[9] == pytest.approx(1 / 9)


def test_a_risk_equal_to_the_threshold_is_positive():
    seen = outcomes([1, 6, 6, 6], [1, 0, 0, 0], 5)
    assert net_benefit(np.array([0.2, 0.2, 0.1, 0]), seen)[19] == pytest.approx(0.1875)
    true, _ = positives(THRESHOLDS, IPCWOutcomes.binary(np.arange(99) < 98), THRESHOLDS)
    assert_allclose(true * 99, np.arange(98, -1, -1), atol=1e-9)


def test_the_censored_are_not_counted_as_non_events():
    seen, cuts = outcomes([1, 2, 3, 6, 6, 6], [1, 0, 1, 0, 0, 0], 5), np.array([0.2])
    old, new = np.array([1, 1, 3, 3, 1, 1]) / 10, np.array([2, 3, 3, 1, 1, 1]) / 10
    assert nri(category(old, cuts), category(new, cuts), seen).total == pytest.approx(7 / 9)
    assert idi(old, new, seen) == pytest.approx(1 / 9)
    table = [[[2.5, 0], [1.25, 0]], [[0, 1], [0, 1.25]]]
    assert_allclose(reclassification(old, new, seen, cuts), table)


def test_no_event_by_the_horizon_suggests_the_time_unit():
    assert "time unit" in outcomes([4, 5, 6, 7], [1, 1, 0, 1], 2).problem


def test_auc_pairs_people_within_folds():
    seen = IPCWOutcomes.binary(np.array([1, 1, 0, 1, 0, 0]))
    risk, fold = np.array([0.3, 0.3, 0.3, 0.6, 0.6, 0.6]), np.array([0, 0, 0, 1, 1, 1])
    assert (auc(risk, seen, fold), auc(risk, seen)) == pytest.approx((0.5, 1 / 3))


@pytest.mark.parametrize("seed", range(5))
def test_laws(seed):
    rng = np.random.default_rng(seed)
    time, status = rng.integers(1, 12, 80).astype(float), rng.integers(0, 3, 80)
    old, new = rng.integers(1, 20, (2, 80)) / 20

    def scores(rows, sampling=None):
        seen, x, y = IPCWOutcomes(time[rows], status[rows], 6, sampling), old[rows], new[rows]
        single = [auc(y, seen), brier(y, seen), idi(x, y, seen), oe_ratio(y, seen)]
        return [
            *single,
            *nri(x, y, seen),
            *net_benefit(y, seen),
            calibration_slope(y, seen),
        ]

    everyone, counts = np.arange(80), rng.integers(0, 3, 80)
    assert_allclose(scores(rng.permutation(80)), scores(everyone), atol=1e-7)
    assert_allclose(scores(everyone, counts * 1.0), scores(np.repeat(everyone, counts)), atol=1e-7)
    seen = IPCWOutcomes(time, status, 6)
    assert (*nri(old, old, seen), idi(old, old, seen)) == (0, 0, 0)
