"""One Cox model over several blocks of rows, each with its own baseline hazard.

The blocks are landmarks. They share their coefficients, except for a drift from one landmark to the
next that is allowed only as far as the events support.

This is the stratified landmark supermodel (van Houwelingen 2007): at landmark s, h_s(t | X) =
h0_s(t) exp(X(s) coef_s). Its pseudo partial likelihood is the sum of the blocks' log partial
likelihoods, with Efron ties. The random-walk prior on coef_s is riskcore's own.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.models import newton
from riskcore.models.cox.partial import PartialLikelihood, partial_likelihood, sum_over_sets
from riskcore.models.cox.residuals import score_residuals
from riskcore.models.cox.risk_sets import RiskSets

# Candidate variances of one step of drift, as multiples of one landmark's sampling variance
_DRIFTS = 2.0 ** np.arange(-5, 5)
_EVIDENCE = 1.0  # log marginal likelihood that drift must gain: the price of a parameter in AIC


@dataclass(frozen=True, eq=False)
class StackedFit:
    X: Floats
    sets: RiskSets
    person: Ints  # per row
    weight: Floats  # per person
    shared: Floats  # the coefficients without drift; a warm start for a refit
    drifts: bool
    free: Bools  # per column
    top: newton.Maximum[PartialLikelihood]  # of the shared coefficients, or of each block's
    penalty: Floats | None  # on the same parameters

    @property
    def coef(self) -> Floats:
        """Blocks x columns."""
        shape = len(self.sets.blocks) - 1, len(self.shared)
        return self.top.coef.reshape(shape) if self.drifts else np.full(shape, self.top.coef)

    @cached_property
    def inverse(self) -> Floats:
        """The covariance of those parameters, if the rows were independent."""
        return self.top.covariance(self.penalty)

    def sandwich(self) -> Floats:
        """Their robust covariance, clustered by person: V (sum U_i U_i') V (Lin and Wei 1989).

        V is `inverse`, and U_i is person i's score residual over all landmarks.
        """
        residuals = self._residuals()
        return self.inverse @ (residuals.T @ residuals) @ self.inverse

    def reweighted(self, weight: Floats, tolerance: float) -> "StackedFit":
        """The same rows under other weights, with the same freedom to drift.

        The residuals give the first Newton step for nothing, and it is often the only one.
        """
        likelihood = _drifting_likelihood if self.drifts else partial_likelihood
        top = newton.maximise(
            partial(likelihood, self.X, self.sets, weight.take(self.person)),
            self.top.coef + ((weight - self.weight) @ self._step_per_weight).clip(-1, 1),
            penalty=self.penalty,
            tolerance=tolerance,
            free=self.top.free,
        )
        return replace(self, weight=weight, top=top)

    def _residuals(self) -> Floats:
        """Each person's share of the score of the parameters."""
        weight, cluster, count = self.weight.take(self.person), self.person, 1
        if self.drifts:
            count = len(self.sets.blocks) - 1
            cluster = count * cluster + np.arange(count).repeat(np.diff(self.sets.blocks))
        sums = sum_over_sets(self.X, self.sets, weight, self.coef)
        found = score_residuals(self.X, self.sets, weight, sums, cluster, count * len(self.weight))
        return found.reshape(len(self.weight), len(self.top.coef))

    @cached_property
    def _step_per_weight(self) -> Floats:
        return self._residuals() @ self.inverse / np.where(self.weight, self.weight, 1)[:, None]


def fit_stacked(
    X: Floats,
    sets: RiskSets,
    person: Ints,
    weight: Floats,
    landmarks: Floats,
    reuse: float,
    start: Floats,
    penalty: Floats | None = None,
    tolerance: float = newton.EXACT,
) -> StackedFit:
    """`reuse` is how many times the blocks count the average event, by overlap or by weight."""
    rows, count = (X, sets, weight.take(person)), len(landmarks)
    top = newton.maximise(
        partial(partial_likelihood, *rows), start, penalty=penalty, tolerance=tolerance
    )
    fit = StackedFit(X, sets, person, weight, top.coef, False, top.free, top, penalty)
    if count == 1 or not top.free.any() or top.diverging is not None:
        return fit
    if (smooth := _drift_penalty(top, landmarks, reuse, penalty)) is None:
        return fit
    each = newton.maximise(
        partial(_drifting_likelihood, *rows),
        fit.coef.ravel(),
        penalty=smooth,
        tolerance=tolerance,
        at=_side_by_side(top.at),
        free=np.tile(top.free, count),
    )
    return replace(fit, drifts=True, top=each, penalty=smooth)


def _drifting_likelihood(
    X: Floats, sets: RiskSets, weight: Floats, coef: Floats
) -> PartialLikelihood:
    return _side_by_side(partial_likelihood(X, sets, weight, coef.reshape(-1, X.shape[1])))


def _side_by_side(at: PartialLikelihood) -> PartialLikelihood:
    """With each block's coefficients as parameters of their own."""
    count, p = at.block_scores.shape
    information = np.zeros((count, p, count, p))
    information[np.arange(count), :, np.arange(count), :] = at.block_informations
    return at._replace(
        score=at.block_scores.ravel(), information=information.reshape(count * p, -1)
    )


def _drift_penalty(
    top: newton.Maximum[PartialLikelihood], landmarks: Floats, reuse: float, penalty: Floats | None
) -> Floats | None:
    """A random-walk prior on the coefficients, its variance chosen by marginal likelihood.

        coef' penalty coef = sum over steps d of (mean gap / gap) d' I d / tau

    d is the change from one landmark to the next, and I a landmark's mean information. tau is the
    best of _DRIFTS (empirical Bayes), by a quadratic approximation to loglik / reuse at the shared
    fit. None if it gains less than _EVIDENCE.

    Each landmark's information is taken as a share of the average one. The columns then separate,
    and the choice needs only matrices of landmarks by landmarks.
    """
    count, free = len(landmarks), np.ix_(top.free, top.free)
    total = top.at.information if penalty is None else top.at.information + penalty
    inverse = np.linalg.inv(total[free] / count)
    scores = top.at.block_scores[:, top.free]
    share = (top.at.block_informations[:, free[0], free[1]] * inverse).sum(axis=(1, 2))
    share = np.maximum(share / share.mean(), 1e-6)
    scores -= np.outer(share, scores.mean(axis=0))

    gaps = np.diff(landmarks)
    steps = np.diff(np.eye(count), axis=0) * np.sqrt(gaps.mean() / gaps)[:, None]
    roughness = steps.T @ steps
    stiffness, modes = np.linalg.eigh(roughness / np.sqrt(np.outer(share, share)))
    pulls = (modes[:, 1:].T / np.sqrt(share)) @ scores  # the first mode is the shared coefficient
    chi_square = ((pulls @ inverse) * pulls).sum(axis=1) / reuse
    kept = 1 / (1 + stiffness[1:] / _DRIFTS[:, None])
    evidence = (kept @ chi_square + top.free.sum() * np.log1p(-kept).sum(axis=1)) / 2
    if evidence.max() < _EVIDENCE:
        return None
    smooth = np.kron(roughness / _DRIFTS[evidence.argmax()], total / count)
    return smooth if penalty is None else smooth + np.kron(np.eye(count) / count, penalty)
