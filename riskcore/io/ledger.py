"""The account of every person, event, visit and measurement from the file to the analysis."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskcore.core.cohort import EVENT, Cohort

COUNTS = ["people", "events", "visits", "measurements"]


@dataclass(eq=False)
class Ledger:
    """The first line is the file. Each further line is a change, negative for what is left out."""

    lines: list[tuple[str, int, int, int, int]] = field(default_factory=list)

    def add(
        self, step: str, people: int = 0, events: int = 0, visits: int = 0, measurements: int = 0
    ) -> None:
        if people or events or visits or measurements:
            self.lines.append((step, int(people), int(events), int(visits), int(measurements)))

    def closed(self, cohort: Cohort) -> pd.DataFrame:
        """With a last line counted from the cohort itself, to which the others must add up."""
        return pd.DataFrame([*self.lines, ("Analysed", *counts(cohort))], columns=["step", *COUNTS])


def counts(cohort: Cohort) -> tuple[int, int, int, int]:
    measurements = sum(int((~np.isnan(values)).sum()) for values in cohort.markers.values())
    return len(cohort), int((cohort.status == EVENT).sum()), len(cohort.time), measurements
