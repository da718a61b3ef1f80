"""What the page asks for on demand, about a result that it already has."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.analyses.develop import diagnostics
from riskcore.analyses.develop.preparation import prepare
from riskcore.analyses.develop.spec import DevelopSpec
from riskcore.core.result import Result
from riskcore.io import Loaded
from riskcore.models.equation import ModelFile


def with_shapes_of(name: object, result: Result[DevelopSpec], data: Loaded) -> Result[DevelopSpec]:
    """The result with another predictor's curves, which need no new model."""
    table = result.tables.get("shapes")
    if table is None or name not in result.summary["continuous"] or name == table.predictor.iloc[0]:
        return result
    name = str(name)
    prepared, terms = (
        prepare(result.spec, data),
        ModelFile.model_validate(result.summary["model"]).terms,
    )
    table = diagnostics.shapes(prepared.builder, terms, name, name in prepared.columns.logged)
    return replace(result, tables=result.tables | {"shapes": table})


def most_influential(
    model: ModelFile, spec: DevelopSpec, data: Loaded, count: int = 10
) -> pd.DataFrame:
    """Holds ids, so it is for the screen only."""
    prepared = prepare(spec, data)
    builder, labels = prepared.builder, [x for t in model.terms for x in t.labels(model.shown)]
    moves = diagnostics.influence(builder, model.terms, builder.estimate(model.terms)[1].se)
    people = np.argsort(-np.abs(moves).max(axis=1))[:count]
    term = np.abs(moves[people]).argmax(axis=1)
    return pd.DataFrame(
        {
            "Person": prepared.columns.cohort.ids[prepared.columns.order[people]],
            "Term": np.take(labels, term),
            "Moves it by, in standard errors": moves[people, term].round(2),
        }
    )
