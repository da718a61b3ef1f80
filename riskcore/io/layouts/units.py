"""Values that come in several units, brought to one by the user's factors."""

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import CohortError
from riskcore.io.column import MISSING, Column
from riskcore.io.layouts.source import Source
from riskcore.io.spec import setting
from riskcore.io.table import listed, not_found


def unit_key(text: str) -> str:
    return text.replace("µ", "u").replace("μ", "u").replace(" ", "").casefold()


def units_of(column: Column) -> tuple[Ints, list[str]]:
    """Each cell as an index into the different units, of which "" is none."""
    index, texts = column.distinct
    spellings: dict[str, str] = {}
    named = [
        "" if blank else spellings.setdefault(unit_key(text), column.labels.get(text, text))
        for text, blank in zip(texts.to_pylist(), column.among(texts, MISSING), strict=True)
    ]
    units, which = np.unique(named, return_inverse=True)
    return which[index], units.tolist()


def converted(source: Source, name: str, column: Column) -> Floats:
    """A predictor's numbers. Once they come in two units, every unit needs its factor."""
    spec, values = source.spec, column.numbers()
    is_test = column.heading == source.visits.find(spec.test_value or "")
    holder = spec.test_unit if is_test else spec.unit_columns.get(name)
    factors = {unit_key(unit): factor for unit, factor in spec.unit_factors.get(name, {}).items()}
    if holder is None:
        if factors and name not in spec.baseline_columns:
            key = "test_unit" if is_test else "unit_columns"
            raise CohortError(f"'{name}' has conversion factors, so give {setting(key)} too.")
        return values
    if heading := column.table.find(holder):
        which, units = units_of(Column(column.table, heading, spec))
    elif source.among_people(holder) and column.table in source.person:  # such as their centre
        theirs = source.column(holder)
        which, units = units_of(theirs)
        own = source.per_person(theirs, which.astype(float))
        which = np.append(np.nan_to_num(own, nan=-1), -1)[source.person[column.table]].astype(int)
        units = [*units, ""]
    else:
        raise not_found("column", holder, f"'{column.table.name}'", column.table.columns)
    used = sorted({units[i] for i in np.unique(which[~np.isnan(values)])})
    if not factors and len(set(used) - {""}) < 2:
        return values
    if lacking := [unit or "no unit" for unit in used if unit_key(unit) not in factors]:
        raise CohortError(
            f"'{name}' comes in several units: {listed([unit or 'no unit' for unit in used])}. "
            f"Under {setting('unit_factors')}, give the factor for {listed(lacking)}; the unit "
            "that is kept has 1."
        )
    changed = [f"{u or 'no unit'} by {f:g}" for u in used if (f := factors[unit_key(u)]) != 1]
    if changed:
        source.notes.append(f"Values of '{name}' were multiplied, by unit: {listed(changed)}.")
    return values * np.array([factors.get(unit_key(unit), np.nan) for unit in units])[which]
