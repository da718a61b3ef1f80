"""A closer look at a fitted model: one predictor's shape, and the people who sway it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.curves import usual_range
from riskcore.core.arrays import Floats
from riskcore.errors import FitError
from riskcore.models.building.mfp import best_powers, most_powers
from riskcore.models.building.selection import p_value
from riskcore.models.building.terms import Linear, Powers, Steps, Term, spline_term
from riskcore.models.equation import Equation, Score

SEARCHED = 25_000  # rows
INFLUENTIAL = 0.5  # standard errors by which one person moves a coefficient


def continuous(builder: Builder) -> list[str]:
    numbers = (name for name in builder.candidates if name not in builder.sample.levels)
    return [name for name in numbers if most_powers(builder.copies[0][name]) == 2]


def strongest(builder: Builder, equation: Equation) -> str | None:
    """The continuous candidate whose effect varies most between people."""
    spread = {effect.term.name: effect(builder.copies[0]).std() for effect in equation.effects}
    return max(continuous(builder), key=lambda name: spread.get(name, 0), default=None)


def shapes(builder: Builder, terms: Sequence[Term], name: str, logged: bool) -> pd.DataFrame:
    """Risk along one predictor under five codings, with the model's other terms held at their mean.

    Its own interactions are left out. With strata, the risk is that of the largest one.
    """
    sample, x = builder.sample, builder.values[name]
    others = [term for term in terms if name not in term.predictors]
    own = next((term for term in terms if term.name == name and isinstance(term, Powers)), None)

    def steps(count: int) -> Steps:
        cuts = np.unique(np.quantile(x, np.arange(1, count) / count))
        return Steps(name=name, cuts=tuple(cuts[cuts < x.max()]) or (float(x.min()),))

    def along(score: Score) -> Floats:
        return score.effects[-1]({name: grid}) - score.effects[-1](builder.values).mean()

    codings = {
        "linear": Linear(name=name),
        "fractional polynomial": own or _powers(builder, others, name),
        "spline": spline_term(name, x, builder.spec.knots),
        "tenths": steps(10),
        "split at the median": steps(2),
    }
    grid = usual_range(x, 200)
    stratum = next(sample.strata[code] for code in sample.largest_first if sample.followed[code])
    tables = []
    for coding, term in codings.items():
        if term is None:
            continue
        try:
            equation, _ = builder.estimate([*others, term])
        except FitError:  # as when a tenth has no event
            continue
        rival = along(equation.competing) if equation.competing else None
        risk = equation.risk(along(equation), [stratum], rival=rival)
        table = {"value": np.exp(grid) if logged else grid, "risk": risk}
        tables.append(
            pd.DataFrame({"predictor": name, "stratum": stratum, "coding": coding} | table)
        )
    return pd.concat(tables, ignore_index=True)


def _powers(builder: Builder, others: Sequence[Term], name: str) -> Term | None:
    """One power, unless two fit clearly better. A picture can do with part of a large cohort."""
    x, rows = builder.values[name], np.arange(len(builder.sample))
    if len(x) > SEARCHED:
        rows = np.union1d(rows[:: -(-len(rows) // SEARCHED)], builder.copies[0][name].argmin())
        part = {key: column[rows] for key, column in builder.copies[0].items()}
        builder = replace(builder, sample=builder.sample.take(rows), copies=[part])
    try:
        fitter = builder.fitter
        line = fitter.fit([*others, Linear(name=name)])
    except FitError:  # the part may lack the events of a rare category
        return None
    one, two = (best_powers(fitter, line, name, degree) for degree in (1, 2))
    enough = p_value(fitter.chi_square(two, one, name), 2) > builder.spec.alpha
    return (one if enough else two).terms[-1]


def influence(builder: Builder, terms: Sequence[Term], se: Floats) -> Floats:
    """DFBETAS, people by coefficients: about how many standard errors each person adds to each."""
    fits = builder.fits(terms)
    moved = sum(fit.dfbeta() @ fit.to_own_units.T for fit in fits) / len(builder.copies)
    return (moved / se)[:, len(builder.sample.likelihood.start) :]
