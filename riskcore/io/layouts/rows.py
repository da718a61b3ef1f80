"""Dated rows of values: the one shape into which every layout is unfolded."""

from dataclasses import dataclass, field

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.io import limits


@dataclass(frozen=True, eq=False)
class Rows:
    person: Ints
    time: Floats  # in the file's unit
    row: Ints  # where in the table of visits it came from; -1 if from elsewhere
    values: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.person)

    def take(self, which: Ints | Bools) -> "Rows":
        values = {name: column[which] for name, column in self.values.items()}
        return Rows(self.person[which], self.time[which], self.row[which], values)

    def in_order(self) -> "Rows":
        step = np.diff(self.person)
        if ((step > 0) | ((step == 0) & (np.diff(self.time) >= 0))).all():
            return self
        return self.take(by_person_and_time(self.person, self.time))


def by_person_and_time(person: Ints, time: Floats) -> Ints:
    """As np.lexsort((time, person)), in a quarter of the time."""
    by_time = np.argsort(time)
    keys = np.sort(person[by_time].astype(np.int64) << 32 | np.arange(len(time)))
    return by_time[keys & 0xFFFFFFFF]


def stack(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.values)
    limits.check_shape("the chosen measurements", sum(map(len, parts)), len(names))
    values = {
        name: np.concatenate([p.values.get(name, np.full(len(p), np.nan)) for p in parts])
        for name in names
    }
    person, time, row = (
        np.concatenate([getattr(part, key) for part in parts]) for key in ("person", "time", "row")
    )
    return Rows(person, time, row, values)
