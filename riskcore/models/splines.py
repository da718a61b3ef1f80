"""Columns that let a predictor's effect bend."""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats

# Harrell, Regression Modeling Strategies: the outer knots' quantile, by number of knots
_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


@dataclass(frozen=True, eq=False)
class RestrictedCubic:
    """Cubic between the knots and straight beyond them. The first column is x itself.

    The restricted (natural) cubic spline of Harrell (2015). With knots k_1..k_K and c_j = max(x -
    k_j, 0)^3 / (k_K - k_1)^2, the other columns are, for j = 1..K-2:

        c_j - [c_(K-1) (k_K - k_j) - c_K (k_(K-1) - k_j)] / (k_K - k_(K-1))
    """

    knots: Floats

    @classmethod
    def at_quantiles(cls, x: Floats, knots: int = 4) -> "RestrictedCubic":
        """Knots that coincide are merged; with fewer than three left, the term is a line."""
        outer = _OUTER_QUANTILE[knots]
        return cls(np.unique(np.quantile(x, np.linspace(outer, 1 - outer, knots))))

    def __call__(self, x: Floats) -> Floats:
        k = self.knots
        if len(k) < 3:
            return x[:, None]
        beyond = np.maximum(x[:, None] - k, 0)
        cubes = beyond * beyond * beyond / (k[-1] - k[0]) ** 2
        tail = cubes[:, -1:] * (k[-2] - k[:-2]) - cubes[:, -2:-1] * (k[-1] - k[:-2])
        return np.column_stack([x, cubes[:, :-2] + tail / (k[-1] - k[-2])])


@dataclass(frozen=True)
class PSpline:
    """R's `pspline`: cubic B-splines on equal intervals, less the first, straight outside.

    The P-spline of Eilers and Marx (1996), on round(2.5 df) intervals. Its penalty is lambda *
    coef' roughness coef / 2.
    """

    low: float
    high: float
    df: int

    @property
    def intervals(self) -> int:
        return round(2.5 * self.df)

    def __call__(self, x: Floats) -> Floats:
        position = (x - self.low) / (self.high - self.low) * self.intervals
        inside = np.clip(position, 0, self.intervals)
        cell = np.minimum(inside.astype(np.intp), self.intervals - 1)
        u, beyond = inside - cell, position - inside
        v = 1 - u
        pieces = (
            v * v * (v / 6 - beyond / 2),
            2 / 3 + u * u * (u / 2 - 1) + beyond * u * (1.5 * u - 2),
            2 / 3 + v * v * (v / 2 - 1) - beyond * v * (1.5 * v - 2),
            u * u * (u / 6 + beyond / 2),
        )
        basis = np.zeros((len(x), self.intervals + 3))
        first = np.arange(len(x)) * basis.shape[1] + cell
        for offset, piece in enumerate(pieces):
            basis.ravel()[first + offset] = piece
        return basis[:, 1:]

    def roughness(self) -> Floats:
        """The sum of squared second differences of the coefficients, as a matrix."""
        differences = np.diff(np.eye(self.intervals + 3), 2, axis=0)[:, 1:]
        return differences.T @ differences
