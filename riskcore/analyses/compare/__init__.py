"""Compare schedules on a finished cohort: section 4 of the 2015 paper, with a verdict."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.analyses.compare import describe, evidence, fits, sensitivity
from riskcore.analyses.compare.notes import notes, remarks
from riskcore.analyses.compare.spec import CompareSpec, ResolvedCompareSpec
from riskcore.core.cohort import EVENT, Cohort
from riskcore.core.result import Result, Step, staged
from riskcore.errors import SpecError
from riskcore.evaluation.comparison import Comparison, comparing
from riskcore.evaluation.risk_models.design import learns
from riskcore.evaluation.uncertainty import needing_refits
from riskcore.io import Loaded
from riskcore.io.spec import setting
from riskcore.runtime.replicates import in_parallel
from riskcore.schedules.cost import Prices
from riskcore.schedules.planned import Planned
from riskcore.schedules.schedule import Remeasure, make_schedule

SPEC = CompareSpec
Compared = Result[ResolvedCompareSpec]
MAX_CELLS = 600_000_000  # numbers in all design matrices together: 4.8 GB
MAX_COLUMNS = 400
TOLERANCE = 1e-6  # of the fits whose coefficients are shown


def steps(typed: CompareSpec, data: Loaded) -> Iterator[Step[ResolvedCompareSpec]]:
    """The verdict comes first, then the details, then the intervals that need refits."""
    data = data.with_everyone() if typed.missing == "impute" else data
    spec = _resolved(typed, data)
    cohort = data.cohort
    schedules = [
        make_schedule(name, typed, cohort.waves, list(cohort.markers), spec.seed)
        for name, typed in spec.schedules.items()
    ]
    markers = list(cohort.markers)
    prices = Prices.of(spec.cost_per_visit, spec.cost_per_marker, markers)
    planned = Planned.of(schedules, cohort.waves, markers, spec.evaluation.reference, prices)
    planned = planned.in_cohort(cohort)
    fitting = comparing(cohort, planned, spec.model, spec.evaluation, spec.seed, TOLERANCE)
    found = yield from staged(fitting, 0, 0.2, "Fitting the models")
    evaluator, conclusion = found.evaluator, found.conclusion
    if all(now.outcomes.problem for now in evaluator.at_landmarks):
        raise SpecError(f"No prediction can be scored. {evaluator.at_landmarks[0].problem}")

    def with_tables(result: Compared, tables: dict[str, pd.DataFrame]) -> Compared:
        return replace(result, tables=result.tables | conclusion.of_listed(tables))

    effort, staleness = describe.effort(
        evaluator, planned.schedules, spec.cost_per_visit, spec.cost_per_marker
    )
    tables = evidence.scores(found) | {
        "losses": evidence.losses(found, effort if spec.priced else effort.drop(columns="cost")),
        "landmarks": evidence.landmarks(found),
        "schedules": describe.planned(cohort, schedules),
        "age_of_measurements": staleness,
        "ledger": data.ledger,
    }
    resampled = bool(spec.resamples and needing_refits(spec.evaluation.metrics))
    summary, said = conclusion.summary | _about(found), (*notes(found, resampled), *data.notes)
    result = with_tables(Result(spec, conclusion.sentence, {}, summary, said), tables)
    yield Step(0.25, "Checking the models", result)

    rows = in_parallel(
        partial(fits.model_rows, evaluator),
        [*zip(planned.schedules, found.predictions, strict=True)],
        confidential=True,
    )
    result = with_tables(result, evidence.at_thresholds(found) | fits.model_tables(list(rows)))
    yield Step(0.3, "Describing the cohort", result)
    described = {
        "waves": describe.waves(cohort, evaluator.weight),
        "survival": describe.survival(cohort),
    }
    result = with_tables(result, described)
    yield Step(0.35, "Describing the cohort", result)

    if spec.sensitivity:
        varied = [sensitivity.row(sensitivity.AS_CHOSEN, found)]
        others = list(sensitivity.variations(evaluator, np.random.default_rng(spec.seed)))
        for row in in_parallel(
            partial(sensitivity.varied_row, found, spec.seed), others, confidential=True
        ):
            varied.append(row)
            result = with_tables(result, {"sensitivity": pd.DataFrame(varied)})
            yield Step(0.35 + 0.15 * len(varied) / len(others), "Trying other choices", result)

    if resampled:
        begun = 0.52 if spec.sensitivity else 0.35
        for done, half_widths in found.resample(spec.resamples, spec.seed):
            if half_widths:
                result = with_tables(
                    result, evidence.scores(replace(found, half_widths=half_widths))
                )
            yield Step(begun + (0.99 - begun) * done, "Intervals for NRI, IDI and net benefit")
    yield Step(1.0, "Done", result)


def _about(found: Comparison) -> dict[str, object]:
    cohort, names, baseline = (
        found.evaluator.cohort,
        found.planned.names,
        evidence.baseline_only(found),
    )
    return {
        "people": len(cohort),
        "events": int(np.count_nonzero(cohort.status == EVENT)),
        "has_age": cohort.age is not None,
        "censoring_by": list(cohort.ends_differ_by),
        "baseline_only": None
        if baseline is None or not found.planned.listed[baseline]
        else names[baseline],
        "cheapest_and_dearest": [names[s] for s in sensitivity.extremes(found)],
        "judged_landmarks": found.evaluator.landmarks[found.periods[0] > 0].tolist(),
        "remarks": remarks(found),
        "terms_chosen": fits.chosen_terms(found),
    }


def _resolved(spec: CompareSpec, data: Loaded) -> ResolvedCompareSpec:
    """Refuse what cannot be compared, and fill in the defaults that depend on the data."""
    if not data.has_outcome:
        raise SpecError(
            f"Comparing schedules needs an outcome. Give the cohort {setting('end_time')} and "
            f"{setting('status')}."
        )
    cohort = data.cohort
    if not cohort.markers:
        raise SpecError("Comparing schedules needs a repeated measurement. Choose 'markers'.")
    if cohort.age is not None and np.isnan(cohort.age).any():
        raise SpecError(
            "Some people have no age, which is never imputed. Leave out the people "
            "without a baseline value, or fill in their age."
        )
    if unknown := [name for name in spec.cost_per_marker if name not in cohort.markers]:
        raise SpecError(
            f"'cost_per_marker' names '{unknown[0]}'. Choose among: {', '.join(cohort.markers)}."
        )
    on_age = spec.model.on_age(cohort.age is not None)
    filled = {
        "cohort": data.spec,
        "model": spec.model.model_copy(update={"time_scale": "age" if on_age else "follow_up"}),
        "evaluation": spec.evaluation.resolved_for(cohort),
        "schedules": spec.schedules_for(len(cohort.waves)),
    }
    resolved = spec.narrowed(ResolvedCompareSpec, **filled)
    _refuse_too_large(resolved, cohort)
    return resolved


def _refuse_too_large(spec: ResolvedCompareSpec, cohort: Cohort) -> None:
    def width(names: dict[str, np.ndarray]) -> int:
        return sum(max(len(cohort.levels.get(name, ())) - 1, 1) for name in names)

    model, landmarks = spec.model, spec.evaluation.landmarks
    terms = width(cohort.markers) * len(model.features) + width(cohort.fixed) + 1
    columns = terms * {"restricted_cubic": model.knots - 1, "pspline": 8}.get(model.shape, 1)
    rows = sum(int((cohort.end > landmark).sum()) for landmark in landmarks)
    rows += 0 if model.family.fits_landmarks else len(cohort.time)
    relearned = spec.evaluation.validation == "cross_validation" and (
        learns(cohort, model) or any(isinstance(s, Remeasure) for s in spec.schedules.values())
    )
    copies = len(spec.schedules) * (spec.evaluation.folds + 1 if relearned else 1)
    if rows * columns * copies > MAX_CELLS or columns > MAX_COLUMNS:
        raise SpecError(
            f"This comparison needs {columns:,} columns by {rows * copies:,} rows; the limits are "
            f"{MAX_COLUMNS} columns and {MAX_CELLS:,} numbers. Use fewer predictors, features, "
            "schedules or prediction times, or straight lines."
        )
