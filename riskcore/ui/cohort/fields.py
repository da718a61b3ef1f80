"""Controls for the settings of a CohortSpec, gathered into one dict as they are drawn."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import streamlit as st

from riskcore.errors import SpecError
from riskcore.io import CohortSpec
from riskcore.io.column import code_key
from riskcore.io.spec import Code
from riskcore.ui import kit
from riskcore.ui.kit.text import items

NONE = ""
DURATIONS = {unit: unit.capitalize() for unit in ("days", "weeks", "months", "years")}


class Fields:
    """`settings` begins as `start`, so whatever has no control keeps its value."""

    def __init__(self, start: Mapping[str, Any], prefix: str) -> None:
        self.start, self.prefix = start, prefix
        self.settings = dict(start)
        self.drawn: list[str] = []
        self.questions: list[str] = []  # what must be answered before the file can be read

    def __getitem__(self, field: str) -> Any:
        return self.settings.get(field, CohortSpec.model_fields[field].default)

    def first(self, field: str) -> Any:
        return self.start.get(field, CohortSpec.model_fields[field].default)

    def _key(self, field: str, *parts: object) -> str:
        self.drawn.append(field)
        return self.key(field, *parts)

    def key(self, *parts: object) -> str:
        return ".".join(map(str, (self.prefix, *parts)))

    def clear(self, *fields: str) -> None:
        for field in fields:
            self.settings.pop(field, None)

    def require(self, answered: object, question: str) -> None:
        if not answered:
            self.questions.append(question)

    def pick(
        self, label: str, key: str, options: Sequence[str], start: str | None, none: str = "None"
    ) -> str | None:
        """One of `options`, for a part of a setting."""
        return self._pick("id", _with(options, start), start, none, label=label, key=key, help=None)

    def one(
        self,
        field: str,
        options: Sequence[str] | Mapping[str, str],
        none: str = "None",
        **more: Any,
    ) -> Any:
        start = more.pop("value", self.first(field))
        labels = options if isinstance(options, Mapping) else _with(options, start)
        self.settings[field] = self._pick(field, labels, start, none, key=self._key(field), **more)
        return self[field]

    def _pick(
        self, field: str, labels: Mapping[str, str], start: str | None, none: str, **more: Any
    ) -> str | None:
        blank = {NONE: none} if none else {}
        return (
            kit.choice(CohortSpec, field, blank | dict(labels), value=start or NONE, **more) or None
        )

    def several(
        self,
        field: str,
        options: Sequence[str],
        *,
        strict: bool = False,
        start: tuple[str, ...] | None = None,
    ) -> tuple[str, ...]:
        """Unless `strict`, what the form started with stays on offer."""
        start = tuple(self.first(field)) if start is None else start
        labels = _with(options, *(() if strict else start))
        chosen = kit.choices(
            CohortSpec, field, labels, value=start, key=self._key(field), placeholder="None"
        )
        self.settings[field] = chosen
        return chosen

    def toggle(self, field: str) -> None:
        self.settings[field] = kit.toggle(
            CohortSpec, field, value=self.first(field), key=self._key(field)
        )

    def number(self, field: str) -> None:
        self.settings[field] = kit.number(
            CohortSpec, field, value=self.first(field), key=self._key(field)
        )

    def typed(
        self, field: str, read: Callable[[str], Any], shown: str | None = None, hint: str = ""
    ) -> Any:
        """A line of text. Left as it was, it keeps the exact starting value."""
        about, start = CohortSpec.model_fields[field], self.first(field)
        shown = as_line(start) if shown is None else shown
        text = st.text_input(
            str(about.title),
            help=about.description,
            placeholder=hint,
            **kit.keep(self._key(field, "typed"), shown),
        )
        self.settings[field] = start if text == shown and start else read(text or "")
        return self[field]

    def moment(self, field: str, columns: Sequence[str], none: str) -> None:
        """A column, or one time typed for everyone."""
        same, start = "\0same", self.first(field)
        labels = {same: "The same for everyone…"} | _with(columns)
        typed = start is not None and start not in columns
        if self.one(field, labels, none, value=same if typed else start) == same:
            hint = "2020-12-31" if self["time_unit"] == "date" else "0"
            title = str(CohortSpec.model_fields[field].title)
            text = st.text_input(
                f"{title}, for everyone",
                placeholder=f"such as {hint}",
                **kit.keep(self._key(field, "typed"), str(start) if typed else ""),
            )
            self.settings[field] = as_code(text) if text else None
            self.require(text, f"Type the {title.lower()}.")


def _with(options: Sequence[str], *started: str | None) -> dict[str, str]:
    """A column that a study file names stays on offer even if absent, so that it is reported."""
    return {option: option for option in (*options, *started) if option}


def as_code(text: str) -> Code:
    number = code_key(text)
    if isinstance(number, str):
        return text.strip()
    return int(number) if number.is_integer() else number


def as_line(values: Sequence[Code] | None) -> str:
    return ", ".join(f"{v:.6g}" if isinstance(v, float) else str(v) for v in values or ())


def as_list(line: str) -> tuple[Code, ...]:
    """Codes parted by commas; or by semicolons, for those who write 0,5."""
    codes = re.split(";" if ";" in line else ",", line)
    return tuple(as_code(code) for code in codes if code.strip())


def as_times(line: str) -> tuple[Code, ...]:
    return tuple(map(as_code, items(line)))


def as_recoding(line: str) -> dict[str, Code]:
    return {text: as_code(number) for text, number in _pairs(line)}


def as_codes_by_column(line: str) -> dict[str, tuple[Code, ...]]:
    return {name: as_list(codes) for name, codes in _pairs(line)}


def as_readings(line: str) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(c.strip() for c in own.split(",") if c.strip()) for name, own in _pairs(line)
    }


def _pairs(line: str) -> Iterator[tuple[str, str]]:
    for item in filter(str.strip, line.split(";")):
        left, _, right = item.rpartition("=")
        if not (left.strip() and right.strip()):
            raise SpecError(f"'{item.strip()}' needs an = with something on either side of it.")
        yield left.strip(), right
