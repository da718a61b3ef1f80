"""Do the intervals of "Compare schedules" cover, and does the verdict keep its promise?

    python -m benchmarks.coverage [COHORTS] [RESAMPLES]

Each cohort goes through the default analysis: the automatic landmark Cox model, repeated five-fold
cross-validation, all visits against baseline only. An interval's target is the mean estimate
over three times COHORTS cohorts of that size, all of which check the AUC and the verdict. The
first COHORTS of them are also resampled, to check NRI, IDI and net benefit; RESAMPLES 0 skips that.
"""

import sys
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from riskcore.analyses.compare.sensitivity import shuffle_later_visits
from riskcore.core.result import finish
from riskcore.evaluation.comparison import comparing
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.evaluation.tables import with_differences
from riskcore.runtime.replicates import replicate
from riskcore.schedules.planned import Planned
from riskcore.schedules.schedule import make_schedule
from riskcore.simulate import Marker, Scenario, draw

WAVES = np.array([0.0, 2, 4])
EVALUATION = EvaluationSpec(
    landmarks=(2, 4),
    horizon=5,
    validation="cross_validation",
    metrics=("nri", "idi", "net_benefit"),
)
WORLDS = {
    "useless marker": Marker(name="x", hazard_ratio=1.0, correlation=0.5),
    "shuffled visits": Marker(name="x", hazard_ratio=1.6, correlation=0.7),
    "visits help a little": Marker(name="x", hazard_ratio=1.6, correlation=0.6),
    "visits help a lot": Marker(name="x", hazard_ratio=2.2, correlation=0.3),
}
METRICS = ["AUC", "NRI", "IDI", "net benefit"]
THRESHOLD = 19  # 20%


def analyse(world, people, resamples, rng):
    """Rows: estimate, reach, and the verdict's upper limit. Columns: METRICS by overall, last."""
    scenario = Scenario(
        people=people, entry_age=(50, 70), follow_up=10, ten_year_risk=0.4, loss_to_follow_up=0.04,
        markers=(WORLDS[world],),
    )  # fmt: skip
    cohort = draw(scenario, WAVES, rng)
    cohort = shuffle_later_visits(cohort, rng) if world == "shuffled visits" else cohort
    schedules = [make_schedule(n, t, WAVES, ["x"]) for n, t in (("baseline", (0,)), ("all", "all"))]
    planned, evaluation = Planned.of(schedules, WAVES, ["x"], None), EVALUATION.resolved_for(cohort)
    found = finish(comparing(cohort, planned, ModelSpec(), evaluation, int(rng.integers(2**31))))
    out = np.full((3, 4, 2), np.nan)
    if not found.periods[0].all():
        return out
    scores, reach = with_differences(found.scores.metrics), found.half_widths
    benefit = found.scores.net_benefit.swapaxes(1, 2)
    scores["delta_net_benefit"] = benefit[:, None] - benefit
    out[2] = found.conclusion.verdict.upper[0]
    if resamples:
        *_, (_, reach) = found.resample(resamples, int(rng.integers(2**31)))
    for m, metric in enumerate(["delta_auc", "nri", "idi", "delta_net_benefit"]):
        cell = (1, 0, THRESHOLD) if m == 3 else (1, 0)
        out[0, m] = scores[metric][cell].mean(), scores[metric][cell][-1]
        if metric in reach.overall:
            out[1, m] = reach.overall[metric][cell], reach.by_landmark[metric][cell][-1]
    return out


def study(world, people, cohorts, resamples):
    def many(count, resamples, start):
        work = partial(analyse, world, people, resamples)
        return [*chain.from_iterable(replicate(work, count, seed=2015, start=start))]

    runs = np.array(many(cohorts, resamples, 0) + many(2 * cohorts, 0, cohorts))
    estimate, reach, upper = runs[np.isfinite(runs[:, 0, 0, 0])].swapaxes(0, 1)
    target = estimate.mean(axis=0)
    covered = (
        100
        * (np.abs(estimate - target) <= reach).sum(axis=0)
        / np.isfinite(reach).sum(axis=0).clip(1)
    )
    row = {"world": world, "people": people, "cohorts": len(estimate), "true gain": target[0, 0]}
    checked = METRICS if resamples else METRICS[:1]
    row |= {metric: "{:.1f} / {:.1f}".format(*covered[m]) for m, metric in enumerate(checked)}
    if target[0, 0] > 0:  # with the margin at the true loss, baseline only must not pass
        row["recommended"] = f"{100 * (upper[:, 0, 0] < target[0, 0]).mean():.1f}"
    return row


def main(cohorts=500, resamples=20):
    print("Coverage in %: of the mean over landmarks / at the last landmark")
    rows = []
    for people in (300, 3000):
        for world in WORLDS:
            rows.append(study(world, people, cohorts, resamples))
            print(*rows[-1].values(), file=sys.stderr)
    print(pd.DataFrame(rows).round(4).fillna("").to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
