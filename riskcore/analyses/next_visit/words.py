"""The answer and the caveats of the next-visit forecast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.next_visit.backtest import Hidden
from riskcore.analyses.next_visit.gains import Gains
from riskcore.core.cohort import CENSORED
from riskcore.core.spec import duration
from riskcore.core.words import chance, listed
from riskcore.evaluation.verdict import JUDGED_EVENTS
from riskcore.schedules.schedule import label


def interval(row: pd.Series) -> str:
    return "{:z.3f} (95% interval {:z.3f} to {:z.3f})".format(*row[["estimate", "lower", "upper"]])


def answer(gains: Gains, choices: pd.DataFrame) -> str:
    verdict = gains.verdict
    if verdict.best is None or choices["estimate"].isna().all():
        return (
            f"The forecast cannot tell: after the planned visits, no prediction time has "
            f"{JUDGED_EVENTS} expected events and a fitted model. Try a longer horizon."
        )
    best = choices.loc[choices["estimate"].idxmax()]
    which = "The best choice, “{}”," if len(choices) > 1 else "“{}”"
    gain = (
        f"{which.format(label(best['schedule']))} would gain {interval(best)} in AUC over not "
        f"measuring again. The chance that this beats your margin of {verdict.margin:g} is "
        f"{chance(best['chance'])}."
    )
    if gains.incomplete:
        names = listed(f"'{name}'" for name in gains.plan.forecast.frozen)
        return (
            f"The forecast cannot tell whether another visit would add enough, as it cannot "
            f"simulate {names}: that needs a number or a yes/no value that varies at entry. The "
            f"rest is for the other markers alone. {gain}"
        )
    if verdict.recommended == 0:
        return f"Another visit would add little. {gain}"
    if 0 in verdict.undecided or verdict.lower[0] < verdict.margin:
        opening = "The data so far cannot tell whether another visit would add enough."
        if not 0.2 < best["chance"] < 0.8:
            much = "enough" if best["chance"] > 0.5 else "little"
            opening = f"Another visit would probably add {much}, but that is not certain."
        return f"{opening} {gain}"
    cheaper = verdict.recommended is not None and verdict.recommended != verdict.best
    spent = "cost" if choices["cost"].notna().any() else "measurements"
    also = f" {verdict.sentence('The forecast', spent)}" if cheaper or verdict.undecided else ""
    return f"Another visit would clearly help. {gain}{also}"


def notes(gains: Gains) -> Iterator[str]:
    forecast, past = gains.plan.forecast, gains.plan.forecast.past
    beyond = "by extending its trend with time since entry"
    if past.age is not None:
        oldest = past.age[forecast.followed].max() + forecast.today
        seen = max(oldest, (past.age + past.end).max())
        reached = oldest + forecast.until - forecast.today
        beyond = f"on age: nobody has been followed beyond {seen:.0f}, and it runs to {reached:.0f}"
    yield (
        f"Risk after today ({duration(forecast.today)} from entry) is extrapolated {beyond}. The "
        "intervals allow for chance and for doubt about the estimates, but not for a change in "
        "how the markers move or act, such as a new treatment. Where markers rise steeply before "
        "death, as in a progressive disease, they can miss: check with the backtest."
    )
    followed = forecast.in_whole_cohort(len(forecast.followed))
    if lost := forecast.in_whole_cohort(int(np.sum(past.status == CENSORED))) - followed:
        yield (
            f"Only the {followed:,} people still followed today are invited, and not "
            f"the {lost:,} whose follow-up ended earlier without an event."
        )
    if left := [duration(time) for time in gains.landmarks[~gains.judged]]:
        yield (
            f"The average gain leaves out the predictions at {', '.join(left)}: they come before "
            f"any planned visit, or have under {JUDGED_EVENTS} expected events or no model."
        )
    if gains.plan.spec.evaluation.validation == "apparent":
        yield "Models are scored on the people they were fitted to, which flatters a new visit."
    yield from forecast.estimate.assumptions
    if failed := [future.scores.problems[0] for future in gains.futures if future.scores.problems]:
        yield (
            f"In {len(failed)} of {len(gains.futures)} futures a model could not be fitted, and "
            f"its scores were passed over. For example: {failed[0]}"
        )


def backtest(hidden: Hidden, table: pd.DataFrame) -> str:
    rows = table[table["metric"] == "delta_auc"].set_index("source")
    forecast, observed = rows.loc["forecast"], rows.loc["observed"]
    start = f"With the wave at {duration(hidden.wave)} hidden,"
    if rows["estimate"].isna().any():
        return f"{start} its gain in AUC could not be estimated: too few events, or no model."
    inside = forecast["lower"] <= observed["estimate"] <= forecast["upper"]
    return (
        f"{start} the forecast of its gain in AUC was {interval(forecast)}. The real gain was "
        f"{interval(observed)}, {'inside' if inside else 'outside'} the forecast's interval."
    )
