"""A built model as a file and as tables of coefficients."""

from typing import TypeVar

import numpy as np
import pandas as pd

from riskcore.analyses.develop.columns import Columns, sources
from riskcore.analyses.develop.preparation import Prepared
from riskcore.analyses.develop.provenance import fingerprint, outcome_of
from riskcore.models.equation import FEW_VALUES, Equation, Input, ModelFile
from riskcore.models.imputation import Pooled

T = TypeVar("T")


def model_file(
    prepared: Prepared, equation: Equation, shrinkage: float, rival_shrinkage: float
) -> ModelFile:
    spec, columns, builder = prepared.spec, prepared.columns, prepared.builder
    sample, needed = builder.sample, sources(equation.predictors, spec.transforms)
    if (shrinkage, rival_shrinkage) != (1, 1):
        equation = builder.shrunken(equation, shrinkage, rival_shrinkage)
    inputs = {name: _input(columns, name) for name in columns.inputs if name in needed}

    def by_stratum(baselines: dict[str, T]) -> dict[str, T]:
        known = {str(name): baselines[name] for name in np.compress(sample.followed, sample.strata)}
        return known | {rare: known[host] for rare, host in columns.hosts.items() if host in known}

    if competing := equation.competing:
        own = {"hazards": by_stratum(competing.hazards), "shrinkage": rival_shrinkage}
        competing = competing.model_copy(update=own)
    return ModelFile(
        format="riskcore model",
        format_version=2,
        outcome=outcome_of(spec.cohort, columns),
        fingerprint=fingerprint(prepared.at_risk, inputs),
        kind=equation.kind,
        effects=equation.effects,
        centre=equation.centre,
        baseline_risk=by_stratum(equation.baseline_risk),
        competing=competing,
        horizon=sample.horizon,
        landmark=columns.landmark,
        shrinkage=shrinkage,
        inputs=inputs,
        transforms={name: own for name, own in spec.transforms.items() if name in needed},
    )


def _input(columns: Columns, name: str) -> Input:
    x, levels = columns.inputs[name], columns.levels.get(name, ())
    marks = np.nanquantile(x, [0.01, 0.5, 0.99], method="nearest")
    low, typical, high = (float(f"{mark:.4g}") for mark in marks)
    seen, people = np.unique(x[~np.isnan(x)].round(10), return_counts=True)
    # The mean, SD or change of a code can take values that nobody here happens to have.
    summary = columns.landmark and name.endswith((":mean", ":sd", ":change"))
    is_code = not levels and not summary and len(seen) <= FEW_VALUES
    return Input(
        levels=levels,
        log=name in columns.logged,
        values=tuple(seen) if is_code else (),
        low=low,
        typical=seen[people.argmax()] if levels or is_code else typical,
        high=high,
    )


def coefficients(prepared: Prepared, equation: Equation, pooled: Pooled) -> pd.DataFrame:
    """`term` is named after the column; `label` also shows where its logarithm was taken."""
    strata, intercepts = prepared.builder.sample.strata, []
    if equation.kind == "logistic":
        intercepts = [f"intercept ({name})" for name in strata] if strata[1:] else ["intercept"]
    shown = {name: f"ln({name})" for name in prepared.columns.logged}
    term, label = (
        [*intercepts, *(label for term in equation.terms for label in term.labels(names))]
        for names in ({}, shown)
    )
    lower, upper = pooled.interval
    return pd.DataFrame(
        {
            "term": pd.Series(term, dtype=object),
            "estimate": pooled.estimate,
            "se": pooled.se,
            "lower": lower,
            "upper": upper,
            "label": pd.Series(label, dtype=object),
            "missing_information": pooled.missing_information,
        }
    )
