"""People, outcomes and measurements, real or simulated, as flat arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from riskcore.core.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

CENSORED, EVENT, COMPETING = 0, 1, 2
SAME_TIME = 1e-9  # years; times closer than this differ only by round-off


@dataclass(frozen=True, eq=False)
class Cohort:
    """Time is years since entry. Whoever builds a Cohort sees to it that:

    - visits are sorted by person and time, with no two of one person at one time;
    - everyone has a visit at time 0 and `end` > 0, and every visit is before `end`;
    - times that are equal up to round-off are equal.

    NaN in a marker means "not measured at this visit". A categorical column holds the index
    of its level in `levels`; the first level is the reference.
    """

    # One entry per person
    ids: NDArray[Any]
    end: Floats
    status: Ints  # CENSORED, EVENT or COMPETING

    # One entry per visit
    person: Ints
    time: Floats
    markers: dict[str, Floats]

    waves: Floats  # planned visit times, ascending from 0

    age: Floats | None = None  # at entry
    age_name: str = "age"  # the user's column, for naming the term
    fixed: dict[str, Floats] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    stratum: Ints | None = None  # index into stratum_names
    stratum_names: tuple[str, ...] = ()
    weight: Floats | None = None  # sampling weight: how many people each one stands for
    ends_differ_by: tuple[str, ...] = ()  # age or fixed predictors that decide who is censored when

    def __len__(self) -> int:
        return len(self.end)

    @cached_property
    def wave(self) -> Ints:
        """Each visit's nearest planned wave; halfway goes to the earlier one."""
        return np.searchsorted((self.waves[:-1] + self.waves[1:]) / 2 + SAME_TIME, self.time)

    @cached_property
    def rank(self) -> Ints:
        """Each person's place by their values at entry: an order that owes nothing to the rows'."""
        key = np.zeros(len(self)) if self.age is None else self.age
        for name in sorted(self.markers.keys() - self.levels.keys()):
            key = np.pi * key + np.nan_to_num(self.markers[name].take(self.first_visit))
        rank = np.empty(len(self), dtype=np.intp)
        rank[key.argsort()] = np.arange(len(self))
        return rank

    @cached_property
    def first_visit(self) -> Ints:
        """Each person's visit at time 0, as an index into the visit arrays."""
        return np.flatnonzero(self.time == 0)

    @cached_property
    def until(self) -> Floats:
        """When each visit stops being the latest: the next visit, or the end of follow-up."""
        until = np.append(self.time[1:], 0.0)
        until[np.flatnonzero(until == 0)] = self.end
        return until

    @cached_property
    def one_visit_per_wave(self) -> bool:
        return not ((self.wave[1:] == self.wave[:-1]) & (self.time[1:] > 0)).any()

    @cached_property
    def one_age(self) -> bool:
        return self.age is None or bool((self.age == self.age[0]).all())

    @cached_property
    def waves_done(self) -> Floats:
        """When 95% of each wave's visits have taken place. A wave without any is done on time."""
        done = self.waves.astype(float)
        for wave in np.flatnonzero(np.bincount(self.wave)):
            done[wave] = np.quantile(self.time[self.wave == wave], 0.95, method="higher")
        return done.round(12)

    def with_markers(self, markers: dict[str, Floats]) -> "Cohort":
        """The same people and visits, with other measurements."""
        other = replace(self, markers=markers)
        vars(other).update(wave=self.wave, first_visit=self.first_visit)
        return other

    def subset(self, keep: Bools) -> "Cohort":
        """The people marked in `keep`, with their visits."""
        visits = keep[self.person]
        return replace(
            self,
            ids=self.ids[keep],
            end=self.end[keep],
            status=self.status[keep],
            person=(np.cumsum(keep) - 1)[self.person[visits]],
            time=self.time[visits],
            markers={name: values[visits] for name, values in self.markers.items()},
            age=None if self.age is None else self.age[keep],
            fixed={name: values[keep] for name, values in self.fixed.items()},
            stratum=None if self.stratum is None else self.stratum[keep],
            weight=None if self.weight is None else self.weight[keep],
        )

    @property
    def people(self) -> "pd.DataFrame":
        """One row per person, for display."""
        optional = {"age": self.age, "weight": self.weight}
        columns = {name: values for name, values in optional.items() if values is not None}
        if self.stratum is not None:
            columns["stratum"] = np.array(self.stratum_names)[self.stratum]
        outcome = {"id": self.ids, "end": self.end, "status": self.status}
        return self._frame(outcome | columns, self.fixed)

    @property
    def visits(self) -> "pd.DataFrame":
        """One row per visit, for display."""
        when = {"id": self.ids[self.person], "time": self.time, "wave": self.waves[self.wave]}
        return self._frame(when, self.markers)

    def _frame(self, own: dict[str, Any], predictors: dict[str, Floats]) -> "pd.DataFrame":
        import pandas as pd  # replicate workers never need it

        frame = pd.DataFrame(own)
        for name, values in predictors.items():
            column: Any = values
            if name in self.levels:
                codes = np.nan_to_num(values, nan=-1).astype(int)
                column = pd.Categorical.from_codes(codes, list(self.levels[name]))
            frame.insert(frame.shape[1], name, column, allow_duplicates=True)
        return frame
