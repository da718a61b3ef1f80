"""How markers move: a stable level, a drift, and measurement error.

On the standardised scale a true value is z = level + drift (+ any progression). The level is
fixed for life, with variance `stable`.
The drift is a stationary Ornstein-Uhlenbeck process with variance
1 - `stable`: an AR(1) from step to step. A measurement is sqrt(r) z + sqrt(1 - r) e.
A yes/no predictor says whether that passes a threshold.

Arrays end in people. A path is [step, marker, person]; levels are [predictor, person], with the
markers first and then the fixed predictors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri, owens_t

from riskcore.core.arrays import Floats
from riskcore.errors import SpecError
from riskcore.simulate.scenario import GAP, Marker, Predictor, Scenario


@dataclass(frozen=True, eq=False)
class Process:
    reliability: Floats  # by marker
    carried: Floats  # by marker: the share of the drift that is left after one step
    progression: Floats  # by marker: everyone's move in one step
    level_covariance: Floats  # between predictors
    drift_covariance: Floats  # between markers
    # Square roots of the covariances of levels, drifts, and one step's new drift
    level_root: Floats
    drift_root: Floats
    shock_root: Floats

    def start(self, people: int, rng: Generator) -> tuple[Floats, Floats]:
        """Levels and drifts of people picked at random."""
        return _normal(self.level_root, people, rng), _normal(self.drift_root, people, rng)

    def path(self, level: Floats, drift: Floats, steps: int, rng: Generator) -> Floats:
        """True values for `steps` steps, of which the first has the given drift."""
        path = np.empty((steps, *drift.shape))
        path[0] = drift
        for step in range(1, steps):
            np.multiply(path[step - 1], self.carried[:, None], out=path[step])
            path[step] += _normal(self.shock_root, drift.shape[1], rng)
        path += level[: len(drift)]
        if self.progression.any():
            path += self.progress(steps)
        return path

    def between(
        self, before: Floats, since: float, after: Floats | None, until: float, rng: Generator
    ) -> Floats:
        """A drift drawn from the Ornstein-Uhlenbeck bridge, `since` steps past the drift `before`
        and `until` steps short of `after`. That is one Kalman update, with `after` as the data."""
        first, second = self.carried**since, self.carried**until
        mean = first[:, None] * before
        covariance = self.drift_covariance * (1 - np.outer(first, first))
        if after is not None:
            both = first * second
            ahead = self.drift_covariance * (1 - np.outer(both, both))
            gain = covariance * second @ np.linalg.pinv(ahead, hermitian=True)
            mean += gain @ (after - both[:, None] * before)
            covariance = covariance - gain * second @ covariance
        return mean + _normal(_root(covariance), before.shape[1], rng)

    def progress(self, steps: int) -> Floats:
        """The path of an average person: [step, marker, 1]."""
        return np.outer(np.arange(steps), self.progression)[:, :, None]

    def with_error(self, marker: int, true: Floats, rng: Generator) -> Floats:
        """Standardised measurements of these true values."""
        reliability = self.reliability[marker]
        if reliability == 1:
            return true
        return np.sqrt(reliability) * true + rng.normal(0, np.sqrt(1 - reliability), true.shape)


def make_process(scenario: Scenario) -> Process:
    reliability, carried, level, drift = _in_step(scenario)
    # Levels and shocks share one correlation matrix: the one that gives the stated correlations.
    shared = _shared_correlation(scenario)
    level, drift = level * shared, drift * shared[: len(drift), : len(drift)]
    shock = drift * (1 - np.outer(carried, carried))
    progression = scenario.time_step * np.array([marker.progression for marker in scenario.markers])
    roots = _root(level), _root(drift), _root(shock)
    return Process(reliability, carried, progression, level, drift, *roots)


def most_correlation(scenario: Scenario) -> Floats:
    """For each pair of predictors, the highest correlation that their measurements can have."""
    reliability, _, level, drift = _in_step(scenario)
    seen = np.sqrt(np.append(reliability, np.ones(len(scenario.fixed))))
    return np.outer(seen, seen) * (level + np.pad(drift, (0, len(scenario.fixed))))


def _in_step(scenario: Scenario) -> tuple[Floats, Floats, Floats, Floats]:
    """Reliability, carried drift, and the covariances if all predictors moved together."""
    count = len(scenario.markers)
    reliability, lasting, at_gap = np.array([_latent(m) for m in scenario.markers]).T
    drifting = reliability - lasting
    left = np.divide(at_gap - lasting, drifting, out=np.ones(count), where=drifting > 1e-12)
    carried = left.clip(0, 1) ** (scenario.time_step / GAP)
    stable = np.append(np.minimum(lasting / reliability, 1), np.ones(len(scenario.fixed)))

    # Drifts with different speeds cannot stay fully in step, even if their shocks are the same.
    renewed = np.sqrt(1 - carried**2)
    fading = 1 - np.outer(carried, carried)
    together = np.divide(
        np.outer(renewed, renewed), fading, out=np.ones_like(fading), where=fading > 1e-12
    )
    level = np.sqrt(np.outer(stable, stable))
    drift = np.sqrt(np.outer(1 - stable, 1 - stable))[:count, :count] * together
    return reliability, carried, level, drift


def binary_correlation(latent: Floats, prevalence: float) -> Floats:
    """The correlation of two yes/no answers, from that of the Gaussian values beneath them."""
    # Owen's T gives the chance that two correlated normals fall on opposite sides of a threshold.
    apart = owens_t(ndtri(prevalence), np.sqrt((1 - latent) / (1 + latent)))
    return 1 - 2 * apart / (prevalence * (1 - prevalence))


def latent_correlation(seen: Floats, prevalence: float) -> Floats:
    """The inverse of `binary_correlation`, from 0 to 1."""
    latent = np.sin(np.linspace(0, np.pi / 2, 513))  # dense near 1, where the curve is steep
    return np.interp(seen, binary_correlation(latent, prevalence), latent)


def threshold(predictor: Predictor, aged: Floats | float = 0.0) -> Floats:
    """The standardised value above which the answer is yes, `aged` years past the middle age."""
    assert predictor.prevalence is not None
    middle = -ndtri(predictor.prevalence)
    trend = predictor.age_trend if isinstance(predictor, Marker) else 0.0
    density = np.exp(-(middle**2) / 2) / np.sqrt(2 * np.pi)
    return middle - trend / density * aged


def in_own_units(predictor: Predictor, values: Floats, aged: Floats | float = 0.0) -> Floats:
    """What a study would write down for these standardised measurements."""
    if predictor.prevalence is not None:
        return (values > threshold(predictor, aged)).astype(float)
    trend = predictor.age_trend if isinstance(predictor, Marker) else 0.0
    return predictor.sd * values + (predictor.mean + trend * aged)


def _latent(marker: Marker) -> Floats:
    """Correlations on the Gaussian scale between measurements 0, endless and five years apart."""
    seen = np.array(
        [marker.reliability, marker.reliability * marker.stable_share, marker.correlation]
    )
    return seen if marker.prevalence is None else latent_correlation(seen, marker.prevalence)


def _shared_correlation(scenario: Scenario) -> Floats:
    most = most_correlation(scenario)
    names = [predictor.name for predictor in scenario.predictors]
    shared = np.eye(len(names))
    for pair in scenario.correlations:
        a, b = map(names.index, pair.between)
        if abs(pair.value) > most[a, b]:
            raise SpecError(
                f"'{names[a]}' and '{names[b]}' cannot be correlated by {pair.value:g}: their "
                f"measurement errors, stable shares and drifts allow at most {most[a, b]:.2f}. "
                "Weaken that correlation, or raise their reliability or stable share."
            )
        shared[a, b] = shared[b, a] = pair.value and pair.value / most[a, b]
    if np.linalg.eigvalsh(shared)[0] < -1e-9:
        raise SpecError(
            "The correlations between predictors cannot all hold at once. Weaken the strongest."
        )
    return shared


def _root(covariance: Floats) -> Floats:
    """The symmetric square root: it allows a variance of 0, and moves smoothly with a slider."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def _normal(root: Floats, people: int, rng: Generator) -> Floats:
    if not root.any():
        return np.zeros((len(root), people))
    return np.dot(root, rng.standard_normal((len(root), people)))
