"""Judge a saved model, unchanged, on another cohort."""

from collections.abc import Generator
from dataclasses import replace
from typing import get_args

import numpy as np

from riskcore.analyses.develop import fallbacks, performance, words
from riskcore.analyses.develop.columns import Columns, columns_at
from riskcore.analyses.develop.preparation import check_outcome
from riskcore.analyses.develop.provenance import fingerprint, outcome_of
from riskcore.analyses.develop.sample import Sample, commonest_first
from riskcore.analyses.develop.scores import predictions
from riskcore.analyses.develop.spec import DevelopSpec, Summary
from riskcore.analyses.develop.studies import default_times
from riskcore.core.arrays import Floats
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.core.words import listed
from riskcore.errors import SpecError
from riskcore.io import Loaded
from riskcore.models.equation import EVERYONE, ModelFile

RARE = 0.01  # the share of people in categories unknown to the model that it will put up with


def validate(
    model: ModelFile, spec: DevelopSpec, data: Loaded
) -> Generator[str, None, Result[DevelopSpec]]:
    _check_settings(spec, model)
    columns = columns_at(data, model.landmark, get_args(Summary))
    _check_columns(columns, model)
    own_data = fingerprint(columns, model.inputs) == model.fingerprint
    columns, imputes = columns.for_analysis(model.inputs, spec.predictors)
    thin = list(fallbacks.pooled_strata(columns))
    values = model.values({name: _recoded(columns, model, name, thin) for name in model.inputs})
    sample = replace(
        columns.sample(
            {name: values[name] for name in model.predictors}, model.levels, model.horizon
        ),
        kind=model.kind,
        efron=spec.model.ties == "efron",
        imputations=spec.predictors.imputations,
    )
    check_outcome(sample)
    if list(model.baseline_risk) != [EVERYONE]:
        sample = _with_homes(sample, columns, model)
    times = spec.evaluation.times or (default_times(sample) if model.kind == "cox" else ())
    sample = sample.tied_to(*times, sample.horizon)
    spec = spec.filled(
        data.spec,
        predictors={
            "missing": "impute" if imputes else "complete_cases",
            "landmark": model.landmark,
        },
        model={"kind": model.kind},
        evaluation={"horizon": model.horizon, "times": times},
    )
    yield "Applying the model"
    copies = predictions(model, sample, sample.complete(np.random.default_rng(spec.seed)))
    judged = yield from performance.judge(copies, spec)
    outcome = outcome_of(data.spec, columns)
    metrics = performance.metrics_table(
        [performance.metric_rows(judged.scores, sample)], judged.over_time
    )
    return Result(
        spec,
        words.validated(spec, model, judged.scores, outcome, own_data),
        {"metrics": metrics, **judged.tables, "ledger": columns.ledger_table()},
        judged.summary
        | {
            "model": model.model_dump(mode="json"),
            "outcome": outcome.model_dump(),
            "own_data": own_data,
            "fallbacks": thin,
        },
        (
            *thin,
            *performance.cautions(sample),
            *words.unlike(model, columns.inputs),
            *columns.notes,
        ),
    )


def _check_settings(spec: DevelopSpec, model: ModelFile) -> None:
    if not model.effects:
        raise SpecError("The saved model has no predictors, so there is nothing to validate.")
    own = spec.model
    conflicts = {
        "horizon": spec.evaluation.horizon not in (None, model.horizon),
        "landmark": spec.predictors.landmark not in (0, model.landmark),
        "kind": own.kind not in (None, model.kind),
        "selection": own.selection != "none",
        "candidates": spec.predictors.candidates,
        "transforms": spec.transforms,
        "splines": own.splines,
        "interactions": own.interactions,
        "force": own.force,
        "cut_at_horizon": own.cut_at_horizon,
        "added_value": spec.added_value.markers,
    }
    if key := next((key for key, given in conflicts.items() if given), None):
        raise SpecError(
            f"A saved model is judged as it is ({model.kind}, risk within "
            f"{duration(model.horizon)}), so '{key}' cannot be set. Take it out."
        )


def _check_columns(columns: Columns, model: ModelFile) -> None:
    for name, own in model.inputs.items():
        if name not in columns.inputs:
            raise SpecError(
                f"The model needs '{name}', which this cohort lacks. Give a column that name, and "
                "choose it as a predictor when reading the cohort."
            )
        if bool(own.levels) != (name in columns.levels):
            kind = "categories" if own.levels else "a number"
            raise SpecError(f"The model takes '{name}' as {kind}. Read it so in this cohort too.")
        marker, _, feature = name.rpartition(":")
        scale_matters = marker in columns.cohort.markers and feature not in ("latest", "max")
        if scale_matters and own.log != (name in columns.logged):
            raise SpecError(
                f"The model summarises '{marker}' {'after' if own.log else 'without'} taking its "
                "logarithm. Read it so in this cohort too."
            )


def _with_homes(sample: Sample, columns: Columns, model: ModelFile) -> Sample:
    """A stratum that is pooled here still gets the model's baseline risk for it, if it has one."""
    for name, followed in zip(sample.strata, sample.followed, strict=True):
        if followed and name not in model.baseline_risk:
            raise SpecError(
                f"The model has a baseline risk for the strata {', '.join(model.baseline_risk)}"
                f", and none for '{name}'. Give this cohort the same strata."
            )
    cohort = columns.cohort
    if cohort.stratum is None:
        return sample
    hosts = {rare: host for rare, host in columns.hosts.items() if rare not in model.baseline_risk}
    homes = tuple(hosts.get(name, name) for name in cohort.stratum_names)
    return replace(sample, home=cohort.stratum[columns.order], homes=homes)


def _recoded(columns: Columns, model: ModelFile, name: str, remarks: list[str]) -> Floats:
    """Categories are matched by name, as two cohorts may order them differently.

    Rare ones that the model does not know count as the commonest, which is added to `remarks`.
    """
    column, known = columns.inputs[name], model.inputs[name].levels
    if not known:
        return column
    levels = columns.levels[name]
    usual = levels[commonest_first(column[columns.order], len(levels))[0]]
    if unknown := [level for level in levels if level not in known]:
        people = np.isin(column, [levels.index(level) for level in unknown]).sum()
        if people > RARE * len(column) or usual not in known:
            raise SpecError(
                f"'{name}' has the category '{unknown[0]}', which the model does not know. "
                f"Recode it as one of: {', '.join(known)}."
            )
        remarks.append(
            f"The model does not know '{name}' as {listed(unknown)} ({people:,} of "
            f"{len(column):,} people), which was pooled with the commonest category, {usual}."
        )
    codes = np.array([*(known.index(own if own in known else usual) for own in levels), np.nan])
    return codes[np.nan_to_num(column, nan=-1).astype(int)]
