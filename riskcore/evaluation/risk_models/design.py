"""How histories become a design matrix."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.evaluation.risk_models.recipe import Extra, Recipe, has_gaps
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.models import newton
from riskcore.models.cox.partial import partial_likelihood
from riskcore.models.cox.smoothing import choose_df
from riskcore.models.splines import RestrictedCubic
from riskcore.schedules.history import MIXED_FEATURES, History, Rows

_VALUES_TO_BEND = 10  # a term with fewer distinct values stays a straight line
_SPLINES = ("restricted_cubic", "pspline")

Basis = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Shape:
    """One term's columns in the design matrix."""

    term: int
    basis: Basis | None  # of the standardised value; None for a straight line
    columns: slice


@dataclass(frozen=True, eq=False)
class Design:
    recipe: Recipe
    extras: tuple[Extra, ...]
    history: History  # of the training cohort
    centre: Floats
    scale: Floats
    shapes: Sequence[Shape] | None = None  # None: each term is one column
    penalty: Floats | None = None

    def history_of(self, people: Cohort) -> History:
        return self.recipe.history(people, self.extras)

    def matrix(self, history: History, rows: Rows) -> Floats:
        return self.expand(history.at(rows, self.centre, self.scale))

    def expand(self, X: Floats) -> Floats:
        if self.shapes is None:
            return X
        return np.column_stack(
            [s.basis(X[:, s.term]) if s.basis else X[:, s.term] for s in self.shapes]
        )

    @property
    def column_terms(self) -> Ints:
        """The term behind each column."""
        if self.shapes is None:
            return np.arange(len(self.centre))
        widths = [shape.columns.stop - shape.columns.start for shape in self.shapes]
        return np.repeat([shape.term for shape in self.shapes], widths)


def learns(cohort: Cohort, model: ModelSpec) -> bool:
    """Whether the design depends on who is in the training data."""
    mixed = MIXED_FEATURES.intersection(model.features)
    return bool(model.shape in _SPLINES or mixed or has_gaps(cohort))


def learn_design(
    cohort: Cohort,
    follow_up: FollowUp,
    model: ModelSpec,
    weight: Floats,
    before: float,
    recipe: Recipe,
    extras: tuple[Extra, ...],
) -> tuple[Design, Floats]:
    """The design, and its matrix for the follow-up. `weight` is per person; 0 holds out."""
    history = recipe.history(cohort, extras)
    known = history.values
    if before < np.inf:
        known = history.columns.compress(cohort.time < before - SAME_TIME, axis=1).T
    centre, scale = newton.centre_and_scale(known)
    for j, term in enumerate(history.terms):
        if term.endswith(":staleness"):  # it is 0 at every visit, and grows in between
            centre[j], scale[j] = 0, np.std(history.rates[j]) * recipe.learned.span or np.inf
    design = Design(recipe, extras, history, centre, scale)
    X = design.matrix(history, follow_up.rows)
    if model.shape in _SPLINES and history.terms:
        design = _learn_shapes(design, X, follow_up, model, weight)
    elif curves := {extra.term: extra.marker for extra in extras if extra.curve}:
        bases: list[Basis | None] = [
            RestrictedCubic((curve_knots(recipe, curves[term]) - centre[j]) / scale[j])
            if term in curves
            else None
            for j, term in enumerate(history.terms)
        ]
        design = replace(design, shapes=_shapes(range(len(bases)), bases))
    return design, design.expand(X)


def curve_knots(recipe: Recipe, marker: str) -> Floats:
    """Of an automatic curve: at the 5th, 50th and 95th percentiles of a normal marker at entry."""
    mean, sd = recipe.at_entry[marker]
    return mean + sd * np.array([-1.645, 0, 1.645])


def _shapes(terms: Iterable[int], bases: Sequence[Basis | None]) -> list[Shape]:
    edges = np.cumsum([0, *(basis(np.zeros(1)).shape[1] if basis else 1 for basis in bases)])
    return [Shape(int(term), bases[k], slice(*edges[k : k + 2])) for k, term in enumerate(terms)]


def _learn_shapes(
    design: Design, X: Floats, follow_up: FollowUp, model: ModelSpec, weight: Floats
) -> Design:
    sets, counts = follow_up.risk_sets(EVENT), weight[follow_up.rows.person]
    line = newton.maximise(
        partial(partial_likelihood, X, sets, counts),
        np.zeros(len(design.centre)),
        tolerance=newton.ROUGH,
    )
    # A term that repeats another would come back through its spline, so it goes first.
    terms = np.flatnonzero(line.free)
    if line.diverging is not None or not len(terms):
        return design
    training = X[counts > 0][:, terms].T
    bendable = [k for k, x in enumerate(training) if len(np.unique(x)) >= _VALUES_TO_BEND]
    bases: list[Basis | None] = [None] * len(terms)
    penalty = None
    if model.shape == "restricted_cubic":
        for k in bendable:
            bases[k] = RestrictedCubic.at_quantiles(training[k], model.knots)
    else:
        ranges = {k: (training[k].min(), training[k].max()) for k in bendable}
        reuse = follow_up.reuse(weight, EVENT) or 1.0
        best = choose_df(X[:, terms], sets, counts, line.coef[terms], ranges, reuse)
        bases, penalty = [term.spline for term in best.terms], best.penalty
    return replace(design, shapes=_shapes(terms, bases), penalty=penalty)
