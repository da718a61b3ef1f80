"""What one row stands for, and when its values were measured."""

from itertools import permutations

import numpy as np

from riskcore.io import headings
from riskcore.io.checks import correlation, ranks
from riskcore.io.suggestion.interview import Answer
from riskcore.io.suggestion.profile import Profile, first
from riskcore.io.suggestion.sketch import Sketch

_MOST = 8  # answers


def suggest_layout(sketch: Sketch) -> bool:
    """False if nothing further can be said until a question is answered."""
    if not sketch.repeated or sketch.time or sketch.roles.get("layout"):
        return True
    if "test_name" not in sketch.roles:
        _tests(sketch)
    if "test_name" not in sketch.roles:
        if _intervals(sketch):
            return True
        if (kept := _one_of_several_outcomes(sketch)) is not False:
            return bool(kept)
    return _visit_time(sketch)


def _moving(sketch: Sketch) -> list[Profile]:
    return [p for p in sketch.free(sketch.dated) if not p.steady]


def _is_clock(p: Profile) -> bool:
    return p.kind == "date" or (p.kind == "number" and p.named(f"{headings.TIME}|{headings.AGE}"))


def _tests(sketch: Sketch) -> None:
    columns = sketch.free(sketch.dated)
    test, value = first(columns, *headings.TEST_NAME), first(columns, headings.TEST_VALUE)
    results = [p for p in _moving(sketch) if p.measured and not _is_clock(p) and p.rising < 0.95]
    if not (test and value) and len(results) == 1:
        [value] = results
        kinds = [p for p in _moving(sketch) if not _is_clock(p) and _sorts(p, value)]
        test = next((p for p in kinds if not p.named(headings.TEST_UNIT)), None)
    if test and value:
        sketch.give("test_name", test)
        sketch.give("test_value", value)
        sketch.give("test_unit", first(columns, headings.TEST_UNIT))


def _sorts(kind: Profile, value: Profile) -> bool:
    """Whether most people have rows of several kinds, whose values have little in common."""
    both = kind.present & value.present
    if (
        kind is value
        or kind.distinct > len(kind.values) / 20
        or kind.changing < 0.7
        or not both.any()
    ):
        return False
    group = np.unique(kind.values[both], return_inverse=True)[1]
    ranked = ranks(value.values[both])
    typical = (np.bincount(group, ranked) / np.bincount(group))[group]
    # A grade made from the value sorts it too, but leaves no gaps between its groups.
    spread = np.median(np.abs(value.values[both] - np.median(value.values[both])))
    within = max(np.std(value.values[both][group == g]) for g in np.unique(group)[:50])
    return correlation(typical, ranked) > 0.8 and (spread > 1.5 * within or kind.changing > 0.95)


def _intervals(sketch: Sketch) -> bool:
    numbers = [p for p in sketch.free(sketch.dated) if p.kind != "words"]
    clocks = [p for p in numbers if _is_clock(p) or p.named(f"{headings.START}|{headings.STOP}")]
    moving = [p for p in clocks if not p.steady][:10]
    pairs = list(permutations(moving, 2))
    named = [(a, b) for a, b in pairs if a.named(headings.START) and b.named(headings.STOP)]
    for start, stop in named + pairs:
        follows = np.diff(start.person) == 0
        joins = (start.values[1:] == stop.values[:-1])[follows]
        ordered = (stop.values >= start.values).mean() > 0.95 and start.kind == stop.kind
        if ordered and ((start, stop) in named or (joins.any() and joins.mean() > 0.9)):
            sketch.roles["layout"] = "intervals"
            sketch.time, sketch.stop = sketch.give("visit_time", start), stop
            sketch.give("end_time", stop)
            _gaps(sketch, start, stop)
            return True
    return False


def _gaps(sketch: Sketch, start: Profile, stop: Profile) -> None:
    order = np.lexsort([stop.values, start.values, start.person])
    person, lag = start.person[order], start.values[order][1:] - stop.values[order][:-1]
    gap = (np.diff(person) == 0) & (lag > 1e-6 + (start.kind == "date"))
    if not gap.any():
        return
    who = sketch.count(np.bincount(person[1:][gap]) > 0)
    answers = [
        Answer("No", f"follow-up ends at the first gap for {who} people", {"gaps": "censor"}),
        Answer("Yes", f"the gaps of {who} people count as time at risk", {"gaps": "bridge"}),
    ]
    text = "Some intervals have a gap between them. Would an event in a gap have been recorded?"
    sketch.interview.ask("gaps", text, answers)


def _one_of_several_outcomes(sketch: Sketch) -> bool | None:
    """A row for each endpoint, eye or twin looks like visits. None while that is open."""
    moving, columns = _moving(sketch), sketch.free(sketch.dated)
    clocks = [p for p in moving if _is_clock(p)]
    if not clocks or any(p.kind == "date" or (p.lowest <= 0).mean() > 0.5 for p in clocks):
        return False
    ended = any(p.steady and p.measured and p.named(headings.END) for p in columns)
    status = first(moving, headings.STATUS)
    disordered = all(p.rising < 0.9 for p in clocks) or len(columns[0].values) < 1.1 * sketch.people
    if ended or not (status or disordered) or sketch.tables.people is not sketch.tables.visits:
        return False
    kinds = [p for p in moving if 2 <= p.distinct <= _MOST and p is not status and _once_each(p)]
    answers = [
        Answer(
            f"The rows where '{kind.name}' is {code}",
            f"{kind.column.is_one_of([code]).sum() * sketch.step:,} rows, one a person",
            {"keep_rows": {kind.name: [code]}},
        )
        for kind in kinds[:2]
        for code in sorted(kind.codes)
    ]
    rows = len(clocks[0].whole)
    answers.append(Answer("All rows, each as a person", f"{rows:,} people", {"id": None}))
    answers.append(Answer("All rows, as visits", f"{sketch.count(clocks[0].highest > 0)} people"))
    text = (
        f"Some ids have several rows, each with its own '{clocks[0].name}'. Which are to be used?"
    )
    chosen = sketch.interview.ask("keep_rows", text, answers)
    if chosen is None or chosen == len(answers) - 1:
        return None if chosen is None else False
    sketch.look()
    return True


def _once_each(p: Profile) -> bool:
    pairs = len(np.unique(p.person + 1j * p.values))
    return pairs == len(p.values) > 0.9 * p.people * p.distinct


def _visit_time(sketch: Sketch) -> bool:
    moving = [p for p in _moving(sketch) if p.kind != "words"]
    clocks = [p for p in moving if _is_clock(p)]
    if own := _own_clocks(sketch, [p for p in moving if p not in clocks], clocks):
        clocks = [max(own, key=lambda p: p.present.sum())]
    ranked = sorted(clocks, key=_likelihood, reverse=True)
    rivals = [p for p in ranked if _likelihood(p)[:3] == _likelihood(ranked[0])[:3]]
    rivals = [p for p in rivals if p is ranked[0] or not _in_step(p, ranked[0])][:_MOST]
    unnamed = sorted((p for p in moving if p.rising > 0.9), key=lambda p: -p.distinct)[:_MOST]
    if not (rivals or unnamed):
        return True
    answers = [Answer(f"'{p.name}'", _span(p), {"visit_time": p.name}) for p in rivals or unnamed]
    ask = sketch.interview.settle if rivals else sketch.interview.ask
    if (chosen := ask("visit_time", "Which column holds the time of each visit?", answers)) is None:
        return False
    sketch.time = time = (rivals or unnamed)[chosen]
    sketch.give("visit_time", time)
    low, high = np.nanmin(time.values), np.nanmax(time.values)
    numbered = low in (0, 1) and high - low + 1 == time.distinct <= 30
    if numbered and not headings.unit_in([time.name]) and not time.named(r"time|^t$"):
        text = (
            f"'{time.name}' runs from {low:g} to {high:g}. Are those times? If they only number "
            "the visits, type the time of each visit instead."
        )
        gives = f"visits one unit of time apart, the first at time {low:g}"
        sketch.interview.ask("planned_times", text, [Answer("They are times", gives)])
    return True


def _own_clocks(sketch: Sketch, markers: list[Profile], clocks: list[Profile]) -> set[Profile]:
    """A marker's time is the one that is named after it, or the only one on its rows."""
    own = {}
    for marker in markers:
        named = [c for c in clocks if c.named(headings.containing(marker.name))]
        beside = [c for c in clocks if c.present[marker.present].mean() > 0.5]
        if named or len(beside) == 1:
            own[marker] = (named or beside)[0]
    if len(set(own.values())) < 2:
        return set()
    sketch.roles["marker_times"] = {marker.name: clock.name for marker, clock in own.items()}
    sketch.taken |= set(own.values())
    return set(own.values())


def _likelihood(p: Profile) -> tuple[float, ...]:
    low, high = np.nanmin(p.values), np.nanmax(p.values)
    counts_visits = low == 1 and high == p.distinct
    rises = p.kind == "date" or (low <= 0 and p.changing > 0.8) or p.rising > 0.95
    a_time = not counts_visits and not p.named(f"{headings.AGE}|{headings.END}")
    return bool(rises), p.present.mean() > 0.5, a_time, not counts_visits, p.distinct


def _in_step(one: Profile, other: Profile) -> bool:
    """Whether two clocks tell the same time, such as a date and the planned month."""
    return correlation(*(p.values - p.lowest[p.person] for p in (one, other))) > 0.95


def _span(p: Profile) -> str:
    middle = np.nanmedian((p.highest - p.lowest)[p.highest > p.lowest])
    unit = " days" if p.kind == "date" else ""
    return f"{p.distinct:,} different values; a person's span a median of {middle:.4g}{unit}"
