"""The schedules of "Plan a new study": from its controls to a study, and back."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import streamlit as st
from pydantic import BaseModel, Field, ValidationError
from streamlit.delta_generator import DeltaGenerator

from riskcore.analyses.simulate.spec import (
    SimulationSpec,
    every,
    last_prediction,
    name_of,
    usual_schedules,
)
from riskcore.core.spec import duration
from riskcore.core.words import listed
from riskcore.errors import SpecError
from riskcore.schedules.planned import BASELINE
from riskcore.schedules.schedule import Remeasure, label, quoted
from riskcore.ui import kit
from riskcore.ui.forms.remeasure import as_saved, following, whom_to_remeasure
from riskcore.ui.kit.text import items

NEVER = 0  # as an interval: baseline only
INTERVALS = (1, 2, 3, 4, 5, 6, 7, 8, 10, NEVER)
Interval = Literal[0, 1, 2, 3, 4, 5, 6, 7, 8, 10]
Schedules = dict[str, Any]


class Controls(BaseModel, frozen=True):
    """A study's view holds those that its schedules do not give away."""

    interval: Interval = 5
    others: tuple[Interval, ...] = (0, 1, 2)
    by_count: bool = False
    count: int = Field(default=3, ge=1, le=10)
    typed: str = ""


@dataclass(frozen=True)
class Reading:
    """A study's schedules, as the page takes them."""

    controls: Controls = Controls()
    given: Schedules = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)  # the study's own, by interval
    rule: str = ""  # the name of the slider's schedule for only some people
    rest: Schedules = field(default_factory=dict)  # what no control can say


def with_schedules(
    spec: SimulationSpec, loaded: SimulationSpec | None, front: DeltaGenerator, fold: DeltaGenerator
) -> SimulationSpec:
    start, last = _read(loaded) if loaded else Reading(), _last(spec)
    controls, kept = _ask(start, front, fold)
    mine = _mine(controls, start.names, last, alone=not kept)
    name, times = next(iter(mine.items()), (BASELINE, ()))
    some = {}
    if len(times) > 1:
        first = (
            following(start.given[start.rule], *_near(loaded)) if loaded and start.rule else None
        )
        with fold:
            rule = whom_to_remeasure(first, times, *_near(spec), key="plan.some")
        if isinstance(rule, Remeasure):
            same = rule == start.given.get(start.rule)
            some = {start.rule if same else f"{name}, {rule.share:.0%} of people": rule}
    _remark_on_late_visits(controls, last, front)
    schedules = _listed(controls, start.names, last, mine) | some | {n: start.rest[n] for n in kept}
    schedules = as_saved(schedules, start.given)
    usual = spec.schedules is None and [*schedules.items()] == [*usual_schedules(last).items()]
    plain = _plainly(schedules, last)
    view = {name: None if own == getattr(plain, name) else own for name, own in controls}
    return kit.noted(kit.revised(spec, schedules=None if usual else schedules), **view)


def _last(spec: SimulationSpec) -> float:
    return last_prediction(spec.evaluation, spec.scenario.follow_up)


def _near(spec: SimulationSpec) -> tuple[float, float]:
    return spec.evaluation.thresholds[0], spec.evaluation.horizon_for(spec.scenario.follow_up)


def _ask(start: Reading, front: DeltaGenerator, fold: DeltaGenerator) -> tuple[Controls, list[str]]:
    first = start.controls
    chosen = dict(first)
    with fold:
        chosen["by_count"] = st.toggle(
            "Set the number of visits",
            help="The fourth slider then sets how many visits there are, not their interval.",
            **kit.keep("plan.by_count", first.by_count),
        )
        chosen["others"] = st.multiselect(
            "Compare with",
            sorted(INTERVALS),
            format_func=lambda years: label(name_of(years) if years else BASELINE),
            help="Shown beside the slider's schedule. The answer chooses among all shown.",
            **kit.keep("plan.others", list(first.others)),
        )
        chosen["typed"] = st.text_area(
            "Visits in years of your choice",
            placeholder="0, 2, 7\n0, 1, 3, 6",
            help="One schedule a line: years since entry, with commas between them.",
            **kit.keep("plan.typed", first.typed),
        )
        kept = list(start.rest)
        if kept:
            some = {n for n, own in start.rest.items() if isinstance(own, Remeasure)}
            kept = st.multiselect(
                "From the study file",
                kept,
                format_func=lambda name: name + " (some people only)" * (name in some),
                **kit.keep("plan.kept", kept),
            )
    with front:
        if chosen["by_count"]:
            chosen["count"] = st.slider(
                "Number of visits",
                1,
                10,
                help="Baseline included. They fall on whole years, spread so that each serves "
                "about as many predictions.",
                **kit.keep("plan.count", first.count),
            )
        else:
            chosen["interval"] = st.select_slider(
                "Years between visits",
                INTERVALS,
                format_func=lambda years: str(years or "Never"),
                help="The remeasurement schedule. Others are shown beside it: see More schedules.",
                **kit.keep("plan.interval", first.interval),
            )
    return Controls(**chosen), kept


def _remark_on_late_visits(controls: Controls, last: float, place: DeltaGenerator) -> None:
    asked = {*controls.others, *[controls.interval] * (not controls.by_count)}
    if late := [quoted(name_of(y)) for y in sorted(asked) if y and len(every(y, last)) == 1]:
        place.warning(
            f"{listed(late)} {'are' if late[1:] else 'is'} the same as baseline only here: the "
            f"last prediction is made after {duration(round(last, 2))}, before any repeat visit. "
            "Lengthen the follow-up or shorten the horizon."
        )


def _regular(years: int, names: dict[int, str], last: float) -> Schedules:
    times = every(years, last) if years else (0.0,)
    years = years if times[1:] else NEVER
    return {names.get(years, name_of(years) if years else BASELINE): times}


def _mine(controls: Controls, names: dict[int, str], last: float, alone: bool) -> Schedules:
    """The slider's schedule. "Never" adds none, unless there would be none at all."""
    if controls.by_count:
        years, count = every(1, last), controls.count
        times = tuple(sorted({years[k * len(years) // count] for k in range(count)}))
        return {f"{len(times)} visits" if len(times) > 1 else BASELINE: times}
    alone = alone and not (controls.others or controls.typed.strip())
    return _regular(controls.interval, names, last) if controls.interval or alone else {}


def _listed(controls: Controls, names: dict[int, str], last: float, mine: Schedules) -> Schedules:
    """Baseline only comes first and the slider's schedule second, so they keep their colours."""
    parts = [_regular(NEVER, names, last)] * (NEVER in controls.others) + [mine]
    parts += [*(_regular(years, names, last) for years in controls.others), _typed(controls.typed)]
    schedules: Schedules = {}
    for name, times in (item for part in parts for item in part.items()):
        if times not in schedules.values():
            schedules[name] = times
    return schedules


def _typed(text: str) -> Schedules:
    schedules = {}
    for line in filter(str.strip, text.splitlines()):
        try:
            years = {float(word) for item in items(line) for word in item.split()}
        except ValueError:
            raise SpecError(
                f"Cannot read the schedule '{line.strip()}'. Give years with commas between "
                "them, such as 0, 2.5, 7."
            ) from None
        times = tuple(sorted({0.0, *years}))
        schedules[f"years {_line(times)}"[:100]] = times
    return schedules


def _line(times: tuple[float, ...]) -> str:
    return ", ".join(f"{time:g}" for time in times)


def _was_typed(name: str, times: Any) -> bool:
    return isinstance(times, tuple) and _typed(_line(times)) == {name: times}


def _intervals(given: Schedules, last: float) -> dict[int, str]:
    """The names of the regular schedules, by their interval."""
    regular = {every(years, last): years for years in INTERVALS if 0 < years <= last}
    regular[(0.0,)] = NEVER
    names: dict[int, str] = {}
    for name, times in given.items():
        if isinstance(times, tuple) and times in regular and not _was_typed(name, times):
            names.setdefault(regular[times], name)
    return names


def _plainly(given: Schedules, last: float) -> Controls:
    """The controls that these schedules suggest by themselves."""
    names = _intervals(given, last)
    ruled = [own.times for own in given.values() if isinstance(own, Remeasure)]
    repeats = sorted(filter(None, names), key=lambda years: given[names[years]] not in ruled)
    own = repeats[0] if repeats else NEVER
    typed = "\n".join(_line(times) for name, times in given.items() if _was_typed(name, times))
    others = [years for years in names if years != own or own == NEVER]
    return Controls.model_validate({"interval": own, "others": others, "typed": typed})


def _read(study: SimulationSpec) -> Reading:
    """The view counts only as far as it agrees with the schedules, which may have been edited."""
    last = _last(study)
    given: Schedules = study.schedules or usual_schedules(last)
    plain, names = _plainly(given, last), _intervals(given, last)
    names = {y: name for y, name in names.items() if name != f"{len(given[name])} visits"}
    with suppress(ValidationError, SpecError):
        noted = Controls.model_validate(dict(plain) | study.view)
        reading, made = _reading(noted, given, names, last)
        if made.items() <= given.items():
            return reading
    return _reading(plain, given, _intervals(given, last), last)[0]


def _reading(
    controls: Controls, given: Schedules, names: dict[int, str], last: float
) -> tuple[Reading, Schedules]:
    mine = _mine(controls, names, last, alone=False)
    made = _listed(controls, names, last, mine)
    rest = {name: own for name, own in given.items() if name not in made}
    times = [times for times in mine.values() if times[1:]]
    ruled = (n for n, own in rest.items() if isinstance(own, Remeasure) and own.times in times)
    rule = next(ruled, "")
    rest.pop(rule, None)
    return Reading(controls, given, names, rule, rest), made
