"""From evidence to the verdict and its tables. Every analysis that compares schedules ends here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskcore.evaluation.evidence import WINDOW, Evidence
from riskcore.evaluation.sentences import verdict_in_sentences
from riskcore.evaluation.tables import score_tables
from riskcore.evaluation.verdict import Verdict, noninferiority_verdict

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Conclusion:
    evidence: Evidence
    verdict: Verdict

    @property
    def sentence(self) -> str:
        return verdict_in_sentences(self.verdict)

    @property
    def gain(self) -> np.ndarray:
        """Each schedule's AUC over the window, less the reference's."""
        auc = self.evidence.auc.mean[WINDOW]
        return auc - auc[self.evidence.planned.reference]

    @property
    def summary(self) -> dict[str, object]:
        planned, years = self.evidence.planned, self.evidence.evaluation.years_of(WINDOW)
        return self.verdict.summary | {
            "reference": planned.names[planned.reference],
            "window": years,
        }

    @cached_property
    def tables(self) -> Tables:
        """metrics, overall, net_benefit and treat_all."""
        evidence, planned = self.evidence, self.evidence.planned
        assert evidence.columns is not None
        return score_tables(
            planned.names, planned.reference, evidence.evaluation, evidence.columns()
        )

    def losses(self) -> pd.DataFrame:
        """By schedule: its planned effort, its gain, and its loss on average and at its worst."""
        verdict, planned, evaluation = self.verdict, self.evidence.planned, self.evidence.evaluation
        blank = np.full(len(planned.names), np.nan)
        worst_loss = worst_landmark = blank
        if verdict.best is not None:
            rows = self.tables["metrics"]
            auc = rows.estimate[rows.metric == "auc"].to_numpy().reshape(len(blank), -1)
            behind = np.nan_to_num(auc[verdict.best] - auc, nan=-1) - (
                evaluation.periods[WINDOW] == 0
            )
            worst_loss = np.where(behind.max(axis=1) > -0.5, behind.max(axis=1), np.nan)
            at = np.array(evaluation.landmarks)[behind.argmax(axis=1)]
            worst_landmark = np.where(worst_loss > 0, at, np.nan)
        halves = np.array([evaluation.years_of(min(row, 3)) for row in verdict.worst_period])
        halves[~(verdict.worst_loss > 0)] = np.nan
        return pd.DataFrame(
            {
                "schedule": planned.names,
                "planned_visits": planned.visits,
                "planned_measurements": planned.measurements,
                **({"planned_cost": planned.cost} if planned.prices else {}),
                "auc": self.evidence.auc.mean[WINDOW],
                "gain": self.gain,
                "loss": verdict.loss,
                "lower": verdict.lower,
                "upper": verdict.upper,
                "worst_half_loss": verdict.worst_loss,
                "worst_half_from": halves[:, 0],
                "worst_half_to": halves[:, 1],
                "worst_loss": worst_loss,
                "worst_landmark": worst_landmark,
                "recommended": np.arange(len(blank)) == verdict.recommended,
            }
        )

    def of_listed(self, tables: Mapping[str, pd.DataFrame]) -> Tables:
        """A reference that was not asked for has no rows of its own."""
        planned = self.evidence.planned
        unlisted = np.array(planned.names)[~planned.listed]
        return {
            name: rows[~rows.schedule.isin(unlisted)].reset_index(drop=True)
            if len(unlisted) and "schedule" in rows
            else rows
            for name, rows in tables.items()
        }


def conclude(evidence: Evidence) -> Conclusion:
    return Conclusion(evidence, noninferiority_verdict(evidence))
