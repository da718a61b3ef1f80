"""Predictors as a reader meets them: in the data file's units, by levels or by round numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.models.building.terms import Values
from riskcore.models.equation import FEW_VALUES, Effect, Equation, ModelFile

Curve = Callable[[Floats], Floats]
_UNDONE: dict[str, tuple[Curve, Curve]] = {  # the operation, and its inverse
    "log": (np.log, np.exp),
    "sqrt": (np.sqrt, np.square),
    "square": (np.square, np.sqrt),
    "add": (np.positive, np.positive),
}


@dataclass(frozen=True, eq=False)
class Scale:
    name: str
    title: str
    x: Floats  # as the model takes it
    levels: tuple[str, ...]
    made_by: Sequence[tuple[str, float]]  # operations and their shifts, the last one first

    @classmethod
    def of(cls, name: str, model: ModelFile, values: Values) -> "Scale":
        """A new predictor that only bends one column is ruled in that column's units."""
        source, made_by = name, [("log", 0.0)] * (name in model.logged)
        while (made := model.transforms.get(source)) and made.operation in _UNDONE:
            given = model.inputs.get(made.of[0])
            if made.operation == "square" and not (given and given.low + made.value > 0):
                break  # two values share each square
            source = made.of[0]
            made_by.append((made.operation, made.value))
        title = name if source == name else f"{source} (for {name})"
        return cls(name, title, values[name], model.levels.get(name, ()), made_by)

    def to_own(self, x: Floats) -> Floats:
        for operation, shift in self.made_by:
            x = _UNDONE[operation][1](x) - shift
        return x

    def to_model(self, own: Floats) -> Floats:
        for operation, shift in reversed(self.made_by):
            own = _UNDONE[operation][0](own + shift)
        return own

    @cached_property
    def steps(self) -> Floats | None:
        """Its values, if it has only a few."""
        distinct = np.arange(float(len(self.levels))) if self.levels else np.unique(self.x)
        return distinct if self.levels or len(distinct) <= FEW_VALUES else None

    @cached_property
    def whole(self) -> bool:
        own = self.to_own(self.x)
        return bool(np.abs(own - own.round()).max() < 1e-6)

    def label(self, value: float) -> str:
        if self.levels:
            return self.levels[int(value)]
        return f"{self.to_own(np.array([value]))[0].round(10):z.8g}"

    def grid(self, tail: float) -> Floats:
        """Close values over its range, less this share of the people at each end."""
        low, high = np.quantile(self.x, [tail, 1 - tail])
        return np.linspace(low, high, 4001) if low < high else self.grid(0)

    def rounded(self, places: Floats, slack: float) -> Floats:
        """Each of these ascending places moved to the roundest number in own units, by at most
        `slack` times the way to its nearer neighbour."""
        gaps = np.diff(places, prepend=-np.inf, append=np.inf)
        reach = slack * np.minimum(gaps[:-1], gaps[1:]).clip(max=np.ptp(self.x) / 5)
        ends = (self.to_own((places + r).clip(self.x.min(), self.x.max())) for r in (-reach, reach))
        own = [_roundest(low, high, self.whole) for low, high in zip(*ends, strict=True)]
        return self.to_model(np.unique(own))

    def at_quantiles(self, shares: Sequence[float]) -> Floats:
        return self.rounded(np.unique(np.quantile(self.x, shares)), 0.3)


def _roundest(low: float, high: float, whole: bool) -> float:
    """The number between these with the fewest digits; a whole one if the data are."""
    middle, top = (low + high) / 2, int(np.log10(max(abs(low), abs(high), 1e-300))) + 1
    for step in (size * 10.0**power for power in range(top, top - 9, -1) for size in (1, 0.5)):
        near = round(middle / step) * step
        if low - 1e-9 * step <= near <= high + 1e-9 * step or (whole and step <= 1):
            return near
    return middle


@dataclass(frozen=True, eq=False)
class Item:
    """What gets points together: one predictor, or all those that interact.

    It is read `along` one of them, for each setting of the `given` others.
    """

    given: list[Scale]
    along: Scale
    effects: list[Effect]

    def curve(self, setting: Sequence[float]) -> Curve:
        def effect(x: Floats) -> Floats:
            held = zip(self.given, setting, strict=True)
            at = {s.name: np.full(len(x), value) for s, value in held} | {self.along.name: x}
            return np.sum([own(at) for own in self.effects], axis=0)

        return effect


def items_of(equation: Equation, model: ModelFile, values: Values) -> list[Item]:
    sets: list[set[str]] = []
    for term in equation.terms:
        joined = [names for names in sets if not names.isdisjoint(term.predictors)]
        sets = [names for names in sets if names not in joined]
        sets.append(set(term.predictors).union(*joined))
    items = []
    for names in sets:
        scales = [Scale.of(name, model, values) for name in model.predictors if name in names]
        *given, along = sorted(scales, key=lambda scale: scale.steps is None)
        effects = [effect for effect in equation.effects if effect.term.predictors[0] in names]
        items.append(Item(given, along, effects))
    return items
