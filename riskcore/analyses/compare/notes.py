"""What a reader of one comparison should keep in mind."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.cohort import COMPETING
from riskcore.core.words import listed, times
from riskcore.evaluation.comparison import Comparison, resampled_share
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.evidence import WINDOW

_EVENTS_PER_TERM = 10


def remarks(found: Comparison) -> list[str]:
    """What the fits had to fall back on."""
    return list(dict.fromkeys(text for own in found.predictions for text in own.remarks))


def notes(found: Comparison, resampled: bool) -> Iterator[str]:
    evaluator, cohort = found.evaluator, found.evaluator.cohort
    yield from found.scores.problems
    blank: dict[str, list[float]] = {}
    for landmark, now in zip(evaluator.landmarks, evaluator.at_landmarks, strict=True):
        if now.problem:
            blank.setdefault(now.problem, []).append(landmark)
    for problem, landmarks in blank.items():
        counted = found.periods[WINDOW][np.isin(evaluator.landmarks, landmarks)].all()
        average = "They count in the averages." if counted else "The averages leave them out."
        yield f"Predictions at {times(landmarks)} are blank. {problem} {average}"
    yield from _ended_groups(found.evaluator)
    if evaluator.evaluation.validation == "apparent":
        yield (
            "The models were scored on the people they were fitted to. That flatters schedules "
            "with more measurements, even if these are pure noise. Cross-validation does not."
        )
    if (cohort.status == COMPETING).any():
        yield "Risks are cumulative incidences; people with a competing event count as non-events."
    if cohort.weight is not None:
        yield "Fits and scores use the sampling weights. Counts of people and events do not."
    yield from remarks(found)
    yield from _about_fits(found)
    if resampled and (share := resampled_share(cohort)) < 1:
        yield (
            f"The bootstrap resampled {share:.0%} of the people, and its spread "
            "was rescaled to the whole cohort."
        )


def _ended_groups(evaluator: LandmarkEvaluator) -> Iterator[str]:
    ended: dict[str, list[float]] = {}
    for landmark, now in zip(evaluator.landmarks, evaluator.at_landmarks, strict=True):
        if evaluator.censoring.group is not None and not now.problem:
            own = evaluator.censoring.group[now.rows.person]
            gone = np.setdiff1d(own, own[now.outcomes.counted])
            if names := [evaluator.censoring.names[group] for group in gone]:
                who = listed(names) if len(names) <= 3 else f"{len(names)} groups"
                ended.setdefault(who, []).append(landmark)
    for who, landmarks in ended.items():
        yield (
            f"The scores at {times(landmarks)} leave out {who}, where too few were followed beyond "
            "the horizon. The fits use everyone."
        )


def _about_fits(found: Comparison) -> Iterator[str]:
    cohort, widest = found.evaluator.cohort, 0
    unused: dict[str, None] = {}
    for schedule, prediction in zip(found.planned.schedules, found.predictions, strict=True):
        for effects in prediction.effects[-1:]:
            used = np.array(effects.trainer.column_names, dtype=object)[effects.fit.hazards[0].free]
            widest = max(widest, len(set(used)))
            for column in (*schedule.taken, *cohort.fixed):
                scale = effects.trainer.design.recipe.scales.get(column)
                own = (f"{scale.name(column) if scale else column}:", f"{column}=")
                if not any(term == column or term.startswith(own) for term in used):
                    unused[column] = None
    for column in unused:
        yield (
            f"'{column}' is constant, or repeats other predictors, so at least one schedule's "
            "model leaves it out."
        )
    events = np.count_nonzero(cohort.status == 1)
    if events < _EVENTS_PER_TERM * widest:
        yield (
            f"There are {events} events for up to {widest} terms. With so few, a schedule with "
            "more terms pays for its noise, and might do better in a larger cohort."
        )
