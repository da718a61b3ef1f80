"""Harrell's optimism bootstrap (Harrell, Lee & Mark 1996).

The model is built afresh on each resample. Its optimism is its performance in that resample less
its performance in the cohort, and corrected = apparent - mean optimism.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from riskcore.analyses.develop.added import rivals
from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.scores import Prediction, bounded
from riskcore.analyses.develop.spec import AddedValueSpec
from riskcore.core.arrays import Floats
from riskcore.errors import FitError
from riskcore.metrics.auc import auc_influence
from riskcore.metrics.brier import brier_influence
from riskcore.models.building.terms import Powers


@dataclass(frozen=True, eq=False)
class Resampled:
    optimism: dict[str, float]
    apparent: dict[str, float]  # in the resample itself
    chosen: tuple[str, ...]
    curved: tuple[str, ...]


def control_variates(apparent: Prediction) -> dict[str, Floats]:
    """Each person's influence on the measures whose optimism is small beside their noise.

    A resample's control variate is Σ (times drawn - 1) × influence, whose mean is exactly 0.
    """
    sample, influence = apparent.sample, np.zeros((2, len(apparent.sample)))
    influence[0, sample.scored] = auc_influence(apparent.risk, sample.outcomes)[1]
    influence[1, sample.scored] = brier_influence(apparent.risk, sample.outcomes)
    return {"harrell_c": apparent.c()[1], "auc": influence[0], "brier": influence[1]}


def resample(
    original: Builder,
    added: AddedValueSpec,
    controls: Mapping[str, Floats],
    rng: np.random.Generator,
) -> Resampled | str:
    """One replicate, or why it failed. Imputation, knots, powers and selection are all redone.

    Most of a replicate's noise is the luck of who was drawn, which any fixed model would share.
    The control variates take that part out.
    """
    try:
        rows = original.sample.resampled_rows(rng)
        sample = original.sample.take(rows)
        builder = replace(original, sample=sample, copies=sample.complete(rng))
        equation, _ = builder.estimate(builder.select(builder.spec.selection).fit.terms)
        # One copy on each side will do: the noise averages out over the replicates.
        copy = original.copies[int(rng.integers(len(original.copies)))]
        sides = (sample, builder.copies[0]), (original.sample, copy)
        own, test = (Prediction(equation, *side).scores() for side in sides)
        if added.markers:
            pair = rivals(builder, added)
            own, test = own | pair.scores(*sides[0]), test | pair.scores(*sides[1])
    except FitError as error:
        return str(error)
    noise = {name: each[rows].sum() - each.sum() for name, each in controls.items()}
    return Resampled(
        {name: own[name][0] - test[name][0] - noise.get(name, 0) for name in own},
        {name: own[name][0] for name in own},
        tuple(term.name for term in equation.terms),
        tuple(term.name for term in equation.terms if isinstance(term, Powers)),
    )


@dataclass(frozen=True, eq=False)
class Validation:
    done: list[Resampled]
    failures: Counter[str]

    @classmethod
    def of(cls, replicates: Sequence[Resampled | str]) -> "Validation":
        done = [one for one in replicates if isinstance(one, Resampled)]
        failures = Counter(one for one in replicates if isinstance(one, str))
        return cls(done, failures)

    @property
    def usable(self) -> bool:
        """If most resamples fail, the rest are too unlike the cohort to go by."""
        return len(self.done) >= self.failures.total()

    @property
    def optimism(self) -> pd.DataFrame:
        """By metric: the mean, its Monte Carlo error, and the replicates in which it is defined."""
        draws = pd.DataFrame([one.optimism for one in self.done])
        table = draws.agg(["mean", "sem", "count"]).T.rename_axis("metric")
        return table.set_axis(["optimism", "mc_se", "replicates"], axis=1)

    @property
    def shrinkage(self) -> float:
        """The uniform shrinkage factor: the corrected calibration slope, kept within 0 to 1."""
        slope = 1 - self.optimism.loc["calibration_slope", "optimism"]
        return float(np.nan_to_num(slope).clip(0, 1))

    def refitted_intervals(self, gains: pd.DataFrame) -> pd.DataFrame:
        """Bootstrap standard-error intervals: estimate ± t × SD over the resamples. Both models
        were refitted in each, and Student's t allows for how few the resamples may be."""
        draws = pd.DataFrame([one.apparent for one in self.done])[gains.index]
        half = draws.std() * stdtrit(draws.count() - 1, 0.975)
        return bounded(gains.assign(lower=gains.estimate - half, upper=gains.estimate + half))

    def stability(self, names: Sequence[str]) -> pd.DataFrame:
        """Bootstrap inclusion frequencies."""
        chosen = Counter(name for one in self.done for name in one.chosen)
        curved = Counter(name for one in self.done for name in one.curved)
        rows = [
            (name, chosen[name] / len(self.done), curved[name] / len(self.done)) for name in names
        ]
        return pd.DataFrame(rows, columns=["predictor", "chosen", "curved"])
