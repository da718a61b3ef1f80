"""Settle every default, check the settings against the data, and look at the data first."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.analyses.develop.build import LEAST_EVENTS, Builder
from riskcore.analyses.develop.columns import Columns, columns_at, default_candidates, sources
from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.spec import DevelopSpec
from riskcore.analyses.develop.studies import default_times
from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import COMPETING
from riskcore.core.spec import duration
from riskcore.core.words import listed
from riskcore.errors import FitError, SpecError
from riskcore.io import Loaded
from riskcore.models.building.mfp import most_powers
from riskcore.models.building.prior import FEW_EVENTS
from riskcore.models.building.terms import Linear, Term
from riskcore.models.equation import Kind, derive

MAX_PARAMETERS = 150
MAX_CELLS = 100_000_000  # people x parameters x imputations: each array of them is 0.8 GB
CORRELATED = 0.7


@dataclass(frozen=True, eq=False)
class Prepared:
    spec: DevelopSpec  # with the defaults filled in
    at_risk: Columns  # before anyone was left out for a missing value
    columns: Columns
    builder: Builder
    replicates: int
    missing: dict[str, Bools]  # by predictor, before anyone was left out for that


def prepare(spec: DevelopSpec, data: Loaded) -> Prepared:
    """The same spec and data always give the same imputations."""
    columns = at_risk = columns_at(data, spec.predictors.landmark, spec.predictors.features)
    candidates = spec.predictors.candidates or default_candidates(columns, spec.transforms)
    candidates = tuple(dict.fromkeys(candidates))
    wanted = dict.fromkeys((*candidates, *spec.added_value.markers, *spec.added_value.replaces))
    values, levels, _ = derive(columns.inputs, columns.levels, (), spec.transforms)
    _check_names(spec, candidates, [*columns.inputs, *spec.transforms], set(levels))

    missing = {name: np.isnan(values[name]) for name in wanted}
    needed = sources(wanted, spec.transforms)
    columns, imputes = columns.for_analysis(needed, spec.predictors)
    transforms = {name: own for name, own in spec.transforms.items() if name in needed}
    values, levels, transforms = derive(columns.inputs, columns.levels, columns.logged, transforms)
    usual_kind: Kind = "logistic" if (columns.cohort.status == COMPETING).any() else "cox"
    kind = usual_kind if spec.model.kind is None else spec.model.kind
    horizon = spec.evaluation.horizon
    if horizon is None:
        horizon = columns.default_horizon(for_every_group=kind == "logistic")
    if spec.evaluation.horizon is None and horizon < (usual := columns.default_horizon(False)):
        why = listed([*data.spec.strata, *columns.cohort.ends_differ_by])
        shortened = (
            f"The horizon is {duration(horizon)} rather than {duration(usual)}: the length of "
            f"follow-up depends on {why}, and a logistic model needs every group to reach it."
        )
        columns = replace(columns, notes=(shortened, *columns.notes))
    sample = columns.sample({name: values[name] for name in wanted}, levels, horizon)
    if spec.model.cut_at_horizon:
        sample = sample.cut(sample.horizon)
    sample = replace(
        sample,
        kind=kind,
        efron=spec.model.ties == "efron",
        imputations=spec.predictors.imputations,
    )
    check_outcome(sample)
    times = spec.evaluation.times or (default_times(sample) if kind == "cox" else ())
    sample = sample.tied_to(*times, sample.horizon)
    builder = Builder(sample, [_without_gaps(sample)], spec.model, candidates)
    _check_size(builder, sample.imputations if imputes else 1)
    builder = replace(builder, copies=sample.complete(np.random.default_rng(spec.seed)))

    # The correction's Monte Carlo variance falls with events as it does with resamples.
    enough = int(np.clip(500_000 // informative_events(sample), 25, 200))
    replicates = enough if spec.replicates is None else spec.replicates
    own = {"transforms": spec.transforms | transforms, "replicates": replicates}
    spec = spec.model_copy(update=own).filled(
        data.spec,
        predictors={"candidates": candidates, "missing": "impute" if imputes else "complete_cases"},
        model={"kind": kind},
        evaluation={"horizon": sample.horizon, "times": tuple(sorted(set(times)))},
    )
    return Prepared(spec, at_risk, columns, builder, replicates, missing)


def _without_gaps(sample: Sample) -> dict[str, Floats]:
    """Each predictor's measured values alone: enough to count its parameters."""
    return {name: column[~np.isnan(column)] for name, column in sample.values.items()}


def _check_names(
    spec: DevelopSpec, candidates: tuple[str, ...], available: list[str], categories: set[str]
) -> None:
    model, added = spec.model, spec.added_value
    numbers = [name for name in candidates if name not in categories]
    choices = {
        "candidates": (candidates, available),
        "markers": (added.markers, available),
        "replaces": (added.replaces, available),
        "force": (model.force, [*candidates, *(" × ".join(pair) for pair in model.interactions)]),
        "interactions": ([name for pair in model.interactions for name in pair], candidates),
        "splines": (model.splines, numbers + [n for n in added.markers if n not in categories]),
        "shape_of": ([model.shape_of] if model.shape_of else [], numbers),
    }
    for key, (names, allowed) in choices.items():
        if unknown := [name for name in names if name not in allowed]:
            raise SpecError(
                f"'{key}' cannot name '{unknown[0]}'. Choose among: {', '.join(allowed) or 'none'}."
            )
    pairs = [frozenset(pair) for pair in model.interactions]
    if len(set(pairs)) < len(pairs) or any(len(pair) < 2 for pair in pairs):
        raise SpecError("Each interaction must be of two different predictors, and be given once.")
    if not candidates:
        raise SpecError("No predictor varies between people. Choose other candidates.")


def check_outcome(sample: Sample) -> None:
    if problem := sample.outcomes.problem:
        raise SpecError(
            f"{problem} The horizon is {duration(sample.horizon)}, and the longest follow-up "
            f"{duration(float(sample.time.max()))}."
        )


def _parameters(builder: Builder, term: Term) -> int:
    """A fractional polynomial spends one on each power as well as on each coefficient."""
    if builder.spec.selection == "mfp" and isinstance(term, Linear):
        return 2 * most_powers(builder.copies[0][term.name]) or 1
    return len(term.labels({}))


def informative_events(sample: Sample) -> int:
    """For a logistic model, the smaller of the two outcome groups."""
    return min(int(outcome.sum()) for outcome in sample.informative)


def _check_size(builder: Builder, copies: int) -> None:
    sample = builder.sample
    cost = {term.name: _parameters(builder, term) for term in builder.terms}
    total, events = sum(cost.values()), informative_events(sample)
    costliest = sorted(cost, key=cost.__getitem__, reverse=True)
    largest = ", ".join(f"'{name}' takes {cost[name]}" for name in costliest[:3])
    if total > MAX_PARAMETERS:
        raise SpecError(
            f"The candidates need {total} parameters ({largest}), and the limit is "
            f"{MAX_PARAMETERS}. Choose fewer, or merge categories."
        )
    if events < max(LEAST_EVENTS * total, FEW_EVENTS):
        raise FitError(
            f"Too few events: {events} for {total} candidate parameters ({largest}). No model "
            "can be trusted with under two events each, and ten are advised. Choose fewer "
            "candidates, or merge categories."
        )
    if len(sample) * (total + len(sample.strata)) * copies > MAX_CELLS:
        raise SpecError(
            f"People × parameters × imputations is limited to {MAX_CELLS:,}, and this is "
            f"{len(sample):,} × {total + len(sample.strata)} × {copies}. Choose fewer candidates "
            "or imputations."
        )


def candidate_table(prepared: Prepared) -> pd.DataFrame:
    builder = prepared.builder
    gaps = [np.any([prepared.missing[n] for n in t.predictors], axis=0) for t in builder.terms]
    return pd.DataFrame(
        {
            "predictor": [term.name for term in builder.terms],
            "coding": [term.coding for term in builder.terms],
            "parameters": [_parameters(builder, term) for term in builder.terms],
            "missing": np.sum(gaps, axis=1),
            "missing_share": np.mean(gaps, axis=1),
        }
    )


def correlated_pairs(builder: Builder) -> pd.DataFrame:
    """By Spearman's correlation, among the candidates that are numbers or have two levels."""
    names = [n for n in builder.candidates if len(builder.sample.levels.get(n, ())) <= 2]
    every = max(1, len(builder.sample) // 20_000)  # more people would not move the second decimal
    frame = pd.DataFrame({name: builder.copies[0][name][::every] for name in names})
    r = frame.rank().corr().to_numpy()
    high = zip(*np.nonzero(np.triu(np.abs(r) >= CORRELATED, 1)), strict=True)
    pairs = sorted(((names[i], names[j], r[i, j]) for i, j in high), key=lambda p: -abs(p[2]))
    return pd.DataFrame(pairs, columns=["first", "second", "correlation"])
