"""Simulated futures, summed up in the tables of a Result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskcore.analyses.next_visit.plan import PAST, Future, Plan
from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import SAME_TIME
from riskcore.evaluation.draws import by_column, summarise_pairs
from riskcore.evaluation.tables import (
    averaged,
    curves_table,
    score_tables,
    with_differences,
)
from riskcore.evaluation.verdict import JUDGED_EVENTS, Verdict, noninferiority_verdict
from riskcore.metrics.catalog import catalog
from riskcore.schedules.cost import Prices

SURE = 0.8  # the share of futures in which a cell must be estimable to be reported


@dataclass(frozen=True, eq=False)
class Gains:
    plan: Plan
    futures: Sequence[Future]  # in pairs that share their settings

    @cached_property
    def landmarks(self) -> Floats:
        return np.array(self.plan.spec.evaluation.landmarks)

    @cached_property
    def draws(self) -> dict[str, Floats]:
        """By metric, with the futures first."""
        each = [with_differences(future.scores.metrics) for future in self.futures]
        return {metric: np.array([one[metric] for one in each]) for metric in each[0]}

    @cached_property
    def benefit(self) -> Floats:
        """Net benefit: [future, schedule, landmark, threshold]."""
        return np.array([future.scores.net_benefit for future in self.futures])

    @cached_property
    def benefit_gain(self) -> Floats:
        return self.benefit - self.benefit[:, :1]

    @property
    def first_threshold(self) -> int:
        evaluation = self.plan.spec.evaluation
        return int(np.searchsorted(evaluation.threshold_grid, evaluation.thresholds[0]))

    @cached_property
    def events(self) -> Floats:
        return np.mean([future.scores.events for future in self.futures], axis=0)

    @cached_property
    def judged(self) -> Bools:
        """The landmarks that count: from the first planned visit on, with enough events."""
        late = self.landmarks >= self.plan.forecast.visits[0] - SAME_TIME
        scored = np.isfinite(self.draws["auc"]).all(axis=1).mean(axis=0) >= SURE
        return late & scored & (self.events >= JUDGED_EVENTS)

    @cached_property
    def overall(self) -> dict[str, Floats]:
        return averaged(self.draws, self.judged)

    @cached_property
    def spending(self) -> pd.DataFrame:
        """Expected visits, measurements and cost still to come, by schedule."""
        spec, attending = self.plan.spec, np.mean([f.attending for f in self.futures], axis=0)
        rows = []
        for schedule in self.plan.schedules:
            taken = np.array([waves[len(PAST) :] for waves in schedule.taken.values()])
            visits, each = taken.any(axis=0) @ attending, taken @ attending
            cost = Prices.of(spec.cost_per_visit, spec.cost_per_marker, schedule.taken).cost(
                visits, each
            )
            rows.append({"visits": visits, "measurements": each.sum(), "cost": cost})
        table = pd.DataFrame(rows)
        return table if table["cost"].any() else table.assign(cost=np.nan)

    @cached_property
    def verdict(self) -> Verdict:
        """Judged on what this study may see, so doubt about the settings counts in full."""
        auc = self.overall["auc"]
        auc = auc[np.isfinite(auc).all(axis=1)]
        if len(auc) < 2:
            auc = np.full((2, len(self.plan.names)), np.nan)
        cost = self.spending["cost"].fillna(self.spending["measurements"]).to_numpy()
        margin = self.plan.spec.evaluation.margin
        return noninferiority_verdict(
            self.plan.names, cost, auc.mean(axis=0), np.cov(auc.T), margin
        )

    @property
    def incomplete(self) -> bool:
        """A marker that is left out might yet make the case for a visit."""
        return bool(self.plan.forecast.frozen) and not self.verdict.lower[0] >= self.verdict.margin

    def tables(self) -> dict[str, pd.DataFrame]:
        names, marks = self.plan.names, self.landmarks
        scores, grid = [f.scores for f in self.futures], self.plan.spec.evaluation.threshold_grid
        at_risk = np.mean([one.at_risk for one in scores], axis=0)
        counts = {"at_risk": at_risk, "events": self.events, "judged": self.judged}
        gain = summarise_pairs(self.benefit_gain[:, 1:])
        shared = score_tables(
            names,
            self.plan.spec.evaluation,
            by_column(summarise_pairs, self.draws),
            by_column(summarise_pairs, self.overall),
            summarise_pairs(self.benefit),
            summarise_pairs(np.array([one.treat_all for one in scores])),
        )
        return (
            {"choices": self._choices()}
            | shared
            | {
                "net_benefit_gain": curves_table(names[1:], marks, grid, **gain),
                "landmarks": pd.DataFrame({"landmark": marks} | counts),
            }
        )

    def _choices(self) -> pd.DataFrame:
        """Each schedule against never measuring again, averaged over the judged landmarks."""
        gain, margin = self.overall["delta_auc"][:, :, 0], self.plan.spec.evaluation.margin
        beats = summarise_pairs(np.where(np.isnan(gain), np.nan, gain > margin))["estimate"]
        table = pd.DataFrame(
            {"schedule": self.plan.names} | summarise_pairs(gain) | {"chance": beats}
        )
        paired = [name for name, metric in catalog().items() if metric.form == "paired"]
        others: dict[str, Floats] = {
            m: draws[:, :, 0] for m, draws in self.overall.items() if m in paired
        }
        if self.benefit.size:
            at_threshold = self.benefit_gain[..., self.first_threshold]
            others |= averaged({"net_benefit": at_threshold}, self.judged)
        for metric, draws in others.items():
            found = summarise_pairs(draws)
            table[metric] = found["estimate"]
            table[f"{metric}_lower"], table[f"{metric}_upper"] = found["lower"], found["upper"]
        return table.join(self.spending).iloc[1:].reset_index(drop=True)
