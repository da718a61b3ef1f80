"""Which status goes with which time, in a table that holds several outcomes.

Two times to events agree for the people who had neither, and the earlier is cut short exactly by
its own event. So the status that best tells who has `early < late` belongs to `early`.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Bools, Floats
from riskcore.errors import CohortError
from riskcore.io import headings
from riskcore.io.checks import correlation
from riskcore.io.column import Column
from riskcore.io.doubts import Doubt, Fix
from riskcore.io.layouts.source import Source
from riskcore.io.spec import setting

_CELLS = 200_000  # enough to judge by
_AGREE = 0.2  # two times that are equal for this share of people are on one clock


def siblings(one: Floats, other: Floats) -> bool:
    """Whether two columns are times to different events."""
    same = one == other
    return bool(same.mean() > _AGREE and (np.abs(one - other) > 0).any())


def owner(early: Floats, late: Floats, flags: Mapping[str, Bools]) -> str | None:
    """The flag that marks who has `early` before `late`, if one clearly does."""
    cut = early < late
    if cut.sum() < 10 or not flags:
        return None
    fit = {name: correlation(flag, cut) for name, flag in flags.items()}
    best = max(fit, key=fit.__getitem__)
    return best if fit[best] > 0.3 and cut[flags[best]].mean() > 0.5 else None


def mispaired(source: Source) -> Iterator[Doubt]:
    spec = source.spec
    if not spec.status or spec.layout == "intervals" or source.ends_at_last_visit:
        return
    end, status = source.column(str(spec.end_time), time=True), source.column(spec.status)
    if end.table is not status.table:
        return
    step = len(end.table) // max(_CELLS // len(end.table.columns), 1000) + 1
    table = end.table.take(np.arange(0, len(end.table), step)) if step > 1 else end.table
    names = [name for name in table.columns if table.columns.count(name) == 1]
    taken = (spec.visit_time, spec.closing, spec.lost_time, end.heading, status.heading)
    rivals = [
        n for n in names if n not in taken and _agree(table.cells[n], table.cells[end.heading])
    ]
    if not (rivals := [name for name in rivals if len(table.distinct(name)[1]) > 8]):
        return
    times, flags = {}, {}
    for name in (end.heading, *rivals):
        with suppress(CohortError):  # a column that has no role may hold anything
            column = Column(table, name, spec, source.missing(name, True))
            times[name] = column.numbers() if spec.end_unit else column.times()
    if (ours := times.pop(end.heading, None)) is None:
        return
    event = Column(table, status.heading, spec).is_one_of(spec.event_codes)
    for name in (n for n in names if n != status.heading and len(table.distinct(n)[1]) <= 3):
        flag = Column(table, name, spec).is_one_of(headings.YES)
        flags[name] = flag
    if found := _better_time(status.heading, event, end.heading, ours, times, flags):
        yield Doubt(
            "status_and_time",
            f"'{status.heading}' seems to belong with the time '{found}', not '{end.heading}'.",
            f"With another outcome's time every risk is wrong. Check {setting('end_time')}.",
            Fix(f"Use '{found}'", {"end_time": found}),
        )


def _agree(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
    if (one.type == pa.string()) != (other.type == pa.string()):
        return False
    same = pc.sum(pc.equal(one, other)).as_py() or 0
    return same > _AGREE / 4 * len(one)


def _better_time(
    status: str,
    event: Bools,
    end: str,
    ours: Floats,
    times: dict[str, Floats],
    flags: dict[str, Bools],
) -> str | None:
    times = {name: other for name, other in times.items() if (np.abs(ours - other) > 0).any()}
    affinity = {name: headings.affinity(status, name) for name in (end, *times)}
    if affinity[named := max(affinity, key=affinity.__getitem__)]:
        return None if named == end else named
    flags = {status: event} | flags
    for name, other in times.items():
        if not siblings(ours, other):
            continue
        if owner(other, ours, flags) == status and not (other > ours).any():
            return name
        # Ours is cut short by another event, and the status is not one that goes with that.
        cut = ours < other
        theirs = owner(ours, other, flags) not in (None, status)
        if theirs and 0.02 < event[cut].mean() < 0.98:
            return name
    return None
