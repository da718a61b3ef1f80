"""The answer and the caveats of a simulation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.simulate.tally import FEWEST_FOR_VERDICT, Draws, Tally
from riskcore.core.cohort import SAME_TIME
from riskcore.core.spec import duration
from riskcore.core.words import chance
from riskcore.evaluation.verdict import JUDGED_EVENTS, Verdict
from riskcore.schedules.schedule import label, quoted
from riskcore.simulate.world import world_of


def answer(draws: Draws, verdict: Verdict | None, schedules: pd.DataFrame, state: str) -> str:
    plan, studies = draws.plan, len(draws.ceiling)
    if state == "sketch":
        return (
            f"A first sketch, from one simulated cohort of {plan.spec.scenario.people:,} people. "
            "The answer follows as more arrive."
        )
    if state == "running" and not (verdict and verdict.conclusive):
        return (
            f"Still sharpening: {studies:,} of {plan.spec.replicates:,} simulated studies are in."
        )
    if draws.too_many_failed:
        return (
            f"No verdict: the model could not be fitted in {draws.failed:,} of "
            f"{studies + draws.failed:,} simulated studies. Try a larger cohort or a simpler model."
        )
    if verdict is None:
        return f"No verdict from {studies} simulated studies: ask for {FEWEST_FOR_VERDICT} or more."
    if plan.landmarks[-1] < plan.parting - SAME_TIME:
        return (
            f"No verdict: the schedules part only at {duration(plan.parting)}, after the last "
            "prediction. Try longer follow-up, a shorter horizon or earlier visits."
        )
    if plan.skips_within_a_step(verdict):
        return (
            "No verdict: the true values here move only at intervals of "
            f"{duration(plan.spec.scenario.step)}, so closer visits had no change to find. "
            "Shorten 'Years between true changes' (step) to the gap between visits."
        )
    if verdict.best is None:
        return (
            f"No verdict: once the schedules part, no prediction can expect {JUDGED_EVENTS} "
            "events. Try a larger cohort, a longer horizon or earlier visits."
        )
    if len(plan.names) == 1:
        return f"The mean AUC is {schedules.auc[0]:.3f}. Add a second schedule to compare it with."
    sentence = ("So far: " if state == "running" else "") + verdict.sentence("This simulation")
    if verdict.recommended not in (None, plan.reference):
        gain, reference = schedules.gain[verdict.recommended], label(plan.names[plan.reference])
        shown = chance(schedules.chance_of_showing[verdict.recommended])
        dearest = verdict.cost.argmax() == verdict.recommended  # its sentence ends on a rival
        subject = (
            "It" if verdict.conclusive and not dearest else quoted(plan.names[verdict.recommended])
        )
        sentence += (
            f" {subject} gains {gain:.3f} over “{reference}”, and the chance that a study of "
            f"{plan.spec.scenario.people:,} people would show a gain is {shown}."
        )
    if verdict.undecided:
        sentence += " More simulated studies may settle it."
    return sentence


def notes(tally: Tally, draws: Draws) -> Iterator[str]:
    plan = tally.plan
    scenario, landmarks = plan.spec.scenario, plan.landmarks
    yield (
        "These numbers follow from the assumptions, not from data. Whatever else the model knows, "
        "above all age, shrinks a marker's gain: a real model with more predictors will gain less."
    )
    yield "The chance of showing a gain is approximate: read it as good to about ten points."
    if tally.failed:
        yield (
            f"{tally.failed:,} of {tally.failed + tally.studies:,} simulated studies are left out "
            "because a model could not be fitted. Most often: "
            + tally.problems.most_common(1)[0][0]
        )
    if blank := int(np.isnan(draws.metrics["auc"]).any(axis=(1, 2)).sum()):
        yield (
            f"In {blank:,} simulated studies some prediction times had too few events to score. "
            "Means are over the others, and blank where those are fewer than half."
        )
    if plan.waves[-1] > landmarks[-1] + SAME_TIME:
        yield (
            f"Visits after year {landmarks[-1]:g}, the last prediction, are counted as "
            "measurements but can add nothing. Lengthen follow-up or shorten the horizon."
        )
    if len(plan.waves) > 1 and np.diff(plan.waves).min() < scenario.step - SAME_TIME:
        yield (
            f"True values move only at intervals of {duration(scenario.step)}, so closer visits "
            "merely average out measurement error. A shorter step would let them track change."
        )
    for marker, carried in zip(scenario.markers, world_of(scenario).process.carried, strict=True):
        if carried < 0.5**scenario.step and scenario.step < (plan.spec.evaluation.horizon):
            yield (
                f"What changes in '{marker.name}' is more than half renewed within a year, so "
                "even a new measurement goes stale early in the horizon. Lowering its "
                "correlation further lowers the gain."
            )
    if plan.spec.evaluation.validation == "apparent":
        yield "Models were scored on the people they were fitted to, which flatters more visits."
