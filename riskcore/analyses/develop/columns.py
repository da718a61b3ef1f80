"""A cohort as one row per person: first visits, or each marker's history up to a landmark."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.spec import PredictorSpec, Summary
from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.core.spec import duration
from riskcore.errors import CohortError, SpecError
from riskcore.io import Loaded
from riskcore.io.ledger import Ledger, counts
from riskcore.metrics.censoring import Censoring
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.models.building.prior import FEW_EVENTS
from riskcore.models.building.transforms import Transform
from riskcore.models.equation import EVERYONE
from riskcore.models.newton import independent_columns
from riskcore.schedules.history import build_history, rows_at

TOLERATED_LOSS = 0.05  # share of people; beyond it, missing values are imputed by default
MAX_STRATA = 200


@dataclass(frozen=True, eq=False)
class Columns:
    """Values are in the file's own units, even where the cohort holds their logarithm."""

    cohort: Cohort  # the same people, in the same order
    landmark: float
    inputs: dict[str, Floats]
    levels: dict[str, tuple[str, ...]]
    logged: tuple[str, ...]
    ledger: Ledger
    notes: tuple[str, ...]
    has_ids: bool  # then people are in the order of their ids, whatever that of the rows

    def without(self, gone: Bools, why: str) -> "Columns":
        if not gone.any():
            return self
        if gone.all():
            raise CohortError(f"Nobody is left to analyse. {why}: {len(gone):,} people.")
        ledger = Ledger(list(self.ledger.lines))
        ledger.add(why, *(-count for count in counts(self.cohort.subset(gone))))
        return replace(
            self,
            cohort=self.cohort.subset(~gone),
            inputs={name: column[~gone] for name, column in self.inputs.items()},
            ledger=ledger,
            notes=(*self.notes, f"{why}: {gone.sum():,} of {len(gone):,} people were left out."),
        )

    def for_analysis(self, needed: Collection[str], spec: PredictorSpec) -> tuple["Columns", bool]:
        """Only the needed columns and usable people; and whether gaps are left to be imputed."""
        kept = replace(
            self,
            inputs={name: column for name, column in self.inputs.items() if name in needed},
            logged=tuple(name for name in self.logged if name in needed),
        )
        gaps = {name: np.isnan(column) for name, column in kept.inputs.items()}
        if empty := [name for name, gap in gaps.items() if gap.all()]:
            raise CohortError(f"Nobody has a value of '{empty[0]}' by then. Leave it out.")
        incomplete = np.any(list(gaps.values()), axis=0)
        imputes = spec.missing == "impute"
        imputes |= spec.missing == "auto" and bool(incomplete.mean() > TOLERATED_LOSS)
        if not imputes:
            lacking = ", ".join(f"'{name}'" for name, gap in gaps.items() if gap.any())
            kept = kept.without(incomplete, f"No value of {lacking}")
        inputs, levels = dict(kept.inputs), {}
        for name in inputs.keys() & kept.levels.keys():  # a level that nobody has is no level
            used = np.unique(inputs[name][~np.isnan(inputs[name])])
            levels[name] = tuple(kept.levels[name][int(code)] for code in used)
            inputs[name] = np.searchsorted(used, inputs[name]) + 0 * inputs[name]
        return replace(kept, inputs=inputs, levels=levels), imputes

    @cached_property
    def order(self) -> Ints:
        """A sample is sorted by time, so that sums over risk sets run through memory in order.

        Random draws go by position, so ties are broken by what people are: never by their row,
        nor by the name of a category.
        """
        cohort = self.cohort
        if self.has_ids:
            return np.argsort(cohort.end, kind="stable")
        numbers = [x for name, x in self.inputs.items() if name not in self.levels]
        keys = [*numbers, *([] if cohort.weight is None else [cohort.weight])]
        keys += [cohort.status.astype(float), cohort.end]
        categories = [x for name, x in self.inputs.items() if name in self.levels]
        for codes in [
            *categories,
            *([] if cohort.stratum is None else [cohort.stratum.astype(float)]),
        ]:
            keys.insert(0, _nameless(codes, keys))
        return np.lexsort(keys)

    @cached_property
    def hosts(self) -> dict[str, str]:
        """For each stratum too small to expect a few events, the largest, with which it is pooled.

        Strata that are all small are so by design, and stay.
        """
        cohort = self.cohort
        if cohort.stratum is None:
            return {}
        size = np.bincount(cohort.stratum)
        host = np.lexsort([np.bincount(cohort.stratum, cohort.end), size])[-1]
        rare = (size * np.mean(cohort.status == EVENT) < FEW_EVENTS) & (10 * size < size[host])
        names = cohort.stratum_names
        return {names[code]: names[host] for code in np.flatnonzero(rare & (size > 0))}

    @cached_property
    def _pooled(self) -> Cohort:
        cohort, names = self.cohort, self.cohort.stratum_names
        if not self.hosts:
            return cohort
        codes = np.array([names.index(self.hosts.get(name, name)) for name in names])
        return replace(cohort, stratum=codes[cohort.stratum])

    def sample(
        self, values: dict[str, Floats], levels: dict[str, tuple[str, ...]], horizon: float
    ) -> Sample:
        cohort = self._pooled
        stratum, strata = np.zeros(len(cohort), dtype=np.intp), [EVERYONE]
        if cohort.stratum is not None:
            present, stratum = np.unique(cohort.stratum, return_inverse=True)
            strata = [cohort.stratum_names[code] for code in present]
        if len(strata) > MAX_STRATA:
            raise SpecError(
                f"There are {len(strata):,} strata, and a risk model gives each a baseline risk "
                f"of its own. Merge them into at most {MAX_STRATA}."
            )
        time, until = cohort.end - self.landmark, self._censoring.known_until - self.landmark
        time = np.where((time < horizon + SAME_TIME) & (horizon < until), until, time)
        weight = np.ones(len(time)) if cohort.weight is None else cohort.weight
        known = time, cohort.status, weight / weight.mean(), stratum, tuple(strata)
        sample = Sample(*known, values, levels, horizon)
        if cohort.ends_differ_by:
            sample = replace(sample, group=self._censoring.group, groups=self._censoring.names)
        return sample.tied_to(horizon).take(self.order)

    def default_horizon(self, for_every_group: bool) -> float:
        """A round time that a quarter of people outlive: in the shortest study too, if asked."""
        time, group = self._censoring.known_until - self.landmark, self._censoring.group
        horizon = _round_horizon(time)
        if group is None or not for_every_group:
            return horizon
        ended = np.ones(len(time), dtype=bool)
        ended[IPCWOutcomes(time, self.cohort.status, horizon, group=group).counted] = False
        short = np.unique(group[ended])
        return min((_round_horizon(time[group == own]) for own in short), default=horizon)

    @cached_property
    def _censoring(self) -> Censoring:
        """A handful of people say nothing about censoring, and join the largest group."""
        censoring = Censoring.of(self._pooled)
        if censoring.group is None:
            return censoring
        size = np.bincount(censoring.group)
        few = size[censoring.group] < FEW_EVENTS
        return replace(censoring, group=np.where(few, size.argmax(), censoring.group))

    def ledger_table(self) -> pd.DataFrame:
        return self.ledger.closed(self.cohort)


def columns_at(data: Loaded, landmark: float, features: Sequence[Summary]) -> Columns:
    """A marker is COLUMN at entry, and COLUMN:feature later; one with categories has only its
    latest. The mean of a logged marker is then a geometric mean, and its change a ratio."""
    if not data.has_outcome:
        raise SpecError("A risk model needs an outcome: give the end of follow-up and the status.")
    data = data.with_everyone()
    cohort, rows = data.cohort, rows_at(data.cohort, landmark)
    at_risk = np.isin(np.arange(len(cohort)), rows.person)
    inputs = {} if cohort.age is None else {cohort.age_name: cohort.age}
    source = {name: name for name in (*inputs, *cohort.markers, *cohort.fixed)}
    for marker, measured in cohort.markers.items():
        alone = replace(cohort, markers={marker: measured}, fixed={}, levels={})
        for feature in features if landmark and marker not in cohort.levels else ("latest",):
            name = f"{marker}:{feature}" if landmark else marker
            source[name], inputs[name] = marker, np.full(len(cohort), np.nan)
            inputs[name][rows.person] = build_history(alone, [feature], None).at(rows)[:, 0]
    inputs |= cohort.fixed
    if not inputs:
        raise SpecError("The cohort has no predictors. Choose an age, markers or fixed predictors.")
    logged = tuple(name for name in inputs if source[name] in data.spec.log)
    inputs |= {name: np.exp(inputs[name]) for name in logged}
    levels = {name: cohort.levels[source[name]] for name in inputs if source[name] in cohort.levels}
    has_ids = data.spec.id is not None
    columns = Columns(cohort, landmark, inputs, levels, logged, data.steps, data.notes, has_ids)
    return columns.without(~at_risk, f"No longer followed after {duration(landmark)}")


def default_candidates(columns: Columns, transforms: Mapping[str, Transform]) -> tuple[str, ...]:
    """Each new predictor stands in for its columns. A summary of a marker that the visits so far
    make redundant, as the mean is after one visit, is left out."""
    used = {name for transform in transforms.values() for name in transform.of}
    for marker in columns.cohort.markers if columns.landmark else ():
        names = [name for name in columns.inputs if name.rpartition(":")[0] == marker]
        X = np.array([columns.inputs[name] for name in names])
        X = X[:, ~np.isnan(X).any(axis=0)]
        if len(names) > 1 and X.shape[1] > 1:
            covariance = np.cov(np.log(X) if names[0] in columns.logged else X)
            free = independent_columns(covariance / (covariance.max() or 1))
            used |= {name for name, adds in zip(names, free, strict=True) if not adds}
    return tuple(name for name in (*columns.inputs, *transforms) if name not in used)


def sources(names: Collection[str], transforms: Mapping[str, Transform]) -> set[str]:
    """These predictors, and all that they are made from."""
    needed = set(names)
    for name, transform in reversed(list(transforms.items())):
        if name in needed:
            needed.update(transform.of)
    return needed


def _nameless(codes: Floats, keys: Sequence[Floats]) -> Floats:
    """Categories renumbered by where their people stand when sorted by `keys`."""
    order = np.lexsort(keys)
    sorted_keys = np.nan_to_num(np.array(keys)[:, order], nan=np.inf)
    differs = (sorted_keys[:, 1:] != sorted_keys[:, :-1]).any(axis=0)
    place = np.append(1, differs).cumsum(dtype=float)  # people who are alike share a place
    level = np.unique(codes, return_inverse=True)[1]
    moments = [np.bincount(level[order], place**power) for power in (2, 1, 0)]
    return np.lexsort(moments).argsort()[level].astype(float)


def _round_horizon(time: Floats) -> float:
    most = float(np.quantile(time, 0.75)) * (1 - 1e-6)
    unit = 10 ** np.floor(np.log10(most))
    return float(f"{unit * max(size for size in (1, 2, 3, 5) if size * unit <= most):.6g}")
