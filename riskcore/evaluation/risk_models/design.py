"""How histories become a design matrix. All of it is learned from the training people alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.models import newton
from riskcore.models.cox.partial import partial_likelihood
from riskcore.models.cox.smoothing import choose_df
from riskcore.models.imputation import learn_imputer
from riskcore.models.mixed import Lines, fit_lines
from riskcore.models.splines import RestrictedCubic
from riskcore.schedules.history import MIXED_FEATURES, History, Rows, build_history

_VALUES_TO_BEND = 10  # a term with fewer distinct values stays a straight line

Basis = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Shape:
    """One term's columns in the design matrix."""

    term: int
    basis: Basis | None  # of the standardised value; None for a straight line
    columns: slice


@dataclass(frozen=True, eq=False)
class Design:
    history_of: Callable[[Cohort], History]
    history: History  # of the training cohort
    centre: Floats
    scale: Floats
    shapes: Sequence[Shape] | None = None  # None: each term is one column
    penalty: Floats | None = None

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
    return bool(model.shape != "linear" or mixed or has_gaps(cohort))


def has_gaps(cohort: Cohort) -> bool:
    return any(np.isnan(column).any() for column in _baseline(cohort))


def learn_design(
    cohort: Cohort, follow_up: FollowUp, model: ModelSpec, weight: Floats, before: float
) -> tuple[Design, Floats]:
    """The design, and its matrix for the follow-up. `weight` is per person; 0 holds out."""
    complete = _learn_completion(cohort, weight > 0) if has_gaps(cohort) else None
    lines: dict[str, Lines] = {}
    if MIXED_FEATURES.intersection(model.features):
        seen = cohort.time <= before
        for name, values in cohort.markers.items():
            if name not in cohort.levels:
                lines[name] = fit_lines(
                    cohort.person[seen], cohort.time[seen], values[seen], weight
                )

    def history_of(people: Cohort) -> History:
        people = complete(people) if complete else people
        if follow_up.on_age:
            return build_history(people, model.features, None, lines)
        fixed_age = follow_up.landmarks is None
        return build_history(people, model.features, "at_entry" if fixed_age else "current", lines)

    history = history_of(cohort)
    known = history.values
    if before < np.inf:
        known = history.columns.compress(cohort.time < before - SAME_TIME, axis=1).T
    centre, scale = newton.centre_and_scale(known)
    design = Design(history_of, history, centre, scale)
    X = design.matrix(history, follow_up.rows)
    if model.shape != "linear" and history.terms:
        design = _learn_shapes(design, X, follow_up, model, weight)
        X = design.expand(X)
    return design, X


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
    edges = np.cumsum([0, *(basis(np.zeros(1)).shape[1] if basis else 1 for basis in bases)])
    shapes = [Shape(int(term), bases[k], slice(*edges[k : k + 2])) for k, term in enumerate(terms)]
    return replace(design, shapes=shapes, penalty=penalty)


def _baseline(cohort: Cohort) -> list[Floats]:
    first = [values.take(cohort.first_visit) for values in cohort.markers.values()]
    return [*first, *cohort.fixed.values()]


def _learn_completion(cohort: Cohort, training: np.ndarray) -> Callable[[Cohort], Cohort]:
    """Fill missing baseline values from a person's other baseline values, never an outcome."""

    def table(people: Cohort) -> Floats:
        return np.column_stack([*_baseline(people), *([] if people.age is None else [people.age])])

    known = table(cohort)
    levels = [len(cohort.levels.get(name, ())) for name in (*cohort.markers, *cohort.fixed)]
    levels += [0] * (known.shape[1] - len(levels))
    # The draws only start the chained equations; what they fill in is their best guess.
    imputer = learn_imputer(known[training], levels, np.random.default_rng(0))

    def complete(people: Cohort) -> Cohort:
        columns = iter(imputer.apply(table(people)).T)
        markers = {name: values.copy() for name, values in people.markers.items()}
        for values in markers.values():
            values[people.first_visit] = next(columns)
        return replace(
            people, markers=markers, fixed={name: next(columns) for name in people.fixed}
        )

    return complete
