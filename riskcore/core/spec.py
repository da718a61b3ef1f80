"""What all settings share: frozen, closed to unknown keys, with times in years."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from pydantic_core import PydanticKnownError

PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
_DURATION = re.compile(r"\s*(\d*\.?\d+)\s*(day|week|month|year)s?\s*", re.IGNORECASE)


def in_years(value: object) -> object:
    """Turn "4 weeks" into years, and leave numbers alone."""
    if not isinstance(value, str):
        return value
    if match := _DURATION.fullmatch(value):
        return float(match[1]) / PER_YEAR[match[2].lower() + "s"]
    try:
        return float(value)
    except ValueError:
        raise ValueError('give a number of years, or a duration such as "4 weeks"') from None


def natural_unit(years: float) -> str:
    """The unit in which people would speak of a span this long."""
    spans = {"years": 2.0, "months": 0.5, "weeks": 0.05}
    return next((unit for unit, least in spans.items() if years >= least), "days")


def duration(years: float) -> str:
    """A span of time in words, such as "8 weeks"."""
    unit = "years" if years == round(years) else natural_unit(years)
    count = float(f"{years * PER_YEAR[unit]:.3g}")
    return f"{count:g} {unit.removesuffix('s') if count == 1 else unit}"


Years = Annotated[float, BeforeValidator(in_years), Field(ge=0, le=200)]


class Spec(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A group of settings. A field's title and description are its label and help on a page."""

    def narrowed(self, kind: "type[Resolved]", **defaults: Any) -> "Resolved":
        """As a subclass in which what could be left open is now known. Not checked again."""
        return kind.model_construct(
            self.model_fields_set | defaults.keys(), **dict(self) | defaults
        )


Resolved = TypeVar("Resolved", bound=Spec)


Choice = bool | int | float | str | tuple[int, ...]


class Study(Spec, frozen=True):
    """One analysis's whole question: the content of a study file."""

    format_version: Literal[1] = 1
    analysis: str
    seed: int = Field(
        default=1, ge=0, title="Random seed", description="The same seed gives the same numbers."
    )
    view: dict[str, Choice] = Field(
        default={},
        max_length=50,
        title="View",
        description="What a page and its report show. It changes no number.",
    )


def one_of(options: Callable[[], Iterable[str]]) -> AfterValidator:
    """Like a Literal, for names that a catalog supplies."""

    def check(name: str) -> str:
        if name not in options():
            expected = " or ".join(map(repr, options()))
            raise PydanticKnownError("literal_error", {"expected": expected})
        return name

    check.options = options  # type: ignore[attr-defined]
    return AfterValidator(check)
