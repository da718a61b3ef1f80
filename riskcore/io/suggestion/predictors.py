"""Predictors to start from. Nothing that might have been recorded in hindsight is among them."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.io import headings
from riskcore.io.checks import correlation, gives_away
from riskcore.io.suggestion.profile import Profile, Sketch, first

_MOST = 6
_TWINS = 0.7  # correlation from which a scenario may fail to tell two markers' effects apart
_LACKING = 0.01  # a predictor that more people lack at entry would cost too many of them


def suggest_predictors(sketch: Sketch) -> None:
    roles = sketch.roles
    if "test_name" in roles:
        roles["markers"] = _commonest_test(sketch)
    elif "marker_columns" in roles:
        at_entry = {
            stem: sketch.dated.get(names[0]) for stem, names in roles["marker_columns"].items()
        }
        roles["markers"] = [
            s for s, p in at_entry.items() if p and _usable(sketch, p, p.values, 0.2)
        ][:_MOST]
    elif sketch.time:
        _markers(sketch, sketch.time)
    # Beside markers, only its name can show that a person's single value was known at entry:
    # "treated" may well mean "ever treated".
    alone = not sketch.repeated and "marker_columns" not in roles
    roles["fixed"] = [
        p.name
        for p in sketch.free(sketch.own)
        if p.named(headings.SEX) or (alone and _measured(p))
        if p.steady and p.distinct > 1 and _usable(sketch, p, p.by_person(np.fmax))
    ][:_MOST]


def _commonest_test(sketch: Sketch) -> list[str]:
    """The numeric test that most people had. Each further one would cost people."""
    test, value = (sketch.dated[sketch.roles[role]] for role in ("test_name", "test_value"))
    index, texts = test.table.distinct(test.name)
    suspect = f"{headings.HINDSIGHT}|{headings.LIFETIME_SCORES}"
    fair = np.array([not headings.says(text, suspect) for text in texts.to_pylist()])
    pairs = np.unique((index.astype(np.int64) << 32 | test.person)[value.numeric & fair[index]])
    if not len(pairs):
        return []
    commonest = texts[np.bincount(pairs >> 32).argmax()].as_py()
    return [test.table.labels.get(test.name, {}).get(commonest, commonest)]


def _markers(sketch: Sketch, time: Profile) -> None:
    person = time.person
    at_first = time.values == time.by_person(np.fmin)[person]
    clocks = [time.values]
    if sketch.end and sketch.end.table is time.table:
        clocks.append(sketch.end.by_person(np.fmax)[person] - time.values)  # the time that is left
    lacking = {}
    for p in sketch.free(sketch.dated):
        at_entry = np.full(person.max() + 1, np.nan)
        at_entry[person[at_first]] = p.values[at_first]
        ticks = any(abs(correlation(p.values, clock)) > 0.9 for clock in clocks)
        varies_at_entry = len(np.unique(at_entry[~np.isnan(at_entry)])) > 1
        if not p.steady and not ticks and varies_at_entry and _usable(sketch, p, at_entry, 0.5):
            lacking[p] = np.isnan(at_entry).mean()
    usable = [p for p, share in lacking.items() if share <= max(_LACKING, min(lacking.values()))]
    names = [headings.words_of(p.name) for p in usable]
    usable = [p for p in usable if headings.words_of(p.name) not in (f"log {n}" for n in names)]
    chosen: list[Profile] = []
    for p in [p for p in usable if _measured(p)] or [p for p in usable if p.distinct <= 10]:
        twin = any(abs(correlation(p.values, other.values)) > _TWINS for other in chosen)
        if len(chosen) < _MOST and not twin:
            chosen.append(p)
    sketch.roles["markers"] = [p.name for p in chosen]
    sketch.roles["log"] = [p.name for p in chosen if _skewed(p)]
    sketch.taken |= set(sketch.roles["markers"])
    if np.nanmin(time.values) > 0 and sketch.roles["time_unit"] not in ("date", "age"):
        for p in chosen:
            if base := first(sketch.free(sketch.own), headings.baseline_of(p.name)):
                sketch.roles.setdefault("baseline_columns", {})[p.name] = base.name
                sketch.roles["entry"] = 0


def _usable(sketch: Sketch, p: Profile, at_entry: Floats, lacking: float = _LACKING) -> bool:
    suspect = f"{headings.CLOCK}|{headings.HINDSIGHT}|{headings.AGE}|{headings.END}"
    if p.kind == "date" or p.named(suspect) or np.isnan(at_entry).mean() > lacking:
        return False
    end, event = sketch.end, sketch.event
    if end is None or event is None or end.table is not p.table or len(event) != len(at_entry):
        return True
    return not gives_away(at_entry, event, end.by_person(np.fmax), np.bincount(p.person))


def _measured(p: Profile) -> bool:
    return p.kind == "number" and p.distinct > 10


def _skewed(p: Profile) -> bool:
    values = p.values[~np.isnan(p.values)]
    low, middle, high = np.quantile(values, [0.025, 0.5, 0.975])
    return _measured(p) and values.min() > 0 and high - middle > 2.5 * (middle - low) > 0
