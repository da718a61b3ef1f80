"""Ids stay text, and people are ordered so that 7, 007 and P7 all come before 10."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Ints
from riskcore.errors import CohortError
from riskcore.io.column import Column, one_spelling

_SPREADSHEET_ROUNDS_FROM = 1e11


def read_ids(column: Column, any_case: bool = False) -> tuple[Ints, pa.Array]:
    """Each row's person, as an index into the ids in their natural order."""
    index, texts = column.distinct
    blank = pc.is_in(texts, pa.array(["", ".", "NA", "nan", "NaN", "NULL"]))
    if pc.any(blank).as_py():
        rows = np.flatnonzero(blank.to_numpy(zero_copy_only=False)[index])
        raise CohortError(
            f"'{column.heading}' is blank in {column.row(rows[0])} ({len(rows):,} in all). "
            "Fill in the id on every row, or remove rows that hold units or notes."
        )
    texts = one_spelling(texts) if any_case else texts
    merged = _without_float_spelling(texts, column).dictionary_encode()
    order = _natural_order(merged.dictionary)
    rank = np.empty(len(order), dtype=np.int32)
    rank[order] = np.arange(len(order))
    return rank[merged.indices.to_numpy()][index], merged.dictionary.take(order)


def _without_float_spelling(texts: pa.Array, column: Column) -> pa.Array:
    """Programs write the id 100000 as 100000.0 or 1e+05."""
    floats = pc.match_substring_regex(texts, r"^(\d+[.,]0|\d([.,]\d+)?[eE]\+\d\d?)$")
    if not pc.any(floats).as_py():
        return texts
    values = pc.replace_substring(texts.filter(floats), ",", ".").cast(pa.float64())
    exponent = pc.match_substring(texts.filter(floats), "+").to_numpy(zero_copy_only=False)
    if (exponent & (values.to_numpy() >= _SPREADSHEET_ROUNDS_FROM)).any():
        raise CohortError(
            f"'{column.heading}' has ids such as 1.23457E+11, which a spreadsheet has rounded, so "
            "that people can no longer be told apart. Export the ids again, as text."
        )
    spelled = pc.if_else(
        exponent,
        values.cast(pa.int64(), safe=False).cast(pa.string()),
        pc.utf8_slice_codeunits(texts.filter(floats), 0, -2),
    )
    return pc.replace_with_mask(texts, floats, spelled)


def _natural_order(ids: pa.Array) -> Ints:
    if pc.all(pc.ascii_is_decimal(ids)).as_py() and pc.max(pc.binary_length(ids)).as_py() < 19:
        keys = [ids.cast(pa.int64())]
    else:
        pattern = r"(?s)^(?P<a>\D*)0*(?P<b>\d*)(?P<c>\D*)0*(?P<d>\d*)"
        a, b, c, d = pc.extract_regex(ids, pattern).flatten()
        keys = [pc.utf8_lower(a), pc.binary_length(b), b, pc.utf8_lower(c), pc.binary_length(d), d]
    table = pa.table({str(i): key for i, key in enumerate([*keys, ids])})
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
