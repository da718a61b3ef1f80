"""Numbered columns, which may be visits, readings at one visit, or different things."""

from itertools import pairwise

import numpy as np

from riskcore.io import headings
from riskcore.io.checks import correlation
from riskcore.io.suggestion.interview import Answer
from riskcore.io.suggestion.profile import Profile
from riskcore.io.suggestion.sketch import Sketch
from riskcore.io.table import listed

Family = dict[int, Profile]


def suggest_wide(sketch: Sketch) -> None:
    if sketch.time or "test_name" in sketch.roles or "layout" in sketch.roles:
        return
    columns = {p.name: p for p in sketch.free(sketch.dated) if not p.named(headings.HINDSIGHT)}
    families = {
        stem: {number: columns[name] for number, name in family.items()}
        for stem, family in headings.numbered(columns).items()
        if not headings.says(stem, headings.STATUS)
    }
    clocks = [
        stem
        for pattern in (headings.TIME, headings.AGE)
        for stem, family in families.items()
        if headings.says(stem, pattern) or family[min(family)].kind == "date"
    ]
    timed = [stem for stem in clocks if _ascends(families[stem])]
    markers = {
        stem: family
        for stem, family in families.items()
        if stem not in clocks
        if _alike(family) or (timed and family.keys() <= families[timed[0]].keys())
    }
    if not markers:
        return
    numbers = sorted(families[timed[0]] if timed else {n for f in markers.values() for n in f})
    if timed:
        sketch.time = families[timed[0]][numbers[0]]
        sketch.roles["visit_times"] = [p.name for p in families[timed[0]].values()]
    elif not _are_visits(sketch, markers, numbers):
        return
    sketch.taken |= {p for stem in (*markers, *clocks) for p in families[stem].values()}
    sketch.roles["layout"] = "wide"
    sketch.roles["marker_columns"] = {
        stem: [family[n].name if n in family else "" for n in numbers]
        for stem, family in markers.items()
    }
    ages = [stem for stem in clocks if headings.says(stem, headings.AGE) and stem not in timed[:1]]
    if ages and numbers[0] in families[ages[0]]:
        sketch.roles["age"] = families[ages[0]][numbers[0]].name


def _are_visits(sketch: Sketch, markers: dict[str, Family], numbers: list[int]) -> bool:
    """Also while that is an open question, so that the times can be typed."""
    names = [p.name for family in markers.values() for p in family.values()]
    counting = numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[0] < 2
    if headings.unit_in(names) or (numbers[0] == 0 and not counting):
        sketch.roles["visit_times"] = numbers
        return True
    means = {stem: [p.name for p in family.values()] for stem, family in markers.items()}
    answers = [
        Answer(
            f"Visits, at the times {listed([str(number) for number in numbers], 6)}",
            f"up to {len(numbers)} visits a person",
            {"visit_times": numbers},
        ),
        Answer("Readings at one visit", "one visit, with their mean", {"readings": means}),
        Answer("Different things", "one visit, with each as a predictor of its own"),
    ]
    text = f"What are {listed(names, 4)}? If they are visits at other times, type those instead."
    chosen = sketch.interview.ask("visit_times", text, answers)
    if chosen == 1:
        sketch.taken |= {p for family in markers.values() for p in family.values()}
    return not chosen


def _ascends(family: Family) -> bool:
    steps = np.concatenate([b.values - a.values for a, b in pairwise(family.values())])
    return bool((steps > 0).sum() >= 0.9 * (~np.isnan(steps)).sum())


def _alike(family: Family) -> bool:
    """Whether each column is on the scale of the one before, and goes with it."""
    together = []
    for a, b in pairwise(family.values()):
        if a.kind != b.kind:
            return False
        if (a.present & b.present).sum() >= 20:
            low, high = sorted(np.nanstd(p.values) for p in (a, b))
            if high > 5 * low > 0 or abs(np.nanmean(a.values) - np.nanmean(b.values)) > 3 * high:
                return False
            together.append(correlation(a.values, b.values))
    many = sum(p.measured for p in family.values()) == len(family)  # noisy markers hardly correlate
    return not together or many or bool(np.mean(together) > 0.2)
