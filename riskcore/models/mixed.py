"""The linear mixed model with a random intercept and slope, by REML.

A person's measurements have covariance s2 (I + Z D Z'), with Z = [1, time]. The data enter only
through each person's Z'Z and Z'[X y], and every inverse is 2 x 2 and written out, so one evaluation
of the likelihood is a few passes over arrays with one entry per person.

The model is Laird and Ware's (1982): y = X coef + Z b + e, with b ~ N(0, s2 D) and e ~ N(0, s2 I).
With V = I + Z D Z', N measurements, p fixed terms and sums over people, restricted maximum
likelihood (REML; Patterson and Thompson 1971) minimises over D:

    sum log|V| + log|sum X' V^-1 X| + (N - p) log s2
    coef = (sum X' V^-1 X)^-1 sum X' V^-1 y       generalised least squares
    s2 = sum r' V^-1 r / (N - p)                  r = y - X coef

A person's `effects` are the best linear unbiased predictor (BLUP), b = D Z' V^-1 r (Robinson 1991).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import FitError

# Symmetric 2 x 2 matrices, one per person, are held as their entries (00, 01, 11).
Symmetric = tuple[Floats, Floats, Floats]

NO_SCATTER = 1e-7  # residual variance, as a share of the total, below which there is none


@dataclass(frozen=True, eq=False)
class MixedFit:
    coef: Floats  # intercept, time, then the covariates
    covariance: Floats  # of coef
    random: Floats  # 2 x 2 covariance of people's intercepts and slopes
    residual: float  # variance
    component_se: Floats  # of random[0, 0], random[0, 1], random[1, 1] and residual; NaN at a bound
    loglik: float  # REML, with its constant and without log|X'X|, as R's nlme gives it
    effects: Floats  # people x 2: predicted deviations from the fixed intercept and slope
    random_slope: bool  # False if the visit times cannot tell slopes from error

    @property
    def se(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True, eq=False)
class Lines:
    """How people's straight lines vary: all that is needed to estimate a new person's."""

    mean: Floats  # intercept and slope
    spread: Floats  # their 2 x 2 covariance over the residual variance
    fitted: bool = True

    def so_far(self, person: Ints, time: Floats, value: Floats) -> tuple[Floats, Floats]:
        """At each row, the BLUP of the person's intercept and slope from their rows so far.

        The best linear unbiased predictor, or empirical Bayes estimate (Laird and Ware 1982;
        Robinson 1991), is mean + (D^-1 + Z'Z)^-1 Z'(y - Z mean). Z = [1, time] and y hold the rows
        up to and including this one, and D is the lines' covariance over the residual variance.

        Rows are sorted by person and time; NaN is unmeasured. The level at time t is intercept +
        slope * t.
        """
        seen = ~np.isnan(value)
        error = np.where(seen, value - self.mean[0] - self.mean[1] * time, 0)
        sums = np.stack([seen, seen * time, seen * time**2, error, error * time], axis=1)
        # Adding within people, not subtracting from one long running sum, keeps other
        # people's and later values out of the result down to the last bit.
        rows = np.flatnonzero(np.diff(person, prepend=-1))
        continues = np.append(person[1:] == person[:-1], False)
        while len(rows := rows[continues[rows]] + 1):
            sums[rows] += sums[rows - 1]
        shrink, _ = _shrinkage(self.spread, (sums[:, 0], sums[:, 1], sums[:, 2]))
        intercept, slope = _times(shrink, sums[:, 3], sums[:, 4])
        return self.mean[0] + intercept, self.mean[1] + slope


def fit_lines(person: Ints, time: Floats, value: Floats, weight: Floats | None = None) -> Lines:
    """The model without covariates, for history features. `weight` is per person; 0 holds out.

    Where no such model can be fitted, as with one visit each, a person's level is the mean of
    their own measurements and their slope is 0.
    """
    try:
        fit = fit_mixed(person, time, value, weight=weight)
    except FitError:
        return Lines(np.zeros(2), np.diag([1e12, 0]), fitted=False)
    return Lines(fit.coef, fit.random / fit.residual)


def fit_mixed(
    person: Ints,
    time: Floats,
    value: Floats,
    covariates: Floats | None = None,
    *,
    weight: Floats | None = None,
    robust: bool = False,
) -> MixedFit:
    """Fit value ~ 1 + time + covariates + (1 + time | person). NaN values are unmeasured.

    `weight` is per person, and 2 equals a repeated person. With sampling weights ask for `robust`
    (sandwich) standard errors.

    Those are A^-1 (sum u u') A^-1, with A = sum w X' V^-1 X and a person's u = w X' V^-1 r. Slopes
    are per unit of `time`.
    """
    weight = np.ones(person.max() + 1) if weight is None else weight
    keep = ~np.isnan(value) & (weight[person] > 0)
    others = [] if covariates is None else list(covariates[keep].T)
    person, time = person[keep], time[keep]
    columns = np.stack([np.ones(len(time)), time, *others, value[keep]])
    if np.bincount(person, minlength=1).max() < 2:
        raise FitError("Nobody was measured twice, so change over time cannot be estimated.")

    # Standardised columns keep the optimiser indifferent to the user's units.
    centre, scale = columns.mean(axis=1), columns.std(axis=1)
    centre[0], scale[0] = 0, 1
    if (scale <= 1e-12 * np.abs(centre)).any():
        raise FitError("The marker, or a term of the mixed model, has only one value.")
    columns = (columns - centre[:, None]) / scale[:, None]
    sums = _Sums(person, columns, weight)
    random_slope = sums.tell_slopes_from_error()
    at = sums.maximise(random_slope)

    covariance = at.residual * at.inverse
    if robust:
        fitted = at.effects[0, person] + at.effects[1, person] * columns[1]
        left = columns[-1] - at.coef @ columns[:-1] - fitted
        scores = weight * np.stack([sums.by_person(column * left) for column in columns[:-1]])
        covariance = at.inverse @ scores @ scores.T @ at.inverse

    back = np.diag(scale[-1] / scale[:-1])
    back[0] -= centre[:-1] * np.diag(back)
    coef = back @ at.coef
    coef[0] += centre[-1]
    line = back[:2, :2]
    units = sums.df * np.log(scale[-1]) + np.log(scale[:-1]).sum()

    def components(at: _Point) -> Floats:
        random = (line @ at.relative_cov @ line.T)[np.triu_indices(2)]
        return at.residual * np.append(random, scale[-1] ** 2)

    return MixedFit(
        coef=coef,
        covariance=back @ covariance @ back.T,
        random=at.residual * line @ at.relative_cov @ line.T,
        residual=at.residual * scale[-1] ** 2,
        component_se=sums.standard_errors(components, at, random_slope),
        loglik=-(at.deviance + sums.df * (1 + np.log(2 * np.pi))) / 2 - units,
        effects=(line @ at.effects).T,
        random_slope=random_slope,
    )


@dataclass(frozen=True, eq=False)
class _Point:
    """The fit at one value of D, with the fixed effects and s2 profiled out."""

    relative_cov: Floats  # D
    deviance: float
    gradient: Floats  # of the deviance in D
    coef: Floats
    inverse: Floats  # of X'V^-1 X
    residual: float
    effects: Floats


class _Sums:
    """What REML needs of the data. `columns` has the rows 1, time, covariates, value."""

    def __init__(self, person: Ints, columns: Floats, weight: Floats):
        self.person, self.weight = person, weight
        self.plain = np.stack([self.by_person(column) for column in columns])
        self.timed = np.stack([self.by_person(column * columns[1]) for column in columns])
        self.zz: Symmetric = self.plain[0], self.plain[1], self.timed[1]
        self.total = (columns * weight[person]) @ columns.T
        self.df = self.total[0, 0] - len(columns) + 1
        sizes = np.linalg.eigvalsh(self.total[:-1, :-1])
        if self.df < 2 or sizes[0] < 1e-11 * sizes[-1]:
            raise FitError(
                "The terms of the mixed model cannot be told apart: there are too few "
                "measurements, or one term repeats another. Remove a covariate or the group."
            )

    def by_person(self, values: Floats) -> Floats:
        return np.bincount(self.person, values, len(self.weight)).astype(float, copy=False)

    def tell_slopes_from_error(self) -> bool:
        """Whether the four variance components are identified; two waves give only three moments.

        The measure is about 0.18 with three waves, and 0.002 with two that are mistimed by months.
        """
        n, t, tt = self.zz
        products = [
            [n * n, 2 * n * t, t * t, n],
            [2 * n * t, 2 * (n * tt + t * t), 2 * t * tt, 2 * t],
            [t * t, 2 * t * tt, tt * tt, tt],
            [n, 2 * t, tt, n],
        ]
        gram = np.array([[entry @ self.weight for entry in row] for row in products])
        size = np.sqrt(np.diag(gram))
        return bool(np.linalg.eigvalsh(gram / np.outer(size, size))[0] > 0.01)

    def maximise(self, random_slope: bool) -> _Point:
        from scipy.optimize import minimize

        free = ([0, 1, 1], [0, 0, 1]) if random_slope else ([0], [0])
        factor = np.zeros((2, 2))

        def deviance(entries: Floats) -> tuple[float, Floats]:
            factor[free] = entries
            at = self.at(factor @ factor.T)
            return at.deviance / self.df, (2 * at.gradient @ factor)[free] / self.df

        start = np.diag([1.5, 0.5])[free]
        options = {"ftol": 1e-14, "gtol": 1e-8}
        best = minimize(deviance, start, jac=True, method="L-BFGS-B", options=options)
        if np.abs(best.jac).max() > 1e-4:
            raise FitError("The mixed model did not converge. Check the marker for wild values.")
        factor[free] = best.x
        return self.at(factor @ factor.T)

    def standard_errors(
        self, statistic: Callable[[_Point], Floats], at: _Point, random_slope: bool
    ) -> Floats:
        """Delta method for a statistic proportional to s2, from the curvature of the likelihood."""
        value, size = statistic(at), 1e-5 * np.trace(at.relative_cov)
        if np.linalg.eigvalsh(at.relative_cov)[0 if random_slope else 1] < 10 * size + 1e-8:
            return np.full_like(value, np.nan)
        ways = np.array([[[1, 0], [0, 0]], [[0, 1], [1, 0]], [[0, 0], [0, 1]]])
        ways = ways if random_slope else ways[:1]
        moved = [self.at(at.relative_cov + size * way) for way in ways]
        turned = np.array([near.gradient - at.gradient for near in moved]) / size
        information = np.einsum("aij,bij->ab", turned, ways) / 2
        slopes = np.array([statistic(near) - value for near in moved]) / size
        variance = np.sum(slopes * np.linalg.solve(information, slopes), axis=0)
        return np.sqrt(variance + 2 * value**2 / self.df)

    def at(self, relative_cov: Floats) -> _Point:
        weight, zz = self.weight, self.zz
        shrink, determinant = _shrinkage(relative_cov, zz)
        low, high = _times(shrink, self.plain, self.timed)
        whole = self.total - (low * weight) @ self.plain.T - (high * weight) @ self.timed.T
        inverse = np.linalg.inv(whole[:-1, :-1]).astype(float)
        coef = inverse @ whole[:-1, -1]
        contrast = np.append(-coef, 1)
        residual = whole[-1] @ contrast / self.df
        if residual < NO_SCATTER:
            raise FitError(
                "Each person's measurements lie exactly on a line, so a mixed model has no "
                "scatter to estimate. Check that values were not copied from visit to visit."
            )

        explained = _times(zz, low, high)
        first, second = self.plain - explained[0], self.timed - explained[1]  # Z'V^-1 [X y]
        uncertain = np.outer(contrast, contrast) / residual
        uncertain[:-1, :-1] += inverse
        gradient = np.empty((2, 2))
        for i, j, left, right in (
            (0, 0, first, first),
            (0, 1, first, second),
            (1, 1, second, second),
        ):
            taken = np.sum(uncertain * ((left * weight) @ right.T))
            gradient[i, j] = gradient[j, i] = left[j] @ weight - taken

        deviance = weight @ np.log(determinant) - np.linalg.slogdet(inverse)[1]
        deviance += self.df * np.log(residual)
        effects = np.stack([contrast @ low, contrast @ high])
        return _Point(relative_cov, deviance, gradient, coef, inverse, residual, effects)


def _shrinkage(relative_cov: Floats, zz: Symmetric) -> tuple[Symmetric, Floats]:
    """(D^-1 + Z'Z)^-1 and |I + Z D Z'| for each person, in a form that allows a singular D."""
    (a, b), (_, c) = relative_cov
    n, t, tt = zz
    area = max(a * c - b * b, 0)
    determinant = 1 + a * n + 2 * b * t + c * tt + area * (n * tt - t * t)
    over = 1 / determinant
    return ((a + area * tt) * over, (b - area * t) * over, (c + area * n) * over), determinant


def _times(matrix: Symmetric, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    a, b, c = matrix
    return a * first + b * second, b * first + c * second
