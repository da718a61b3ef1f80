"""Which tables hold the cohort, and which column joins them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Ints
from riskcore.io import headings
from riskcore.io.checks import correlation
from riskcore.io.column import MISSING, Column
from riskcore.io.datafile import Tables
from riskcore.io.spec import CohortSpec
from riskcore.io.suggestion.interview import Answer, Interview
from riskcore.io.suggestion.profile import read_roughly, unique_columns
from riskcore.io.suggestion.sketch import bare_ids
from riskcore.io.table import Table, listed


@dataclass(frozen=True, eq=False)
class Keyed:
    table: Table
    id: str | None

    @cached_property
    def ids(self) -> pa.Array:
        return self.table.distinct(self.id)[1] if self.id else pa.array([], pa.string())

    @property
    def repeated(self) -> bool:
        return 0 < len(self.ids) < len(self.table)

    def share_in(self, other: "Keyed") -> float:
        found = pc.is_in(bare_ids(self.ids), bare_ids(other.ids))
        return pc.mean(found.cast("int8")).as_py() or 0.0

    def resembles(self, other: "Keyed") -> bool:
        """Whether the two could be versions of one table."""
        ours, theirs = ({c.casefold() for c in t.table.columns} for t in (self, other))
        return self.repeated == other.repeated and len(ours & theirs) > 0.6 * len(ours | theirs)


def about(table: Table) -> str:
    return f"{len(table):,} rows; columns {listed(table.columns, 6)}"


def one_of(tables: list[Table], interview: Interview, key: str, text: str) -> Table | None:
    chosen = interview.settle(key, text, [Answer(table.name, about(table)) for table in tables])
    return None if chosen is None else tables[chosen]


def choose(tables: list[Table], interview: Interview) -> Tables | None:
    """None while it is an open question."""
    known = interview.roles.get("id")
    keyed = [Keyed(t, (known and t.find(known)) or id_column(t)) for t in tables]
    shared = [k.id for k in keyed if k.id]
    keyed = [
        Keyed(k.table, k.id or next(filter(None, map(k.table.find, shared)), None)) for k in keyed
    ]
    keyed.sort(key=lambda k: (k.id is not None, k.repeated, len(k.table)), reverse=True)
    main = keyed[0]
    rivals = [k for k in keyed if k is main or _rivals(k, main)]
    text = "Which table holds the measurements?"
    if (table := one_of([k.table for k in rivals], interview, "sheet", text)) is None:
        return None
    main = next(k for k in rivals if k.table is table)
    links = [_link(k, main) for k in keyed if k not in rivals]
    joined = sorted(filter(None, links), key=lambda link: _lists_everyone(*link), reverse=True)
    if not joined:
        interview.roles["id"] = main.id
        return Tables(main.table, main.table)
    versions = [k.table for k, _ in joined if k.resembles(joined[0][0])]
    if (table := one_of(versions, interview, "file", "Which table lists the people?")) is None:
        return None
    people, visits = next(link for link in joined if link[0].table is table)
    others = [k.table for k, _ in joined if k.table not in versions and k.id == people.id]
    if not visits.repeated:  # all have a row a person, so the fullest says who is in the cohort
        return _all_of_people(people, visits, others, interview)
    if visits.share_in(people) < 0.9 and people.id == visits.id:
        answers = [
            Answer(f"Everyone in {visits.table.name}", f"{len(visits.ids):,} people"),
            Answer(f"Only those in {people.table.name}", f"{len(people.ids):,} people"),
        ]
        if (chosen := interview.ask("more_files", "Who is in the cohort?", answers)) is None:
            return None
        if chosen == 0:
            interview.roles["id"] = visits.id
            return Tables(visits.table, visits.table, (people.table, *others))
    interview.roles |= {"id": people.id, "visits_id": None if visits.id == people.id else visits.id}
    return Tables(people.table, visits.table, tuple(others))


def _all_of_people(one: Keyed, main: Keyed, others: list[Table], interview: Interview) -> Tables:
    interview.roles["id"] = main.id
    if one.id == main.id:
        return Tables(main.table, main.table, (one.table, *others))
    interview.roles["visits_id"] = one.id
    return Tables(main.table, one.table)


def _lists_everyone(people: Keyed, visits: Keyed) -> tuple[float, int]:
    return round(visits.share_in(people), 1), len(people.table.columns)


def _rivals(other: Keyed, main: Keyed) -> bool:
    """A second table of measurements, another version of the first, or another cohort."""
    if other.resembles(main):
        return True
    timed = any(headings.says(c, f"{headings.TIME}|{headings.END}") for c in other.table.columns)
    if _link(other, main):
        return False
    return timed and (other.repeated or len(other.table) > len(main.table) / 10)


def _link(other: Keyed, main: Keyed) -> tuple[Keyed, Keyed] | None:
    """A table with a row a person, and `main` by the column that holds those people's ids."""
    if other.id is None or other.repeated:
        return None
    names = unique_columns(main.table)
    if other.id in names:
        return other, Keyed(main.table, other.id)
    head = main.table.head(1000)
    alike = [name for name in names[:20] if headings.says(name, "|".join(headings.ID))]
    for name in filter(None, [main.id, *alike, *names[:20]]):
        found = Keyed(head, name)
        if len(found.ids) > min(8, len(other.ids) - 1) and found.share_in(other) > 0.8:
            return other, Keyed(main.table, name)
    return None


def id_column(table: Table) -> str | None:
    """The likeliest by its heading, unless that only numbers the rows of people with several."""
    likeliest, head = _likeliest_id(table), table.head(5000)
    if likeliest and len(head.distinct(likeliest)[1]) < len(head):
        return likeliest
    names = unique_columns(head)[:100]
    timely = f"{headings.AGE}|{headings.TIME}|{headings.END}|{headings.ENDPOINT}"
    ends = [n for n in names if headings.says(n, f"{headings.END}|{headings.PLAIN_END}")][:10]
    others = (name for name in names if not headings.says(name, timely))
    found = [name for name in others if any(_has_one(head, name, end) for end in ends)]
    return min(found, key=lambda n: not headings.says(n, "|".join(headings.ID)), default=likeliest)


def _has_one(table: Table, name: str, end: str) -> bool:
    """Whether a column's values are each on a few rows, which agree on one of many ends."""
    (index, ids), (theirs, ends) = table.distinct(name), table.distinct(end)
    if not 1.2 * len(ids) < len(table) or not 10 < len(ends) <= len(ids):
        return False
    if len(np.unique(index.astype(np.int64) << 32 | theirs)) > len(ids):
        return False
    # The end in another unit agrees with it too, but also rises with it.
    one, other = (read_roughly(Column(table, n, CohortSpec()), "day_first") for n in (name, end))
    return bool(one and other and abs(correlation(one[1], other[1])) < 0.9)


def _likeliest_id(table: Table) -> str | None:
    names = unique_columns(table)
    *plain, loose = headings.ID
    for pattern in plain:
        for name in names:
            if headings.says(name, pattern):
                return name
    timely = f"{headings.AGE}|{headings.TIME}|{headings.END}"
    likely = [name for name in names if headings.says(name, loose)] + names[:1]
    return next(
        (n for n in likely if not headings.says(n, timely) and _tells_apart(table, n)), None
    )


def _tells_apart(table: Table, name: str) -> bool:
    """Whether a column has a new value on each row, or on each run of one person's rows."""
    index, texts = table.distinct(name)
    odd = pc.or_(
        pc.match_substring_regex(texts, r"\d[.,]\d"),
        pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)),
    )
    if pc.any(odd).as_py() or len(texts) < max(len(table) / 200, min(len(table) / 3, 10)):
        return False
    if len(texts) == len(table):
        return True
    # A centre or a family has several rows too, but only a person's agree on a rich column.
    head = table.head(5000)
    index = head.distinct(name)[0]
    pairs = len(np.unique(index))
    for other in (column for column in unique_columns(head)[:50] if column != name):
        theirs, values = head.distinct(other)
        rich = len(values) > min(10, pairs / 2)
        if rich and len(np.unique(index.astype(np.int64) << 32 | theirs)) == pairs:
            return True
        if headings.says(other, headings.TIME) and _ticks(head, other, index):
            return True
    return headings.says(name, headings.ID[-1])


def _ticks(table: Table, name: str, group: Ints) -> bool:
    """Whether each group's rows stand together, in the order of this time."""
    within = np.diff(group) == 0
    read = read_roughly(Column(table, name, CohortSpec()), "day_first")
    if read is None or not within.any() or (~within).sum() >= len(np.unique(group)):
        return False
    return read[0] != "words" and (np.diff(read[1])[within] > 0).mean() > 0.95
