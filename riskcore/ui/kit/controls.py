"""Controls that take their label, help, bounds and starting value from a spec.

The first argument is a spec class, or a spec whose value the control starts from. A control
keeps what the user chose, on any page, until its starting value changes or a study file is
loaded. With `stays`, a choice of the user's outlasts a new starting value too. Other keywords
go to the Streamlit widget; `value` is always the starting value.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, TypeVar, get_args, get_origin

import streamlit as st
from pydantic_core import PydanticUndefined

from riskcore.core.spec import Spec, Study
from riskcore.ui.kit import session
from riskcore.ui.kit.text import plain

S = TypeVar("S", bound=Spec)
T = TypeVar("T", bound=Study)
Source = Spec | type[Spec]
Options = Sequence[Any] | Mapping[Any, str]  # a mapping gives each option its label
NONE = "\0none"


def revised(spec: S, **changes: Any) -> S:
    """A checked copy, which keeps the settings of a study file that the page has no control for."""
    kept = {name: getattr(spec, name) for name in spec.model_fields_set}
    return type(spec)(**kept | changes)


def keep(key: str, start: Any, stays: bool = False, *, personal: bool = False) -> dict[str, Any]:
    """Keywords that make any widget behave like these: `st.text_input("", **keep("k", "x"))`.

    The browser stores the value, which must fit in JSON, unless it is `personal`.
    """
    state = session.current()
    before, shown = state.controls.get(key), key in st.session_state
    value = start
    if before:
        value = st.session_state[key] if shown else before.value
        if before.start != start and not (stays and value != before.start):
            value = start
    # After a run that was cut short, the browser may show a default that we are not using.
    if not (before and shown and before.start == start and key in state.settled):
        st.session_state[key] = value
    state.controls[key] = session.Control(state.page, start, value, personal)
    state.kept.add(key)
    return {"key": key, "persist_state": "session"}


def view(name: str, usual: Any, allows: Callable[[Any], bool]) -> dict[str, Any]:
    """As `keep`, for a choice of what to look at. Study files and reports carry it along."""
    state = session.current()
    saved = state.studies[state.page].view.get(name) if state.page in state.studies else None
    start = saved if saved is not None and allows(saved) else usual
    kept = keep(state.view_key(name), start, stays=True)
    if not allows(st.session_state[kept["key"]]):
        st.session_state[kept["key"]] = start
    return kept


def switch(name: str) -> dict[str, Any]:
    """A view that is on or off."""
    return view(name, False, lambda value: isinstance(value, bool))


def tabs(names: Sequence[str]) -> Sequence[Any]:
    """A page's tabs, which know which of them is open."""
    return st.tabs(names, key=view("tab", names[0], names.__contains__)["key"], on_change="rerun")


def held(key: str, start: Any) -> Any:
    """State without a widget, which is kept and reset as the controls are."""
    keep(key, start)
    return st.session_state[key]


def noted(study: T, **entries: Any) -> T:
    """With settings of controls that its keys cannot tell. None takes an entry out."""
    entries = study.view | entries
    return revised(study, view={name: own for name, own in entries.items() if own is not None})


def unless_automatic(chosen: Any, typed: Any, automatic: Any) -> Any:
    """A control that shows its automatic value, and is left there, stays automatic."""
    return None if typed is None and chosen == automatic else chosen


def slider(source: Source, field: str, **overrides: Any) -> Any:
    return _numeric(st.slider, source, field, overrides)


def number(source: Source, field: str, **overrides: Any) -> Any:
    return _numeric(st.number_input, source, field, overrides)


def toggle(source: Source, field: str, **overrides: Any) -> bool:
    settings, start = _describe(source, field, overrides)
    return st.toggle(**settings | keep(settings["key"], bool(start)))


def choice(
    source: Source,
    field: str,
    options: Options | None = None,
    *,
    radio: bool = False,
    **overrides: Any,
) -> Any:
    """One of `options`; by default, of the values that the field allows."""
    settings, start = _describe(source, field, overrides)
    labels = _labels(source, field, options, settings.pop("format_func", None))
    start = start if start in labels else next(iter(labels), None)
    if None in labels:  # which Streamlit would show as no choice at all
        labels = {NONE if option is None else option: label for option, label in labels.items()}
        start = NONE if start is None else start
    settings |= keep(settings["key"], start)
    if st.session_state[settings["key"]] not in labels:
        st.session_state[settings["key"]] = start
    if radio:
        chosen = st.radio(options=list(labels), format_func=lambda o: plain(labels[o]), **settings)
    else:
        chosen = st.selectbox(options=list(labels), format_func=labels.__getitem__, **settings)
    return None if chosen == NONE else chosen


def choices(
    source: Source,
    field: str,
    options: Options | None = None,
    *,
    instead: Callable[[Any], Sequence[Any]] = lambda gone: (),
    **overrides: Any,
) -> tuple[Any, ...]:
    """Any number of `options`. `instead` gives what stands in for one that is no longer there."""
    settings, start = _describe(source, field, overrides)
    labels = _labels(source, field, options, settings.pop("format_func", None))
    settings |= keep(settings["key"], list(start or ()), settings.pop("stays", False))
    now = {
        old: [old] if old in labels else [new for new in instead(old) if new in labels]
        for old in st.session_state[settings["key"]]
    }
    if now.keys() - labels.keys():
        st.session_state[settings["key"]] = list(dict.fromkeys(chain(*now.values())))
    chosen = st.multiselect(options=list(labels), format_func=labels.__getitem__, **settings)
    if gone := [old for old, new in now.items() if not new and isinstance(old, str)]:
        st.warning(plain(f"No longer on offer, and so left out: {', '.join(gone)}."))
    return tuple(chosen)


def _kind(source: Source) -> type[Spec]:
    return source if isinstance(source, type) else type(source)


def _describe(source: Source, field: str, overrides: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    info = _kind(source).model_fields[field]
    settings = {
        "label": info.title or field.replace("_", " ").capitalize(),
        "help": info.description,
        "key": f"{session.current().page}.{_kind(source).__name__}.{field}",
    } | overrides
    own = (
        info.get_default(call_default_factory=True)
        if isinstance(source, type)
        else getattr(source, field)
    )
    return settings, settings.pop("value", None if own is PydanticUndefined else own)


def _numeric(
    widget: Callable[..., Any], source: Source, field: str, overrides: dict[str, Any]
) -> Any:
    settings, start = _describe(source, field, overrides)
    info = _kind(source).model_fields[field]
    whole = info.annotation in (int, int | None) and not isinstance(settings.get("step"), float)
    kind = int if whole else float
    step = kind(settings.get("step", 1 if whole else 0.01))
    low, high = _bounds(info.metadata, step)
    low, high = settings.get("min_value", low), settings.get("max_value", high)
    state = session.current()
    if state.page in state.studies and start is not None:
        # A study file may go beyond a control's usual range, and must not be cut to fit.
        ends = start if isinstance(start, tuple | list) else (start,)
        low = low if low is None else min(low, *ends)
        high = high if high is None else max(high, *ends)

    def fit(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return tuple(fit(end) for end in value)
        if value is None:
            return None
        value = value if low is None else max(value, low)
        return kind(value if high is None else min(value, high))

    settings |= keep(settings["key"], start, settings.pop("stays", False))
    held = st.session_state[settings["key"]]
    if repr(fit(held)) != repr(held):  # 1 and 1.0 differ to Streamlit
        st.session_state[settings["key"]] = fit(held)
    settings |= {"min_value": fit(low), "max_value": fit(high), "step": step}
    settings.setdefault("format", "%d" if whole else "%g")
    if start is None:
        settings["value"] = None  # may be left empty
    elif widget == st.slider:
        # New bounds make a new slider, which reports this default if its run is cut short.
        settings["value"] = fit(held)
    return widget(**settings)


def _bounds(metadata: list[Any], step: float) -> tuple[Any, Any]:
    low = high = None
    for limit in metadata:
        low = limit.gt + step if hasattr(limit, "gt") else getattr(limit, "ge", low)
        high = limit.lt - step if hasattr(limit, "lt") else getattr(limit, "le", high)
    return low, high


def _labels(
    source: Source, field: str, options: Options | None, name: Callable[[Any], str] | None
) -> dict[Any, str]:
    if isinstance(options, Mapping):
        return dict(options)
    if options is not None:
        return {option: (name or str)(option) for option in options}
    allowed = _literals(_kind(source).model_fields[field].annotation)
    return {o: name(o) if name else str(o).replace("_", " ").capitalize() for o in allowed}


def _literals(annotation: Any) -> Iterator[Any]:
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else _literals(argument)
