"""An estimated Scenario set beside the cohort that it came from. No table holds a person."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import Cohort
from riskcore.metrics.influence import Z95, standard_error
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.oe_ratio import log_oe_influence
from riskcore.metrics.repeats import by_wave, wave_pairs
from riskcore.simulate.cohorts import draw
from riskcore.simulate.estimate.movement import MOVES
from riskcore.simulate.estimate.scenario import Estimate
from riskcore.simulate.estimate.steps import moving_always
from riskcore.simulate.scenario import Marker

SIMULATED_VALUES = 5_000_000  # people x steps x markers
DRAWS = 60  # behind the intervals of the hazard ratios


def check(estimate: Estimate) -> dict[str, pd.DataFrame]:
    real, scenario, rng = estimate.cohort, estimate.scenario, np.random.default_rng(0)
    # Finer steps, so that a visit just short of a step's end does not see a stale true value.
    scenario = scenario.changed(
        step=min(scenario.time_step, max(scenario.follow_up / 60, 0.001)), people=20
    )
    people = int(np.clip(SIMULATED_VALUES // (scenario.steps * len(scenario.markers)), 5000, 40000))
    held = np.unique(real.wave)
    times = np.bincount(real.wave, real.time)[held] / np.bincount(real.wave)[held]
    times[0] = 0
    simulated = draw(scenario.changed(people=people), times, rng)
    return {
        "scenario": _settings(estimate, rng),
        "check_correlations": pd.concat(_correlations(estimate, simulated, held)),
        "check_survival": pd.DataFrame(_survival(estimate, simulated)),
    }


def _settings(estimate: Estimate, rng: np.random.Generator) -> pd.DataFrame:
    scenario = estimate.scenario
    draws = max(20, DRAWS * 5000 // max(len(estimate.cohort), 5000))
    likeliest = replace(estimate, fits=estimate.fits[:1])
    worlds = [moving_always(likeliest.draw(rng, 0)[0].scenario) for _ in range(draws)]
    ratios = np.log([[predictor.hazard_ratio for predictor in w.predictors] for w in worlds])
    rows = []
    for index, predictor in enumerate(scenario.predictors):
        ratio, stretch = predictor.hazard_ratio, np.exp(Z95 * ratios[:, index].std(ddof=1))
        per = "SD" if predictor.prevalence is None else "yes"
        per = "mean" if getattr(predictor, "acts_through", "") == "mean" else per
        rows.append(
            (predictor.name, f"hazard_ratio_{per}", ratio, ratio / stretch, ratio * stretch)
        )
        if isinstance(predictor, Marker):
            ends = np.quantile(estimate.movements[index].curves, [0.025, 0.975], axis=0).T
            for key, (lower, upper) in zip(MOVES, ends, strict=True):
                rows.append((predictor.name, key, getattr(predictor, key), lower, upper))
    return pd.DataFrame(rows, columns=["predictor", "setting", "estimate", "lower", "upper"])


def _correlations(
    estimate: Estimate, simulated: Cohort, held: np.ndarray
) -> Iterator[pd.DataFrame]:
    """Each marker at entry against each later wave."""
    for marker in estimate.scenario.markers:
        real, drawn = (
            wave_pairs(by_wave(cohort, cohort.markers[marker.name]).values, _weight(cohort))
            for cohort in (estimate.cohort, simulated)
        )
        columns = {
            "observed": "correlation",
            "lower": "correlation_lower",
            "upper": "correlation_upper",
        }
        table = pd.DataFrame(
            {"marker": marker.name, "gap": simulated.waves}
            | {name: real[key][0, held] for name, key in columns.items()}
            | {"simulated": drawn["correlation"][0]}
        )
        yield table[(table["gap"] > 0) & (real["people"][0, held] >= 30)]


def _survival(estimate: Estimate, simulated: Cohort) -> Iterator[dict[str, object]]:
    """Cumulative incidence, also at both ends of the strongest marker, which tests its effect.

    The Aalen-Johansen estimator (1978), with the limits risk * exp(+-1.96 se of log risk).
    """
    real = estimate.cohort

    def strength(marker: Marker) -> float:
        share = marker.prevalence
        return abs(np.log(marker.hazard_ratio)) * (np.sqrt(share * (1 - share)) if share else 1)

    marker = max(estimate.scenario.markers, key=strength)
    labels = ("lowest third", "highest third") if marker.prevalence is None else ("no", "yes")
    names = ["Everyone", *(f"{marker.name} at entry: {label}" for label in labels)]
    times = np.linspace(0, np.quantile(real.end, 0.95) * 0.999, 13)[1:]
    for name, *who in zip(names, _ends(real, marker), _ends(simulated, marker), strict=True):
        for time in times:
            seen, drawn = (
                IPCWOutcomes(cohort.end[rows], cohort.status[rows], time, _weight(cohort)[rows])
                for cohort, rows in zip((real, simulated), who, strict=True)
            )
            if seen.problem is None:
                risk = seen.observed_risk
                se = standard_error(log_oe_influence(np.ones(len(seen.weight)), seen))
                ends = {"lower": risk * np.exp(-Z95 * se), "upper": min(risk * np.exp(Z95 * se), 1)}
                yield (
                    {"group": name, "time": time, "observed": risk}
                    | ends
                    | {"simulated": drawn.observed_risk}
                )


def _ends(cohort: Cohort, marker: Marker) -> tuple[Bools, Bools, Bools]:
    values = cohort.markers[marker.name][cohort.first_visit]
    shares = [1 / 3, 2 / 3] if marker.prevalence is None else [0, 1]
    low, high = np.quantile(values, shares, weights=_weight(cohort), method="inverted_cdf")
    return np.ones(len(values), dtype=bool), values <= low, values >= high


def _weight(cohort: Cohort) -> Floats:
    return np.ones(len(cohort)) if cohort.weight is None else cohort.weight
