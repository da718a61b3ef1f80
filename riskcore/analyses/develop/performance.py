"""The tables that say how well a model does, whether it was built here or loaded from a file."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from riskcore.analyses.develop import curves, studies
from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.scores import LIMITS, Prediction, pooled, with_r2_d
from riskcore.analyses.develop.spec import DevelopSpec
from riskcore.core.cohort import COMPETING
from riskcore.core.spec import duration
from riskcore.models.building.prior import FEW_EVENTS

MODEL = "model"  # its name in the `schedule` column
WHOLE_FOLLOW_UP = (
    "harrell_c",
    "royston_d",
    "r2_d",
    "schemper_v",
    "calibration_slope",
    "competing_slope",
    "delta_c",
)


@dataclass(frozen=True, eq=False)
class Judged:
    scores: pd.DataFrame  # estimate, lower and upper, by metric
    over_time: pd.DataFrame | None
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any] = field(default_factory=dict)


def judge(copies: Sequence[Prediction], spec: DevelopSpec) -> Generator[str, None, Judged]:
    """Yields what it is doing. V needs a baseline hazard at every time, which no model file has."""
    sample, built_here = copies[0].sample, spec.saved_model is None
    each = []
    for copy in copies:
        yield "Measuring performance"
        each.append(copy.scores(with_v=False))
    scores, over_time, tables = pooled(each), None, {}
    if sample.kind == "cox":
        parts, variance, frames = studies.parts_of(sample, spec.evaluation.times), None, []
        if built_here:
            rng = np.random.default_rng([spec.seed, 1])
            for variance in studies.v_variances(copies[0], parts, rng):  # noqa: B007
                yield "Measuring explained variation"
        for frame in studies.by_part(copies, parts, variance):
            yield "Measuring performance by study and over time"
            frames.append(frame)
        table = pd.concat(frames, ignore_index=True)
        v = frames[0].set_index("metric").filter(["schemper_v"], axis=0)[LIMITS]
        scores = pd.concat([scores, v]) if built_here else scores
        over_time = table[table.landmark.notna()]
        columns = ["study", "people", "events", "follow_up", "metric", *LIMITS]
        tables["studies"] = table[table.landmark.isna()][columns].reset_index(drop=True)
    yield "Drawing the curves"
    groups, test = curves.calibration(copies, built_here)
    tables |= {
        "cutoffs": curves.cutoffs(copies),
        "risk_distribution": curves.distribution(copies),
        "calibration": groups,
        "calibration_smooth": curves.smooth_calibration(copies),
        "net_benefit": curves.decision_curves({MODEL: copies}),
    }
    summary = {
        "people": len(sample),
        "events": int(sample.event.sum()),
        "observed_risk": sample.outcomes.observed_risk,
        "imputations": len(copies) if len(copies) > 1 else 0,
        "censored_before_horizon": int(sample.outcomes.censored.sum()),
        "hosmer_lemeshow": test,
    }
    return Judged(scores, over_time, tables, summary)


def metric_rows(
    scores: pd.DataFrame, sample: Sample, schedule: str = MODEL, reference: str | None = None
) -> pd.DataFrame:
    """`landmark` is where follow-up was cut: blank for all of it, else the horizon."""
    table = with_r2_d(scores).reset_index(names="metric")
    whole = table.metric.str.removesuffix("_corrected").isin(WHOLE_FOLLOW_UP)
    landmark = np.where(whole & (sample.kind == "cox"), np.nan, sample.horizon)
    return table.assign(schedule=schedule, reference=reference, landmark=landmark)


def metrics_table(rows: Sequence[pd.DataFrame], over_time: pd.DataFrame | None) -> pd.DataFrame:
    columns = ["schedule", "reference", "landmark", "metric", *LIMITS]
    if over_time is not None and len(over_time):
        rows = [*rows, over_time.assign(schedule=MODEL, reference=None)]
    return pd.concat([table[columns] for table in rows], ignore_index=True)


def cautions(sample: Sample) -> Iterator[str]:
    """What a reader should know about the people behind the numbers."""
    gaps = {name: np.isnan(column) for name, column in sample.values.items()}
    if (incomplete := np.any(list(gaps.values()), axis=0)).any():
        worst = max(gaps, key=lambda name: gaps[name].sum())
        yield (
            f"{incomplete.sum():,} of {len(sample):,} people lack a value, most often of '{worst}' "
            f"({gaps[worst].mean():.0%}). The gaps were imputed {sample.imputations} times, which "
            "assumes that the other data explain why they are missing."
        )
    if ended := sample.ended:
        yield (
            f"Follow-up ends before {duration(sample.horizon)} in {', '.join(ended)}. These people "
            "count toward the effects, C, D and V, but not toward any risk at the horizon."
        )
    if 0 < (left := np.count_nonzero(sample.time > sample.horizon)) < 4 * FEW_EVENTS:
        yield f"Those followed beyond the horizon number only {left}. A shorter one is steadier."
    if (competing := np.count_nonzero(sample.status == COMPETING)) and sample.kind == "logistic":
        yield (
            f"{competing:,} people had a competing event. The logistic model allows for that: its "
            "risk is the chance of having the event first."
        )
    elif competing:
        yield (
            f"{competing:,} people had a competing event. Risks are judged as the chance of having "
            "the event first. Hazard ratios, C, D, V and the calibration slope are about the "
            "event's rate among those still free of both."
        )
    if (sample.weight != 1).any():
        yield "Sampling weights are used throughout, with robust standard errors."
