"""Analysis of response profiles: a free mean per group and wave, one unstructured covariance.

Fitted by REML on incomplete data (Fitzmaurice & Ravichandran 2008). People of one group who were
measured at the same waves are pooled first, so the iterations do not grow with the cohort.

Also called a mixed model for repeated measures (MMRM). With S the covariance at a person's measured
waves, r their residuals and X the indicators of group and wave, the means are by generalised least
squares, and REML (Patterson and Thompson 1971) minimises:

    sum (log|S| + r' S^-1 r) + log|sum X' S^-1 X|
"""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import FitError


@dataclass(frozen=True, eq=False)
class ProfileFit:
    means: Floats  # groups x waves
    mean_covariance: Floats  # of means.ravel()
    covariance: Floats  # waves x waves, of one person's measurements
    loglik: float  # REML, as R's nlme gives it

    def contrast(self, groups: Floats, waves: Floats) -> tuple[Floats, Floats]:
        """Every row of `groups` crossed with every row of `waves`: estimates and covariance."""
        rows = np.kron(groups, waves)
        return rows @ self.means.ravel(), rows @ self.mean_covariance @ rows.T


def against_first(count: int) -> Floats:
    """Contrasts of each later group or wave with the first."""
    return np.eye(count)[1:] - np.eye(count)[0]


def fit_profiles(
    values: Floats, group: Ints, *, weight: Floats | None = None, robust: bool = False
) -> ProfileFit:
    """`values` is people x waves, NaN where unmeasured; each group is measured at each wave.

    Weight 2 equals a repeated person. With sampling weights ask for `robust` standard errors.
    """
    weight = np.ones(len(values)) if weight is None else weight
    centre = np.nanmean(values, axis=0)
    pools = _Pools(values - centre, group, weight)
    at = pools.maximise(np.diag(np.nanvar(values, axis=0)))
    blocks = at.inverse
    if robust:
        left = np.nan_to_num(values - centre - at.means[group]) * weight[:, None]
        scores = np.empty_like(left)
        for rows, precision in zip(pools.rows, at.precision, strict=True):
            scores[rows] = left[rows] @ precision
        scatter = np.stack([scores[group == g].T @ scores[group == g] for g in range(len(blocks))])
        blocks = blocks @ scatter @ blocks
    joint = np.einsum("gh,gij->gihj", np.eye(len(blocks)), blocks).reshape(at.means.size, -1)
    return ProfileFit(at.means + centre, joint, at.covariance, at.loglik)


@dataclass(frozen=True, eq=False)
class _Point:
    covariance: Floats
    loglik: float
    gradient: Floats  # twice that of loglik in the covariance
    means: Floats
    inverse: Floats  # groups x waves x waves: the covariance of each group's means
    precision: Floats  # pools x waves x waves, zero at the waves a pool missed


class _Pools:
    """Count, mean and scatter of the people who share a group and a set of measured waves."""

    def __init__(self, values: Floats, group: Ints, weight: Floats):
        seen = ~np.isnan(values)
        self.waves = values.shape[1]
        key = seen @ (1 << np.arange(self.waves)) + (group.astype(np.int64) << self.waves)
        order = np.argsort(key, kind="stable")
        starts = np.flatnonzero(np.diff(key[order], prepend=-1))
        self.rows = np.split(order, starts[1:])
        first, values = order[starts], np.nan_to_num(values)
        self.group = group[first]
        self.member = np.arange(group.max() + 1)[:, None] == self.group
        self.both = seen[first, :, None] & seen[first, None, :]
        self.count = np.add.reduceat(weight[order], starts)
        self.mean = np.add.reduceat((values * weight[:, None])[order], starts) / self.count[:, None]
        self.scatter = np.zeros((len(starts), self.waves, self.waves))
        for pool, rows in enumerate(self.rows):
            if len(rows) > 1:
                apart = values[rows] - self.mean[pool]
                self.scatter[pool] = (apart.T * weight[rows]) @ apart
        self.df = weight @ seen.sum(axis=1) - len(self.member) * self.waves

    def maximise(self, start: Floats) -> _Point:
        """Fisher scoring, halving any step that loses likelihood or positive definiteness."""
        at = self.at(start)
        for _ in range(500):
            if at is None:
                break
            step = self.scoring_step(at)
            if np.sum(step * at.gradient) < 1e-12 * self.df**0.5 + 1e-15 * self.df:
                return at
            tries = (self.at(at.covariance + step / 2**halved) for halved in range(20))
            floor = at.loglik - 1e-12 * self.df
            at = next((new for new in tries if new and new.loglik > floor), None)
        raise FitError(
            "The covariance of the waves cannot be estimated: too few people were measured at "
            "some pair of waves, or one wave repeats another. Choose fewer waves, or use the "
            "mixed model."
        )

    def scoring_step(self, at: _Point) -> Floats:
        size = self.waves
        flat = at.precision.reshape(-1, size * size)
        products = ((flat.T * self.count) @ flat).reshape((size,) * 4)
        information = products.transpose(0, 2, 1, 3).reshape(size * size, -1)
        # Two waves that share nobody have no information on their covariance; it stays as it is.
        own = np.sqrt(np.einsum("iiii->i", products))
        information += np.diag(1e-10 * np.kron(own, own))
        step = np.linalg.solve(information, at.gradient.ravel()).reshape(size, size)
        return (step + step.T) / 2

    def at(self, covariance: Floats) -> _Point | None:
        size = np.sqrt(np.abs(np.diag(covariance)))
        if size.min() == 0 or np.linalg.eigvalsh(covariance / np.outer(size, size))[0] < 1e-7:
            return None
        padded = np.where(self.both, covariance, np.eye(self.waves))
        precision = np.linalg.inv(padded) * self.both
        weighted = precision * self.count[:, None, None]
        inverse = np.linalg.inv(np.tensordot(self.member, weighted, 1))
        pulled = self.member @ np.einsum("pij,pj->pi", weighted, self.mean)
        means = np.einsum("gij,gj->gi", inverse, pulled)

        off = self.mean - means[self.group]
        scatter = self.scatter + self.count[:, None, None] * off[:, :, None] * off[:, None, :]
        deviance = self.count @ np.linalg.slogdet(padded)[1] + np.sum(precision * scatter)
        deviance += self.df * np.log(2 * np.pi) - np.linalg.slogdet(inverse)[1].sum()
        scatter += self.count[:, None, None] * inverse[self.group]
        gradient = (precision @ scatter @ precision - weighted).sum(axis=0)
        return _Point(covariance, -deviance / 2, gradient, means, inverse, precision)
