"""A tally of simulated studies as a Result."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.analyses.simulate import words
from riskcore.analyses.simulate.spec import SimulationSpec
from riskcore.analyses.simulate.tally import (
    Draws,
    Tally,
    chance_of_showing,
    spread,
)
from riskcore.core.arrays import Floats
from riskcore.core.result import Result
from riskcore.evaluation.coefficients import COLUMNS
from riskcore.evaluation.draws import by_column, worst_losses
from riskcore.evaluation.tables import averaged, curves_table, metrics_table
from riskcore.evaluation.verdict import NO_VERDICT, Verdict

LEAST_ATTAINABLE = 0.001  # a share of a smaller gain in AUC is mostly noise


def result_of(tally: Tally, spec: SimulationSpec, state: str) -> Result[SimulationSpec]:
    """`state` is "sketch", "running" or "finished"."""
    draws, plan = tally.draws(), tally.plan
    verdict = found = draws.verdict()
    if found and plan.skips_within_a_step(found):
        verdict = replace(found, recommended=None)
    metrics = dict(draws.metrics)
    for name in metrics.keys() & {"auc", "brier"}:
        metrics[f"delta_{name}"] = metrics[name][:, :, None] - metrics[name][:, None]
    metrics = dict(sorted(metrics.items(), key=lambda item: (item[1].ndim, item[0])))
    gain = metrics["delta_auc"][:, :, plan.reference]
    overall = averaged(metrics, draws.judged)
    tables = {
        "metrics": metrics_table(plan.names, plan.landmarks, **by_column(spread, metrics)),
        "overall": metrics_table(plan.names, None, **by_column(spread, overall)),
        "coefficients": _coefficients(tally),
        "schedules": _schedules(draws, gain, verdict),
        "landmarks": pd.DataFrame(
            {"landmark": plan.landmarks, "at_risk": draws.at_risk, "events": draws.events}
            | {"judged": draws.judged}
        ),
        **_net_benefit(tally),
    }
    if plan.spec.ceiling:
        attainable = spread(draws.ceiling - draws.metrics["auc"][:, plan.reference])["estimate"]
        tables["ceiling"] = pd.DataFrame(
            {"landmark": plan.landmarks, **spread(draws.ceiling), "attainable_gain": attainable}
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


def _net_benefit(tally: Tally) -> dict[str, pd.DataFrame]:
    plan, studies = tally.plan, tally.studies
    axes = plan.landmarks, plan.spec.evaluation.threshold_grid
    if not tally.benefit.count.ndim:
        empty = np.empty((len(plan.names), len(plan.landmarks), 0))
        return {"net_benefit": curves_table(plan.names, *axes, estimate=empty)}
    everyone = curves_table(
        [""], *axes, estimate=tally.treat_all.columns(studies)["estimate"][None]
    )
    return {
        "net_benefit": curves_table(plan.names, *axes, **tally.benefit.columns(studies)),
        "net_benefit_gain": curves_table(plan.names, *axes, **tally.benefit_gain.columns(studies)),
        "treat_all": everyone.drop(columns="schedule"),
    }


def _coefficients(tally: Tally) -> pd.DataFrame:
    """`se` is the spread between studies, which is what one study's standard error estimates."""
    rows = []
    for (schedule, term), values in tally.coefficients.items():
        se = np.std(values, ddof=1) if len(values) > 1 else np.nan
        rows.append((schedule, np.nan, term, np.mean(values), se, se / np.sqrt(len(values))))
    return pd.DataFrame(rows, columns=[*COLUMNS, "mc_se"])


def _schedules(draws: Draws, gains: Floats, verdict: Verdict | None) -> pd.DataFrame:
    plan = draws.plan
    auc, gain = draws.averaged(draws.metrics["auc"]), spread(draws.averaged(gains))
    attainable = spread(draws.averaged(draws.ceiling)[:, None] - auc)["estimate"][plan.reference]
    mean, judged = gain["estimate"], draws.judged
    blank = np.full(len(plan.names), np.nan)
    worst_loss = worst_landmark = blank
    if judged.any():
        by_landmark = spread(gains)["estimate"][:, judged]
        worst_loss, worst_landmark = worst_losses(
            by_landmark, int(mean.argmax()), plan.landmarks[judged]
        )
    others = np.arange(len(plan.names)) != plan.reference
    loss, chances = mean.max() - mean, [chance_of_showing(own) for own in draws.clearance.T]
    return pd.DataFrame(
        {
            "schedule": plan.names,
            "measurements": draws.measurements,
            "auc": spread(auc)["estimate"],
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
