"""A whole risk model in one file: the share with the event in each band of the latest value."""

import numpy as np

from riskcore.evaluation.risk_models.protocol import Fitted, RiskModel
from riskcore.schedules.history import build_history

BANDS = np.array([-1.2, -0.6, 0.6, 1.2])


def band(cohort, rows):
    return np.searchsorted(BANDS, build_history(cohort, ["latest"]).at(rows)[:, 0])


class Table(Fitted):
    def __init__(self, shares):
        self.shares = shares

    def risk(self, cohort, asked):
        return self.shares[band(cohort, asked.landmarks.rows)][asked.rows]


class RiskTable(RiskModel):
    kind, label = "risk_table", "table of risks"

    def __init__(self, spec, task):
        self.task = task

    def fit(self, cohort, weight, before, like):
        rows = self.task.landmarks.rows
        case = (cohort.end[rows.person] <= rows.time + self.task.horizon) & (
            cohort.status[rows.person] == 1
        )
        own, weight = band(cohort, rows), weight[rows.person]
        return Table(np.bincount(own, weight * case) / np.bincount(own, weight))


RISK_MODEL = RiskTable
