"""The answer and the notes, in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from riskcore.analyses.develop.bootstrap import Validation
from riskcore.analyses.develop.spec import DevelopSpec
from riskcore.core.arrays import Floats
from riskcore.core.spec import duration
from riskcore.core.words import listed
from riskcore.models.equation import ModelFile, Outcome

ADVISED_EVENTS = 10


def interval(row: pd.Series, digits: int = 2) -> str:
    estimate, lower, upper = (f"{x:z.{digits}f}" for x in row[["estimate", "lower", "upper"]])
    return f"{estimate}, 95% interval {lower} to {upper}"


def _ranks(model: ModelFile, c: pd.Series, strata: bool) -> str:
    who = {
        "cox": f"Of two people{' in the same stratum' * strata}, the one whose event comes first",
        "logistic": "Of one person with the event and one without, the first",
    }
    given = "rate" if model.competing else "risk"
    return (
        f"{who[model.kind]} gets the higher {given} {c.estimate:.0%} of the time (C {interval(c)})"
    )


def event(model: ModelFile) -> str:
    return f"the event ({model.outcome.event})" if model.outcome else "the event"


def built(spec: DevelopSpec, model: ModelFile, scores: pd.DataFrame) -> str:
    kept, count = model.predictors, len(spec.predictors.candidates)
    strata = bool(spec.cohort.strata)
    if not kept:
        who = "everyone in a stratum" if strata else "everyone"
        return f"None of the {count} candidates earned a place: {who} gets the same risk."
    uses = listed(kept) if len(kept) <= 6 else f"{len(kept)} predictors"
    first = f"The model predicts the risk of {event(model)} within {duration(model.horizon)} "
    first += f"from {uses}."
    c, allowance = scores.loc["harrell_c"], "before any allowance"
    if "harrell_c_corrected" in scores.index:
        c, allowance = scores.loc["harrell_c_corrected"], "after allowing"
    text = f"{first} {_ranks(model, c, strata)}, {allowance} for overfitting."
    ratio = scores.loc["oe_ratio"]
    if abs(np.log(ratio.estimate)) > 0.1 and not ratio.lower <= 1 <= ratio.upper:
        text += (
            f" Do not rely on its risks: they are off even in these data (observed over expected "
            f"{interval(ratio)}), as happens when censoring depends on the predictors."
        )
    return text


def validated(
    spec: DevelopSpec, model: ModelFile, scores: pd.DataFrame, here: Outcome, own_data: bool
) -> str:
    """A verdict is given only if the outcome is the model's own and the people are new to it."""
    ratio, span = scores.loc["oe_ratio"], duration(model.horizon)
    ranks = _ranks(model, scores.loc["harrell_c"], bool(spec.cohort.strata))
    if doubts := " ".join(_doubts(model.outcome, here, own_data)):
        return (
            f"{doubts} Observed over expected events within {span} is {interval(ratio)}. {ranks}."
        )
    level = "right within chance"
    if not ratio.lower <= 1 <= ratio.upper:
        level = "too low" if ratio.estimate > 1 else "too high"
    return (
        f"In this cohort the saved model's risks of {event(model)} within {span} are on average "
        f"{level} (observed over expected {interval(ratio)}). {ranks}."
    )


def _doubts(built: Outcome | None, here: Outcome, own_data: bool) -> Iterator[str]:
    if own_data:
        yield "These are the data that the model was built on, so this is no validation."
    if built is None:
        yield (
            "The model file does not say which event it predicts. These figures count only if it "
            f"is this cohort's ({here.event})."
        )
    elif built.event.casefold() != here.event.casefold():
        yield (
            f"The model predicts “{built.event}”, but this cohort's event is “{here.event}”. These "
            "figures count only if the two are the same event."
        )
    elif here.competing and not built.competing:
        yield (
            f"This cohort has a competing event ({here.competing}), and the model allows for none, "
            "which makes its risks too high."
        )
    elif built.competing and not here.competing:
        yield (
            f"The model allows for a competing event ({built.competing}), and this cohort records "
            "none. If such people count as censored here, the model's risks will seem too low."
        )


def before_fitting(events_per_parameter: float, correlated: pd.DataFrame) -> Iterator[str]:
    if events_per_parameter < ADVISED_EVENTS:
        yield (
            f"There are {events_per_parameter:.1f} events per candidate parameter, under the "
            f"customary {ADVISED_EVENTS}. Expect overfitting, and consider fewer candidates."
        )
    if len(correlated):
        first, second, r = correlated.iloc[0]
        more = f", as are {len(correlated) - 1} more pairs" * (len(correlated) > 2)
        more += ", as is one more pair" * (len(correlated) == 2)
        yield (
            f"'{first}' and '{second}' are highly correlated ({r:.2f}){more}. Their separate "
            "effects are uncertain, and selection may keep either."
        )


def misfit(spec: DevelopSpec, p: float) -> Iterator[str]:
    if p < 0.01:
        fades = spec.model.kind == "cox" and not spec.model.cut_at_horizon
        yield (
            "Even in these data, the risks at the horizon are further from what happened than "
            "chance explains. Look at the calibration plot, and try curves or interactions"
            f"{', or ignoring events after the horizon' * fades}."
        )


def swayed(influence: pd.DataFrame) -> Iterator[str]:
    for row in influence[influence.largest > 1].nlargest(1, "largest").itertuples():
        yield (
            f"One person moves the coefficient of '{row.term}' by about {row.largest:.1f} standard "
            "errors. Check their values, or transform the predictor."
        )


def shrunk_by(model: ModelFile) -> str | None:
    if model.competing and (model.shrinkage, model.competing.shrinkage) != (1, 1):
        return f"{model.shrinkage:.3f} ({model.competing.shrinkage:.3f} for the competing event)"
    return None if model.shrinkage == 1 else f"{model.shrinkage:.3f}"


def after_bootstrap(validation: Validation, model: ModelFile) -> Iterator[str]:
    if failed := validation.failures.total():
        so = "and were not used" if validation.usable else "so overfitting could not be measured"
        yield (
            f"{failed} of {failed + len(validation.done)} bootstrap resamples could not be fitted "
            f"{so}. Most often: {validation.failures.most_common(1)[0][0]}"
        )
    if factors := shrunk_by(model):
        yield (
            f"The equation, points, nomogram, calculator and model file use coefficients shrunk "
            f"by {factors}, with the baseline risk re-estimated. The measures of "
            "performance describe the model before shrinking, which leaves C unchanged."
        )


def unlike(model: ModelFile, inputs: Mapping[str, Floats]) -> Iterator[str]:
    for name, own in model.inputs.items():
        x = inputs[name][~np.isnan(inputs[name])]
        median = np.median(x)
        if own.values and (odd := (~np.isclose(x[:, None], own.values).any(axis=1)).sum()):
            yield (
                f"Check the coding of '{name}': the model was built on the values "
                f"{listed(f'{code:g}' for code in own.values)}, and {odd:,} of {len(x):,} people "
                "here have another."
            )
        elif not own.levels and not own.low <= median <= own.high:
            yield (
                f"Check the unit of '{name}': its median here is {median:.4g}, but the model was "
                f"built on values from {own.low:g} to {own.high:g}."
            )
