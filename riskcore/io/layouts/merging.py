"""One value per marker, person and time, with the latest from before entry as the baseline."""

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import SAME_TIME
from riskcore.io.doubts import Fix, Fixable
from riskcore.io.layouts.rows import Rows
from riskcore.io.layouts.unfold import Unfolded
from riskcore.io.ledger import Ledger
from riskcore.io.spec import setting


def current(rows: Rows, name: str, lookback: float | None) -> Ints:
    """The rows with a value, less those that a later one replaced by entry, or that are too old."""
    usable = ~np.isnan(rows.values[name])
    if lookback is not None:
        usable &= rows.time >= -lookback - SAME_TIME
    if (rows.time < 0).any():
        before = np.flatnonzero(usable & (rows.time <= 0))
        latest = np.full(rows.person.max() + 1, -np.inf)
        np.maximum.at(latest, rows.person[before], rows.time[before])
        usable &= rows.time >= latest[rows.person]
    return np.flatnonzero(usable)


def one_per_slot(
    rows: Rows, name: str, at: Ints, slot: Ints, unfolded: Unfolded
) -> tuple[Ints, Floats, int]:
    """Merge the values in rows `at` that share a slot; count those that conflict with another."""
    values = rows.values[name][at]
    first = np.diff(slot, prepend=-1) > 0
    if first.all():
        return slot, values, 0
    starts = np.flatnonzero(first)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    clash = high - low > 1e-12 * np.abs(high)
    if not clash.any():
        return slot[starts], low, 0
    rule, sizes = unfolded.spec.duplicates, np.diff(starts, append=len(at))
    if rule == "refuse":
        group = slice(start := starts[clash.argmax()], start + sizes[clash.argmax()])
        table = unfolded.source.visits
        extremes = at[group][[values[group].argmin(), values[group].argmax()]]
        places = [
            f"row {table.rows[row]:,}" if row >= 0 else "the baseline column"
            for row in np.sort(rows.row[extremes])
        ]
        raise Fixable(
            f"One person has different values of '{name}' at the same time, in "
            f"{' and '.join(places)} of '{table.name}' ({clash.sum():,} in all). Correct the "
            f"file, or under {setting('duplicates')} choose mean, lowest, highest or drop.",
            Fix("Take the mean of such values", {"duplicates": "mean"}),
        )
    if rule == "mean" and name not in unfolded.levels:  # categories have no mean: they are dropped
        ordered = values[np.lexsort((values, slot))]  # so that round-off ignores the row order
        settled = np.add.reduceat(ordered, starts) / sizes
    else:
        settled = {"lowest": low, "highest": high}.get(rule, np.full(len(low), np.nan))
    merged = np.where(clash, settled, low)
    return slot[starts], merged, int(sizes[clash].sum() - (~np.isnan(merged[clash])).sum())


def merge_visits(rows: Rows, kept: Bools, unfolded: Unfolded, ledger: Ledger) -> Rows:
    """The visits of a Cohort: one at time 0 for everyone, and one wherever a marker is measured."""
    spec = unfolded.spec
    time = np.maximum(rows.time, 0)
    opens = (np.diff(rows.person, prepend=-1) > 0) | (np.diff(time, prepend=-1) > 0)
    slot, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    holds, used = np.zeros((2, len(rows)), dtype=bool)
    filled = np.full(len(firsts), not spec.markers)
    values, replaced, identical, conflicting = {}, 0, 0, 0
    for name, column in rows.values.items():
        at = current(rows, name, spec.lookback)
        slots, merged, lost = one_per_slot(rows, name, at, slot[at], unfolded)
        values[name] = np.full(len(firsts), np.nan)
        values[name][slots] = merged
        present, left = ~np.isnan(column), ~np.isnan(values[name])
        holds |= present
        used[at] = True
        filled |= left
        replaced += present.sum() - len(at)
        identical += len(at) - left.sum() - lost
        conflicting += lost
    visits = Rows(rows.person[firsts], time[firsts], firsts, values)
    visits = visits.take(filled | (visits.time == 0))
    # An empty row at entry stays, as everyone needs a visit there.
    empty = int((~holds & (rows.time != 0)).sum()) if spec.markers else 0
    old = int((holds & ~used).sum())
    ledger.add("Visits at which no chosen marker was measured", visits=-empty)
    ledger.add(
        "Values from before entry other than the baseline", visits=-old, measurements=-replaced
    )
    ledger.add("Identical duplicates, merged", measurements=-identical)
    ledger.add(f"Conflicting duplicates ({spec.duplicates})", measurements=-conflicting)
    visits, added = _with_entry_visits(visits, kept)
    joined = len(visits) - added - (len(rows) - empty - old)
    ledger.add("Rows of one person and time, joined into one visit", visits=joined)
    ledger.add("Empty visits added at entry", visits=added)
    return visits


def _with_entry_visits(visits: Rows, kept: Bools) -> tuple[Rows, int]:
    lacking = kept.copy()
    lacking[visits.person[visits.time == 0]] = False
    who = np.flatnonzero(lacking)
    if not len(who):
        return visits, 0
    at = np.searchsorted(visits.person, who)
    values = {name: np.insert(column, at, np.nan) for name, column in visits.values.items()}
    person, time = np.insert(visits.person, at, who), np.insert(visits.time, at, 0)
    return Rows(person, time, np.insert(visits.row, at, 0), values), len(who)
