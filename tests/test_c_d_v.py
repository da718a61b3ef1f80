"""Harrell's C, Royston and Sauerbrei's D, and Schemper and Henderson's V."""

import numpy as np
import pytest

from riskcore.metrics.concordance import harrell_c
from riskcore.metrics.explained import inaccuracy
from riskcore.metrics.separation import explained_by_d, rankits
from riskcore.models import fit_cox
from riskcore.models.building.fitter import CoxLikelihood, slope
from tests.support import dataset, gbsg, reference

CASES = reference("c_d_v")
COLUMNS = ["age", "grade", "lognodes", "logpgr", "hormon"]


def fitted(X, time, event, strata=None):
    """Score, baseline hazard at each person's time, time, event and strata."""
    fit = fit_cox(X, 0, time, event, strata=strata)
    return X @ fit.coef, fit.cumulative_hazard(time, strata), time, event, strata


def breast(stratified):
    d = gbsg()
    strata = d.meno.to_numpy() if stratified else None
    return fitted(
        d[COLUMNS].to_numpy(), d.rfstime.to_numpy(float), d.status.to_numpy() == 1, strata
    )


@pytest.mark.parametrize("name", ["harrell", "harrell_stratified"])
def test_c_matches_r(name):
    score, _, time, event, strata = breast(name != "harrell")
    for until, expected in ({"inf": CASES[name]["overall"]} | CASES[name]["truncated"]).items():
        c = harrell_c(score, time, event, strata, until=float(until))
        assert c.estimate == pytest.approx(expected["C"], abs=1e-8)
        assert c.se == pytest.approx(expected["se"], rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_c_equals_counting_weighted_pairs_under_heavy_ties(seed):
    rng = np.random.default_rng(seed)
    score, time, strata = rng.integers(4, size=(3, 60))
    event, weight = rng.random(60) < 0.6, rng.random(60) + 0.1
    later = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.outer(weight * event, weight) * later * (strata[:, None] == strata)
    expected = (pairs * (1 + np.sign(score[:, None] - score)) / 2).sum() / pairs.sum()
    assert harrell_c(1.0 * score, 1.0 * time, event, strata, weight).estimate == pytest.approx(
        expected
    )


def test_c_without_a_usable_pair_is_undefined():
    c = harrell_c(np.arange(3.0), np.arange(1.0, 4), np.array([False, False, True]))
    assert np.isnan(c.estimate) and np.isnan(c.se)


@pytest.mark.parametrize("name", ["royston", "royston_stratified"])
def test_d_matches_r(name):
    score, _, time, event, strata = breast(name != "royston")
    ones, case = np.ones(len(time)), CASES[name]
    for until, expected in ({"inf": case.get("overall", case)} | case["at_tau"]).items():
        cut = event & (time <= float(until))
        likelihood = CoxLikelihood(time, cut, ones, strata, 1 if strata is None else 2)
        d, variance = slope(likelihood, rankits(score, ones), robust=False)
        found = d, np.sqrt(variance), explained_by_d(d)
        assert found == pytest.approx([expected[key] for key in ("D", "se", "R2_D")], rel=1e-5)


@pytest.mark.parametrize("name", ["schemper_gbsg", "schemper_stratified", "schemper_lung"])
def test_v_matches_r(name):
    if name == "schemper_lung":
        d = dataset("survival", "cancer")
        data = fitted(
            d[["age", "sex"]].to_numpy(), d.time.to_numpy(float), d.status.to_numpy() == 2
        )
    else:
        data = breast(name == "schemper_stratified")
    parts, expected = inaccuracy(*data), CASES[name]["values"]
    found = [parts.v(np.inf if tau == 9999 else tau) for tau in expected["tau"]]
    assert found == pytest.approx(expected["V"], abs=1e-8)


@pytest.mark.parametrize("spread", [0.01, 1, 6])
def test_v_on_a_grid_equals_the_sum_over_everyone(spread):
    rng = np.random.default_rng(1)
    score = spread * rng.normal(size=300)
    onset, leaves = rng.exponential(np.exp(-score)), rng.exponential(2, 300)
    time, event = np.minimum(onset, leaves), onset < leaves
    moments = np.sort(time[event])[:, None]
    hazard = np.append(0, moments)[np.searchsorted(moments[:, 0], time, side="right")]
    S = np.exp(-moments * np.exp(score))
    since = np.exp(-(moments - hazard).clip(0) * np.exp(score))
    alive = np.where(time > moments, 1, np.where(event, 0, since))
    order = np.argsort(time)
    G = np.cumprod(1 - ~event[order] / np.arange(300, 0, -1))[event[order]]
    expected = (alive * (1 - S) + (1 - alive) * S).mean(axis=1) / G
    assert inaccuracy(score, hazard, time, event).with_model == pytest.approx(expected, abs=1e-7)


def test_studies_that_have_ended_no_longer_pull_v_down():
    rng = np.random.default_rng(2)
    study = np.repeat(np.arange(8), 4000)
    x = rng.normal(size=(len(study), 1))
    onset = rng.exponential(25 * np.exp(-x[:, 0]))

    def parts(ends):
        return inaccuracy(*fitted(x, np.minimum(onset, ends[study]), onset < ends[study], study))

    truth = parts(np.full(8, 20.0)).v(20)
    unequal = parts(np.array([2.0, 3, 3, 4, 4, 5, 5, 20]))
    assert unequal.v() < truth - 0.03  # every study, whether or not it is still running
    assert unequal.v(20) == pytest.approx(truth, abs=0.01)
