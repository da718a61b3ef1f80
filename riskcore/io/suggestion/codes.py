"""Which of a status column's codes is the event."""

import re
from typing import Any

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.io import headings
from riskcore.io.checks import ranks
from riskcore.io.column import code_key
from riskcore.io.suggestion.profile import Profile

Meaning = dict[str, Any]  # the settings that give each code its meaning
_AS_NUMBER = {"yes": 1, "y": 1, "true": 1, "ja": 1, "no": 0, "n": 0, "false": 0, "nein": 0}


def meanings(status: Profile, end: Floats) -> list[Meaning]:
    """One if it is sure, else the plausible ones, the likeliest first. `end` is by person."""
    codes = status.codes
    if len(codes) == 1:
        blank = {"blank_is_censored": True} if status.blank else {}
        return [_meaning(codes) | blank]
    numbers = {code: _number(code) for code in codes}
    if np.isnan(list(numbers.values())).any():
        return _of_words(codes)
    if status.named(r"cnsr") and 0 in numbers.values():  # ADaM: every other code is censoring
        return [_meaning([code for code in codes if numbers[code] == 0])]
    survivors = _held_by_survivors(status, end)
    if len(codes) == 2:
        return _of_two(status, sorted(codes, key=numbers.__getitem__), survivors, end)
    unknown = [code for code in codes if numbers[code] < 0 or numbers[code] in (9, 99, 999)]
    known = [code for code in codes if code not in unknown]
    zero = [code for code in known if numbers[code] == 0]
    by_length = sorted(known, key=lambda code: -_typical(end[status.has([code])]))
    found = []
    if not status.steady:  # a state at each visit: the others may lie on the way to the event
        found = [_meaning([code]) for code in sorted(known, key=numbers.__getitem__)[:0:-1]]
        zero = zero or [min(known, key=numbers.__getitem__, default="")]
    for censored in [survivors] if survivors else zero or by_length[: 3 if len(known) == 3 else 1]:
        if happened := [code for code in known if code != censored]:
            absent = {"missing_in": {status.name: unknown}} if unknown else {}
            found += [meaning | absent for meaning in _each_or_all(happened)]
    others = [code for code in codes if code not in zero]
    return found + (_each_or_all(others)[:1] if unknown and others else [])


def _meaning(events: list[str], competing: list[str] | None = None) -> Meaning:
    return {"event_codes": events, "competing_codes": competing or []}


def _number(code: str) -> float:
    """Also of yes and no, and of a code with its meaning, such as 1:DECEASED."""
    key = code_key(re.sub(r"^(\d):.*", r"\1", code))
    return key if isinstance(key, float) else _AS_NUMBER.get(key, np.nan)


def _typical(values: Floats) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.inf


def _each_or_all(happened: list[str]) -> list[Meaning]:
    each = [_meaning([code], [other for other in happened if other != code]) for code in happened]
    return each + [_meaning(happened)] * (len(happened) > 1)


def _held_by_survivors(status: Profile, end: Floats) -> str | None:
    """The code of all those who reach the close of the study, or who have no end at all."""
    if not status.steady or np.isnan(end).all():
        return None
    for who in (np.isnan(end) & ~np.isnan(status.highest), end == np.nanmax(end)):
        if who.sum() >= max(10, 0.05 * len(end)):
            return next(
                (code for code in status.codes if status.has([code])[who].mean() > 0.97), None
            )
    return None


def _of_two(status: Profile, codes: list[str], survivors: str | None, end: Floats) -> list[Meaning]:
    low, high = codes
    usual, flipped = _meaning([high]), _meaning([low])
    either_way = status.named(headings.EITHER_WAY) or [*map(_number, codes)] != [0, 1]
    if survivors:
        return [usual] if survivors == low else [flipped] + [usual] * (not either_way)
    if either_way:
        says_alive = status.named(r"censored|alive|living|surviv|free")
        return [flipped, usual] if says_alive else [usual, flipped]
    # 1 is the event by custom. But where the name does not say so and those people last longer...
    ones, known = status.has([high])[~np.isnan(end)], end[~np.isnan(end)]
    if status.named(r"stat|outcome") and status.steady and 10 <= ones.sum() <= len(ones) - 10:
        ranked = ranks(known) / len(known)
        if ranked[ones].mean() - ranked[~ones].mean() > 0.1:
            return [usual, flipped]
    return [usual]


def _of_words(codes: list[str]) -> list[Meaning]:
    def saying(pattern: str, among: list[str]) -> list[str]:
        return [code for code in among if headings.says(code, pattern)]

    censored = saying(headings.NEGATION, codes)
    if deaths := saying(r"dead|death|died|deceas", censored):  # "non-cancer death"
        censored = [code for code in censored if code not in deaths or "no " in code.lower()]
    happened = [code for code in codes if code not in censored]
    competing = saying(f"{headings.COMPETING_WORDS}|^non", happened)
    events = [code for code in saying(headings.EVENT_WORDS, happened) if code not in competing]
    events = events or (happened if censored and len(happened) == 1 else [])
    if len({code.casefold() for code in events}) == 1:
        rest = [code for code in happened if code not in events + competing]
        if not rest or len(codes) == 2:
            return [_meaning(events, competing)]
    if censored and happened:
        return _each_or_all(events + [code for code in happened if code not in events])
    return [_meaning([code]) for code in codes]
