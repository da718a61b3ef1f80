"""Do the settings put into the simulator come back from estimation?

python -m benchmarks.scenario_recovery [COHORTS]

Cohorts of 15,000 people with visits at years 0, 1, 3 and 6, followed for seven years.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.forecast_coverage import WORLDS
from riskcore.runtime.replicates import replicate
from riskcore.simulate import draw
from riskcore.simulate.estimate.movement import MOVES
from riskcore.simulate.estimate.scenario import estimate_scenario

WORLD = WORLDS["three markers, absences"].changed(follow_up=7)


def recover(rng):
    estimate = estimate_scenario(draw(WORLD, (0, 1, 3, 6), rng))
    rows = []
    for true, got, movement in zip(
        WORLD.markers, estimate.scenario.markers, estimate.movements, strict=True
    ):
        ends = np.quantile(movement.curves, [0.025, 0.975], axis=0).T
        for key, (lower, upper) in zip(MOVES, ends, strict=True):
            value = getattr(true, key)
            rows.append((true.name, key, value, getattr(got, key), float(lower <= value <= upper)))
        rows.append((true.name, "hazard_ratio", true.hazard_ratio, got.hazard_ratio, np.nan))
    for key in ("missed_visits", "dropout", "absence_ratio"):
        rows.append(("", key, getattr(WORLD, key), getattr(estimate.scenario, key), np.nan))
    return rows


def main(cohorts=100):
    rows = [row for batch in replicate(recover, cohorts, 1) for cohort in batch for row in cohort]
    table = pd.DataFrame(rows, columns=["marker", "setting", "true", "estimate", "covered"])
    summary = table.groupby(["marker", "setting", "true"], sort=False).agg(
        mean=("estimate", "mean"), sd=("estimate", "std"), covered=("covered", "mean")
    )
    print(summary.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
