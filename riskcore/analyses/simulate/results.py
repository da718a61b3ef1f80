"""A tally of simulated studies as a Result."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.analyses.simulate import words
from riskcore.analyses.simulate.spec import Simulation
from riskcore.analyses.simulate.tally import (
    Draws,
    Tally,
    chance_of_showing,
)
from riskcore.core.arrays import Floats
from riskcore.core.result import Result
from riskcore.evaluation.coefficients import COLUMNS
from riskcore.evaluation.draws import by_column, summarise, worst_losses
from riskcore.evaluation.tables import (
    averaged,
    curves_table,
    score_tables,
    with_differences,
)
from riskcore.evaluation.verdict import NO_VERDICT, Verdict

LEAST_ATTAINABLE = 0.001  # a share of a smaller gain in AUC is mostly noise


def result_of(tally: Tally, spec: Simulation, state: str) -> Result[Simulation]:
    """`state` is "sketch", "running" or "finished"."""
    draws, plan = tally.draws(), tally.plan
    verdict = found = draws.verdict()
    if found and plan.skips_within_a_step(found):
        verdict = replace(found, recommended=None)
    metrics = with_differences(draws.metrics)
    metrics = dict(sorted(metrics.items(), key=lambda item: (item[1].ndim, item[0])))
    gain = metrics["delta_auc"][:, :, plan.reference]
    overall = averaged(metrics, draws.judged)
    evaluation = plan.spec.evaluation
    tables = score_tables(
        plan.names,
        evaluation,
        by_column(summarise, metrics),
        by_column(summarise, overall),
        tally.benefit.moments().columns(),
        {"estimate": tally.treat_all.moments().mean},
    ) | {
        "coefficients": _coefficients(tally),
        "schedules": _schedules(draws, gain, verdict),
        "landmarks": pd.DataFrame(
            {"landmark": plan.landmarks, "at_risk": draws.at_risk, "events": draws.events}
            | {"judged": draws.judged}
        ),
        "net_benefit_gain": curves_table(
            plan.names,
            plan.landmarks,
            evaluation.threshold_grid,
            **tally.benefit_gain.moments().columns(),
        ),
    }
    if tables["net_benefit"].empty:
        tables["net_benefit"] = tables["net_benefit"].loc[:, :"estimate"]
        del tables["treat_all"], tables["net_benefit_gain"]
    if plan.spec.ceiling:
        attainable = summarise(draws.ceiling - draws.metrics["auc"][:, plan.reference])["estimate"]
        tables["ceiling"] = pd.DataFrame(
            {"landmark": plan.landmarks, **summarise(draws.ceiling), "attainable_gain": attainable}
        )
    summary = {
        **(verdict.summary if verdict else NO_VERDICT),
        "reference": plan.names[plan.reference],
        "replicates": tally.studies + tally.failed,
        "failed_replicates": tally.failed,
        "people": plan.spec.scenario.people,
        "state": state,
    }
    answer = words.answer(draws, found, tables["schedules"], state)
    return Result(spec, answer, tables, summary, tuple(words.notes(tally, draws)))


def _coefficients(tally: Tally) -> pd.DataFrame:
    """`se` is the spread between studies, which is what one study's standard error estimates."""
    rows = []
    for (schedule, term), values in tally.coefficients.items():
        se = np.std(values, ddof=1) if len(values) > 1 else np.nan
        rows.append((schedule, np.nan, term, np.mean(values), se, se / np.sqrt(len(values))))
    return pd.DataFrame(rows, columns=[*COLUMNS, "mc_se"])


def _schedules(draws: Draws, gains: Floats, verdict: Verdict | None) -> pd.DataFrame:
    plan = draws.plan
    auc, gain = draws.averaged(draws.metrics["auc"]), summarise(draws.averaged(gains))
    attainable = summarise(draws.averaged(draws.ceiling)[:, None] - auc)["estimate"][plan.reference]
    mean, judged = gain["estimate"], draws.judged
    blank = np.full(len(plan.names), np.nan)
    worst_loss = worst_landmark = blank
    if judged.any():
        by_landmark = summarise(gains)["estimate"][:, judged]
        worst_loss, worst_landmark = worst_losses(
            by_landmark, int(mean.argmax()), plan.landmarks[judged]
        )
    others = np.arange(len(plan.names)) != plan.reference
    loss, chances = mean.max() - mean, [chance_of_showing(own) for own in draws.clearance.T]
    return pd.DataFrame(
        {
            "schedule": plan.names,
            "measurements": draws.measurements,
            "auc": summarise(auc)["estimate"],
            "gain": mean,
            "gain_lower": gain["lower"],
            "gain_upper": gain["upper"],
            "gain_mc_se": gain["mc_se"],
            "chance_of_showing": np.where(others & judged.any(), chances, np.nan),
            "share_of_attainable": mean / attainable if attainable > LEAST_ATTAINABLE else blank,
            "loss": loss,
            "loss_lower": verdict.lower if verdict else blank,
            "loss_upper": verdict.upper if verdict else blank,
            "loss_share": loss / mean.max() if mean.max() > LEAST_ATTAINABLE else blank,
            "worst_loss": worst_loss,
            "worst_landmark": worst_landmark,
            "recommended": [bool(verdict and verdict.recommended == s) for s in range(len(mean))],
        }
    )
