"""The fitted models: coefficients, hazard ratios, shapes, and whether hazards are proportional."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT
from riskcore.evaluation.coefficients import COLUMNS, coefficient_rows
from riskcore.evaluation.comparison import Comparison
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.risk_models.follow_up import visit_intervals
from riskcore.evaluation.risk_models.hazard_fit import HazardFit
from riskcore.metrics.influence import Z95
from riskcore.models import newton
from riskcore.models.cox.partial import partial_likelihood, sum_over_sets
from riskcore.models.cox.residuals import (
    proportional_hazards_test,
    schoenfeld_residuals,
    transformed_time,
)
from riskcore.models.splines import PSpline
from riskcore.schedules.history import FEATURES
from riskcore.schedules.schedule import Schedule

ALL_TERMS = "All terms together"
TABLES = {
    "coefficients": COLUMNS,
    "hazard_ratios": ["schedule", "term", "per", "estimate", "lower", "upper"],
    "shapes": ["schedule", "term", "df", "value", "estimate", "lower", "upper"],
    "proportional_hazards": ["schedule", "term", "chi_square", "df", "p"],
    "schoenfeld": ["schedule", "term", "time", "events", "estimate", "lower", "upper"],
}
_EVENTS_PER_POINT = 10  # residuals are shown as means, as one of them would be one person's data

Rows = list[tuple[Any, ...]]


def model_rows(evaluator: LandmarkEvaluator, pair: tuple[Schedule, Prediction]) -> dict[str, Rows]:
    """One schedule's rows of each of TABLES."""
    schedule, prediction = pair
    coefficients: Rows = list(coefficient_rows(evaluator, schedule.name, prediction))
    if not prediction.effects or not prediction.effects[-1].coef.size:
        return {"coefficients": coefficients}
    effects = prediction.effects[-1]
    found = {"hazard_ratios": _hazard_ratios(effects), "shapes": _shapes(effects)}
    if evaluator.cohort.weight is None:  # the score test has no version for sampling weights
        found |= _proportionality(evaluator, effects)
    rows = {table: [(schedule.name, *row) for row in own] for table, own in found.items()}
    return rows | {"coefficients": coefficients}


def model_tables(found: list[dict[str, Rows]]) -> dict[str, pd.DataFrame]:
    return {
        table: pd.DataFrame([row for own in found for row in own.get(table, ())], columns=columns)
        for table, columns in TABLES.items()
    }


def chosen_terms(found: Comparison) -> dict[str, list[str]]:
    """By schedule: the scales and further terms of its automatic model, as fitted to everyone."""
    chosen = {}
    for name, prediction in zip(found.planned.names, found.predictions, strict=True):
        for effects in prediction.effects[-1:]:
            scales = effects.trainer.design.recipe.scales
            chosen[name] = [f"{marker} as {own.name(marker)}" for marker, own in scales.items()] + [
                f"{'a curve in ' * extra.curve}the {FEATURES[extra.feature]} of {extra.marker}"
                for extra in effects.fit.extras
            ]
    return {name: terms for name, terms in chosen.items() if terms}


def _hazard_ratios(effects: HazardFit) -> Rows:
    """Per 1, or per a power of ten nearer the term's SD. Averaged over landmarks if they drift."""
    design, (coef, covariance) = effects.trainer.design, effects.averaged()
    rows = []
    for j, term, scale in effects.straight_terms():
        step = 10.0 ** np.round(np.log10(scale)) if not 0.15 < scale < 3 else 1.0
        if step < 1 and np.ptp(design.history.values[:, design.column_terms[j]]) >= 1:
            step = 1.0  # a rare category has a small SD, but nobody is a tenth in it
        ends = coef[j] + Z95 * np.sqrt(covariance[j, j]) * np.array([0, -1, 1])
        rows.append((term, step, *np.exp(ends * step / scale)))
    return rows


def _shapes(effects: HazardFit) -> Rows:
    """Each spline's hazard ratio against the median, over the middle 96% of values."""
    design, (coef, covariance) = effects.trainer.design, effects.averaged()
    if design.shapes is None:
        return []
    raw = design.history.at(effects.trainer.follow_up.rows)
    rows: Rows = []
    for shape in design.shapes:
        term, own = shape.term, shape.columns
        if shape.basis is None or own.stop - own.start == 1:
            continue
        low, middle, high = np.quantile(raw[:, term], [0.02, 0.5, 0.98])
        values = np.append(np.linspace(low, high, 40), middle)
        columns = shape.basis((values - design.centre[term]) / design.scale[term])
        contrast = columns[:-1] - columns[-1]
        se = np.sqrt(np.maximum(((contrast @ covariance[own, own]) * contrast).sum(axis=1), 0))
        ends = np.exp(contrast @ coef[own] + Z95 * np.outer([0, -1, 1], se))
        df = shape.basis.df if isinstance(shape.basis, PSpline) else own.stop - own.start
        rows += [(design.history.terms[term], df, *row) for row in zip(values, *ends, strict=False)]
    return rows


def _proportionality(evaluator: LandmarkEvaluator, effects: HazardFit) -> dict[str, Rows]:
    """In a time-dependent Cox model with the same terms as straight lines.

    Stacked landmarks count an event several times, so the test does not apply to them.
    """
    design = effects.trainer.design
    spells = visit_intervals(evaluator.cohort, effects.trainer.follow_up.on_age)
    sets, weight = spells.risk_sets(EVENT), np.ones(len(spells.stop))
    X = design.history.at(spells.rows, design.centre, design.scale)
    top = newton.maximise(
        lambda coef: partial_likelihood(X, sets, weight, coef), np.zeros(X.shape[1])
    )
    events, terms = np.count_nonzero(sets.event), np.flatnonzero(top.free)
    if top.diverging is not None or not len(terms) or events < 2 * _EVENTS_PER_POINT:
        return {}
    X, coef = np.ascontiguousarray(X[:, terms]), top.coef[terms]
    sums, names = sum_over_sets(X, sets, weight, coef), [design.history.terms[j] for j in terms]
    groups = [[j] for j in range(len(terms))] + [list(range(len(terms)))]
    chi_square = proportional_hazards_test(
        X, sets, weight, sums, transformed_time(sets, weight), groups
    )
    tests = [
        (name, value, len(group), chdtrc(len(group), value))
        for name, value, group in zip([*names, ALL_TERMS], chi_square, groups, strict=True)
    ]

    covariance = top.covariance()[np.ix_(terms, terms)]
    scaled = schoenfeld_residuals(X, sets, sums) @ covariance * events + coef
    return {
        "proportional_hazards": tests,
        "schoenfeld": _binned(names, spells.stop[sets.event], scaled / design.scale[terms]),
    }


def _binned(names: list[str], time: Floats, scaled: Floats) -> Rows:
    rows: Rows = []
    for group in np.array_split(np.argsort(time), min(15, len(time) // _EVENTS_PER_POINT)):
        mean = scaled[group].mean(axis=0)
        reach = Z95 * scaled[group].std(axis=0, ddof=1) / np.sqrt(len(group))
        rows += [
            (name, time[group].mean(), len(group), *ends)
            for name, *ends in zip(names, mean, mean - reach, mean + reach, strict=True)
        ]
    return rows
