"""Figure 1 of Reinikainen, Karvanen and Tolonen (2015): is a second measurement worth taking?"""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from riskcore.analyses.simulate.spec import MAX_REPLICATES, SimulationSpec
from riskcore.analyses.simulate.studies import Plan, run_study
from riskcore.analyses.simulate.tally import Tally
from riskcore.core.result import Result, Step
from riskcore.core.spec import Study
from riskcore.evaluation.draws import summarise
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.runtime.replicates import replicate
from riskcore.schedules.planned import BASELINE
from riskcore.simulate.presets import PAPER

BETAS = (0.1, 0.2)
CORRELATIONS = (0.0, 0.2, 0.4, 0.6, 0.8)


class Figure1Spec(Study, frozen=True):
    analysis: Literal["figure_1"] = "figure_1"
    replicates: int = Field(default=1000, ge=2, le=MAX_REPLICATES)


def papers_plan(beta: float, correlation: float) -> Plan:
    """One setting, by the paper's protocol."""
    marker = PAPER.markers[0].changed(hazard_ratio=float(np.exp(beta)), correlation=correlation)
    spec = SimulationSpec(
        replicates=1000,
        ceiling=False,
        scenario=PAPER.with_marker(0, marker),
        schedules={BASELINE: (0,), "remeasured": (0, 5)},
        model=ModelSpec(kind="weibull", features=("latest",)),
        evaluation=EvaluationSpec(
            landmarks=(5,), horizon=5, validation="temporal", metrics=("auc", "nri", "idi")
        ),
    )
    return Plan.of(spec)


def steps(spec: Figure1Spec, data: None = None) -> Iterator[Step[Figure1Spec]]:
    settings, count = list(product(BETAS, CORRELATIONS)), spec.replicates
    rows, result, failed = [], None, 0
    for done, (beta, correlation) in enumerate(settings):
        tally = Tally(papers_plan(beta, correlation))
        doing = f"Setting {done + 1} of {len(settings)}"
        work = partial(run_study, tally.plan)
        with closing(replicate(work, count, spec.seed, start=done * count)) as batches:
            for batch in batches:
                tally.add(batch)
                yield Step((done + (tally.studies - 1) / count) / len(settings), doing, result)
        metrics, failed = tally.replicates.draws().metrics, failed + tally.failed
        gains = {name: metrics[name][:, 1, 0] for name in ("nri", "idi")}
        gains["delta_auc"] = metrics["auc"][:, 1] - metrics["auc"][:, 0]
        for metric, values in gains.items():
            found = {name: column.item() for name, column in summarise(values).items()}
            rows.append({"beta": beta, "correlation": correlation, "metric": metric} | found)
        answer = "A second measurement adds most when the marker is strong and changes fast."
        result = Result(
            spec, answer, {"figure_1": pd.DataFrame(rows)}, {"failed_replicates": failed}
        )
    yield Step(1.0, "Done", result)
