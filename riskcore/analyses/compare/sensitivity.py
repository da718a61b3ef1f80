"""Does the answer hold? The verdict under other choices, and with later visits as noise."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from riskcore.core.cohort import Cohort
from riskcore.core.spec import duration
from riskcore.errors import RiskcoreError
from riskcore.evaluation.comparison import Comparison
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation
from riskcore.schedules.schedule import label, quoted

AS_CHOSEN = "As chosen"
NOISE_CONTROL = "Noise control: later visits shuffled"
_TOO_FEW = "No prediction time has enough events and follow-up."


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
        other = evaluation.model_copy(update={"horizon": horizon})
        yield Variation(f"Horizon of {duration(horizon)}", cohort, model, other)
    if evaluation.validation != "cross_validation":
        other = evaluation.model_copy(update={"validation": "cross_validation"})
        yield Variation("Cross-validated", cohort, model, other)
    changes: dict[str, dict[str, Any]] = {
        "Landmark Cox model": {"kind": "landmark_cox", "time_scale": "follow_up"},
        "Time-dependent Cox model": {"kind": "time_dependent_cox"},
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
        if change[key] != getattr(model, key):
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
        evaluator = LandmarkEvaluator(
            cohort, model, evaluation, np.random.default_rng(seed)
        )  # the same folds
        predictions = [evaluator.predict(schedule).light() for schedule in main.schedules]
    except RiskcoreError as error:
        return {"variation": name, "verdict": "Not possible", "problem": str(error)}
    return row(name, Comparison.of(evaluator, main.schedules, predictions, main.verdict.cost))


def row(name: str, found: Comparison) -> dict[str, Any]:
    """The verdict, and the dearest schedule's gain in AUC over the cheapest that measures."""
    verdict, (cheapest, dearest) = found.verdict, extremes(found)
    gain = verdict.loss[cheapest] - verdict.loss[dearest]
    reach = found.reach.overall["delta_auc"][dearest, cheapest]
    words = [] if verdict.recommended is None else [label(verdict.names[verdict.recommended])]
    if verdict.undecided:
        words.append(f"Cannot tell of {quoted(verdict.names[verdict.in_doubt])}")
    return {
        "variation": name,
        "verdict": ". ".join(words) or "Cannot tell",
        "gain": gain,
        "lower": gain - reach,
        "upper": gain + reach,
        "problem": " ".join(found.scores.problems) or ("" if found.judged.any() else _TOO_FEW),
    }


def extremes(found: Comparison) -> tuple[int, int]:
    by_cost = [int(s) for s in np.argsort(found.verdict.cost, kind="stable")]
    measuring = [s for s in by_cost if found.schedules[s].taken]
    return (measuring if len(measuring) > 1 else by_cost)[0], by_cost[-1]
