"""The rows of a table that belong to this analysis, such as those of one endpoint."""

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import CohortError
from riskcore.io.column import Column
from riskcore.io.spec import Code, CohortSpec, setting
from riskcore.io.table import Table, listed, not_found


def chosen_rows(table: Table, spec: CohortSpec, key: str) -> Table:
    """`key` is the setting that holds, by column, the values to keep."""
    wanted: dict[str, tuple[Code, ...]] = getattr(spec, key)
    for name, codes in wanted.items():
        if not (heading := table.find(name)):
            raise not_found("column", name, f"'{table.name}'", table.columns)
        column = Column(table, heading, spec)
        for code in filter(lambda code: code != "", codes):  # a slip would lose its rows unseen
            if not column.is_one_of([code]).any():
                known = sorted(column.distinct[1].to_pylist())
                raise not_found("value", str(code), f"the column '{heading}'", known)
        if not (keep := column.is_one_of(codes)).any():
            raise CohortError(
                f"No row of '{table.name}' is left by {setting(key)}: {listed(list(wanted))}."
            )
        table = table if keep.all() else table.take(np.flatnonzero(keep))
    return table


def earliest_rows(person: Ints, time: Floats) -> Ints:
    """The rows at each person's earliest time, or all theirs if none has a time."""
    first = np.full(person.max() + 1, np.nan)
    np.fmin.at(first, person, time)
    return np.flatnonzero((time == first[person]) | np.isnan(first[person]))
