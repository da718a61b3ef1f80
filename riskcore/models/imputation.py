"""Multiple imputation by chained equations (MICE), and Rubin's rules for pooling the results.

A matrix here has a row per person and a column per predictor, with NaN where a value is missing.
`categories[j]` is the number of levels of column j, which then holds level indexes, or 0 for a
number.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import FitError

CYCLES = 8
DONORS = 6
RIDGE = 1e-5  # per person, on standardised columns: keeps collinear equations solvable


@dataclass(frozen=True, eq=False)
class _Coding:
    """Predictors as regressors: an intercept, standardised numbers, and a dummy per level."""

    categories: Sequence[int]
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, X: Floats, categories: Sequence[int]) -> "_Coding":
        if np.isnan(X).all(axis=0).any():
            raise FitError("A predictor has no measured value to impute from. Leave it out.")
        spread = np.nanstd(X, axis=0)
        return cls(categories, np.nanmean(X, axis=0), np.where(spread > 0, spread, 1))

    def place(self, j: int) -> slice:
        first = 1 + sum(max(levels, 1) for levels in self.categories[:j])
        return slice(first, first + max(self.categories[j], 1))

    def column(self, j: int, values: Floats) -> Floats:
        if self.categories[j]:
            return (values[:, None] == np.arange(self.categories[j])).astype(float)
        return (values[:, None] - self.mean[j]) / self.spread[j]

    def matrix(self, X: Floats) -> Floats:
        return np.hstack([np.ones((len(X), 1)), *(self.column(j, x) for j, x in enumerate(X.T))])


def draw_missing(
    X: Floats, categories: Sequence[int], rng: np.random.Generator, outcome: Floats | None = None
) -> Floats:
    """One completed copy of X. `outcome` holds complete columns that inform the draws.

    Every draw is a value seen in somebody with a similar prediction (predictive mean matching),
    so it is always a possible value. A category is drawn as a run of yes-or-no questions.
    """
    coding, missing, filled = _Coding.of(X, categories), np.isnan(X), X.copy()
    gaps = {
        int(j): (np.flatnonzero(missing[:, j]), np.flatnonzero(~missing[:, j]))
        for j in np.flatnonzero(missing.any(axis=0))
    }
    for j, (absent, seen) in gaps.items():
        filled[absent, j] = X[rng.choice(seen, len(absent)), j]
    Z = coding.matrix(filled)
    if outcome is not None:
        Z = np.hstack([Z, _Coding.of(outcome, [0] * outcome.shape[1]).matrix(outcome)[:, 1:]])
    for _ in range(CYCLES if len(gaps) > 1 else 1):
        for j, (absent, seen) in gaps.items():
            Z[:, coding.place(j)] = 0  # a column does not predict itself
            # Resampling the donors carries the uncertainty of the equation into the draws.
            donors = seen[rng.integers(len(seen), size=len(seen))]
            draw = _draw_level if categories[j] > 2 else _draw_value
            filled[absent, j] = draw(Z[donors], X[donors, j], Z[absent], rng)
            Z[:, coding.place(j)] = coding.column(j, filled[:, j])
    return filled


def _regress(gram: Floats, moment: Floats) -> Floats:
    return np.linalg.solve(gram + RIDGE * gram[0, 0] * np.eye(len(gram)), moment)


def _draw_value(donors: Floats, values: Floats, takers: Floats, rng: np.random.Generator) -> Floats:
    coef = _regress(donors.T @ donors, (values - values.mean()) @ donors)
    # Without the jitter, people with equal predictions would all share the same few donors.
    jitter = 1e-9 * values.std()
    offered = donors @ coef + jitter * rng.random(len(donors))
    wanted = takers @ coef + jitter * rng.random(len(takers))
    order, pool = np.argsort(offered), min(DONORS, len(donors))
    first = np.clip(np.searchsorted(offered[order], wanted) - pool // 2, 0, len(donors) - pool)
    return values[order[first + rng.integers(pool, size=len(takers))]]


def _draw_level(donors: Floats, values: Floats, takers: Floats, rng: np.random.Generator) -> Floats:
    *levels, last = np.unique(values)
    drawn, undecided = np.full(len(takers), last), np.arange(len(takers))
    for level in levels:
        has = values == level
        yes = _draw_value(donors, has.astype(float), takers[undecided], rng) == 1
        drawn[undecided[yes]] = level
        donors, values, undecided = donors[~has], values[~has], undecided[~yes]
    return drawn


@dataclass(frozen=True, eq=False)
class Imputer:
    """Equations learned on training rows. Applying them needs no outcome."""

    completed: Floats  # the training rows, with random draws in the gaps
    _coding: _Coding
    _gram: Floats

    def apply(self, X: Floats) -> Floats:
        """Fill each row's gaps with its best guess given that row's own measured values.

        A number is its regression estimate, kept within the training range; a category is its
        likeliest level. No row affects another.
        """
        coding, filled, missing = self._coding, X.copy(), np.isnan(X)
        low, high = self.completed.min(axis=0), self.completed.max(axis=0)
        incomplete = np.flatnonzero(missing.any(axis=1))
        if not len(incomplete):
            return filled
        packed = np.packbits(missing[incomplete], axis=1)
        order = np.lexsort(packed.T)
        changes = np.flatnonzero(np.diff(packed[order], axis=0).any(axis=1)) + 1
        Z, places = coding.matrix(X[incomplete]), [coding.place(j) for j in range(X.shape[1])]
        for alike in np.split(order, changes):
            rows, known = incomplete[alike], np.ones(Z.shape[1], dtype=bool)
            absent: Ints = np.flatnonzero(missing[rows[0]])
            for j in absent:
                known[places[j]] = False
            guess = Z[alike][:, known] @ _regress(self._gram[known][:, known], self._gram[known])
            for j in absent:
                own = guess[:, places[j]]
                number = np.clip(coding.mean[j] + coding.spread[j] * own[:, 0], low[j], high[j])
                filled[rows, j] = own.argmax(axis=1) if coding.categories[j] else number
        return filled


def learn_imputer(
    X: Floats, categories: Sequence[int], rng: np.random.Generator, outcome: Floats | None = None
) -> Imputer:
    """Complete the training rows by chained equations, and keep what that taught."""
    completed = draw_missing(X, categories, rng, outcome)
    coding = _Coding.of(completed, categories)
    Z = coding.matrix(completed)
    return Imputer(completed, coding, Z.T @ Z)


def outcome_columns(time: Floats, status: Ints) -> Floats:
    """For each kind of event, its indicator and its Nelson-Aalen hazard at the person's time.

    The hazard is Σ events / at risk. White & Royston (2009) advise the pair for a Cox model.
    """
    _, moment, leaving = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    columns = [np.empty((len(time), 0))]
    for kind in np.unique(status[status > 0]):
        happened = status == kind
        columns += [happened, np.cumsum(np.bincount(moment, happened) / at_risk)[moment]]
    return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class Pooled:
    estimate: Floats
    se: Floats
    df: Floats
    missing_information: Floats  # the share of the information that the gaps cost

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """95% limits, by Student's t."""
        half = stdtrit(self.df, 0.975) * self.se
        return self.estimate - half, self.estimate + half


def pool(estimates: ArrayLike, variances: ArrayLike, complete_df: float = np.inf) -> Pooled:
    """Rubin's (1987) rules over the first axis, with Barnard & Rubin's (1999) degrees of freedom.

    The estimate is the mean of m, and its variance is within + (1 + 1/m) between.
    A single row is returned as it is, so complete data take the same path.
    """
    values, within = np.asarray(estimates, dtype=float), np.mean(np.asarray(variances), axis=0)
    count = len(values)
    between = (1 + 1 / count) * values.var(axis=0, ddof=min(1, count - 1))
    total = within + between
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(between > 0, between / total, 0)
        observed = (1 - 2 / (complete_df + 3)) * complete_df * (1 - share)
        df = 1 / (share**2 / max(count - 1, 1) + 1 / observed)
    lost = share + (1 - share) * 2 / (df + 3)
    return Pooled(values.mean(axis=0), np.sqrt(total), df, lost)
