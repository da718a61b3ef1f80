"""New predictors made from columns, by operations from a fixed menu. Nothing is evaluated."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from riskcore.core.arrays import Floats
from riskcore.core.spec import Spec
from riskcore.errors import SpecError

Levels = Mapping[str, tuple[str, ...]]

OPERATIONS = {
    "log": "Log(column + value)",
    "sqrt": "√(column + value)",
    "square": "(Column + value)²",
    "add": "Column + value",
    "at_least": "Is column ≥ value?",
    "categories": "Make or merge categories",
    "sum": "Weighted sum",
    "mean": "Mean of columns",
    "largest": "Largest of columns",
    "product": "Product of columns",
    "difference": "First minus second",
    "ratio": "First divided by second",
}
OF_MANY = ("sum", "mean", "largest", "product")
OF_TWO = ("difference", "ratio")
WITH_VALUE = ("log", "sqrt", "square", "add", "at_least")
MAX_LEVELS = 30


class Transform(Spec, frozen=True):
    """Works on columns in the file's own units, even those that the cohort takes the log of."""

    operation: Literal[
        "log", "sqrt", "square", "add", "at_least", "categories",
        "sum", "mean", "largest", "product", "difference", "ratio",
    ] = Field(title="Operation")  # fmt: skip
    of: tuple[str, ...] = Field(min_length=1, title="Columns")
    value: float = Field(default=0, title="Value")
    weights: tuple[float, ...] = ()
    groups: dict[str, tuple[str | float, ...]] = {}  # new level -> old levels or numbers

    @model_validator(mode="after")
    def _fits_operation(self) -> Self:
        name, count = self.operation, len(self.of)
        if name in OF_MANY and count < 2:
            raise ValueError(f"'{name}' needs two or more columns")
        if name in OF_TWO and count != 2:
            raise ValueError(f"'{name}' needs two columns")
        if name not in OF_MANY + OF_TWO and count != 1:
            raise ValueError(f"'{name}' needs one column")
        if self.weights and (name != "sum" or len(self.weights) != count):
            raise ValueError("'weights' go with 'sum', one for each column")
        if self.value and name not in WITH_VALUE:
            raise ValueError(f"'{name}' takes no 'value'")
        if self.groups and name != "categories":
            raise ValueError("'groups' go with 'categories'")
        old = [_label(level) for group in self.groups.values() for level in group]
        if len(set(old)) < len(old):
            raise ValueError("a category can be in one group only")
        return self

    def completed(self, values: Mapping[str, Floats], levels: Levels) -> "Transform":
        """With a group of its own for each category that no group names."""
        if self.operation != "categories":
            return self
        column = self.of[0]
        seen = np.unique(values[column][~np.isnan(values[column])])
        if len(seen) > MAX_LEVELS and column not in levels:
            raise SpecError(
                f"'{column}' has {len(seen):,} different values, too many to treat as "
                f"categories (at most {MAX_LEVELS}). Keep it as a number."
            )
        old = levels.get(column) or tuple(_label(value) for value in seen)
        home = {_label(level): new for new, group in self.groups.items() for level in group}
        if unknown := [level for level in home if level not in old]:
            raise SpecError(
                f"'{column}' has no category '{unknown[0]}' to merge. "
                f"Choose among: {', '.join(old)}."
            )
        groups: dict[str, tuple[str, ...]] = {}
        for level in old:
            new = home.get(level, level)
            groups[new] = (*groups.get(new, ()), level)
        return self.model_copy(update={"groups": groups})

    def apply(self, name: str, values: Mapping[str, Floats], levels: Levels) -> Floats:
        """The new column; missing wherever a column that it is made from is missing."""
        if self.operation == "categories":
            return self._merge(values[self.of[0]], levels.get(self.of[0]))
        if text := [column for column in self.of if column in levels]:
            raise SpecError(
                f"'{name}' does arithmetic on '{text[0]}', which holds categories. "
                "Choose a column of numbers, or merge its categories instead."
            )
        parts = np.array([values[column] for column in self.of])
        with np.errstate(all="ignore"):
            made = self._arithmetic(parts)
        missing = np.isnan(parts).any(axis=0)
        if undefined := np.count_nonzero(~np.isfinite(made) & ~missing):
            raise SpecError(
                f"'{name}' is undefined for {undefined:,} of {len(made):,} people: a logarithm "
                "needs values above 0, a square root none below 0, and a ratio no division by 0. "
                "Add a value to the column first, or choose another operation."
            )
        return np.where(missing, np.nan, made)

    def _arithmetic(self, parts: Floats) -> Floats:
        shifted = parts[0] + self.value
        return {
            "log": lambda: np.log(shifted),
            "sqrt": lambda: np.sqrt(shifted),
            "square": lambda: shifted**2,
            "add": lambda: shifted,
            "at_least": lambda: 1.0 * (parts[0] >= self.value - 1e-12 * abs(self.value)),
            "sum": lambda: np.dot(self.weights or np.ones(len(parts)), parts),
            "mean": lambda: parts.mean(axis=0),
            "largest": lambda: parts.max(axis=0),
            "product": lambda: parts.prod(axis=0),
            "difference": lambda: parts[0] - parts[1],
            "ratio": lambda: parts[0] / parts[1],
        }[self.operation]()

    def _merge(self, column: Floats, levels: tuple[str, ...] | None) -> Floats:
        home = {_label(old): new for new, group in enumerate(self.groups.values()) for old in group}
        known = ~np.isnan(column)
        seen, which = np.unique(column[known], return_inverse=True)
        labels = [levels[int(value)] if levels else _label(value) for value in seen]
        if unknown := [label for label in labels if label not in home]:
            raise SpecError(
                f"'{self.of[0]}' has the category '{unknown[0]}', which the model does not know. "
                f"It knows: {', '.join(home)}."
            )
        merged = np.full(len(column), np.nan)
        merged[known] = np.array([home[label] for label in labels])[which]
        return merged

    def describe(self) -> str:
        first, *rest = self.of
        shifted = f"{first} {'-' if self.value < 0 else '+'} {abs(self.value):g}"
        shifted = shifted if self.value else first
        weights = [f"{weight:g} × " for weight in self.weights] or [""] * len(self.of)
        groups = (f"{new} = {', '.join(map(_label, old))}" for new, old in self.groups.items())
        return {
            "log": f"ln({shifted})",
            "sqrt": f"√({shifted})",
            "square": f"({shifted})²",
            "add": shifted,
            "at_least": f"1 if {first} ≥ {self.value:g}, else 0",
            "categories": "; ".join([f"{first} as categories", *groups]),
            "sum": " + ".join(w + column for w, column in zip(weights, self.of, strict=True)),
            "mean": f"mean of {', '.join(self.of)}",
            "largest": f"largest of {', '.join(self.of)}",
            "product": " × ".join(self.of),
            "difference": " - ".join([first, *rest]),
            "ratio": " / ".join([first, *rest]),
        }[self.operation]


def _label(level: str | float) -> str:
    return level if isinstance(level, str) else f"{level:.12g}"
