"""Newton's method for concave log-likelihoods, on standardised columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.linalg.lapack import dgesv, dpotrf  # np.linalg's checks outweigh a small solve

from riskcore.core.arrays import Bools, Floats
from riskcore.errors import FitError
from riskcore.runtime.workers import stop_if_abandoned

EXACT = 1e-8  # tolerance on the last step, in log hazard ratio per SD
ROUGH = 2e-3  # for refits and replicates: far below any standard error
_MAX_STEPS = 40


class Curvature(Protocol):
    @property
    def loglik(self) -> float: ...
    @property
    def score(self) -> Floats: ...
    @property
    def information(self) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Derivatives:
    loglik: float
    score: Floats
    information: Floats


D = TypeVar("D", bound=Curvature)


@dataclass(frozen=True, eq=False)
class Maximum(Generic[D]):
    coef: Floats  # 0 where not free
    at: D  # without the penalty
    free: Bools  # False for a column that is constant or collinear with earlier ones
    diverging: int | None  # the coefficient that runs off to infinity, if one does
    step: Floats  # the next Newton step, which was too short to be worth checking

    def covariance(self, penalty: Floats | None = None) -> Floats:
        """The inverse (penalised) information, 0 where not free."""
        information = self.at.information if penalty is None else self.at.information + penalty
        block = np.ix_(self.free, self.free)
        covariance = np.zeros_like(information)
        covariance[block] = np.linalg.inv(information[block])
        return covariance


def maximise(
    derivatives: Callable[[Floats], D],
    start: Floats,
    *,
    penalty: Floats | None = None,
    tolerance: float = EXACT,
    at: D | None = None,
    free: Bools | None = None,
) -> Maximum[D]:
    """Maximise loglik - coef' penalty coef / 2. `at` saves evaluating at `start` again.

    Newton-Raphson with step halving: step = (information + penalty)^-1 (score - penalty coef),
    shortened so that no coefficient moves by over 5. A monotone likelihood, as under separation, is
    reported in `diverging`.
    """
    coef = start
    at = derivatives(coef) if at is None else at
    ridge = np.zeros((len(coef), len(coef))) if penalty is None else penalty
    if free is None:
        free = independent_columns(at.information + ridge)
    own: Bools | slice = slice(None)
    if not free.all():
        own = free
        if coef[~free].any():
            coef = coef * free
            at = derivatives(coef)
    step, pull = np.zeros(len(coef)), ridge @ coef
    for _ in range(_MAX_STEPS):
        stop_if_abandoned()  # every long job keeps coming by here
        score = at.score - pull
        if len(wanted := score[own]):
            *_, solved, singular = dgesv((at.information + ridge)[own][:, own], wanted)
            if singular:
                break
            step[own] = solved
        longest = np.abs(step).max(initial=0.0)
        if longest < tolerance:
            return Maximum(coef, at, free, None, step)
        if not score @ step > 1e-11 * longest:  # flat: round-off if the step is tiny, else no top
            if longest < ROUGH:
                return Maximum(coef, at, free, None, step)
            break
        height = at.loglik - coef @ pull / 2
        for halvings in range(30):
            trial = coef + step * (min(1.0, 5 / longest) / 2**halvings)
            there, pull = derivatives(trial), ridge @ trial
            if there.loglik - trial @ pull / 2 >= height - 1e-11 * abs(height):
                coef, at = trial, there
                break
        else:
            break
    return Maximum(coef, at, free, int(np.abs(step if step.any() else coef).argmax()), step)


def independent_columns(information: Floats) -> Bools:
    """Columns that add something to the ones before them.

    Their Cholesky pivot is over 1e-10 times the largest diagonal entry, or times 1 if that is more.
    """
    floor = 1e-10 * information.diagonal().max(initial=1.0)
    root, failed = dpotrf(information, lower=True)
    if not failed and (free := root.diagonal() ** 2 > floor).all():
        return free
    free = information.diagonal() > floor
    rest = information[free][:, free]
    for j, column in enumerate(np.flatnonzero(free)):
        if rest[j, j] > floor:
            rest = rest - np.outer(rest[j], rest[j]) / rest[j, j]
        else:
            free[column] = False
    return free


def centre_and_scale(X: Floats) -> tuple[Floats, Floats]:
    """Numbers that bring each column near mean 0 and SD 1; a constant one becomes exactly 0."""
    sample = X[:: max(1, len(X) // 500)]  # they only condition the sums, so rough ones will do
    centre, scale = sample.mean(axis=0), sample.std(axis=0)
    for j in np.flatnonzero(scale <= 1e-12 * np.abs(centre)):
        sd = X[:, j].std()
        constant = sd <= 1e-12 * abs(centre[j])
        centre[j], scale[j] = X[0, j], np.inf if constant else sd
    return centre, scale


def refuse_divergence(diverging: int | None, names: Sequence[str]) -> None:
    if diverging is not None:
        raise FitError(
            f"The effect of '{names[diverging]}' grows without limit: it separates the people "
            "with an event from the rest. Leave it out, or merge its rare categories."
        )


def refuse_collinear(free: Bools, names: Sequence[str]) -> None:
    if not free.all():
        raise FitError(
            f"'{names[int(free.argmin())]}' is constant, or follows from the predictors before "
            "it, so its effect cannot be estimated. Leave it out."
        )
