"""What was known about each person at a moment, as columns for a model.

A new feature goes into `Feature`, `FEATURES` and `_fill_running`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from riskcore.core.arrays import Floats, Ints, compiled
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.models.mixed import Lines

Feature = Literal["latest", "mean", "change", "sd", "max", "trend", "staleness", "level", "slope"]
FEATURES: dict[str, str] = {
    "latest": "latest value",
    "mean": "running mean",
    "change": "latest change",
    "sd": "standard deviation",
    "max": "maximum",
    "trend": "own slope",
    "staleness": "staleness",
    "level": "mixed-model level",
    "slope": "mixed-model slope",
}
MIXED_FEATURES = frozenset({"level", "slope"})
_RUNNING = ("latest", "mean", "change", "sd", "max", "trend", "staleness")
_SAME_FOR_ONE_VALUE = ("latest", "mean", "max", "level")


class Rows(NamedTuple):
    """People at a moment, each with their latest visit."""

    person: Ints
    visit: Ints
    time: Floats | float


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Those still at risk after each of some times, one time's people after another's."""

    times: Floats
    rows: Rows
    bounds: Ints  # where each time's rows begin; and last, where they all end

    @classmethod
    def of(cls, cohort: Cohort, times: Floats) -> "Landmarks":
        """A visit at a landmark counts as known."""
        latest = [
            np.flatnonzero((cohort.time <= now) & (cohort.until > now)) for now in times + SAME_TIME
        ]
        visit, counts = np.concatenate(latest), [len(own) for own in latest]
        rows = Rows(cohort.person.take(visit), visit, times.repeat(counts))
        return cls(times, rows, np.cumsum([0, *counts]))

    def span(self, at: int) -> slice:
        return slice(self.bounds[at], self.bounds[at + 1])

    def only(self, at: int) -> "Landmarks":
        person, visit = self.rows.person[self.span(at)], self.rows.visit[self.span(at)]
        rows = Rows(person, visit, self.times[at])
        return Landmarks(self.times[at : at + 1], rows, np.array([0, len(visit)]))


def rows_at(cohort: Cohort, landmark: float) -> Rows:
    return Landmarks.of(cohort, np.array([landmark], dtype=float)).only(0).rows


@dataclass(frozen=True, eq=False)
class History:
    terms: tuple[str, ...]  # COLUMN or COLUMN:feature; a category's dummy is COLUMN=level
    columns: Floats  # terms x visits, from that visit and earlier ones only
    rates: dict[int, Floats | float]  # for a term that moves between visits: its rise per year
    categories: tuple[tuple[str, tuple[int, ...]], ...] = ()  # each column's sets of dummies

    @property
    def values(self) -> Floats:
        """Visits x terms."""
        return self.columns.T

    def at(self, rows: Rows, centre: Floats | None = None, scale: Floats | None = None) -> Floats:
        """A row for each of `rows`, standardised if `centre` and `scale` are given."""
        centre = np.zeros(len(self.terms)) if centre is None else centre
        per_unit = np.ones(len(self.terms)) if scale is None else 1 / scale
        X = np.empty((len(rows.visit), len(centre)))
        _gather(X, self.columns, rows.visit, centre, per_unit)
        for j, rate in self.rates.items():
            X[:, j] += (
                rows.time * per_unit[j] * (rate if isinstance(rate, float) else rate[rows.visit])
            )
        return X


@dataclass(frozen=True, eq=False)
class Learned:
    """What some features take from the training cohort."""

    lines: Mapping[str, Lines] = field(default_factory=dict)  # by marker: for level and slope
    usual: Mapping[str, float] = field(default_factory=dict)  # by marker: the mean at entry
    span: float = 1.0  # years; a trend seen over much less is shrunk towards 0


def build_history(
    cohort: Cohort,
    features: Sequence[Feature] | Mapping[str, Sequence[Feature]],
    age: Literal["at_entry", "current"] | None = "at_entry",
    learned: Learned | None = None,
) -> History:
    """Each marker is carried forward on its own, from real measurements only.

    Change, SD and trend are 0 until a second measurement. The trend is the ridge estimate
    Sty / (Stt + span^2) of a person's slope. Staleness is (latest - usual) x years since measured,
    which lets an old value count for less. Level and slope are BLUPs.

    A marker taken at the first wave alone gets one term, and staleness: its other features
    coincide, except in the odd person who came twice, and a term on so few can diverge.
    """
    learned = learned or Learned()
    columns: dict[str, Floats] = {}
    rates: dict[str, Floats | float] = {}
    sets: list[tuple[str, list[str]]] = []
    for marker, measured in cohort.markers.items():
        asked = features[marker] if isinstance(features, Mapping) else features
        wanted = _useful_features(cohort, marker, asked)
        needed = {*wanted, "latest"} if "staleness" in wanted else wanted
        running = [feature for feature in _RUNNING if feature in needed]
        slots = np.array([running.index(f) if f in running else -1 for f in _RUNNING])
        dummies = _dummies(cohort, marker, measured)
        for name, values in dummies.items():
            each = np.empty((len(running), len(values)))
            _fill_running(each, cohort.time, values, slots, learned.span**2)
            found = dict(zip(running, each, strict=True))
            if "staleness" in wanted:
                rates[f"{name}:staleness"] = unusual = found["latest"] - learned.usual.get(
                    marker, 0
                )
                found["staleness"] *= -unusual
            if MIXED_FEATURES.intersection(wanted):
                found["level"], found["slope"] = learned.lines[marker].so_far(
                    cohort.person, cohort.time, values
                )
                rates[f"{name}:level"] = found["slope"]
            columns |= {f"{name}:{feature}": found[feature] for feature in wanted}
        if is_category(cohort, marker):
            sets += [(marker, [f"{name}:{feature}" for name in dummies]) for feature in wanted]
    if age and cohort.age is not None:
        columns[cohort.age_name] = cohort.age.take(cohort.person)
        if age == "current":
            rates[cohort.age_name] = 1.0
    for name, values in cohort.fixed.items():
        columns |= (dummies := _dummies(cohort, name, values.take(cohort.person)))
        sets += [(name, list(dummies))] if is_category(cohort, name) else []
    matrix = np.array([*columns.values()], dtype=float).reshape(len(columns), len(cohort.time))
    place = {term: j for j, term in enumerate(columns)}
    moving = {j: rates[term] for term, j in place.items() if term in rates}
    categories = tuple((name, tuple(place[term] for term in own)) for name, own in sets if own)
    return History(tuple(columns), matrix, moving, categories)


def is_category(cohort: Cohort, name: str) -> bool:
    """With named levels, or nothing but 0 and 1."""
    if name in cohort.levels:
        return True
    values = cohort.markers[name] if name in cohort.markers else cohort.fixed[name]
    return not any((np.abs(own * (own - 1)) > 0).any() for own in (values[:20], values))


def _useful_features(cohort: Cohort, marker: str, features: Sequence[Feature]) -> list[Feature]:
    wanted = list(dict.fromkeys(features))
    if marker in cohort.levels:  # a category has no spread, maximum or slope
        wanted = [f for f in wanted if f in ("latest", "mean", "change")] or ["latest"]
    if len(wanted) > 1 and (np.isnan(cohort.markers[marker]) | (cohort.wave == 0)).all():
        one = [f for f in wanted if f in _SAME_FOR_ONE_VALUE][:1]
        return one + [f for f in wanted if f == "staleness"]
    return wanted


def _dummies(cohort: Cohort, name: str, values: Floats) -> dict[str, Floats]:
    if name not in cohort.levels:
        return {name: values}
    unknown = values * 0  # NaN where not measured
    levels = list(enumerate(cohort.levels[name]))[1:]
    return {f"{name}={level}": (values == code) + unknown for code, level in levels}


@compiled
def _gather(X: Floats, columns: Floats, visit: Ints, centre: Floats, per_unit: Floats) -> None:
    """In one pass: NumPy's broadcasting is slow over a few columns."""
    for i in range(len(visit)):
        for j in range(len(centre)):
            X[i, j] = (columns[j, visit[i]] - centre[j]) * per_unit[j]


@compiled
def _fill_running(out: Floats, time: Floats, values: Floats, slots: Ints, ridge: float) -> None:
    """One row per wanted feature; `slots` gives the row of each of _RUNNING, or -1.

    The row of staleness gets the time of the latest value.
    """
    to_latest, to_mean, to_change, to_sd, to_max = slots[0], slots[1], slots[2], slots[3], slots[4]
    to_trend, to_staleness = slots[5], slots[6]
    measured = middle = time_squares = products = 0.0
    count, latest, mean, change, squares, highest = 0, np.nan, np.nan, np.nan, np.nan, np.nan
    for i in range(len(values)):
        x = values[i]
        if time[i] == 0:
            count, latest, mean, change, squares, highest = 0, x, x, x * 0, x * 0, x
            measured = middle = time_squares = products = 0.0
        if not np.isnan(x):
            if count == 0:
                latest, mean, squares, highest = x, x, 0.0, x
            count += 1
            gap = x - mean
            mean += gap / count
            squares += gap * (x - mean)
            measured, later = time[i], time[i] - middle
            middle += later / count
            time_squares += later * (measured - middle)
            products += later * (x - mean)
            latest, change, highest = x, x - latest, max(highest, x)
        if to_latest >= 0:
            out[to_latest, i] = latest
        if to_mean >= 0:
            out[to_mean, i] = mean
        if to_change >= 0:
            out[to_change, i] = change
        if to_sd >= 0:
            out[to_sd, i] = np.sqrt(squares / max(count - 1, 1))
        if to_max >= 0:
            out[to_max, i] = highest
        if to_trend >= 0:
            out[to_trend, i] = products / (time_squares + ridge)
        if to_staleness >= 0:
            out[to_staleness, i] = measured
