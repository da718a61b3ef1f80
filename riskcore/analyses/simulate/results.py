"""A tally of simulated studies as a Result."""

import numpy as np
import pandas as pd

from riskcore.analyses.simulate import words
from riskcore.analyses.simulate.spec import Simulation
from riskcore.analyses.simulate.tally import Tally
from riskcore.core.result import Result
from riskcore.evaluation.coefficients import COLUMNS
from riskcore.evaluation.conclusion import Conclusion
from riskcore.evaluation.draws import summarise
from riskcore.evaluation.replicated import Draws
from riskcore.evaluation.tables import curves_table
from riskcore.evaluation.window import average
from riskcore.simulate.power import Spread

LEAST_ATTAINABLE = 0.001  # a share of a smaller gain in AUC is mostly noise


def result_of(
    tally: Tally, spec: Simulation, state: str, spread: Spread | None = None
) -> Result[Simulation]:
    """`state` is "sketch", "running" or "finished"."""
    plan, (draws, conclusion) = tally.plan, tally.concluded()
    names, reference, grid = (
        plan.planned.names,
        plan.planned.reference,
        spec.evaluation.threshold_grid,
    )
    counts = {name: draws.mean(name) for name in ("at_risk", "events")}
    shares = {"judged": draws.weight > 0, "weight": draws.weight / (draws.weight.sum() or 1)}
    tables = conclusion.tables | {
        "coefficients": _coefficients(tally),
        "schedules": _schedules(draws, conclusion, spread),
        "landmarks": pd.DataFrame({"landmark": plan.landmarks} | counts | shares),
        "net_benefit_gain": curves_table(
            names, plan.landmarks, grid, **draws.curves("benefit_gain")
        ),
    }
    if tables["net_benefit"].empty:
        del tables["treat_all"], tables["net_benefit_gain"]
    if plan.spec.ceiling:
        attainable = summarise(draws["ceiling"] - draws["auc"][:, reference])["estimate"]
        tables["ceiling"] = pd.DataFrame(
            {
                "landmark": plan.landmarks,
                **summarise(draws["ceiling"]),
                "attainable_gain": attainable,
            }
        )
    summary = conclusion.summary | {
        "replicates": tally.studies + tally.failed,
        "failed_replicates": tally.failed,
        "people": plan.spec.scenario.people,
        "state": state,
        "remarks": list(tally.remarks),
    }
    answer = words.answer(tally, conclusion, tables["schedules"], state)
    notes = tuple(words.notes(tally, draws))
    return Result(spec, answer, conclusion.of_listed(tables), summary, notes)


def _coefficients(tally: Tally) -> pd.DataFrame:
    """`se` is the spread between studies, which is what one study's standard error estimates.

    A term that few studies chose is left out, as its mean over those would flatter it.
    """
    rows = []
    for (schedule, term), values in tally.coefficients.items():
        if 2 * len(values) < tally.studies:
            continue
        se = np.std(values, ddof=1) if len(values) > 1 else np.nan
        rows.append((schedule, np.nan, term, np.mean(values), se, se / np.sqrt(len(values))))
    return pd.DataFrame(rows, columns=[*COLUMNS, "mc_se"])


def _schedules(draws: Draws, conclusion: Conclusion, spread: Spread | None) -> pd.DataFrame:
    """`measurements` are those expected, deaths and absences included."""
    table, reference = conclusion.losses(), conclusion.evidence.planned.reference
    auc = average(draws["auc"], draws.weight)
    gain = summarise(auc - auc[:, [reference]])
    attainable = summarise(average(draws["ceiling"], draws.weight) - auc[:, reference])["estimate"]
    chances = spread.power(conclusion.gain) if spread else np.nan
    table.insert(1, "measurements", draws.mean("measurements"))
    most = table.gain.max()
    return table.rename(columns={"lower": "loss_lower", "upper": "loss_upper"}).assign(
        gain_lower=gain["lower"],
        gain_upper=gain["upper"],
        gain_mc_se=gain["mc_se"],
        chance_of_showing=np.where(
            (table.index != reference) & table.gain.notna(), chances, np.nan
        ),
        share_of_attainable=table.gain / (attainable if attainable > LEAST_ATTAINABLE else np.nan),
        loss_share=table.loss / (most if most > LEAST_ATTAINABLE else np.nan),
    )
