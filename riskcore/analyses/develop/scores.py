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
from riskcore.metrics.nri import direction, improvement, improvement_influence
from riskcore.metrics.nri_categorical import category
from riskcore.metrics.oe_ratio import log_oe_influence, oe_ratio
from riskcore.metrics.separation import explained_by_d, rankits
from riskcore.models.building.fitter import CoxLikelihood, slope
from riskcore.models.building.terms import Values
from riskcore.models.equation import Equation
from riskcore.models.imputation import pool

Scores = dict[str, tuple[float, float]]  # metric -> estimate and variance
LIMITS = ["estimate", "lower", "upper"]
SHARES = ("harrell_c", "auc", "brier", "r2")  # cannot leave 0 to 1


@dataclass(frozen=True, eq=False)
class Prediction:
    """An equation applied to one completed copy of a sample."""

    equation: Equation
    sample: Sample
    values: Values

    @cached_property
    def score(self) -> Floats:
        return self.equation.score(self.values)

    @cached_property
    def risk(self) -> Floats:
        """For the rows in `sample.scored`."""
        rows = self.sample.scored
        return self.equation.risk(self.score[rows], self.sample.strata, self.sample.stratum[rows])

    def c(self) -> tuple[float, Floats]:
        """C and each person's influence on it. A logistic model's is the area under its ROC."""
        if self.sample.kind == "logistic":
            return auc_influence(self.risk, self.sample.outcomes)
        pairs = concordance(self.score, self.sample)
        return pairs.estimate, pairs.influence

    def scores(self, with_v: bool = True) -> Scores:
        sample, risk, outcomes = self.sample, self.risk, self.sample.outcomes
        fitted_slope = slope(sample.likelihood, self.score, sample.weighted)
        scores = {"harrell_c": _spread(*self.c())}
        if sample.kind == "cox":
            scores["royston_d"] = royston_d(self.score, sample)
            if with_v:  # V rewards exaggeration, so like D it is taken at the right slope
                calibrated = np.nan_to_num(fitted_slope[0]) * self.score
                scores["schemper_v"] = explained(calibrated, sample).v(), np.nan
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
    if np.ptp(score) == 0:
        return 0.0, 0.0
    return slope(sample.likelihood, rankits(score, sample.weight), sample.weighted)


def explained(score: Floats, sample: Sample) -> Inaccuracy:
    """The parts of V, with the baseline hazard estimated on this sample."""
    likelihood = sample.likelihood
    assert isinstance(likelihood, CoxLikelihood)
    hazard = likelihood.hazard(score)[likelihood.sets.leave]
    return inaccuracy(score, hazard, sample.time, sample.event, sample.stratum, sample.weight)


def compare(old: Prediction, new: Prediction, cutoffs: Floats) -> Scores:
    """What the new equation gains over the old, on the same people."""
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
        scores[name] = _spread(gain.total, improvement_influence(change, outcomes))
        if name != "idi":
            for part, among in ("events", outcomes.case), ("nonevents", ~outcomes.case):
                influence_on_part = improvement_influence(change * among, outcomes)
                scores[f"{name}_{part}"] = _spread(getattr(gain, part), influence_on_part)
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
    return _bounded(table)


def corrected(apparent: pd.DataFrame, optimism: Mapping[str, float]) -> pd.DataFrame:
    """The metrics that have an optimism, less that. Intervals move along with their estimates."""
    names = [name for name in apparent.index if name in optimism]
    table = _bounded(apparent.loc[names].sub([optimism[name] for name in names], axis=0))
    return table.rename(lambda name: f"{name}_corrected")


def with_r2_d(table: pd.DataFrame) -> pd.DataFrame:
    d = table[table.index.str.startswith("royston_d")]
    return pd.concat([table, d.apply(explained_by_d).rename(lambda n: n.replace("royston", "r2"))])


def _bounded(table: pd.DataFrame) -> pd.DataFrame:
    shares = table.index.isin(SHARES)
    table[shares] = table[shares].clip(0, 1)
    return table


def _spread(estimate: float, influence: Floats) -> tuple[float, float]:
    return estimate, float(influence @ influence)
