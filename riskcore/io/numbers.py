"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Bools, Floats

LARGEST = 1e30  # beyond it lie the values that programs store for missing, such as 8.99e307
_SPACES = r" '\x{a0}\x{202f}\x{2019}"
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}


def _fits(texts: pa.Array, mark: str) -> Bools:
    whole = rf"\d+|[1-9]\d{{0,2}}({_GROUPING[mark]}\d{{3}})+"
    pattern = rf"^[-+\x{{2212}}]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def decimal_marks(texts: pa.Array) -> set[str]:
    """The marks for which some text is a number with that mark and not with the other."""
    point, comma = _fits(texts, "."), _fits(texts, ",")
    return {mark for mark, only in {".": point & ~comma, ",": comma & ~point}.items() if only.any()}


def groups_digits(texts: pa.Array) -> bool:
    """Whether some text, such as 1,234.5 or 1.234.567, can only have thousands marked."""
    return bool(pc.any(pc.match_substring_regex(texts, r"^[-+]?\d+[.,]\d{3}[.,]\d+$")).as_py())


def parse(texts: pa.Array, mark: str) -> Floats:
    """NaN where a text is not a usable number written with this decimal mark."""
    fits = _fits(texts, mark)
    bare = pc.replace_substring_regex(texts.filter(fits), _GROUPING[mark], "")
    bare = pc.replace_substring(pc.replace_substring(bare, mark, "."), "\u2212", "-")
    values = np.full(len(texts), np.nan)
    values[fits] = bare.cast(pa.float64()).to_numpy()
    return np.where(np.abs(values) < LARGEST, values, np.nan)
