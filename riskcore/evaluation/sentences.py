"""A verdict in words."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.spec import duration
from riskcore.core.words import listed, period, times
from riskcore.evaluation.evidence import HALF_ROWS, WINDOW
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.verdict import FEWEST_EVENTS, Verdict
from riskcore.schedules.schedule import quoted


def verdict_in_sentences(verdict: Verdict) -> str:
    evidence, planned = verdict.evidence, verdict.evidence.planned
    if verdict.best is None:
        return (
            f"{evidence.source} cannot tell: that takes a fitted model, and {FEWEST_EVENTS} events "
            f"within the horizon of the predictions {when(verdict)}."
        )
    if verdict.untried:
        first = planned.waves[planned.at_waves.any(axis=0) & (planned.waves > 0)][0]
        return (
            f"{evidence.source} cannot tell: the first repeat visit, at {duration(first)}, comes "
            "after the last prediction. Choose a shorter horizon or earlier visits."
        )
    sentences = [*_recommendation(verdict), *_reservations(verdict), *_open_question(verdict)]
    sentences = sentences or [f"{evidence.source} cannot tell which schedule is enough."]
    if not planned.at_waves[:, planned.waves > 0].any():
        sentences.append(
            "No schedule has a visit after baseline, so this says nothing about repeat visits."
        )
    return " ".join(sentences)


def when(verdict: Verdict, row: int = WINDOW) -> str:
    """Such as "over years 0 to 10"."""
    start, stop = verdict.evidence.evaluation.years_of(row)
    return f"{'at' if start == stop else 'over'} {period(start, stop)}"


def prediction_times(evaluation: Evaluation) -> str:
    if evaluation.spans and len(evaluation.landmarks) > 1:
        return f"at any time in {period(*evaluation.window)}"
    return f"at {times(evaluation.landmarks)}"


def _name(verdict: Verdict, s: int) -> str:
    return quoted(verdict.evidence.planned.names[s])


def _loses(verdict: Verdict, s: int, limits: str) -> str:
    """On average, and in the worst half of the window."""
    text = f"loses {verdict.loss[s]:.3f} in AUC on average {when(verdict)} ({limits})"
    row, landmarks = verdict.worst_period[s], verdict.evidence.evaluation.landmarks
    if np.isnan(verdict.worst_loss[s]) or len(landmarks) == 1:
        return text
    where = "just after a visit that it skips"
    if row < HALF_ROWS.stop:
        where = f"in its worst half, {period(*verdict.evidence.evaluation.years_of(row))}"
    return f"{text} and {verdict.worst_loss[s]:.3f} {where}"


def _interval(verdict: Verdict, s: int) -> str:
    return f"95% interval {verdict.lower[s]:.3f} to {verdict.upper[s]:.3f}"


def _probably_needed(verdict: Verdict) -> bool:
    """The dearest is recommended, and the estimates are against the undecided."""
    return verdict.recommended == verdict.dearest == verdict.likeliest


def _recommendation(verdict: Verdict) -> Iterator[str]:
    if (s := verdict.recommended) is None:
        return
    planned, name, margin = verdict.evidence.planned, _name(verdict, s), verdict.margin
    cost, dearest = planned.cost, verdict.dearest
    cheaper = [other for other in verdict.by_cost if cost[other] < cost[s]]
    if cost[s] < cost[dearest]:
        spent = {"measurements": planned.measurements, "visits": planned.visits}
        what, amount = next(
            (
                (what, own)
                for what, own in spent.items()
                if own[s] < own[dearest] and not planned.prices
            ),
            ("cost", cost),
        )
        loses = _loses(verdict, s, f"at most {verdict.upper[s]:.3f}")
        if max(verdict.upper[s], np.nan_to_num(verdict.worst_loss[s])) < 0.0005:
            loses = f"loses under 0.001 in AUC {when(verdict)}"
        yield (
            f"{name} is enough: it {loses}, and saves {1 - amount[s] / amount[dearest]:.0%} of the "
            f"{what} of {_name(verdict, dearest)}."
        )
    elif cheaper and (not verdict.undecided or _probably_needed(verdict)):
        near = min(cheaper, key=lambda other: verdict.loss[other])
        needed = "probably needed" if verdict.undecided else "needed"
        yield (
            f"{name} is {needed}: the next best, {_name(verdict, near)}, "
            f"{_loses(verdict, near, _interval(verdict, near))}. Your margin is {margin:g}."
        )
    elif equals := [other for other in verdict.by_cost if cost[other] == cost[s] and other != s]:
        yield (
            f"{name} is {'the best' if s == verdict.best else 'enough'} among schedules that cost "
            f"the same: {_name(verdict, equals[0])} "
            f"{_loses(verdict, equals[0], _interval(verdict, equals[0]))}. "
            f"Your margin is {margin:g}."
        )
    else:
        yield f"{name} is within your margin of the best schedule."


def in_doubt(verdict: Verdict) -> int:
    """The undecided schedule that comes nearest to passing."""
    return min(verdict.undecided, key=lambda s: verdict.upper[s] + (s == verdict.best))


def _open_question(verdict: Verdict) -> Iterator[str]:
    if not verdict.undecided or _probably_needed(verdict):
        return
    evidence, s = verdict.evidence, in_doubt(verdict)
    why = f"it {_loses(verdict, s, _interval(verdict, s))}, and your margin is {verdict.margin:g}"
    if np.isnan(verdict.loss[s]):
        why = "its model could not be fitted"
    elif evidence.unseen:
        why = f"later values of {listed(map(repr, evidence.unseen))} are unknown to it"
    elif s == verdict.best and verdict.upper[s] >= verdict.margin:
        why = (
            f"it scores best here, but could truly lose up to {verdict.upper[s]:.3f} in AUC "
            f"{when(verdict)}, and your margin is {verdict.margin:g}"
        )
    yield f"{evidence.source} cannot tell whether {_name(verdict, s)} would do: {why}."
    cost = evidence.planned.cost
    if failed := [o for o in verdict.by_cost if verdict.fails[o] and cost[o] < cost[verdict.best]]:
        yield f"{_name(verdict, failed[-1])} is not enough."


def _reservations(verdict: Verdict) -> Iterator[str]:
    planned, s = verdict.evidence.planned, verdict.recommended
    if s is None:
        return
    if few := verdict.few_attended:
        gave = "Too few came to show what those give"
        if np.isfinite(few.upper):
            gave = f"Those who came gained about {few.loss:.3f} (at most {few.upper:.3f})"
        so = ", so this does not show that the visits are of no use" * (few.upper >= verdict.margin)
        yield f"Only {few.share:.0%} attended the visits that it skips. {gave}{so}."
    if (typed := verdict.flattered) and typed.upper >= verdict.margin:
        yield (
            "But the chosen prediction times flatter it, as they miss the times when its values "
            "are stale. Leave them automatic for a conclusive answer."
        )
    if lost := verdict.lost_benefit:
        yield (
            f"But when acting at a risk of {100 * lost.threshold:g}%, it loses {lost.share:.0%} of "
            f"the net benefit of {_name(verdict, lost.rival)} ({1000 * lost.per_person:.1f} true "
            "positives per 1,000 people)."
        )
    if (late := planned.skipped(s, verdict.dearest) & ~verdict.in_time).any():
        yield (
            f"This is no evidence for skipping visits from {duration(planned.waves[late][0])} on, "
            "as no prediction was scored after them."
        )
