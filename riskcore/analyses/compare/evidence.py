"""The tables under the verdict: scores, losses, decisions and calibration."""

from itertools import product

import numpy as np
import pandas as pd

from riskcore.core.cohort import COMPETING
from riskcore.core.words import risk_bands
from riskcore.evaluation.comparison import Comparison
from riskcore.evaluation.evidence import WINDOW
from riskcore.evaluation.tables import (
    curves_table,
)
from riskcore.metrics.calibration import calibration_groups
from riskcore.metrics.calibration_slope import varies
from riskcore.metrics.influence import Z95
from riskcore.metrics.net_benefit import positives
from riskcore.metrics.nri_categorical import reclassification

Tables = dict[str, pd.DataFrame]


def scores(found: Comparison) -> Tables:
    evaluator, names = found.evaluator, found.planned.names
    gains, axes = (
        found.benefit("delta_net_benefit"),
        (evaluator.landmarks, evaluator.evaluation.threshold_grid),
    )
    differences = []
    for r, reference in enumerate(names[:-1]):
        table = curves_table(names[r + 1 :], *axes, **{c: v[r + 1 :, r] for c, v in gains.items()})
        table.insert(1, "reference", reference)
        differences.append(table)
    difference = pd.concat(differences, ignore_index=True)
    return found.conclusion.tables | {"net_benefit_difference": difference}


def landmarks(found: Comparison) -> pd.DataFrame:
    rows = []
    shares = found.periods[WINDOW] / (found.periods[WINDOW].sum() or 1)
    for now, share in zip(found.evaluator.at_landmarks, shares, strict=True):
        seen, status = now.outcomes, found.evaluator.cohort.status[now.rows.person]
        rows.append(
            {
                "landmark": now.rows.time,
                "at_risk": now.at_risk,
                "events": now.events,
                "competing_events": int((seen.within & (status == COMPETING)).sum()),
                "censored": int(seen.censored.sum()),
                "observed_risk": np.nan if seen.problem else seen.observed_risk,
                "in_verdict": bool(share),
                "reason_if_blank": now.problem or "",
                "weight": share,
            }
        )
    return pd.DataFrame(rows)


def losses(found: Comparison, effort: pd.DataFrame) -> pd.DataFrame:
    """`effort` is what the cohort's people really had, deaths and absences included."""
    table, baseline = found.conclusion.losses(), baseline_only(found)
    whole = np.nan if baseline is None or not table.loss[baseline] > 0 else table.loss[baseline]
    return effort.merge(table).assign(share_of_gain=table.loss / whole)


def baseline_only(found: Comparison) -> int | None:
    markers, schedules = list(found.evaluator.cohort.markers), found.planned.schedules
    return next((s for s, own in enumerate(schedules) if own.is_baseline_only(markers)), None)


def at_thresholds(found: Comparison) -> Tables:
    """Who would be flagged, who would change risk category, and whether the risks come true."""
    cuts, names = np.array(found.evaluator.evaluation.thresholds), found.planned.names
    groups = risk_bands(cuts)
    flagged, moved, calibration = [], [], []
    dealt = [risks for risks, _ in found.evaluator.dealt(found.predictions)]
    for at, now in enumerate(found.evaluator.at_landmarks):
        seen, time = now.outcomes, now.rows.time
        known = {
            name: [risk for risks in dealt if (risk := risks[s][at]) is not None]
            for s, name in enumerate(names)
            if dealt[0][s][at] is not None and not now.problem
        }
        for s, (name, each) in enumerate(known.items()):
            per_1000 = 1000 * np.mean([positives(risk, seen, cuts) for risk in each], axis=0)
            flagged += [(name, time, *row) for row in zip(cuts, *per_1000, strict=True)]
            for reference in list(known)[:s]:
                pairs = zip(known[reference], each, strict=True)
                people = np.mean([reclassification(*pair, seen, cuts) for pair in pairs], 0).ravel()
                cells = product(("no event", "event"), groups, groups)
                moved += [
                    (name, reference, time, *c, n) for c, n in zip(cells, people, strict=True)
                ]
            if varies(risk := each[0], now):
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
