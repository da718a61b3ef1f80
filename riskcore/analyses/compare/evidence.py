"""The tables under the verdict: scores, losses, decisions and calibration."""

from itertools import product

import numpy as np
import pandas as pd

from riskcore.core.arrays import Floats
from riskcore.core.cohort import COMPETING
from riskcore.core.words import risk_bands
from riskcore.evaluation.comparison import Comparison
from riskcore.evaluation.draws import worst_losses
from riskcore.evaluation.tables import (
    averaged,
    curves_table,
    score_tables,
    with_differences,
)
from riskcore.evaluation.uncertainty import HalfWidths, bounds
from riskcore.metrics.calibration import calibration_groups
from riskcore.metrics.calibration_slope import varies
from riskcore.metrics.catalog import catalog
from riskcore.metrics.influence import Z95
from riskcore.metrics.net_benefit import positives
from riskcore.metrics.nri_categorical import reclassification

Tables = dict[str, pd.DataFrame]


def scores(found: Comparison, refitted: dict[str, Floats], reach: HalfWidths) -> Tables:
    """`refitted` are the estimates of `intervals.refitted_scores`."""
    evaluator, names = found.evaluator, found.verdict.names
    metrics = with_differences(found.scores.metrics)
    metrics |= {m: refitted[m] for m in catalog() if catalog()[m].detail_of and m in refitted}
    grid = evaluator.evaluation.threshold_grid
    benefit = bounds({m: v for m, v in refitted.items() if "net_benefit" in m}, reach.by_landmark)

    def curves(metric: str, *cell: slice | int) -> dict[str, Floats]:
        blank = refitted[metric] * np.nan
        return {end: own.get(metric, blank)[cell].swapaxes(1, 2) for end, own in benefit.items()}

    differences = [
        curves_table(
            names[r + 1 :],
            evaluator.landmarks,
            grid,
            **curves("delta_net_benefit", slice(r + 1, None), r),
        )
        for r in range(len(names) - 1)
    ]
    for reference, table in zip(names, differences, strict=False):
        table.insert(1, "reference", reference)
    tables = score_tables(
        names,
        evaluator.evaluation,
        bounds(metrics, reach.by_landmark),
        bounds(averaged(metrics, found.judged), reach.overall),
        curves("net_benefit"),
        {"estimate": found.scores.treat_all},
    )
    return tables | {"net_benefit_difference": pd.concat(differences, ignore_index=True)}


def landmarks(found: Comparison) -> pd.DataFrame:
    rows = []
    for now, judged in zip(found.evaluator.at_landmarks, found.judged, strict=True):
        seen, status = now.outcomes, found.evaluator.cohort.status[now.rows.person]
        rows.append(
            {
                "landmark": now.rows.time,
                "at_risk": now.at_risk,
                "events": now.events,
                "competing_events": int((seen.within & (status == COMPETING)).sum()),
                "censored": int(seen.censored.sum()),
                "observed_risk": np.nan if seen.problem else seen.observed_risk,
                "in_verdict": bool(judged),
                "reason_if_blank": now.problem or "",
            }
        )
    return pd.DataFrame(rows)


def losses(found: Comparison, effort: pd.DataFrame) -> pd.DataFrame:
    """Each schedule's effort, and its loss against the best: on average and where it is worst."""
    verdict, auc = found.verdict, found.scores.metrics["auc"][:, found.judged]
    blank = np.full(len(effort), np.nan)
    mean, share, worst, worst_at = blank, blank, blank, blank
    if verdict.best is not None:
        mean = auc.mean(axis=1)
        worst, worst_at = worst_losses(auc, verdict.best, found.evaluator.landmarks[found.judged])
        baseline = baseline_only(found)
        if baseline is not None and verdict.loss[baseline] > 0:
            share = verdict.loss / verdict.loss[baseline]
    return effort.assign(
        auc=mean,
        loss=verdict.loss,
        lower=verdict.lower,
        upper=verdict.upper,
        share_of_gain=share,
        worst_loss=worst,
        worst_landmark=worst_at,
        recommended=np.arange(len(effort)) == verdict.recommended,
    )


def baseline_only(found: Comparison) -> int | None:
    """The schedule that takes every marker once."""
    for s, schedule in enumerate(found.schedules):
        taken = schedule.taken.values()
        if len(taken) == len(found.evaluator.cohort.markers) and not any(
            at[1:].any() for at in taken
        ):
            return s
    return None


def at_thresholds(found: Comparison) -> Tables:
    """Who would be flagged, who would change risk category, and whether the risks come true."""
    cuts, names = np.array(found.evaluator.evaluation.thresholds), found.verdict.names
    groups = risk_bands(cuts)
    flagged, moved, calibration = [], [], []
    for at, now in enumerate(found.evaluator.at_landmarks):
        seen, time = now.outcomes, now.rows.time
        known = {
            name: risk
            for name, prediction in zip(names, found.predictions, strict=True)
            if (risk := prediction.risks[at]) is not None and not now.problem
        }
        for s, (name, risk) in enumerate(known.items()):
            per_1000 = 1000 * np.array(positives(risk, seen, cuts))
            flagged += [(name, time, *row) for row in zip(cuts, *per_1000, strict=True)]
            for reference in list(known)[:s]:
                people = reclassification(known[reference], risk, seen, cuts).ravel()
                cells = product(("no event", "event"), groups, groups)
                moved += [
                    (name, reference, time, *c, n) for c, n in zip(cells, people, strict=True)
                ]
            if varies(risk, now):
                tenths = calibration_groups(risk, seen, int(np.clip(now.events // 10, 3, 10)))
                ends = np.clip(tenths.observed + Z95 * np.outer([-1, 1], tenths.se), 0, 1)
                ends[:, tenths.se == 0] = np.nan  # no event in the group, or nothing but events
                calibration += [(name, time, *row) for row in zip(*tenths[:3], *ends, strict=True)]
    own, pair = ["schedule", "landmark"], ["schedule", "reference", "landmark"]
    return {
        "positives": pd.DataFrame(
            flagged, columns=[*own, "threshold", "true_per_1000", "false_per_1000"]
        ),
        "reclassification": pd.DataFrame(
            moved, columns=[*pair, "outcome", "old_risk", "new_risk", "people"]
        ),
        "calibration": pd.DataFrame(
            calibration, columns=[*own, "people", "predicted", "observed", "lower", "upper"]
        ),
    }
