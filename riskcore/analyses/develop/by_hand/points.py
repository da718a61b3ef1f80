"""A points score after Sullivan, Massaro & D'Agostino (2004).

A band's points are round((its effect - the predictor's lowest) / unit), and a total stands for a
score of unit × total plus a constant. Bands are cut where the points change, so that each predictor
is off by about half a unit at most, wherever in its range a person is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import pandas as pd

from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.by_hand.agreement import Gap
from riskcore.analyses.develop.by_hand.scales import Curve, Item, Scale
from riskcore.analyses.develop.scores import Prediction
from riskcore.core.arrays import Floats, Ints
from riskcore.models.building.terms import Linear, Values
from riskcore.models.equation import Effect, Equation

SIZES = (10, 15, 20, 25, 30, 40, 50)  # points over the usual range of the strongest item
MAX_ROWS = 60  # of one item; beyond that nobody would use it by hand
TAILS = (0, 0.001, 0.01)  # the share of people beyond the last cut, if outliers would need too many


@dataclass(frozen=True, eq=False)
class Bands:
    names: list[str]
    middles: Floats  # the value that stands for each
    of: Ints  # each person's


@dataclass(frozen=True, eq=False)
class PointsScore:
    table: pd.DataFrame
    equation: Equation  # of the total
    totals: list[Values]  # in each copy
    gap: Gap

    def risks(self) -> pd.DataFrame:
        possible = np.arange(self.table.groupby("predictor").points.max().sum() + 1)
        totals = {"points": 1.0 * possible}
        tables = (
            pd.DataFrame({"stratum": name, "points": possible, "risk": risk})
            for name in self.equation.baseline_risk
            for risk in [self.equation.risks(totals, [name])]
        )
        return pd.concat(tables, ignore_index=True)


def points_score(
    items: Sequence[Item], equation: Equation, builder: Builder, exact: Floats
) -> PointsScore | None:
    """The coarsest score whose risks agree well with `exact`, or else the finest that is short
    enough. None if even the coarsest is too long."""
    effects = (sum(effect(builder.values) for effect in item.effects) for item in items)
    widest = max(np.ptp(np.quantile(own, [0.01, 0.99])) or np.ptp(own) for own in effects)
    score, found = equation.score(builder.values), None
    for unit in widest / np.array(SIZES):
        rows, total = [], np.zeros(len(score))
        for item in items:
            tries = (_scored(item, unit, tail) for tail in TAILS)
            if not (scored := next(filter(None, tries), None)):
                return found
            rows.append(scored[0])
            total += scored[1]
        line = Equation(
            kind=equation.kind,
            effects=(Effect(term=Linear(name="points"), coefficients=(unit,)),),
            centre=float(np.mean(unit * total - score)),
            baseline_risk=equation.baseline_risk,
        )
        totals: list[Values] = [{"points": own} for own in total.reshape(len(builder.copies), -1)]
        gap = Gap.of(Prediction(line, builder.sample, totals[0]).risk, exact)
        found = PointsScore(pd.concat(rows, ignore_index=True), line, totals, gap)
        if gap.good:
            break
    return found


def _scored(item: Item, unit: float, tail: float) -> tuple[pd.DataFrame, Floats] | None:
    """The item's rows and each person's points; None if the rows are too many."""
    along, given = item.along, [_broad_bands(scale) for scale in item.given]
    if np.prod([len(bands.names) for bands in given], dtype=float) > MAX_ROWS:
        return None
    settings = list(product(*(range(len(bands.names)) for bands in given)))
    curves = [item.curve([b.middles[k] for b, k in zip(given, s, strict=True)]) for s in settings]
    grid = along.grid(tail) if along.steps is None else along.steps
    lowest = min(curve(grid).min() for curve in curves)
    labels, points, earned = [], [], np.zeros(len(along.x))
    for setting, curve in zip(settings, curves, strict=True):

        def worth(x: Floats, curve: Curve = curve) -> Floats:
            return ((curve(x) - lowest) / unit).round()

        bands = _bands_by_points(along, grid, worth)
        held = list(zip(given, setting, strict=True))
        labels += [", ".join([*(b.names[k] for b, k in held), name]) for name in bands.names]
        points += list(own := worth(bands.middles))
        earned += own[bands.of] * np.all([b.of == k for b, k in held], axis=0)
        if len(labels) > MAX_ROWS:
            return None
    title = ", ".join(scale.title for scale in (*item.given, along))
    table = {
        "predictor": title,
        "value": labels,
        "points": np.array(points, int) - int(min(points)),
    }
    return pd.DataFrame(table), earned - min(points)


def _broad_bands(scale: Scale) -> Bands:
    if scale.steps is not None:
        return _steps(scale, scale.steps)
    return _cut(scale, scale.at_quantiles([0.1, 0.3, 0.5, 0.7, 0.9]))


def _bands_by_points(scale: Scale, grid: Floats, worth: Curve) -> Bands:
    if scale.steps is not None:
        return _steps(scale, scale.steps)
    changes = grid[1:][np.diff(worth(grid)) != 0]
    if scale.whole:  # the first whole number that has the new points
        cuts = scale.to_model(np.unique(np.ceil(scale.to_own(changes) - 1e-9)))
    else:
        cuts = scale.rounded(changes, 0.15)
    cuts = cuts[_below(cuts) > scale.x.min()]
    return _cut(scale, cuts[np.diff(worth(_cut(scale, cuts).middles)) != 0])


def _steps(scale: Scale, steps: Floats) -> Bands:
    return Bands([scale.label(step) for step in steps], steps, np.searchsorted(steps, scale.x))


def _cut(scale: Scale, cuts: Floats) -> Bands:
    """A band is stood for by the mean of its people, or by its midpoint if it has none."""
    band = np.searchsorted(_below(cuts), scale.x)
    edges = np.r_[scale.x.min(), cuts, scale.x.max()]
    people, sums = (np.bincount(band, x, len(cuts) + 1) for x in (None, scale.x))
    middles = np.where(people > 0, sums / people.clip(1), (edges[:-1] + edges[1:]) / 2)
    if not (ends := [scale.label(cut) for cut in cuts]):
        return Bands(["any"], middles, band)
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    return Bands([f"under {ends[0]}", *between, f"{ends[-1]} or more"], middles, band)


def _below(cuts: Floats) -> Floats:
    """So that a value at a cut is above it, whatever a logarithm did to its last digit."""
    return cuts - 1e-12 * (1 + np.abs(cuts))
