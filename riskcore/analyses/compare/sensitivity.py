"""Does the answer hold? The verdict under other choices, and with later visits as noise."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from riskcore.core.cohort import Cohort
from riskcore.core.result import finish
from riskcore.core.spec import duration
from riskcore.errors import RiskcoreError
from riskcore.evaluation.comparison import Comparison, comparing
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.sentences import in_doubt
from riskcore.evaluation.spec import Evaluation
from riskcore.schedules.schedule import label, quoted

AS_CHOSEN = "As chosen"
NOISE_CONTROL = "Noise control: later visits shuffled"
_TOO_FEW = "There are too few events, or too little follow-up."


class Variation(NamedTuple):
    name: str
    cohort: Cohort
    model: ModelSpec
    evaluation: Evaluation


def variations(evaluator: LandmarkEvaluator, rng: np.random.Generator) -> Iterator[Variation]:
    """One change at a time."""
    cohort, model = evaluator.cohort, evaluator.model
    evaluation = evaluator.evaluation.model_copy(update={"metrics": ("auc",)})
    for horizon in (evaluator.horizon / 2, evaluator.horizon * 2):
        start, stop = evaluation.window  # a longer horizon leaves less of the follow-up
        window = start, max(start, stop - max(horizon - evaluator.horizon, 0))
        other = evaluation.model_copy(update={"horizon": horizon, "window": window})
        yield Variation(f"Horizon of {duration(horizon)}", cohort, model, other)
    if evaluation.validation != "cross_validation":
        other = evaluation.model_copy(update={"validation": "cross_validation", "repeats": None})
        yield Variation("Cross-validated", cohort, model, other)
    changes: dict[str, dict[str, Any]] = {
        "Landmark Cox model": {"kind": "landmark_cox", "time_scale": "follow_up"},
        "Time-dependent Cox model": {"kind": "time_dependent_cox"},
        "Automatic terms": {"shape": "auto", "features": ("latest", "mean")},
        "Straight lines": {"shape": "linear"},
        "Restricted cubic splines": {"shape": "restricted_cubic"},
        "Latest value only": {"features": ("latest",)},
        "Latest value and mean": {"features": ("latest", "mean")},
        "Mean and latest change": {"features": ("mean", "change")},
        "Mixed-model level and slope": {"features": ("level", "slope")},
        "Time since entry as the time scale": {"time_scale": "follow_up"},
    }
    if cohort.age is not None:
        changes["Age as the time scale"] = {"time_scale": "age"}
    for name, change in changes.items():
        key = next(iter(change))
        if key == "features" and model.shape == "auto":  # or it would add the others again
            change = change | {"shape": "linear"}
        if (
            change[key] != getattr(model, key)
            and change.get("shape", "linear") in model.family.shapes
        ):
            yield Variation(name, cohort, model.model_copy(update=change), evaluation)
    yield Variation(NOISE_CONTROL, shuffle_later_visits(cohort, rng), model, evaluation)


def shuffle_later_visits(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """Deal each wave's values out again among the people measured in it. Baseline stays."""
    markers, order = {}, rng.permutation(len(cohort.time))
    for name, values in cohort.markers.items():
        later = (cohort.time > 0) & ~np.isnan(values)
        rows, drawn = np.flatnonzero(later), order[later[order]]
        rows, drawn = (r[np.argsort(cohort.wave[r], kind="stable")] for r in (rows, drawn))
        markers[name] = values.copy()
        markers[name][rows] = values[drawn]
    return replace(cohort, markers=markers)


def varied_row(main: Comparison, seed: int, variation: Variation) -> dict[str, Any]:
    name, cohort, model, evaluation = variation
    try:
        evaluation = evaluation.resolved_for(cohort)
        return row(name, finish(comparing(cohort, main.planned, model, evaluation, seed)))
    except RiskcoreError as error:
        return {"variation": name, "verdict": "Not possible", "problem": str(error)}


def row(name: str, found: Comparison) -> dict[str, Any]:
    """The verdict, and the dearest schedule's gain in AUC over the reference."""
    verdict, planned = found.conclusion.verdict, found.planned
    gain = found.conclusion.gain[verdict.dearest] if verdict.best is not None else np.nan
    half_width = found.half_widths.overall["delta_auc"][verdict.dearest, planned.reference]
    words = [] if verdict.recommended is None else [label(planned.names[verdict.recommended])]
    if verdict.undecided:
        words.append(f"Cannot tell of {quoted(planned.names[in_doubt(verdict)])}")
    elif words and not verdict.conclusive:
        words.append("Not conclusive")
    return {
        "variation": name,
        "verdict": ". ".join(words) or "Cannot tell",
        "gain": gain,
        "lower": gain - half_width,
        "upper": gain + half_width,
        "problem": " ".join(found.scores.problems) or (_TOO_FEW if verdict.best is None else ""),
    } | verdict.summary


def extremes(found: Comparison) -> tuple[int, int]:
    """The cheapest schedule that measures, and the dearest."""
    verdict = found.conclusion.verdict
    measuring = [s for s in verdict.by_cost if found.planned.schedules[s].taken]
    ordered = measuring if len(measuring) > 1 else verdict.by_cost
    return next(s for s in ordered if s != verdict.dearest), verdict.dearest
