"""The answer and the caveats of a simulation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.simulate.tally import FEWEST_FOR_VERDICT, Tally
from riskcore.core.cohort import SAME_TIME
from riskcore.core.spec import duration
from riskcore.core.words import chance
from riskcore.evaluation.conclusion import Conclusion
from riskcore.evaluation.replicated import Draws
from riskcore.evaluation.verdict import FEWEST_EVENTS
from riskcore.schedules.schedule import quoted


def answer(tally: Tally, conclusion: Conclusion, schedules: pd.DataFrame, state: str) -> str:
    plan, studies, verdict = tally.plan, tally.studies, conclusion.verdict
    names, reference = plan.planned.names, plan.planned.reference
    if state == "sketch":
        return (
            f"A first sketch, from one simulated cohort of {plan.spec.scenario.people:,} people. "
            "The answer follows as more arrive."
        )
    if state == "running" and not verdict.conclusive:
        return (
            f"Still sharpening: {studies:,} of {plan.spec.replicates:,} simulated studies are in."
        )
    if tally.too_many_failed:
        return (
            f"No verdict: the model could not be fitted in {tally.failed:,} of "
            f"{studies + tally.failed:,} simulated studies. Try a larger cohort or a simpler model."
        )
    if studies < FEWEST_FOR_VERDICT:
        return f"No verdict from {studies} simulated studies: ask for {FEWEST_FOR_VERDICT} or more."
    if verdict.best is None:
        return (
            f"No verdict: a study like this cannot expect {FEWEST_EVENTS} events to predict. "
            "Try a larger cohort or longer follow-up."
        )
    if len(plan.schedules) == 1:
        auc = schedules.auc.iloc[-1]
        return f"The mean AUC is {auc:.3f}. Add a second schedule to compare it with."
    sentence = ("So far: " if state == "running" else "") + conclusion.sentence
    if verdict.recommended is not None and verdict.recommended != reference:
        own = schedules.iloc[verdict.recommended]
        sentence += f" {quoted(own.schedule)} gains {own.gain:z.3f} over {quoted(names[reference])}"
        if pd.notna(own.chance_of_showing):
            sentence += (
                f", and the chance that a study of {plan.spec.scenario.people:,} people would "
                f"show a gain is {chance(own.chance_of_showing)}"
            )
        sentence += "."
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
    if blank := int(np.isnan(draws["auc"]).any(axis=(1, 2)).sum()):
        yield (
            f"In {blank:,} simulated studies some prediction times had no event to score. "
            "Means are over the others, and blank where those are fewer than half."
        )
    for remark, count in tally.remarks.items():
        yield f"In {count:,} simulated studies: {remark}"
    if plan.waves[-1] > landmarks[-1] + SAME_TIME:
        late = plan.waves[plan.waves > landmarks[-1] + SAME_TIME][0]
        yield (
            f"Visits from year {late:g} on follow the last prediction. They count as "
            "measurements but can add nothing. Lengthen follow-up or shorten the horizon."
        )
    if (
        scenario.step
        and len(plan.waves) > 1
        and np.diff(plan.waves).min() < scenario.step - SAME_TIME
    ):
        yield (
            f"True values move only at intervals of {duration(scenario.step)}, so closer visits "
            "merely average out measurement error. A shorter step would let them track change."
        )
    horizon = plan.spec.evaluation.horizon
    for marker in scenario.markers:
        # The gain from frequent visits peaks about where a drift lasts as long as the horizon.
        if marker.drift_rate * horizon > 0.6 and scenario.time_step < horizon:
            yield (
                f"What changes in '{marker.name}' is largely renewed within the horizon, so even "
                "a new measurement goes stale before it ends. Lowering the correlation further "
                "lowers the gain, unlike in Figure 1 of the 2015 paper, where true values stand "
                "still for the whole horizon."
            )
    if plan.spec.evaluation.validation == "apparent":
        yield "Models were scored on the people they were fitted to, which flatters more visits."
