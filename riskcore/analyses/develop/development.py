"""Build one model and describe it; then correct the description by the bootstrap."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.analyses.develop import (
    added,
    curves,
    diagnostics,
    fallbacks,
    performance,
    presentation,
    words,
)
from riskcore.analyses.develop import preparation as checks
from riskcore.analyses.develop.bootstrap import Validation
from riskcore.analyses.develop.by_hand import by_hand
from riskcore.analyses.develop.preparation import Prepared
from riskcore.analyses.develop.scores import c_index, corrected, pooled, predictions
from riskcore.analyses.develop.spec import DevelopSpec, Strategy
from riskcore.core.result import Result
from riskcore.models.building.selection import Move, p_value
from riskcore.models.building.terms import Term
from riskcore.models.equation import Equation


@dataclass(frozen=True, eq=False)
class Development:
    """All that does not depend on the bootstrap."""

    prepared: Prepared
    equation: Equation
    judged: performance.Judged
    gains: pd.DataFrame | None  # of the new marker, by metric
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]
    notes: tuple[str, ...]

    def result(self, validation: Validation | None = None) -> Result[DevelopSpec]:
        spec, sample = self.prepared.spec, self.prepared.builder.sample
        scores, gains = self.judged.scores, self.gains
        tables, summary, notes = dict(self.tables), dict(self.summary), self.notes
        shrinkage = rival_shrinkage = 1.0
        if validation and validation.usable:
            optimism = validation.optimism
            scores = pd.concat([scores, corrected(scores, optimism.optimism.drop("oe_ratio"))])
            if gains is not None:
                gains = validation.refitted_intervals(gains)
                gains = pd.concat([gains, corrected(gains, optimism.optimism)])
            tables["optimism"] = optimism.reset_index()
            tables["stability"] = validation.stability(list(tables["candidates"].predictor))
            summary["shrinkage"] = validation.shrinkage
            summary["resamples"] = len(validation.done)
            summary["failed_resamples"] = validation.failures.total()
            if spec.evaluation.shrink and self.equation.effects:
                shrinkage = validation.shrinkage
                if (slope := scores.estimate.get("competing_slope_corrected")) is not None:
                    rival_shrinkage = float(np.nan_to_num(slope).clip(0, 1))
        model = presentation.model_file(self.prepared, self.equation, shrinkage, rival_shrinkage)
        if validation:
            notes = (*words.after_bootstrap(validation, model), *notes)
        rows = [performance.metric_rows(scores, sample)]
        if gains is not None:
            rows.append(performance.metric_rows(gains, sample, added.WITH, added.WITHOUT))
        tables = {"metrics": performance.metrics_table(rows, self.judged.over_time)} | tables
        simplified = by_hand(model, self.prepared.builder)
        summary |= simplified.summary | {"model": model.model_dump(mode="json")}
        answer, notes = words.built(spec, model, scores), (*notes, *simplified.notes)
        return Result(spec, answer, tables | simplified.tables, summary, notes)


def develop(prepared: Prepared) -> Generator[str, None, Development]:
    """Yields what it is doing."""
    spec, builder, sample = prepared.spec, prepared.builder, prepared.builder.sample
    logged = prepared.columns.logged
    yield "Fitting the model"
    builder.full.refuse_redundant()
    selection = builder.select(spec.model.selection)
    equation, estimates = builder.estimate(selection.fit.terms)
    judged = yield from performance.judge(predictions(equation, sample, builder.copies), spec)

    coefficients = presentation.coefficients(prepared, equation, estimates)
    sway = np.abs(diagnostics.influence(builder, equation.terms, estimates.se))
    moves = pd.DataFrame(list(selection.moves), columns=list(Move._fields))
    tables = judged.tables | {
        "coefficients": coefficients.assign(schedule=performance.MODEL, landmark=np.nan)[
            ["schedule", "landmark", *coefficients]
        ],
        "candidates": checks.candidate_table(prepared),
        "correlations": checks.correlated_pairs(builder),
        "selection": moves.assign(
            p=[p_value(move.chi_square, move.df) for move in selection.moves]
        ),
        "influence": pd.DataFrame(
            {
                "term": coefficients.label[len(sample.likelihood.start) :].to_numpy(),
                "largest": sway.max(axis=0),
                "people": (sway > diagnostics.INFLUENTIAL).sum(axis=0),
            }
        ),
        "ledger": prepared.columns.ledger_table(),
    }
    strategies = []
    for strategy in dict.fromkeys((*spec.model.compare, spec.model.selection)):
        yield "Comparing strategies"
        chosen = selection if strategy == spec.model.selection else builder.select(strategy)
        strategies.append(_strategy(prepared, strategy, chosen.fit.terms))
    tables["strategies"] = pd.concat(strategies, ignore_index=True)
    if name := spec.model.shape_of or diagnostics.strongest(builder, equation):
        yield "Comparing shapes"
        tables["shapes"] = diagnostics.shapes(builder, equation.terms, name, name in logged)
    gains = None
    if spec.added_value.markers:
        yield "Adding the marker"
        gains = _add_marker(prepared, tables)

    thin = [
        *fallbacks.pooled_strata(prepared.columns),
        *fallbacks.thin_categories(builder, sample.values, logged, "events"),
    ]
    if equation.competing and equation.effects:
        rival, ridge = builder.competing(equation.terms)
        tables["competing_coefficients"] = presentation.coefficients(prepared, equation, rival)
        thin += fallbacks.thin_categories(
            builder.rival, equation.predictors, logged, "competing events"
        )
        thin += [fallbacks.competing_ridge(builder)] * ridge

    per_parameter = checks.informative_events(sample) / tables["candidates"].parameters.sum()
    notes = [
        *words.before_fitting(per_parameter, tables["correlations"]),
        *thin,
        *words.misfit(spec, judged.summary["hosmer_lemeshow"]["p"]),
        *words.swayed(tables["influence"]),
        *["Selection did not settle on one model; the last is shown."] * (not selection.stable),
        *performance.cautions(sample),
        *prepared.columns.notes,
    ]
    summary = judged.summary | {
        "fallbacks": thin,
        "events_per_parameter": float(per_parameter),
        "continuous": list(dict.fromkeys(filter(None, (*diagnostics.continuous(builder), name)))),
    }
    prepared = replace(prepared, spec=spec.filled(spec.cohort, model={"shape_of": name}))
    return Development(prepared, equation, judged, gains, tables, summary, tuple(notes))


def _strategy(prepared: Prepared, strategy: Strategy, terms: Sequence[Term]) -> pd.DataFrame:
    """Its coefficients, then its apparent C."""
    builder = prepared.builder
    equation, estimates = builder.estimate(terms)
    c = c_index(predictions(equation, builder.sample, builder.copies))
    rows = [
        presentation.coefficients(prepared, equation, estimates),
        c.assign(term="harrell_c", label="C"),
    ]
    table = pd.concat([part for part in rows if len(part)]).assign(strategy=strategy)
    return table.reindex(columns=["strategy", "term", "label", "estimate", "se", "lower", "upper"])


def _add_marker(prepared: Prepared, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Adds to `tables`, and returns the gains."""
    builder, spec = prepared.builder, prepared.spec.added_value
    sample, pair = builder.sample, added.rivals(builder, spec, strict=True)
    old, new = (predictions(equation, sample, builder.copies) for equation in (pair.old, pair.new))
    both = {added.WITHOUT: old, added.WITH: new}
    benefit = [tables["net_benefit"], curves.decision_curves(both)]
    tables["net_benefit"] = pd.concat(benefit).drop_duplicates(
        ["schedule", "threshold"], ignore_index=True
    )
    tables["marker_tests"] = pair.tests
    tables["marker_models"] = pd.concat(
        c_index(copies).assign(model=name, predictors=", ".join(copies[0].equation.predictors))
        for name, copies in both.items()
    ).reset_index()[["model", "predictors", "metric", "estimate", "lower", "upper"]]
    tables["reclassification"] = added.reclassification_table(old, new, spec.cutoffs)
    return pooled([pair.scores(sample, copy) for copy in builder.copies])
