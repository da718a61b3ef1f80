"""Correlations between a cohort's predictors, and the nearest that a Scenario can hold."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.errors import FitError
from riskcore.simulate.estimate.columns import Column
from riskcore.simulate.estimate.movement import MOVES
from riskcore.simulate.process import most_correlation
from riskcore.simulate.scenario import Correlation, Scenario

MOST_ALIKE = 0.9  # correlation between two markers' true values


def correlations_at_entry(
    cohort: Cohort, markers: list[Column], fixed: dict[str, list[Column]], weight: Floats
) -> Floats:
    """At entry, before anybody has left; for a yes/no predictor, of the scale beneath it.

    cov(a, b) / (var(a) var(b)) of the expected standardised values. For two continuous predictors,
    whose variances are about 1, that is Pearson's correlation; otherwise it is a first-order
    approximation to the biserial or tetrachoric one.
    """
    expected = [column.expected()[cohort.first_visit] for column in markers]
    expected += [column.expected() for columns in fixed.values() for column in columns]
    covariance = np.atleast_2d(np.cov(expected, aweights=weight))
    seen = covariance / np.outer(covariance.diagonal(), covariance.diagonal())
    # Categories of one predictor exclude each other, which no correlation can express.
    source = np.array([c.name for c in markers] + [name for name in fixed for _ in fixed[name]])
    return np.where(source[:, None] == source, 0, seen)


def with_movements(frame: Scenario, curves: list[Floats], seen: Floats) -> Scenario:
    """The frame with these movements, and the nearest correlations that can hold with them.

    Correlations are corrected for attenuation by dividing by the most that the movements allow.
    Eigenvalue clipping at 0.02 and rescaling to a unit diagonal then make them positive definite.
    """
    markers = tuple(
        marker.model_copy(update=dict(zip(MOVES, curve.tolist(), strict=True)))
        for marker, curve in zip(frame.markers, curves, strict=True)
    )
    scenario = frame.model_copy(update={"markers": markers})
    most = most_correlation(scenario)
    shared = (seen / np.maximum(most, 1e-12)).clip(-1, 1) + np.eye(len(seen))
    values, vectors = np.linalg.eigh(shared)
    shared = vectors * values.clip(0.02) @ vectors.T
    held = most * shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal()))
    names = [predictor.name for predictor in scenario.predictors]
    pairs = tuple(
        Correlation(between=(names[a], names[b]), value=held[a, b])
        for a, b in combinations(range(len(names)), 2)
    )
    return scenario.model_copy(update={"correlations": pairs})


def weakened(moving: Scenario, seen: Floats) -> Iterator[str]:
    for pair, value in zip(moving.correlations, seen[np.triu_indices(len(seen), 1)], strict=True):
        if abs(value - pair.value) > 0.05:
            yield (
                f"'{pair.between[0]}' and '{pair.between[1]}' are correlated by {value:.2f}, but "
                f"the scenario can hold only {pair.value:.2f}, as it takes their measurement "
                "errors to be unrelated. Consider leaving one out."
            )


def refuse_twins(moving: Scenario, seen: Floats) -> None:
    """Taken as unrelated, errors that two markers share inflate their ratios in opposite ways.

    Framingham's systolic and diastolic pressure came out at 2.4 and 0.6 per SD.
    """
    for (a, one), (b, other) in combinations(enumerate(moving.markers), 2):
        if abs(seen[a, b]) > MOST_ALIKE * np.sqrt(one.reliability * other.reliability):
            raise FitError(
                f"'{one.name}' and '{other.name}' are so alike (correlation {seen[a, b]:.2f}) that "
                "their effects cannot be told apart once measurement error is allowed for. Keep "
                "only one of them among the cohort's markers."
            )
