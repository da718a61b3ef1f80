"""Simulated futures, summed up in the tables of a Result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskcore.analyses.next_visit.plan import PAST, Future, Plan
from riskcore.core.arrays import Floats
from riskcore.evaluation.conclusion import Conclusion, conclude
from riskcore.evaluation.draws import summarise_pairs
from riskcore.evaluation.replicated import Draws, Replicates
from riskcore.evaluation.tables import curves_table
from riskcore.evaluation.window import average
from riskcore.metrics.catalog import chosen


@dataclass(frozen=True, eq=False)
class Gains:
    plan: Plan
    futures: Sequence[Future]  # in pairs that share their settings

    @cached_property
    def draws(self) -> Draws:
        replicates = Replicates(self.plan.spec.evaluation, reference=0, futures=True)
        for future in self.futures:
            replicates.add(future.scores, attending=future.attending)
        return replicates.draws()

    @cached_property
    def conclusion(self) -> Conclusion:
        plan = self.plan
        return conclude(
            self.draws.evidence(
                "The forecast", plan.planned, plan.periods_of_use, plan.forecast.frozen
            )
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        draws, evaluation = self.draws, self.plan.spec.evaluation
        marks, weight = np.array(evaluation.landmarks), draws.weight
        gain = {column: values[1:] for column, values in draws.curves("benefit_gain").items()}
        counts = {name: draws.mean(name) for name in ("at_risk", "events")}
        shares = {"judged": weight > 0, "weight": weight / (weight.sum() or 1)}
        return self.conclusion.tables | {
            "choices": self._choices(),
            "net_benefit_gain": curves_table(
                self.plan.names[1:], marks, evaluation.threshold_grid, **gain
            ),
            "landmarks": pd.DataFrame({"landmark": marks} | counts | shares),
        }

    def _worth(self, gains: Floats) -> Floats:
        """From [future, schedule, landmark], each choice's average over its own period of use."""
        weights = map(self.draws.within, self.plan.periods_of_use)
        return np.column_stack([average(gains[:, s], w) for s, w in enumerate(weights, start=1)])

    def _choices(self) -> pd.DataFrame:
        """Each against never measuring again: over one horizon after it, and over the window."""
        draws, plan, evaluation = self.draws, self.plan, self.plan.spec.evaluation
        gain = self._worth(draws.metrics["delta_auc"][:, :, 0])
        beats = summarise_pairs(np.where(np.isnan(gain), np.nan, gain > evaluation.margin))
        table = pd.DataFrame(
            {"schedule": plan.names[1:]} | summarise_pairs(gain) | {"chance": beats["estimate"]}
        )
        paired = (metric.name for metric in chosen(draws.metrics) if metric.form == "paired")
        others = {name: draws[name][:, :, 0] for name in paired}
        if "marked" in draws.arrays:
            others["net_benefit"] = (draws["marked"] - draws["marked"][:, :1])[..., 0]
        for metric, values in others.items():
            found = summarise_pairs(self._worth(values))
            table[metric] = found["estimate"]
            table[f"{metric}_lower"], table[f"{metric}_upper"] = found["lower"], found["upper"]
        start, stop = np.array(plan.periods_of_use).T
        return table.assign(
            **self._spending(),
            used_from=start,
            used_to=stop,
            gain_over_window=self.conclusion.gain[1:],
            recommended=np.arange(1, len(plan.names)) == self.conclusion.verdict.recommended,
        )

    def _spending(self) -> dict[str, Floats]:
        """Expected visits, measurements and cost still to come."""
        planned, attending = self.plan.planned, self.draws.mean("attending")
        visits, each = (own[1:, ..., len(PAST) :] for own in (planned.at_waves, planned.counts))
        cost = planned.prices.cost(visits, each) if planned.prices else visits * np.nan
        spent = {"visits": visits, "measurements": each.sum(axis=1), "cost": cost}
        return {name: values @ attending for name, values in spent.items()}
