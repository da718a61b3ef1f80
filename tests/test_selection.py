"""The logistic fit, backward elimination and fractional polynomials."""

import numpy as np
import pytest

from riskcore.errors import FitError
from riskcore.models.building.fitter import CoxLikelihood, Fitter
from riskcore.models.building.mfp import best_powers, mfp
from riskcore.models.building.selection import backward, by_aic, by_p, least_ratios
from riskcore.models.building.terms import Categories, Interaction, Linear, Powers
from riskcore.models.logistic import LogisticLikelihood
from tests.support import dataset, gbsg, reference


def columns(frame):
    return {name: column.to_numpy(float) for name, column in frame.select_dtypes("number").items()}


def lines(names):
    return [Linear(name=name) for name in names]


def cox(values, time, event, efron=True):
    n = len(time)
    return Fitter(CoxLikelihood(time, event, np.ones(n), np.zeros(n, int), 1, efron), values)


def logistic(values, event):
    return Fitter(LogisticLikelihood(event, np.ones(len(event)), np.zeros(len(event), int)), values)


def breast(efron=True):
    d = gbsg().eval("pgr1 = pgr + 1\ner1 = er + 1\ng2 = 1 * (grade >= 2)\ng3 = 1 * (grade == 3)")
    return cox(columns(d), d.rfstime.to_numpy(float), d.status.to_numpy() == 1, efron)


def awkward(seed):
    """Few people, with correlated, heavy-tailed and rare predictors."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 7)) + rng.normal(size=(90, 1))
    X[:, 0], X[:, 1] = np.exp(X[:, 0]), X[:, 1] > 1
    time = rng.exponential(np.exp(-X @ [0.05, 0.5, 0.3, -0.3, 0.1, 0, 0]))
    values = dict(zip("abcdefg", X.T, strict=True))
    return cox(values, time, rng.random(90) < 0.6) if seed % 2 else logistic(values, time < 0.6)


def test_logistic_fit_matches_r():
    d, expected = dataset("MASS", "Pima.tr"), reference("binary")["logistic"]
    fitter = logistic(columns(d), (d.type == "Yes").to_numpy())
    fit = fitter.fit(lines(["age", "bmi", "glu", "ped"]), exact=True)
    coef, variance = fit.estimates(robust=False)
    assert coef == pytest.approx(list(expected["coef"].values()), rel=1e-6)
    assert np.sqrt(variance) == pytest.approx(list(expected["se"].values()), rel=1e-6)
    assert fit.loglik == pytest.approx(expected["loglik"], rel=1e-6)


@pytest.mark.parametrize("name", ["backward_cox", "backward_logistic"])
def test_backward_elimination_follows_r(name):
    expected = reference("development")[name]
    if name == "backward_cox":
        fitter = breast()
        terms = lines(["age", "meno", "size", "grade", "lognodes", "logpgr", "loger", "hormon"])
    else:
        d = dataset("MASS", "birthwt").eval("race = race - 1")
        fitter = logistic(columns(d), d.low.to_numpy() == 1)
        terms = lines(["age", "lwt", "smoke", "ptl", "ht", "ui", "ftv"])
        terms.insert(2, Categories(name="race", levels=("1", "2", "3")))
    full = fitter.fit(terms)
    chosen = backward(fitter, full, by_aic)
    dropped = [move for move in chosen.moves if move.action == "dropped"]
    assert [move.term for move in dropped] == expected["dropped"]
    path = np.cumsum([2 * (full.df - full.loglik), *(by_aic(*move[2:]) for move in dropped)])
    assert path == pytest.approx(expected["aic_path"], rel=1e-6)
    coef, _ = fitter.fit(chosen.fit.terms, exact=True).estimates(robust=False)
    assert coef == pytest.approx(list(expected["coef"].values()), rel=1e-6)


@pytest.mark.parametrize("seed", range(16))
def test_skipping_refits_never_changes_the_path(seed):
    fitter, merit = awkward(seed), by_aic if seed < 8 else by_p(0.05)
    terms, path = lines("abcdefg"), []
    chosen = backward(fitter, fitter.fit(terms), merit, retest=False)
    while terms:
        fit = fitter.fit(terms, exact=True)
        ratios = {
            term: 2 * (fit.loglik - fitter.fit([t for t in terms if t != term], exact=True).loglik)
            for term in terms
        }
        assert all(floor <= ratios[term] + 1e-9 for term, (floor, _) in least_ratios(fit).items())
        weakest = min(ratios, key=ratios.get)
        if merit(ratios[weakest], 1) >= 0:
            break
        terms.remove(weakest)
        path.append(weakest.name)
    assert [move.term for move in chosen.moves] == path


def test_retesting_puts_back_a_predictor_that_was_dropped_too_soon():
    fitter = awkward(337)
    full = fitter.fit(lines("abcdefg"))
    plain, retested = (backward(fitter, full, by_aic, retest=again).fit for again in (False, True))
    assert [term.name for term in plain.terms] == ["a"]
    assert [term.name for term in retested.terms] == ["a", "f"]
    assert retested.df - retested.loglik < plain.df - plain.loglik


def test_forced_predictors_and_the_parts_of_an_interaction_stay():
    rng = np.random.default_rng(0)
    values = dict(zip("abcd", rng.normal(size=(4, 500)), strict=True))
    fitter = logistic(values, rng.logistic(size=500) < 2 * values["a"] * values["b"])
    terms = [*lines("abcd"), Interaction(first=Linear(name="a"), second=Linear(name="b"))]
    full = fitter.fit(terms)
    for chosen in backward(fitter, full, by_p(0.001), ["d"]), mfp(fitter, full, 0.001, ["d"]):
        assert [term.name for term in chosen.fit.terms] == ["a", "b", "d", "a × b"]


def test_the_best_powers_match_r():
    fitter, expected = breast(), reference("splines")["fractional_polynomial"]
    line = fitter.fit(lines(["age", "lognodes", "hormon"]))
    one, two = (best_powers(fitter, line, "age", degree) for degree in (1, 2))
    assert one.loglik == pytest.approx(max(expected["loglik_fp1"]), abs=1e-5)
    assert two.loglik == pytest.approx(expected["best_fp2_loglik"], abs=1e-5)
    assert list(two.terms[-1].powers) == expected["best_fp2_powers"]


def test_mfp_finds_the_published_breast_cancer_model():
    fitter = breast(efron=False)
    full = fitter.fit(lines(["age", "meno", "size", "nodes", "pgr1", "er1", "g2", "g3", "hormon"]))
    chosen = mfp(fitter, full, 0.05, ["hormon"])
    found = {term.name: getattr(term, "powers", None) for term in chosen.fit.terms}
    assert found == {
        "age": (-2, -0.5),
        "nodes": (-2, -1),
        "pgr1": (0.5,),
        "g2": None,
        "hormon": None,
    }
    assert -2 * chosen.fit.loglik == pytest.approx(3420.72, abs=0.005)
    assert chosen.stable


def test_powers_stay_finite_below_the_values_they_were_built_on():
    term = Powers(name="x", powers=(-2, -2), shift=1, lowest=0)
    assert term.columns({"x": np.array([-5.0, 0, 1])}) == pytest.approx(
        np.array([[1, 0], [1, 0], [0.25, 0.25 * np.log(2)]])
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_separation_and_collinearity_name_the_predictor(seed):
    fitter = awkward(seed)
    event = fitter.likelihood.sets.event if seed else fitter.likelihood.event
    fitter.values["spared"] = 1.0 * (~event & (np.arange(90) % 4 == 0))
    fitter.values["twice"] = 2 * fitter.values["c"] + 1
    with pytest.raises(FitError, match="'spared' grows without limit"):
        fitter.fit(lines(["c", "spared", "d"]))
    with pytest.raises(FitError, match="'twice' is constant, or follows"):
        fitter.fit(lines(["c", "twice", "d"])).refuse_redundant()


@pytest.mark.parametrize("seed", [0, 1])
def test_an_interaction_with_calendar_year_is_not_taken_for_separation(seed):
    rng = np.random.default_rng(seed)
    x, since = rng.normal(size=400), 1.0 * rng.integers(3, size=400)
    time = rng.exponential(np.exp(-0.8 * x * since))
    terms = [*lines(["x", "year"]), Interaction(first=Linear(name="x"), second=Linear(name="year"))]
    found = []
    for values in {"x": x, "year": since}, {"x": x, "year": 2000 + since}:
        fitter = cox(values, time, time < 2) if seed else logistic(values, time < 0.7)
        fit = fitter.fit(terms, exact=True)
        coef, variance = fit.estimates(robust=False)
        found.append([fit.loglik, coef[-1], variance[-1]])
    assert found[1] == pytest.approx(found[0], rel=1e-6)
