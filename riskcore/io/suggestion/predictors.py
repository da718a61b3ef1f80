"""Predictors to start from. Nothing that might have been recorded in hindsight is among them."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.io import headings
from riskcore.io.checks import correlation
from riskcore.io.doubts.values import gives_away, share_that_is_end
from riskcore.io.suggestion.profile import Profile, first
from riskcore.io.suggestion.sketch import Sketch

_MOST = 6
_TWINS = 0.7  # correlation from which a scenario may fail to tell two markers' effects apart
_LACKING = 0.01  # a predictor that more people lack at entry would cost too many of them


def suggest_predictors(sketch: Sketch) -> None:
    roles = sketch.roles
    if "test_name" in roles:
        roles["markers"] = _commonest_test(sketch)
    elif "marker_columns" in roles:
        _wide_markers(sketch)
    elif sketch.time:
        _markers(sketch, sketch.time)
    # Beside markers, only its name can show that a person's single value was known at entry:
    # "treated" may well mean "ever treated".
    alone = not sketch.time and "marker_columns" not in roles
    fixed = [
        p.name
        for p in sketch.free(sketch.own)
        if p.named(headings.SEX) or (alone and p.measured and not _counts_or_times(p))
        if p.steady and p.distinct > 1 and _usable(sketch, p, p.highest)
    ]
    roles.setdefault("fixed", [*(roles.get("readings", ()) if alone else ()), *fixed][:_MOST])


def _counts_or_times(p: Profile) -> bool:
    """A serial number, a calendar year, or a wait that may have ended after entry."""
    serial = p.distinct == p.people == np.ptp(p.values[p.present]) + 1
    return serial or p.named(
        rf"{headings.TIME}|{headings.BIRTH}|^age|yr$|\blos\b|^(pair|inst|site|cent)"
    )


def _commonest_test(sketch: Sketch) -> list[str]:
    """The numeric test that most people had, and most often. Each further one would cost people."""
    test, value = (sketch.dated.get(sketch.roles[role]) for role in ("test_name", "test_value"))
    if not (test and value):
        return []
    index, texts = test.column.distinct
    suspect = f"{headings.HINDSIGHT}|{headings.LIFETIME_SCORES}|^0?$"
    fair = np.array([not headings.says(text, suspect) for text in texts.to_pylist()])
    rows = value.numeric & fair[index]
    pairs = np.unique((index.astype(np.int64) << 32 | test.person)[rows])
    if not len(pairs):
        return []
    people, results = np.bincount(pairs >> 32), np.bincount(index[rows])
    repeated = results > people
    commonest = texts[np.lexsort([-results, -people, ~repeated])[0]].as_py()
    return [test.column.labels.get(commonest, commonest)]


def _wide_markers(sketch: Sketch) -> None:
    readings = sketch.roles.get("readings", {})
    usable = {}
    for stem, (name, *_) in sketch.roles["marker_columns"].items():
        p = sketch.dated.get(readings.get(name, [name])[0])
        if p and _usable(sketch, p, p.highest, 0.2):
            usable[stem] = p
    measured = [stem for stem, p in usable.items() if p.measured]
    sketch.roles["markers"] = _unlike({stem: usable[stem] for stem in measured or usable})


def _unlike(columns: dict[str, Profile]) -> list[str]:
    chosen: dict[str, Profile] = {}
    for name, p in columns.items():
        twin = any(abs(correlation(p.values, q.values)) > _TWINS for q in chosen.values())
        if len(chosen) < _MOST and not twin:
            chosen[name] = p
        if len(chosen) == _MOST:
            break
    return list(chosen)


def _markers(sketch: Sketch, time: Profile) -> None:
    person, own_times = time.person, sketch.roles.get("marker_times", {})
    clocks = [time.values]
    for reading in sketch.readings[:1]:
        clocks.append(reading.until[person] - time.values)  # the time that is left
    lacking = {}
    for p in (p for p in sketch.free(sketch.dated) if not p.steady):
        clock = sketch.dated[own_times[p.name]] if p.name in own_times else time
        at_first = (clock.values == clock.lowest[person]) & p.present
        at_entry = np.full(sketch.people, np.nan)
        at_entry[person[at_first]] = p.values[at_first]
        at_entry[np.isnan(clock.lowest)] = np.inf  # no visit, and so left out in any case
        seen = at_entry[np.isfinite(at_entry)]
        ticks = p.measured and any(abs(correlation(p.values, other)) > 0.9 for other in clocks)
        share = np.isnan(at_entry).mean()
        at_entry[np.isinf(at_entry)] = np.nan
        if (
            not ticks
            and len(np.unique(seen)) > 1
            and share <= 0.5
            and _usable(sketch, p, at_entry, 1)
        ):
            lacking[p] = share
    usable = [p for p, share in lacking.items() if share <= max(_LACKING, min(lacking.values()))]
    names = [headings.words_of(p.name) for p in usable]
    usable = [p for p in usable if headings.words_of(p.name) not in (f"log {n}" for n in names)]
    best = [p for p in usable if p.measured] or [p for p in usable if p.distinct <= 10]
    sketch.roles["markers"] = _unlike({p.name: p for p in best})
    chosen = [sketch.dated[name] for name in sketch.roles["markers"]]
    sketch.roles["log"] = [p.name for p in chosen if _skewed(p)]
    sketch.taken |= set(chosen)
    for p in chosen:
        if unit := first(sketch.dated.values(), headings.unit_of(p.name)):
            sketch.roles.setdefault("unit_columns", {})[p.name] = unit.name
    if np.nanmin(time.values) > 0 and sketch.roles.get("time_unit") not in ("date", "age"):
        for p in chosen:
            if base := first(sketch.free(sketch.own), headings.baseline_of(p.name)):
                sketch.roles.setdefault("baseline_columns", {})[p.name] = base.name
                sketch.roles["entry"] = 0


def _usable(sketch: Sketch, p: Profile, at_entry: Floats, lacking: float = _LACKING) -> bool:
    suspect = f"{headings.CLOCK}|{headings.HINDSIGHT}|{headings.AGE}|{headings.END}"
    named = p.named(f"{suspect}|{headings.ENDPOINT}") and not p.named(headings.SEX)
    if p.kind == "date" or named or np.isnan(at_entry).mean() > lacking:
        return False
    visits = np.bincount(p.person, minlength=sketch.people)
    return not any(
        gives_away(at_entry, reading.event, reading.until, visits)
        or share_that_is_end(at_entry, reading.until) > 0.1
        for reading in sketch.readings
    )


def _skewed(p: Profile) -> bool:
    values = p.values[p.present]
    low, middle, high = np.quantile(values, [0.025, 0.5, 0.975])
    return p.measured and values.min() > 0 and high - middle > 2.5 * (middle - low) > 0
