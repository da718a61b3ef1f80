"""How well an equation does on a sample, as single numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskcore.analyses.develop.sample import Sample
from riskcore.core.arrays import Floats
from riskcore.metrics import goodness
from riskcore.metrics.auc import auc_influence
from riskcore.metrics.brier import brier, brier_influence
from riskcore.metrics.concordance import Concordance, harrell_c
from riskcore.metrics.explained import Inaccuracy, inaccuracy
from riskcore.metrics.nri import direction, improvement
from riskcore.metrics.nri_categorical import category
from riskcore.metrics.oe_ratio import log_oe_influence, oe_ratio
from riskcore.metrics.separation import explained_by_d, rankits
from riskcore.models.building.fitter import CoxLikelihood, slope
from riskcore.models.building.terms import Values
from riskcore.models.equation import Equation
from riskcore.models.imputation import pool

Scores = dict[str, tuple[float, float]]  # metric -> estimate and variance
LIMITS = ["estimate", "lower", "upper"]
NRIS = ("nri", "nri_categorical")
BOUNDS = {
    **dict.fromkeys(("harrell_c", "auc", "brier", "r2"), (0, 1)),
    **dict.fromkeys(NRIS, (-2, 2)),
    **{f"{nri}_{part}": (-1, 1) for nri in NRIS for part in ("events", "nonevents")},
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """An equation applied to one completed copy of a sample."""

    equation: Equation
    sample: Sample
    values: Values

    @cached_property
    def score(self) -> Floats:
        """Rounded, so that people whose scores differ by round-off alone are tied."""
        return self.equation.score(self.values).round(10)

    @cached_property
    def rival(self) -> Floats | None:
        """The competing event's score."""
        competing = self.equation.competing
        return competing.score(self.values).round(10) if competing else None

    @cached_property
    def risk(self) -> Floats:
        """For the rows in `sample.scored`."""
        sample = self.sample
        homes = (
            (sample.strata, sample.stratum) if sample.home is None else (sample.homes, sample.home)
        )
        return self.equation.risk(self.score, *homes, self.rival)[sample.scored]

    def c(self) -> tuple[float, Floats]:
        """Harrell's C (Harrell et al. 1982) and each person's influence on it: the share of usable
        pairs in the right order. A logistic model's is the area under its ROC curve."""
        if self.sample.kind == "logistic":
            return auc_influence(self.risk, self.sample.outcomes)
        pairs = concordance(self.score, self.sample)
        return pairs.estimate, pairs.influence

    def scores(self, with_v: bool = True) -> Scores:
        """The calibration slope is the score's coefficient in a refit of the same kind of model."""
        sample, risk, outcomes = self.sample, self.risk, self.sample.outcomes
        fitted_slope = slope(sample.likelihood, self.score, sample.weighted)
        scores = {"harrell_c": _spread(*self.c())}
        if sample.kind == "cox":
            scores["royston_d"] = royston_d(self.score, sample)
            if with_v:  # V rewards exaggeration, so like D it is taken at the right slope
                calibrated = np.nan_to_num(fitted_slope[0]) * self.score
                scores["schemper_v"] = explained(calibrated, sample).v(), np.nan
        if self.rival is not None and sample.competes:
            scores["competing_slope"] = slope(sample.rival.likelihood, self.rival, sample.weighted)
        ratio = oe_ratio(risk, outcomes)
        return scores | {
            "calibration_slope": fitted_slope,
            "calibration_in_the_large": goodness.in_the_large(risk, outcomes),
            "oe_ratio": _spread(ratio, ratio * log_oe_influence(risk, outcomes)),
            "auc": _spread(*auc_influence(risk, outcomes)),
            "brier": _spread(brier(risk, outcomes), brier_influence(risk, outcomes)),
            "r2": _spread(*goodness.r_squared(risk, outcomes)),
        }


def predictions(equation: Equation, sample: Sample, copies: Sequence[Values]) -> list[Prediction]:
    return [Prediction(equation, sample, copy) for copy in copies]


def concordance(score: Floats, sample: Sample, until: float = np.inf) -> Concordance:
    return harrell_c(score, sample.time, sample.event, sample.stratum, sample.weight, until)


def royston_d(score: Floats, sample: Sample) -> tuple[float, float]:
    """Royston & Sauerbrei's (2004) D: the Cox coefficient of the score's rankits over √(8/π)."""
    if np.ptp(score) == 0:
        return 0.0, 0.0
    return slope(sample.likelihood, rankits(score, sample.weight), sample.weighted)


def explained(score: Floats, sample: Sample) -> Inaccuracy:
    """The parts of Schemper & Henderson's (2000) V = 1 - inaccuracy with the model / without it.
    The baseline hazard is estimated on this sample."""
    likelihood = sample.likelihood
    assert isinstance(likelihood, CoxLikelihood)
    hazard = likelihood.hazard(score)[likelihood.sets.leave]
    return inaccuracy(score, hazard, sample.time, sample.event, sample.stratum, sample.weight)


def compare(old: Prediction, new: Prediction, cutoffs: Floats) -> Scores:
    """What the new equation gains over the old, on the same people.

    The NRI is P(up) - P(down) among events, less the same among non-events (Pencina et al. 2011);
    the IDI is that with the mean change in risk. Both move with the fitted coefficients, so no
    variance that holds the risks fixed is given for them.
    """
    outcomes, (c_old, from_old), (c_new, from_new) = old.sample.outcomes, old.c(), new.c()
    change_in_brier = brier(new.risk, outcomes) - brier(old.risk, outcomes)
    influence = [brier_influence(p.risk, outcomes) for p in (old, new)]
    scores = {
        "delta_c": _spread(c_new - c_old, from_new - from_old),
        "delta_brier": _spread(change_in_brier, influence[1] - influence[0]),
    }
    moved = category(new.risk, cutoffs) - category(old.risk, cutoffs)
    changes = {
        "nri_categorical": 1.0 * np.sign(moved),
        "nri": direction(old.risk, new.risk),
        "idi": new.risk - old.risk,
    }
    for name, change in changes.items():
        gain = improvement(change, outcomes)
        scores[name] = gain.total, np.nan
        if name != "idi":
            scores[f"{name}_events"] = gain.events, np.nan
            scores[f"{name}_nonevents"] = gain.nonevents, np.nan
    return scores


def pooled(copies: Sequence[Scores]) -> pd.DataFrame:
    """Estimates and 95% limits by metric, over the completed copies."""
    numbers = np.array([list(scores.values()) for scores in copies])
    together = pool(numbers[..., 0], numbers[..., 1])
    columns = np.column_stack([together.estimate, *together.interval])
    table = pd.DataFrame(columns, pd.Index(list(copies[0]), name="metric"), LIMITS)
    if "oe_ratio" in table.index:  # symmetric on the log scale
        ratio = table.loc["oe_ratio", "estimate"]
        table.loc["oe_ratio"] = ratio * np.exp(table.loc["oe_ratio"] / ratio - 1)
    return bounded(table)


def c_index(copies: Sequence[Prediction]) -> pd.DataFrame:
    return pooled([{"harrell_c": _spread(*copy.c())} for copy in copies])


def corrected(apparent: pd.DataFrame, optimism: Mapping[str, float]) -> pd.DataFrame:
    """The metrics that have an optimism, less that. Intervals move along with their estimates."""
    names = [name for name in apparent.index if name in optimism]
    table = bounded(apparent.loc[names].sub([optimism[name] for name in names], axis=0))
    return table.rename(lambda name: f"{name}_corrected")


def with_r2_d(table: pd.DataFrame) -> pd.DataFrame:
    d = table[table.index.str.startswith("royston_d")]
    return pd.concat([table, d.apply(explained_by_d).rename(lambda n: n.replace("royston", "r2"))])


def bounded(table: pd.DataFrame) -> pd.DataFrame:
    low, high = np.array([BOUNDS.get(name, (-np.inf, np.inf)) for name in table.index]).T
    return table.clip(pd.Series(low, table.index), pd.Series(high, table.index), axis=0)


def _spread(estimate: float, influence: Floats) -> tuple[float, float]:
    return estimate, float(influence @ influence)
