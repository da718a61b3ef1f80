"""The people that a model is built on or judged on, one row each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import CENSORED, COMPETING, EVENT, SAME_TIME
from riskcore.errors import FitError
from riskcore.metrics.concordance import members
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.models.building.fitter import CoxLikelihood, Likelihood
from riskcore.models.building.terms import Values
from riskcore.models.equation import Kind
from riskcore.models.imputation import draw_missing, outcome_columns
from riskcore.models.logistic import LogisticLikelihood


@dataclass(frozen=True, eq=False)
class Sample:
    """Time runs from the landmark. A predictor is NaN where it is missing."""

    time: Floats
    status: Ints
    weight: Floats  # sampling weights, of mean 1
    stratum: Ints
    strata: tuple[str, ...]
    values: dict[str, Floats]
    levels: dict[str, tuple[str, ...]]
    horizon: float
    kind: Kind = "cox"
    efron: bool = True
    imputations: int = 10
    group: Ints | None = None  # within strata, who shares a censoring curve
    groups: tuple[str, ...] = ()
    home: Ints | None = None  # whose baseline risk each person gets, if not their stratum's
    homes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints) -> "Sample":
        return replace(
            self,
            time=self.time[rows],
            status=self.status[rows],
            weight=self.weight[rows],
            stratum=self.stratum[rows],
            group=None if self.group is None else self.group[rows],
            home=None if self.home is None else self.home[rows],
            values={name: column[rows] for name, column in self.values.items()},
        )

    def tied_to(self, *marks: float) -> "Sample":
        """A time that differs from a mark by round-off alone becomes that mark."""
        time = self.time
        for mark in marks:
            time = np.where(np.abs(time - mark) < SAME_TIME, mark, time)
        return replace(self, time=time)

    def cut(self, until: float) -> "Sample":
        """Without the events that come later."""
        return replace(self, status=self.status * (self.time <= until))

    def resampled_rows(self, rng: np.random.Generator) -> Ints:
        """People drawn with replacement, each stratum keeping its size."""
        strata = (self.members[code] for code in self.largest_first if code in self.members)
        drawn = [rng.choice(rows, len(rows)) for rows in strata]
        return np.sort(np.concatenate(drawn))

    def complete(self, rng: np.random.Generator) -> list[Values]:
        """Copies of the predictors with the gaps imputed; the one copy if there are none."""
        X = np.column_stack(list(self.values.values()))
        if not np.isnan(X).any():
            return [self.values]
        strata = self.stratum[:, None] == self.largest_first[1:]
        known = [outcome_columns(self.time, self.status), strata, self.weight]
        if self.kind == "logistic":
            known.append(self.event)
        outcome = np.column_stack(known)
        categories = [len(self.levels.get(name, ())) for name in self.values]
        # Which donor is drawn depends on how categories are numbered, so not by their names.
        codes = {j: commonest_first(X[:, j], count) for j, count in enumerate(categories) if count}
        X = _renumbered(X, {j: order.argsort() for j, order in codes.items()})
        drawn = (draw_missing(X, categories, rng, outcome) for _ in range(self.imputations))
        columns = (np.ascontiguousarray(_renumbered(copy, codes).T) for copy in drawn)
        return [dict(zip(self.values, copy, strict=True)) for copy in columns]

    @cached_property
    def largest_first(self) -> Ints:
        """The strata, in an order that does not depend on their names."""
        return commonest_first(self.stratum, len(self.strata))

    @cached_property
    def competes(self) -> bool:
        """Whether a Cox model needs a second one, for competing events before the horizon."""
        early = self.time <= self.horizon
        return self.kind == "cox" and bool((early & (self.status == COMPETING)).any())

    @cached_property
    def rival(self) -> "Sample":
        """With the competing event as the event, and the event as censoring."""
        return replace(self, status=np.where(self.status == COMPETING, EVENT, CENSORED))

    @cached_property
    def informative(self) -> list[Bools]:
        """The outcomes whose number limits what can be learned: a logistic model needs both."""
        if self.kind == "cox":
            return [self.event]
        return [self.event, ~self.event & ((self.time > self.horizon) | (self.status > 0))]

    @cached_property
    def members(self) -> dict[int, Ints]:
        return members(self.stratum, len(self))

    @cached_property
    def event(self) -> Bools:
        """The outcome that the model is fitted to."""
        return (self.status == EVENT) & (self.kind == "cox" or self.time <= self.horizon)

    @cached_property
    def scored(self) -> Ints:
        """The rows that `outcomes` describes: those in followed strata and groups, if any are."""
        rows = np.arange(len(self))
        return rows[self._outcomes_of(rows).counted]

    @cached_property
    def followed(self) -> Bools:
        """For each stratum, whether its risk by the horizon can be estimated."""
        return np.bincount(self.stratum[self.scored], minlength=len(self.strata)) > 0

    @cached_property
    def outcomes(self) -> IPCWOutcomes:
        return self._outcomes_of(self.scored)

    @property
    def ended(self) -> list[str]:
        """The strata and groups in which too few are followed beyond the horizon."""
        names = [f"'{self.strata[code]}'" for code in self.members if not self.followed[code]]
        if self.group is None:
            return names
        gone = np.setdiff1d(np.flatnonzero(self.followed[self.stratum]), self.scored)
        return names + [self.groups[group] for group in np.unique(self.group[gone])]

    def _outcomes_of(self, rows: Ints) -> IPCWOutcomes:
        curve = self.stratum[rows]
        if self.group is not None:
            curve = np.unique(curve * len(self.groups) + self.group[rows], return_inverse=True)[1]
        return IPCWOutcomes(
            self.time[rows], self.status[rows], self.horizon, self.weight[rows], curve
        )

    @cached_property
    def weighted(self) -> bool:
        """Whether the fit's weights differ, so that its information overstates what is known."""
        weight = self.likelihood.weight
        return bool(np.abs(weight[weight > 0] - 1).max() > 1e-9)

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.stacked(1)

    def stacked(self, copies: int) -> Likelihood:
        """The likelihood averaged over completed copies that are laid end to end."""
        count, event = len(self.strata), np.tile(self.event, copies)
        if self.kind == "cox":
            strata = (self.stratum + count * np.arange(copies)[:, None]).ravel()
            time, weight = np.tile(self.time, copies), np.tile(self.weight / copies, copies)
            return CoxLikelihood(time, event, weight, strata, count * copies, self.efron)
        self._need_both_outcomes()
        weight = np.tile(self.outcomes.weight / copies, copies)
        return LogisticLikelihood(event, weight, np.tile(self.stratum, copies), count)

    def _need_both_outcomes(self) -> None:
        if ended := self.ended:
            raise FitError(
                f"Nobody in {ended[0]} is followed beyond the horizon, or too few for a logistic "
                "model. Choose a shorter horizon, or the Cox model."
                + " Or leave that column out, if the model can do without it."
                * bool(self.groups)
            )
        if problem := self.outcomes.problem:
            raise FitError(problem)
        _, controls = self.informative
        for stratum, rows in self.members.items():
            where = f" in the stratum '{self.strata[stratum]}'" if len(self.strata) > 1 else ""
            if not (self.event[rows].any() and controls[rows].any()):
                raise FitError(
                    f"By the horizon, {'everyone' if self.event[rows].any() else 'nobody'}{where} "
                    "has had the event. Change the horizon, or merge strata. The Cox model would "
                    "do too."
                )


def commonest_first(codes: Floats | Ints, count: int) -> Ints:
    """The codes from 0 to `count` by falling frequency, and then in the order they are met."""
    seen = codes[~np.isnan(codes)].astype(np.intp)
    first = np.full(count, len(seen))
    np.minimum.at(first, seen, np.arange(len(seen)))
    return np.lexsort([first, -np.bincount(seen, minlength=count)])


def _renumbered(X: Floats, new_codes: dict[int, Ints]) -> Floats:
    """Changes X in place. A gap stays a gap."""
    for j, new in new_codes.items():
        X[:, j] = np.append(new, np.nan)[np.nan_to_num(X[:, j], nan=-1).astype(np.intp)]
    return X
