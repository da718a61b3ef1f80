"""The outcome: sure if the file can be read in one way only."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.io import dates, headings
from riskcore.io.suggestion.codes import meanings
from riskcore.io.suggestion.interview import Answer
from riskcore.io.suggestion.pairs import Pair, is_named, last_contacts, likely_pairs, possible_pairs
from riskcore.io.suggestion.profile import Profile, first, read_roughly
from riskcore.io.suggestion.sketch import Reading, Sketch

_MOST = 12  # answers; any other reading can be set by hand


def suggest_outcome(sketch: Sketch) -> None:
    if sketch.readings or "end_time" in sketch.roles and not sketch.stop:
        return
    likely = likely_pairs(sketch)
    readings = _distinct(sketch, likely or possible_pairs(sketch)[:_MOST], bool(likely))
    readings = [_with_deaths(reading, readings) for reading in readings]
    offer(sketch, readings, sure=any(map(is_named, likely)))
    if likely:
        sketch.taken |= {p for pair in likely for p in pair if p}


def offer(sketch: Sketch, readings: list[Reading], sure: bool = True) -> None:
    """Take the only reading, or ask which is meant."""
    if not readings:
        return
    answers = [Answer(_label(r), _gives(sketch, r), _settings(r)) for r in readings]
    if not sure:
        answers.append(Answer("The file has no outcome", "only trajectories can be described"))
    key, text, (one, *others) = "end_time", "What is the outcome?", readings
    if sure and one.status and all(r.end is one.end and r.status is one.status for r in others):
        sketch.roles |= {"end_time": one.end.name, "status": one.status.name}
        key, text = "event_codes", f"Which code of '{one.status.name}' is the event?"
    chosen = sketch.interview.settle(key, text, answers)
    sketch.readings = readings if chosen is None else readings[chosen : chosen + 1]
    sketch.taken |= {p for r in sketch.readings for p in (r.end, r.status, r.closing) if p}
    if chosen is not None and sketch.readings:
        _closing(sketch, sketch.readings[0])


def _distinct(sketch: Sketch, pairs: list[Pair], likely: bool) -> list[Reading]:
    """Columns that say the same thing twice make one reading. Words, and a unit, say more."""

    def plainness(pair: Pair) -> tuple[bool, bool]:
        end, status = pair
        return bool(status and status.kind == "words"), bool(headings.unit_in([end.name]))

    pairs = sorted(pairs, key=plainness, reverse=True) if likely else pairs
    kept: list[Reading] = []
    for new in islice((r for pair in pairs for r in _readings(sketch, *pair)), 5 * _MOST):
        same_events = (old for old in kept if (old.event == new.event).all())
        twins = [old for old in same_events if _same_time(old.until, new.until)]
        if not any(old.status is not new.status or old.end is not new.end for old in twins):
            kept.append(new)
    fillers = {r.closing for r in kept}
    return [r for r in kept if r.end not in fillers][:_MOST]


def _same_time(one: Floats, other: Floats) -> bool:
    """In any two units, up to rounding."""
    if not np.array_equal(np.isnan(one), np.isnan(other)):
        return False
    total = np.nansum(other)
    ratio = np.nansum(one) / total if total else 1
    slack = 0 if abs(ratio - 1) < 0.5 else 0.02 * np.nanmean(one)
    return not (np.abs(one - other * (ratio if slack else 1)) > slack).any()


def _with_deaths(reading: Reading, readings: list[Reading]) -> Reading:
    """Deaths that end the follow-up for another outcome compete with it.

    Were they taken for censoring, its risk would be too high.
    """

    def first(rival: Reading) -> int:
        return int((rival.event & ~reading.event & (rival.end.highest == reading.until)).sum())

    statuses = [r.status for r in readings]
    deaths = [r for r in readings if _is_death(r) and statuses.count(r.status) == 1 and first(r)]
    rival = max(deaths, key=first, default=None)
    if not (rival and rival.status and reading.status) or reading.settings.get("competing_codes"):
        return reading
    competing = {
        "competing_status": rival.status.name,
        "competing_codes": rival.settings["event_codes"],
    }
    if rival.end is not reading.end:
        competing["competing_time"] = rival.end.name
    return replace(reading, settings=reading.settings | competing)


def _is_death(reading: Reading) -> bool:
    return reading.status is not None and reading.status.named(f"{headings.DEATH}|^os\\b|vital")


def _readings(sketch: Sketch, end: Profile, status: Profile | None) -> Iterator[Reading]:
    has_end = ~np.isnan(end.highest)
    contacts = last_contacts(sketch, end) if end.blank > 0.05 else []
    closing = contacts[0] if len(contacts) == 1 else None
    # Whoever died before an event of another kind was not followed to the close.
    others = (p for p in sketch.own.values() if p.kind == end.kind == "date" and p.blank > 0.05)
    death = first(others, headings.DEATH) if end.blank > 0.05 else None
    rival = {"competing_time": death.name} if death and death is not end else {}
    if status is None:
        yield Reading(end, None, has_end, rival, closing)
        return
    for meaning in meanings(status, end.highest):
        yield Reading(end, status, status.has(meaning["event_codes"]), meaning | rival, closing)


def _settings(reading: Reading) -> dict[str, Any]:
    columns = {"end_time": reading.end, "status": reading.status, "closing": reading.closing}
    return {role: p.name for role, p in columns.items() if p} | reading.settings


def _label(reading: Reading) -> str:
    if reading.status is None:
        return f"Having a value in '{reading.end.name}'"
    events, competing = (reading.settings.get(f"{k}_codes") for k in ("event", "competing"))
    text = f"'{reading.status.name}' is {' or '.join(map(str, events or ()))}"
    text += f", at '{reading.end.name}'"
    if competing and "competing_status" not in reading.settings:
        text += f"; competing: {', '.join(competing)}"
    unknown = reading.settings.get("missing_in", {}).get(reading.status.name)
    return text + (f"; unknown: {', '.join(unknown)}" if unknown else "")


def _gives(sketch: Sketch, reading: Reading) -> str:
    everyone = sketch.count(np.ones(sketch.people, bool))
    text = f"{sketch.count(reading.event)} events in {everyone} people"
    if rival := reading.settings.get("competing_status") or reading.settings.get("competing_time"):
        text += f", with '{rival}' competing"
    groups = [
        reading.until[who & ~np.isnan(reading.until)] for who in (reading.event, ~reading.event)
    ]
    if reading.end.kind == "date" or min(map(len, groups)) < 5:
        return text
    cases, others = (np.median(group) for group in groups)
    return f"{text}; their median time is {cases:.4g}, against {others:.4g} for the others"


def _closing(sketch: Sketch, reading: Reading) -> None:
    """Ask until when those were followed who have no end."""
    lacking = np.isnan(reading.until) & ~reading.event
    needed = reading.status is None or lacking.sum() > 0.5 * (~reading.event).sum()
    if "closing" in sketch.roles or not needed:
        return
    answers = [
        Answer(f"Until '{p.name}'", "each person's own last contact", {"closing": p.name})
        for p in last_contacts(sketch, reading.end)
    ]
    if reading.end.kind == "date":
        # The month's end, so that no one's own date of death stands in a study file.
        visits = [sketch.dated.get(name) for name in sketch.roles.get("visit_times", ())]
        dated = [p for p in (sketch.time, *visits, reading.end) if p and p.kind == "date"]
        day = dates.month_end(max(_latest(sketch, p) for p in dated))
        gives = "the end of the last month in which the file has a visit or an event"
        answers.append(Answer(f"Until {day}", gives, {"closing": day}))
    elif not reading.end.named(headings.AGE):
        whole = float(np.ceil(_latest(sketch, reading.end)))
        gives = "the time of the last event, rounded up"
        answers.append(Answer(f"Until {whole:g}", gives, {"closing": whole}))
    text = (
        f"Until when were the {sketch.count(lacking)} people with no '{reading.end.name}' "
        "followed? If you know the closing date, type that instead."
    )
    sketch.interview.ask("closing", text, answers)


def _latest(sketch: Sketch, p: Profile) -> float:
    """In the whole table, as a closing date censors what comes after it. The future is left out."""
    read = (
        read_roughly(replace(p.column, table=p.whole), sketch.order)
        if len(p.whole) > len(p.values)
        else None
    )
    days = read[1] if read else p.values
    limit = dates.today() if p.kind == "date" else np.inf
    return float(days[days <= limit].max(initial=np.nanmin(days)))
