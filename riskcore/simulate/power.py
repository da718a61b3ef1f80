"""Power: the chance that a study's own 95% interval for a gain in AUC lies above zero.

Whole studies are simulated and analysed as an uploaded cohort would be. Their ratios z of gain to
standard error are about normal, around the true gain over the mean standard error. They spread by
less than the textbook's 1, as a study that sees more gain also gets a wider interval:

    power = Phi((gain / SE - 1.96) / SD of z)
"""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from riskcore.core.arrays import Floats
from riskcore.core.result import finish
from riskcore.evaluation.comparison import comparing
from riskcore.evaluation.evidence import WINDOW
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.verdict import FEWEST_EVENTS
from riskcore.metrics.influence import Z95
from riskcore.runtime.replicates import replicate
from riskcore.schedules.planned import Planned
from riskcore.simulate.cohorts import draw
from riskcore.simulate.scenario import Scenario

MOST_EVENTS = 2000  # a larger study is simulated at this size, and its standard error scaled
_ALL_EVENTS, _STUDIES = 12_000, (6, 40)  # over the studies that are simulated; fewest and most
_USUAL_SD, _ITS_WEIGHT = 0.75, 30  # of z, to steady an estimate from few studies
_FIRST_REPLICATE = 300_000  # beyond those of any other use
_MOST_SLOPE = 0.5  # of the standard error on the gain
_NONE = 1e-8  # a standard error of round-off


class Spread(NamedTuple):
    """Of studies' own estimates of a gain: by schedule, or by cohort size."""

    error: Floats  # their mean standard error
    z_sd: Floats
    judged: Floats  # the share that had a model and enough events

    @classmethod
    def of(cls, studies: Floats, true_gain: Floats, share: float) -> "Spread":
        """From [study, gain or error, schedule], in this `share` of the people.

        The studies' luck with the gain is taken out of their error, as a control variate.
        """
        gain, error = np.ma.masked_invalid(studies).swapaxes(0, 1)
        z = gain / np.maximum(error, _NONE)
        squares = (z.anom(axis=0) ** 2).sum(axis=0) + _ITS_WEIGHT * _USUAL_SD**2
        z_sd = np.sqrt(squares / (z.count(axis=0) - 1 + _ITS_WEIGHT))
        slope = (gain.anom(axis=0) * error).sum(axis=0) / (gain.anom(axis=0) ** 2).sum(axis=0)
        luck = (slope.clip(0, _MOST_SLOPE) * (gain.mean(axis=0) - true_gain)).filled(0)
        scaled = np.maximum(error.mean(axis=0) - luck, error.min(axis=0)) * np.sqrt(share)
        return cls(scaled.filled(np.nan), z_sd.filled(np.nan), z.count(axis=0) / len(studies))

    def power(self, gain: Floats) -> Floats:
        z = gain / np.maximum(self.error, _NONE)
        return np.nan_to_num(ndtr((z - Z95) / self.z_sd) * (self.error > _NONE)) * self.judged


@dataclass(frozen=True, eq=False)
class PlannedStudy:
    scenario: Scenario
    planned: Planned
    model: ModelSpec
    evaluation: Evaluation

    def analyse(self, rng: np.random.Generator) -> Floats:
        """One study's gains over the reference, and their standard errors."""
        evaluation, cohort = self.evaluation, draw(self.scenario, self.planned.waves, rng)
        own = {"validation": "cross_validation"} if evaluation.validation == "fresh" else {}
        evaluation = evaluation.model_copy(update=own | {"metrics": ("auc",)})
        seed = int(rng.integers(2**63))
        found = finish(comparing(cohort, self.planned, self.model, evaluation, seed))
        gains = np.array(found.auc.behind())[:, WINDOW, self.planned.reference]
        return gains if found.scores.cases >= FEWEST_EVENTS else gains * np.nan

    def spreads(
        self, true_gain: Floats, event_share: float, seed: int
    ) -> Iterator[tuple[float, Spread]]:
        """The share of the studies done, and their spread so far."""
        people = min(self.scenario.people, math.ceil(MOST_EVENTS / event_share))
        count = int(np.clip(round(_ALL_EVENTS / (people * event_share)), *_STUDIES))
        study, seen = replace(self, scenario=self.scenario.changed(people=people)), []
        with closing(replicate(study.analyse, count, seed, start=_FIRST_REPLICATE)) as batches:
            for batch in batches:
                seen += batch
                share = people / self.scenario.people
                yield len(seen) / count, Spread.of(np.array(seen), true_gain, share)
