import numpy as np
import pytest
from numpy.testing import assert_allclose

from riskcore.errors import FitError
from riskcore.models import fit_cox, fit_weibull
from riskcore.models.cox.partial import partial_likelihood, sum_over_sets
from riskcore.models.cox.residuals import proportional_hazards_test, transformed_time
from riskcore.models.cox.risk_sets import RiskSets
from riskcore.models.splines import PSpline, RestrictedCubic
from tests.support import dataset, gbsg, pbc_intervals, reference

SET_B = np.array(
    [(0, 2, 0, 0), (2, 4, 1, 1), (0, 3, 1, 0), (0, 6, 0, 1), (0, 5, 1, 1), (0, 7, 0, 0)], float
)


def values(mapping):
    return list(mapping.values())


def random_rows(seed, n=200):
    rng = np.random.default_rng(seed)
    start = rng.uniform(0, 2, n)
    X = rng.normal(size=(n, 2))
    return X, start, start + rng.exponential(np.exp(-X[:, 0] / 2)), rng.random(n) < 0.6


@pytest.mark.parametrize("kind", ["plain", "strata", "weights"])
@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("scale", ["followup", "age"])
def test_cox_matches_r(scale, ties, kind):
    r, d = reference("cox")[f"{scale}_{ties}_{kind}"], pbc_intervals()
    d["origin"] = d.agedays if scale == "age" else 0
    terms = list(r["coef"])
    rows = d[terms], d.start + d.origin, d.stop + d.origin, d.event
    options = {
        "ties": ties,
        "strata": d.sex if kind == "strata" else None,
        "weight": 0.5 + d.id % 4 / 2 if kind == "weights" else None,
    }
    fit = fit_cox(*rows, **options)
    assert_allclose(fit.coef, values(r["coef"]), rtol=1e-6)
    assert_allclose(fit.se, values(r["se"]), rtol=1e-6)
    assert_allclose(fit.loglik, r["loglik"], rtol=1e-9)
    assert_allclose(fit_cox(*rows, **options, cluster=d.id).se, values(r["robust_se"]), rtol=1e-6)
    for sex, hazard in (r["H0"] if kind == "strata" else {None: r["H0"]}).items():
        assert_allclose(fit.cumulative_hazard(r["H0_times"], sex), hazard, rtol=1e-6)
    now = d[(d.day <= 730) & d.id.isin(r["risk_ids"])].groupby("id").tail(1)
    risk = fit.risk(now[terms], now.origin + 730, now.origin + 1825, now.sex)
    assert_allclose(risk, r["risk"], rtol=1e-6)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_heavy_ties_match_r(ties):
    r, d = reference("cox")[f"heavy_ties_{ties}"], dataset("survival", "cancer")
    fit = fit_cox(d[["age", "sex"]], 0, np.ceil(d.time / 30), d.status == 2, ties=ties)
    assert_allclose(fit.coef, values(r["coef"]), rtol=1e-6)
    assert_allclose(fit.se, values(r["se"]), rtol=1e-6)
    assert_allclose(fit.cumulative_hazard(r["H0_times"]), r["H0"], rtol=1e-6)


def test_baseline_hazard_is_at_zero_not_at_the_mean():
    start, stop, event, x = SET_B.T
    fit = fit_cox(x, start, stop, event)
    assert_allclose([*fit.coef, *fit.se], [-0.02554, 1.23545], atol=5e-6)
    assert_allclose(fit.cumulative_hazard([3, 4, 5]), [0.20307, 0.45789, 0.79693], atol=5e-6)


def test_baseline_hazard_respects_late_entry():
    fit = fit_cox([1, 0, 1, 0, 1, 0], [0, 0, 0, 3, 3, 0], [1, 2, 4, 5, 6, 7], [1, 1, 1, 1, 0, 0])
    assert_allclose([*fit.coef, fit.cumulative_hazard(2)], [0.34657, 0.5], atol=5e-6)


@pytest.mark.parametrize("fit", [fit_cox, fit_weibull])
@pytest.mark.parametrize("seed", range(5))
def test_row_order_is_irrelevant(fit, seed):
    rows, order = random_rows(seed), np.random.default_rng(seed).permutation(200)
    assert_allclose(fit(*(a[order] for a in rows)).coef, fit(*rows).coef, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_weight_two_equals_a_repeated_row(seed):
    rows, twice = random_rows(seed), np.random.default_rng(seed).random(200) < 0.3

    def agree(fit, twice, **options):
        repeated = fit(*(np.concatenate([a, a[twice]]) for a in rows), **options)
        weighted = fit(*rows, weight=1.0 + twice, **options)
        assert_allclose([weighted.coef, weighted.se], [repeated.coef, repeated.se], atol=1e-7)

    agree(fit_weibull, twice)
    agree(fit_cox, twice, ties="breslow")
    agree(fit_cox, twice & ~rows[3])  # for Efron, as in R, a repeated event is a tie and differs


def test_a_huge_risk_that_leaves_takes_no_precision_along():
    X, start, stop, event = random_rows(0)
    X[start > 1.8, 0] += 40
    stop = np.where(start > 1.8, start + 0.05, stop)
    coef = np.array([1.0, -0.5])
    loglik, information = 0.0, np.zeros((2, 2))
    for i in np.flatnonzero(event):
        members = X[(start < stop[i]) & (stop >= stop[i])]
        risk = np.exp(members @ coef)
        loglik += X[i] @ coef - np.log(risk.sum())
        information += np.cov(members.T, aweights=risk, bias=True)
    at = partial_likelihood(X, RiskSets(start, stop, event), np.ones(200), coef)
    assert_allclose(at.loglik, loglik, rtol=1e-9)
    assert_allclose(at.information, information, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_each_block_is_a_likelihood_of_its_own_and_slots_match_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    X, start = rng.normal(size=(1500, 7)), rng.integers(0, 9, 1500) / 2
    stop, event = start + rng.integers(1, 60, 1500) / 8, rng.random(1500) < 0.4
    bounds, weight, coef = np.array([0, 700, 700, 1500]), rng.poisson(1, 1500) / 2, X[:3] / 4
    strata = rng.integers(2, size=1500) + np.array([0, 2, 4]).repeat(np.diff(bounds))
    sets = RiskSets(start, stop, event, strata, 6, bounds)
    for time, own, slot in zip(start, strata, sets.enter, strict=True):
        assert sets.time[slot] == stop[event & (strata == own) & (stop <= time)].max(
            initial=-np.inf
        )

    at = partial_likelihood(X, sets, weight, coef, efron=False)
    scores, informations = np.zeros((3, 7)), np.zeros((3, 7, 7))
    for i in np.flatnonzero(event * weight):
        block, members = (
            strata[i] // 2,
            (strata == strata[i]) & (start < stop[i]) & (stop >= stop[i]),
        )
        risk = weight[members] * np.exp(X[members] @ coef[block])
        scores[block] += weight[i] * (X[i] - np.average(X[members], axis=0, weights=risk))
        informations[block] += weight[i] * np.cov(X[members].T, aweights=risk, bias=True)
    assert_allclose(at.block_scores, scores, atol=1e-9)
    assert_allclose(at.block_informations, informations, atol=1e-9)


def test_separation_and_collinearity_name_the_predictor():
    X, start, stop, event = random_rows(1)
    spared = ~event & (np.arange(200) < 30)
    with pytest.raises(FitError, match="'rare' grows without limit"):
        fit_cox(np.c_[X, spared], start, stop, event, names=["a", "b", "rare"])
    for third in (X.sum(axis=1), np.full(200, 0.1)):
        with pytest.raises(FitError, match="'third' is constant, or follows"):
            fit_cox(np.c_[X, third], start, stop, event, names=["a", "b", "third"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"event": [0, 2, 1]}, "must be 1"),
        ({"X": [0, np.nan, 1]}, "missing"),
        ({"stop": [0, 2, 3]}, "at or before"),
        ({"event": [0, 0, 0]}, "no events"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    with pytest.raises(FitError, match=message):
        fit_cox(**{"X": [0, 1, 0], "start": 0, "stop": [1, 2, 3], "event": [1, 1, 0]} | change)


def test_weibull_matches_r():
    r, d = reference("zph_weibull")["weibull"], gbsg()
    fit = fit_weibull(d[list(r["coef"])], 0, d.rfstime, d.status)
    assert_allclose(
        [fit.shape, fit.scale, fit.loglik, fit.se_shape / fit.shape],
        [r["shape"], r["scale"], r["loglik"], r["se_log_shape"]],
        rtol=1e-5,
    )
    assert_allclose([fit.coef, fit.se], [values(r["coef"]), values(r["se"])], rtol=1e-5)


def test_weibull_with_late_entry_maximises_the_textbook_likelihood():
    from scipy.optimize import minimize

    X, start, stop, event = random_rows(2)

    def deviance(theta):
        shape, scale, linear = np.exp(theta[0]), np.exp(theta[1]), X @ theta[2:]
        log_hazard = np.log(shape / scale) + (shape - 1) * np.log(stop / scale) + linear
        exposure = (stop / scale) ** shape - (start / scale) ** shape
        return exposure @ np.exp(linear) - log_hazard[event].sum()

    best, fit = minimize(deviance, np.zeros(4)), fit_weibull(X, start, stop, event)
    assert_allclose([np.log(fit.shape), np.log(fit.scale), *fit.coef], best.x, atol=1e-4)
    assert_allclose(fit.loglik, -best.fun, rtol=1e-9)


@pytest.mark.parametrize("transform", ["km", "identity", "log"])
@pytest.mark.parametrize("data", ["gbsg", "pbcseq"])
def test_proportional_hazards_test_matches_cox_zph(data, transform):
    r = reference("zph_weibull")[f"zph_{data}"]["tests"][transform]
    d = pbc_intervals() if data == "pbcseq" else gbsg().eval("start=0\nstop=rfstime\nevent=status")
    X = np.ascontiguousarray(d[r["term"][:-1]], dtype=float)
    fit, weight = fit_cox(X, d.start, d.stop, d.event), np.ones(len(d))
    sums = sum_over_sets(X, fit.sets, weight, fit.coef)
    g = transformed_time(fit.sets, weight, transform)
    terms = [[0], [1], [2], [3], [4], range(5)]
    assert_allclose(
        proportional_hazards_test(X, fit.sets, weight, sums, g, terms), r["chisq"], 1e-5
    )


def test_restricted_cubic_spline_matches_r():
    r, d = reference("splines")["restricted_cubic"], pbc_intervals()
    basis = RestrictedCubic(np.array([-0.7, 0, 1, 2.8]))
    fit = fit_cox(np.c_[basis(d.logbili.to_numpy()), d.albumin, d.age], d.start, d.stop, d.event)
    assert_allclose([fit.coef, fit.se], [values(r["coef"]), values(r["se"])], rtol=1e-6)


@pytest.mark.parametrize("df", [2, 3, 4, 5])
def test_pspline_at_the_given_penalty_matches_r(df):
    r, d = reference("splines")[f"pspline_df{df}"], pbc_intervals()
    basis = PSpline(*r["boundary"], df)
    X = np.c_[basis(d.logbili.to_numpy()), d.albumin, d.age]
    penalty = np.pad(r["lambda"] * basis.roughness(), (0, 2))
    fit = fit_cox(X, d.start, d.stop, d.event, penalty=penalty)
    curve = basis(np.array(r["grid"], float)) @ fit.coef[:-2]
    assert_allclose(curve - curve[1], r["term"], atol=1e-5)
    assert_allclose([fit.loglik, *fit.coef[-2:]], [r["loglik"], *values(r["coef"])], atol=1e-5)


def test_pspline_goes_on_straight_beyond_the_data():
    basis, coef = PSpline(0, 1, 3), np.random.default_rng(0).normal(size=10)
    for edge, out in ((0, -1), (1, 1)):
        inner, at, far = basis(np.array([edge - out * 1e-7, edge, edge + out * 2.0])) @ coef
        assert (far - at) / 2 == pytest.approx((at - inner) / 1e-7, rel=1e-4)
