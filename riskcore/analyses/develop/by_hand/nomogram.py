"""A nomogram: each predictor's effect as a ruler, and the risk as a ruler of their sum."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np
import pandas as pd

from riskcore.analyses.develop.by_hand.scales import Curve, Item, Scale
from riskcore.core.arrays import Floats
from riskcore.models.equation import Equation

MAX_RULERS = 12  # of one item
SPACES = 7  # between the marks of one predictor
RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def nomogram(items: Sequence[Item], equation: Equation) -> pd.DataFrame | None:
    """The marks on each ruler; None if the rulers are too many. The widest spans 100 points.

    A curve that turns back gets a ruler for each stretch, and an interaction one for each value
    of the other predictors.
    """
    rulers, lowest = [], 0.0
    for item in items:
        shown = [
            s.at_quantiles([0.1, 0.5, 0.9]) if s.steps is None else s.steps for s in item.given
        ]
        if np.prod([len(values) for values in shown], dtype=float) > MAX_RULERS:
            return None
        marks = pd.concat(ruler for setting in product(*shown) for ruler in _rulers(item, setting))
        lowest += marks.points.min()
        rulers.append(marks.assign(points=marks.points - marks.points.min(), kind="predictor"))
    unit = max(ruler.points.max() for ruler in rulers) / 100
    grid = np.linspace(0, sum(ruler.points.max() for ruler in rulers), 4001)
    for name in equation.baseline_risk:
        curve = equation.risk(grid + lowest - equation.centre, [name])
        risks = [risk for risk in RISKS if curve[0] <= risk <= curve[-1]]
        if len(risks) < 3:
            risks = sorted({float(f"{r:.2g}") for r in np.linspace(curve[0], curve[-1], 7)[1:-1]})
            risks = [risk for risk in risks if curve[0] < risk < curve[-1]]
        labels = [f"{100 * risk:.4g}%" for risk in risks]
        marks_at = np.interp(risks, curve, grid)
        rulers.append(
            pd.DataFrame({"ruler": name, "label": labels, "points": marks_at, "kind": "risk"})
        )
    table = pd.concat([ruler for ruler in rulers if len(ruler)], ignore_index=True)
    return table.assign(points=table.points / unit)[["kind", "ruler", "label", "points"]]


def _rulers(item: Item, setting: Sequence[float]) -> Iterator[pd.DataFrame]:
    along, curve = item.along, item.curve(setting)
    marks = _marks(along, curve) if along.steps is None else along.steps
    held = zip(item.given, setting, strict=True)
    where = "".join(f", {scale.title} {scale.label(value)}" for scale, value in held)
    effect = curve(marks)
    stretches = [slice(None)] if along.levels else _stretches(effect)
    for stretch in stretches:
        labels = [along.label(mark) for mark in marks[stretch]]
        name = along.title + f" ({labels[0]} to {labels[-1]})" * (len(stretches) > 1) + where
        yield pd.DataFrame({"ruler": name, "label": labels, "points": effect[stretch]})


def _marks(scale: Scale, curve: Curve) -> Floats:
    """Round values about evenly spaced along the ruler, however the curve bends."""
    grid = scale.grid(0.01)
    effect = curve(grid)
    travelled = np.append(0, np.abs(np.diff(effect)).cumsum())
    places = [grid[0], grid[-1]]
    for stretch in _stretches(effect) if travelled[-1] > 0 else ():
        first, last = travelled[stretch][[0, -1]]
        spaces = max(1, round(SPACES * (last - first) / travelled[-1]))
        places += list(np.interp(np.linspace(first, last, spaces + 1), travelled, grid))
    return scale.rounded(np.unique(places), 0.3)


def _stretches(effect: Floats) -> list[slice]:
    """Within each the effect only rises or only falls. Neighbours share the turning point."""
    turns = np.flatnonzero(np.diff(np.diff(effect) > 0)) + 1
    return [slice(first, last + 1) for first, last in pairwise([0, *turns, len(effect) - 1])]
