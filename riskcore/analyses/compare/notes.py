"""What a reader of one comparison should keep in mind."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.arrays import Bools
from riskcore.core.cohort import COMPETING, SAME_TIME
from riskcore.core.spec import duration
from riskcore.core.words import listed, times
from riskcore.evaluation.comparison import Comparison
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.risk_models.hazard_fit import HazardFit
from riskcore.schedules.schedule import label

_EVENTS_PER_TERM = 10


def untested(found: Comparison) -> str:
    """A sentence for the end of the answer, if it would seem to cover visits never judged."""
    cohort, verdict = found.evaluator.cohort, found.verdict

    def measurements(s: int, visits: Bools) -> int:
        taken = found.schedules[s].apply(cohort).markers.values()
        return sum(int((~np.isnan(values[visits])).sum()) for values in taken)

    if not any(measurements(s, cohort.wave > 0) for s in range(len(found.schedules))):
        return " No schedule has a visit after baseline, so this says nothing about repeat visits."
    if found.evaluator.landmarks[-1] < found.parting - SAME_TIME:
        return (
            f" They part only at {duration(found.parting)}, after the last prediction. Choose a "
            "shorter horizon, or predict later."
        )
    if verdict.recommended is None:
        return ""
    if found.late_loss:
        parting, loss = found.late_loss
        return (
            f" But from {duration(parting)} on, when it first skips a visit, it loses {loss:.3f}, "
            "which is more than your margin."
        )
    last = float(found.evaluator.landmarks[found.judged][-1])
    later = (cohort.waves_done > last + SAME_TIME)[cohort.wave] & (cohort.wave > 0)
    if measurements(verdict.recommended, later) >= measurements(int(verdict.cost.argmax()), later):
        return ""
    return (
        f" This is no evidence for skipping the visits after {duration(last)}, as no later "
        "prediction was judged."
    )


def notes(found: Comparison) -> Iterator[str]:
    evaluator, cohort = found.evaluator, found.evaluator.cohort
    yield from found.scores.problems
    blank: dict[str, list[float]] = {}
    for landmark, now in zip(evaluator.landmarks, evaluator.at_landmarks, strict=True):
        if now.problem:
            blank.setdefault(now.problem, []).append(landmark)
    for problem, landmarks in blank.items():
        yield f"Blank at {times(landmarks)}. {problem}"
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
    yield from _about_fits(found)
    if found.resampled_share < 1:
        yield (
            f"The bootstrap resampled {found.resampled_share:.0%} of the people, and its spread "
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
    for schedule, prediction in zip(found.schedules, found.predictions, strict=True):
        every = [*prediction.fits, *(part.fitted for part in prediction.parts)]
        fits = [fitted.fit for fitted in every if isinstance(fitted, HazardFit)]
        if reined_in := sorted({term for fit in fits for term in fit.reined_in}):
            yield (
                f"{label(schedule.name)}: the effect of {', '.join(reined_in)} grew without limit "
                "in a fold or for the competing event, so that fit was steadied by a weak prior."
            )
        for effects in prediction.effects[-1:]:
            used = np.array(effects.trainer.column_names, dtype=object)[effects.fit.hazards[0].free]
            widest = max(widest, len(set(used)))
            for column in (*schedule.taken, *cohort.fixed):
                own = (f"{column}:", f"{column}=")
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
