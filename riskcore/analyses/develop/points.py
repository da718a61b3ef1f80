"""The equation made usable by hand: a points score and a nomogram.

Predictors that interact cannot be given points separately, so each such set is one item.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from riskcore.analyses.develop.build import with_baseline
from riskcore.analyses.develop.curves import usual_range
from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.scores import Prediction, predictions
from riskcore.core.arrays import Floats, Ints
from riskcore.models.building.terms import Linear, Values
from riskcore.models.equation import Effect, ModelFile

LARGEST_ITEM = 10  # points, for the predictor whose bands differ most
MAX_ROWS = 60  # of one item; beyond that nobody would use it by hand
RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True, eq=False)
class Scale:
    """One predictor as a reader meets it: in its own units, by levels or by round numbers."""

    name: str
    x: Floats  # as the model takes it
    levels: tuple[str, ...]
    logged: bool

    @property
    def steps(self) -> Floats | None:
        """Its values, if it has only a few."""
        distinct = np.arange(float(len(self.levels))) if self.levels else np.unique(self.x)
        return distinct if self.levels or len(distinct) <= 5 else None

    def label(self, value: float) -> str:
        if self.levels:
            return self.levels[int(value)]
        return f"{np.exp(value) if self.logged else value:.6g}"

    def round(self, values: Floats) -> Floats:
        """The nearest values that are round in the predictor's own units."""
        own = np.exp(values) if self.logged else values
        size = own / 2 if self.logged else np.full(len(own), (np.ptp(own) or 1) / 5)
        unit = 10 ** np.floor(np.log10(size))
        if not self.logged and (self.x == self.x.round()).all():
            unit = unit.clip(1)
        rounded = np.unique((own / unit).round() * unit + 0.0)
        return np.log(rounded) if self.logged else rounded

    def marks(self, quantiles: Sequence[float]) -> Floats:
        return self.round(np.quantile(self.x, quantiles)) if self.steps is None else self.steps

    def bands(self) -> tuple[Ints, list[str]]:
        """Each value's band, and the bands' names."""
        if (steps := self.steps) is not None:
            return np.searchsorted(steps, self.x), [self.label(step) for step in steps]
        cuts = self.marks([0.1, 0.3, 0.5, 0.7, 0.9])
        cuts = cuts[cuts > self.x.min()] if cuts.max() > self.x.min() else np.unique(self.x)[1:2]
        ends = [self.label(cut) for cut in cuts]
        between = (f"{low} to under {high}" for low, high in zip(ends, ends[1:], strict=False))
        names = [f"under {ends[0]}", *between, f"{ends[-1]} or more"]
        return np.searchsorted(cuts - 1e-12 * np.abs(cuts), self.x, side="right"), names


def _items(
    model: ModelFile, sample: Sample, values: Values
) -> Iterator[tuple[list[Scale], list[Effect]]]:
    sets: list[set[str]] = []
    for term in model.terms:
        joined = [names for names in sets if not names.isdisjoint(term.predictors)]
        sets = [names for names in sets if names not in joined]
        sets.append(set(term.predictors).union(*joined))
    for names in sets:
        scales = [
            Scale(name, values[name], sample.levels.get(name, ()), name in model.logged)
            for name in model.predictors
            if name in names
        ]
        yield scales, [effect for effect in model.effects if effect.term.predictors[0] in names]


def points_score(
    model: ModelFile, sample: Sample, copies: Sequence[Values], values: Values
) -> tuple[dict[str, pd.DataFrame], list[Prediction]] | None:
    """Whole points for bands of each predictor, the risk for each total, and the score as a model.

    `values` are the copies end to end. None if there is nothing to score, or far too much.
    """
    items = []
    for scales, effects in _items(model, sample, values):
        bands, names = zip(*(scale.bands() for scale in scales), strict=True)
        if np.prod([len(own) for own in names], dtype=float) > MAX_ROWS:
            return None
        cell = np.ravel_multi_index(bands, [len(own) for own in names])
        labels = [", ".join(parts) for parts in product(*names)]
        with np.errstate(invalid="ignore"):  # a band that nobody is in gets no points
            summed = np.bincount(cell, sum(effect(values) for effect in effects), len(labels))
            mean = summed / np.bincount(cell, minlength=len(labels))
        items.append((", ".join(s.name for s in scales), labels, cell, mean - np.nanmin(mean)))
    unit = max((np.nanmax(item[-1]) for item in items), default=0) / LARGEST_ITEM
    if not unit > 0:
        return None
    rows, total = [], 0
    for name, labels, cell, effect in items:
        points = (effect / unit).round()
        rows += [(name, label, p) for label, p in zip(labels, points, strict=True) if p == p]
        total += points[cell]
    totals = [{"points": own} for own in np.reshape(total, (len(copies), -1))]
    per_point = np.polyfit(total, model.score(values), 1)[0]
    line = Effect(term=Linear(name="points"), coefficients=(per_point,))
    equation = with_baseline([line], sample, totals)
    table = pd.DataFrame(rows, columns=["predictor", "value", "points"]).astype({"points": int})
    possible = np.arange(table.groupby("predictor").points.max().sum() + 1)
    score = equation.score({"points": 1.0 * possible})
    risks = pd.concat(
        pd.DataFrame({"stratum": name, "points": possible, "risk": equation.risk(score, [name])})
        for name in model.baseline_risk
    )
    tables = {"points": table, "points_risk": risks.reset_index(drop=True)}
    return tables, predictions(equation, sample, totals)


def nomogram(model: ModelFile, sample: Sample, values: Values) -> pd.DataFrame | None:
    """The marks on each ruler. The widest predictor spans 100 points; risks are read off the sum.

    A curve that turns back gets a ruler for each stretch, and an interaction one for each value
    of the other predictors.
    """
    rulers, lowest = [], 0.0
    for scales, effects in _items(model, sample, values):
        *given, along = sorted(scales, key=lambda scale: scale.steps is None)
        marks = along.steps
        if marks is None:
            marks = along.round(usual_range(along.x, 7))
        settings = list(product(*(scale.marks([0.1, 0.5, 0.9]) for scale in given)))
        if len(settings) > 12:
            return None
        own = []
        for setting in settings:
            held = list(zip(given, setting, strict=True))
            at = {s.name: np.full(len(marks), value) for s, value in held} | {along.name: marks}
            where = "".join(f", {s.name} {s.label(value)}" for s, value in held)
            effect = np.sum([effect(at) for effect in effects], axis=0)
            turns = np.flatnonzero(np.diff(np.diff(effect) > 0) & (not along.levels)) + 1
            for first, last in zip([0, *turns], [*turns, len(marks) - 1], strict=True):
                labels = [along.label(mark) for mark in marks[first : last + 1]]
                stretch = f" ({labels[0]} to {labels[-1]})" if len(turns) else ""
                name, piece = along.name + stretch + where, effect[first : last + 1]
                own.append(pd.DataFrame({"ruler": name, "label": labels, "points": piece}))
        item = pd.concat(own)
        lowest += item.points.min()
        rulers.append(item.assign(points=item.points - item.points.min(), kind="predictor"))
    unit = max((ruler.points.max() for ruler in rulers), default=0) / 100
    if not unit > 0:
        return None
    grid = np.linspace(0, sum(ruler.points.max() for ruler in rulers), 4001)
    for name in model.baseline_risk:
        curve = model.risk(grid + lowest - model.centre, [name])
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
