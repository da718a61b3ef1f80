"""The ways a predictor enters a model. A term's columns are kept or dropped together.

Terms are plain data, so a model file can hold them. `labels` names each column briefly, and
`formulas` writes it out in full; both take the names under which to show the predictors.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from riskcore.core.arrays import Floats
from riskcore.core.spec import Spec
from riskcore.models.splines import RestrictedCubic

Values = Mapping[str, Floats]  # by predictor, one entry per person
Shown = Mapping[str, str]


class _OfOne(Spec, frozen=True):
    name: str

    def __hash__(self) -> int:  # selection looks terms up all the time, and pydantic's is slow
        return hash(self.name)

    @property
    def predictors(self) -> tuple[str, ...]:
        return (self.name,)

    def labels(self, shown: Shown) -> list[str]:
        return [shown.get(self.name, self.name)]

    def formulas(self, shown: Shown) -> list[str]:
        return self.labels(shown)


class Linear(_OfOne, frozen=True):
    coding: Literal["linear"] = "linear"

    def columns(self, values: Values) -> Floats:
        return values[self.name][:, None]


class Categories(_OfOne, frozen=True):
    coding: Literal["categories"] = "categories"
    levels: tuple[str, ...]  # the first is the reference

    def columns(self, values: Values) -> Floats:
        return 1.0 * (values[self.name][:, None] == np.arange(1, len(self.levels)))

    def labels(self, shown: Shown) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[1:]]

    def formulas(self, shown: Shown) -> list[str]:
        return [f"(1 if {self.name} is {level}, else 0)" for level in self.levels[1:]]


class Steps(_OfOne, frozen=True):
    """A number cut into groups, closed on the right."""

    coding: Literal["steps"] = "steps"
    cuts: tuple[float, ...]

    def columns(self, values: Values) -> Floats:
        return (values[self.name][:, None] > np.array(self.cuts)).astype(float)

    def labels(self, shown: Shown) -> list[str]:
        return [f"({shown.get(self.name, self.name)} > {cut:.7g})" for cut in self.cuts]


class Spline(_OfOne, frozen=True):
    """A restricted cubic spline: cubic between the knots, and straight beyond the outer two."""

    coding: Literal["spline"] = "spline"
    knots: tuple[float, ...] = Field(min_length=3)

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if (np.diff(self.knots) <= 0).any():
            raise ValueError("knots must ascend")
        return self

    def columns(self, values: Values) -> Floats:
        return RestrictedCubic(np.array(self.knots))(values[self.name])

    def labels(self, shown: Shown) -> list[str]:
        x = shown.get(self.name, self.name)
        return [x, *(f"{x} (spline {j})" for j in range(1, len(self.knots) - 1))]

    def formulas(self, shown: Shown) -> list[str]:
        x, (*inner, before, last) = shown.get(self.name, self.name), self.knots

        def cube(knot: float) -> str:
            return f"max({_plus(x, -knot)}, 0)^3"

        span = last - inner[0]
        bends = (
            f"({cube(knot)} - {(last - knot) / (last - before):.9g} × {cube(before)} + "
            f"{(before - knot) / (last - before):.9g} × {cube(last)}) / {span**2:.9g}"
            for knot in inner
        )
        return [x, *bends]


class Powers(_OfOne, frozen=True):
    """A fractional polynomial of x + shift. Power 0 is the log; a repeat is multiplied by it."""

    coding: Literal["powers"] = "powers"
    powers: tuple[float, ...] = Field(min_length=1, max_length=2)
    shift: float
    lowest: float  # a lower value counts as this one: the curve may run to infinity just below it

    @model_validator(mode="after")
    def _positive(self) -> Self:
        if self.lowest + self.shift <= 0:
            raise ValueError("'lowest' plus 'shift' must be above 0")
        return self

    def columns(self, values: Values) -> Floats:
        log = np.log(np.maximum(values[self.name], self.lowest) + self.shift)
        made = [np.exp(power * log) if power else log for power in self.powers]
        if len(set(self.powers)) < len(made):
            made[1] = made[1] * log
        return np.column_stack(made)

    def labels(self, shown: Shown) -> list[str]:
        return self._written(shown.get(self.name, self.name))

    def formulas(self, shown: Shown) -> list[str]:
        return self._written(f"max({shown.get(self.name, self.name)}, {self.lowest:.9g})")

    def _written(self, x: str) -> list[str]:
        inner = _plus(x, self.shift)
        base = f"({inner})" if self.shift else inner
        made = [f"{base}^{power:g}" if power else f"ln({inner})" for power in self.powers]
        if len(set(self.powers)) < len(made):
            made[1] += f" × ln({inner})"
        return made


class Interaction(Spec, frozen=True):
    coding: Literal["interaction"] = "interaction"
    first: Linear | Categories
    second: Linear | Categories

    @property
    def name(self) -> str:
        return " × ".join(self.predictors)

    @property
    def predictors(self) -> tuple[str, ...]:
        return self.first.name, self.second.name

    def columns(self, values: Values) -> Floats:
        first, second = self.first.columns(values), self.second.columns(values)
        return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)

    def labels(self, shown: Shown) -> list[str]:
        return [f"{a} × {b}" for a in self.first.labels(shown) for b in self.second.labels(shown)]

    def formulas(self, shown: Shown) -> list[str]:
        first, second = self.first.formulas(shown), self.second.formulas(shown)
        return [f"{a} × {b}" for a in first for b in second]


Term = Annotated[
    Linear | Categories | Steps | Spline | Powers | Interaction, Field(discriminator="coding")
]


def plain_term(name: str, levels: Mapping[str, tuple[str, ...]]) -> Linear | Categories:
    return Categories(name=name, levels=levels[name]) if name in levels else Linear(name=name)


def spline_term(name: str, x: Floats, knots: int) -> Spline | Linear:
    """A line where the values are too heaped to carry three knots."""
    places = RestrictedCubic.at_quantiles(x, knots).knots
    return Spline(name=name, knots=tuple(places)) if len(places) >= 3 else Linear(name=name)


def _plus(x: str, number: float) -> str:
    return f"{x} {'-' if number < 0 else '+'} {abs(number):.9g}" if number else x
