"""Settle every default, check the settings against the data, and look at the data first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.analyses.develop.build import Builder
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
from riskcore.models.building.terms import Linear, Term
from riskcore.models.equation import derive

MAX_PARAMETERS = 150
MAX_CELLS = 100_000_000  # people x parameters x imputations: each array of them is 0.8 GB
FEW_EVENTS = 5
CORRELATED = 0.7


@dataclass(frozen=True, eq=False)
class Prepared:
    spec: DevelopSpec  # with the defaults filled in
    columns: Columns
    builder: Builder
    missing: dict[str, Bools]  # by predictor, before anyone was left out for that


def prepare(spec: DevelopSpec, data: Loaded) -> Prepared:
    """The same spec and data always give the same imputations."""
    columns = columns_at(data, spec.predictors.landmark, spec.predictors.features)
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
    competing = (columns.cohort.status == COMPETING).any()
    logistic = spec.model.kind == "logistic" or (spec.model.kind is None and bool(competing))
    horizon = spec.evaluation.horizon or columns.default_horizon(for_every_group=logistic)
    if not spec.evaluation.horizon and horizon < (usual := columns.default_horizon(False)):
        why = listed([*data.spec.strata, *columns.cohort.ends_differ_by])
        shortened = (
            f"The horizon is {duration(horizon)} rather than {duration(usual)}: the length of "
            f"follow-up depends on {why}, and a logistic model needs every group to reach it."
        )
        columns = replace(columns, notes=(shortened, *columns.notes))
    sample = columns.sample({name: values[name] for name in wanted}, levels, horizon)
    if spec.model.cut_at_horizon:
        sample = sample.cut(sample.horizon)
    kind = spec.model.kind or ("logistic" if (sample.status == COMPETING).any() else "cox")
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
    replicates = spec.replicates or int(np.clip(500_000 // informative_events(sample), 25, 200))
    own = {"transforms": spec.transforms | transforms, "replicates": replicates}
    spec = spec.model_copy(update=own).filled(
        data.spec,
        predictors={"candidates": candidates, "missing": "impute" if imputes else "complete_cases"},
        model={"kind": kind},
        evaluation={"horizon": sample.horizon, "times": tuple(sorted(set(times)))},
    )
    return Prepared(spec, columns, builder, missing)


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
        raise SpecError("No predictor varies between people. Choose others as 'candidates'.")


def check_outcome(sample: Sample) -> None:
    if sample.kind == "cox" and (competing := np.count_nonzero(sample.status == COMPETING)):
        raise SpecError(
            f"{competing:,} people have a competing event. A Cox model would give the risk in a "
            "world without it, which is too high. Use a logistic model, which allows for competing "
            "events, or take out the cohort's competing codes to count them as censored."
        )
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
    events = int(sample.event.sum())
    if sample.kind == "cox":
        return events
    return min(events, int(np.count_nonzero(sample.outcomes.control_weight)))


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
    if events < max(2 * total, FEW_EVENTS):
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


def thin_categories(builder: Builder) -> Iterator[str]:
    sample = builder.sample
    for name in builder.candidates:
        column = builder.copies[0][name]
        values, level = np.unique(column, return_inverse=True)
        events = np.bincount(level, sample.event).astype(int)
        if (name in sample.levels or len(values) == 2) and events.min() < FEW_EVENTS:
            value = values[events.argmin()]
            label = sample.levels[name][int(value)] if name in sample.levels else f"{value:g}"
            yield (
                f"Events are too few to estimate the effect of '{name}' well: {events.min()} "
                f"where it is {label}. Consider merging categories, or leaving it out."
            )
