"""A cohort as imported, with the account of how it came from the file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.arrays import Bools
from riskcore.core.cohort import COMPETING, Cohort
from riskcore.errors import CohortError
from riskcore.io.checks import cautions
from riskcore.io.doubts import Doubt
from riskcore.io.ledger import COUNTS, Ledger, counts
from riskcore.io.spec import CohortSpec, setting


@dataclass(frozen=True, eq=False)
class Loaded:
    """`cohort`, `ledger` and `notes` always describe the same people.

    By default those are the people with every baseline value. An analysis that imputes, or needs
    no baseline, starts with `data = data.with_everyone()`.
    """

    spec: CohortSpec  # with the waves filled in
    everyone: Cohort  # with NaN where a baseline value is lacking
    steps: Ledger  # from the file to `everyone`
    remarks: tuple[str, ...]  # made while reading
    sha256: str
    complete_only: bool = True
    doubts: tuple[Doubt, ...] = ()  # confirmed or not

    @property
    def has_outcome(self) -> bool:
        return self.spec.has_outcome

    @property
    def unconfirmed(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if doubt.name not in self.spec.confirmed]

    def require_confirmed(self) -> None:
        if self.unconfirmed:
            names = json.dumps([doubt.name for doubt in self.doubts], ensure_ascii=False)
            raise CohortError(
                "\n".join(doubt.text for doubt in self.unconfirmed)
                + f"\nIf the cohort is right as it is, add to [cohort]: confirmed = {names}"
            )

    def with_everyone(self) -> "Loaded":
        """The same data, keeping the people who lack a baseline value."""
        return replace(self, complete_only=False)

    @cached_property
    def lacking(self) -> dict[str, Bools]:
        """For each predictor, who among `everyone` has no value at entry."""
        everyone = self.everyone
        values = {name: v[everyone.first_visit] for name, v in everyone.markers.items()}
        ages = {} if everyone.age is None else {everyone.age_name: everyone.age}
        return {name: np.isnan(v) for name, v in (values | everyone.fixed | ages).items()}

    @cached_property
    def cohort(self) -> Cohort:
        incomplete = np.any([np.zeros(len(self.everyone), bool), *self.lacking.values()], axis=0)
        if not (self.complete_only and incomplete.any()):
            return self.everyone
        if incomplete.all():
            worst = max(self.lacking, key=lambda name: self.lacking[name].sum())
            raise CohortError(
                f"Nobody has every predictor at entry: {self.lacking[worst].sum():,} of "
                f"{len(incomplete):,} people lack '{worst}', and a later value is never carried "
                f"back. Leave it out, or turn on {setting('wait_for_baseline')}."
            )
        return without_unused_levels(self.everyone.subset(~incomplete))

    @cached_property
    def ledger(self) -> pd.DataFrame:
        """step, people, events, visits, measurements: the file, each change, and what is left."""
        ledger = Ledger(list(self.steps.lines))
        gone = np.zeros(len(self.everyone), dtype=bool)
        for name, lacks in self.lacking.items() if self.complete_only else ():
            if (lacks & ~gone).any():
                lost = counts(self.everyone.subset(lacks & ~gone))
                ledger.add(f"No baseline value of '{name}'", *(-count for count in lost))
                gone |= lacks
        return ledger.closed(self.cohort)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the results should know. No note holds an id."""
        doubts = (
            doubt.text if doubt in self.unconfirmed else f"Confirmed as right: {doubt.finding}"
            for doubt in self.doubts
        )
        return (*_left_out(self.ledger), *self.remarks, *doubts, *cautions(self.cohort, self.spec))

    def summary(self) -> dict[str, Any]:
        """What `riskcore check` prints, ready for JSON."""
        first, *changes, last = self.ledger.to_dict("records")
        return {
            **{key: last[key] for key in COUNTS},
            "competing_events": int((self.cohort.status == COMPETING).sum()),
            "waves": [round(float(wave), 4) for wave in self.cohort.waves],
            "in_file": {key: first[key] for key in COUNTS},
            "left_out": [
                {"reason": line["step"], **{key: -line[key] for key in COUNTS}} for line in changes
            ],
            "notes": list(self.notes),
            "to_confirm": [doubt.name for doubt in self.unconfirmed],
            "sha256": self.sha256,
        }


def _left_out(ledger: pd.DataFrame) -> Iterator[str]:
    lost = ledger[ledger.people < 0]
    if lost.empty:
        return
    reasons = "; ".join(
        f"{step[0].lower()}{step[1:]}: {-count:,}"
        for step, count in zip(lost.step, lost.people, strict=True)
    )
    people, events = -lost.people.sum(), -lost.events.sum()
    with_events = f", with {events:,} of the {ledger.events[0]:,} events" if events else ""
    yield f"{people:,} of {ledger.people[0]:,} people were left out{with_events} ({reasons})."


def without_unused_levels(cohort: Cohort) -> Cohort:
    """A level that nobody has could become the reference, and then no model could be fitted."""
    markers, fixed, levels = dict(cohort.markers), dict(cohort.fixed), {}
    for name, names in cohort.levels.items():
        holder = markers if name in markers else fixed
        values = holder[name]
        used = np.unique(values[~np.isnan(values)])
        levels[name] = tuple(names[int(level)] for level in used)
        if len(used) < len(names):
            holder[name] = np.where(np.isnan(values), np.nan, np.searchsorted(used, values))
    cohort = replace(cohort, markers=markers, fixed=fixed, levels=levels)
    if cohort.stratum is None:
        return cohort
    present, stratum = np.unique(cohort.stratum, return_inverse=True)
    return replace(
        cohort, stratum=stratum, stratum_names=tuple(cohort.stratum_names[i] for i in present)
    )
