"""The answer and the caveats of the next-visit forecast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.next_visit.backtest import Hidden
from riskcore.analyses.next_visit.gains import Gains
from riskcore.analyses.next_visit.plan import PAST
from riskcore.core.cohort import CENSORED
from riskcore.core.spec import duration
from riskcore.core.words import chance, listed, times
from riskcore.evaluation.sentences import when
from riskcore.schedules.schedule import quoted


def interval(row: pd.Series) -> str:
    return "{:z.3f} (95% interval {:z.3f} to {:z.3f})".format(*row[["estimate", "lower", "upper"]])


def answer(gains: Gains, choices: pd.DataFrame) -> str:
    """Whether to measure again and when, by the verdict; and what that visit is worth."""
    conclusion, verdict = gains.conclusion, gains.conclusion.verdict
    if verdict.best is None or choices["estimate"].isna().all():
        return f"{conclusion.sentence} Try a longer horizon."
    chosen = next((s for s in (verdict.recommended, verdict.best) if s), None)
    best = choices.iloc[chosen - 1 if chosen else int(choices["estimate"].argmax())]
    which = quoted(best["schedule"])
    if len(choices) > 1 and chosen:
        kind = "best choice" if chosen == verdict.best else "cheapest choice that is enough"
        which += f", the {kind} {when(verdict)},"
    after = f"in the {duration(best['used_to'] - best['used_from']).removeprefix('1 ')}"
    if gains.plan.spec.evaluation.typed_landmarks:
        after = "at the chosen times"
    gain = (
        f"{which} would gain {interval(best)} in AUC over not measuring again, {after} after "
        f"it. The chance that this beats your margin of {verdict.margin:g} is "
        f"{chance(best['chance'])}."
    )
    if verdict.recommended == 0:
        return f"Another visit would add little. {gain}"
    if verdict.fails[0]:
        open_ = f" {conclusion.sentence}" * bool(verdict.undecided and len(choices) > 1)
        return f"Another visit would clearly help. {gain}{open_}"
    if unseen := conclusion.evidence.unseen:
        return (
            f"The forecast cannot tell whether another visit would add enough, as it cannot "
            f"simulate {listed(map(repr, unseen))}: that needs a number or a yes/no value that "
            f"varies at entry. The rest is for the other markers alone. {gain}"
        )
    opening = "The data so far cannot tell whether another visit would add enough."
    if not 0.2 < best["chance"] < 0.8:
        opening = (
            f"Another visit would probably add {'enough' if best['chance'] > 0.5 else 'little'}."
        )
    return f"{opening} {gain}"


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
    if (blank := np.array(gains.plan.spec.evaluation.landmarks)[~gains.draws.scorable]).size:
        yield f"The averages leave out the predictions at {times(blank)}: no events or model."
    if (late := forecast.visits[~gains.conclusion.verdict.in_time[len(PAST) :]]).size:
        yield (
            f"The visit at {duration(late[0])} comes after the years that decide the timing. "
            "To weigh it against the others, extend the years in which predictions are wanted."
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
