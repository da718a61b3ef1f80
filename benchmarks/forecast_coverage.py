"""Is the next-visit forecast unbiased, and do its intervals cover?

python -m benchmarks.forecast_coverage [STUDIES] [FUTURES]

Each running study has 15,000 people and visits at years 0, 1, 3 and 6. The forecast stands at
year 7 and asks what a visit at year 11 would add to five-year prediction from then. The study is
then followed on in the world that it was drawn from, and its real gain is cross-validated.
The true gain is the mean of those. Takes some minutes for each world.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from riskcore.analyses.next_visit import NextVisitSpec, forecast
from riskcore.analyses.next_visit.plan import make_plan
from riskcore.evaluation.evaluator import evaluate
from riskcore.io.examples import SPECS
from riskcore.runtime.replicates import replicate
from riskcore.schedules.schedule import make_schedule
from riskcore.simulate import Correlation, Marker, Scenario, draw

WAVES = (0, 1, 3, 6, 11)
NOISY = Marker(name="a", hazard_ratio=1.9, reliability=0.75, stable_share=0.3, correlation=0.45)
STEADY = Marker(name="b", hazard_ratio=1.3, reliability=0.9, stable_share=0.6, correlation=0.75)
YES_NO = Marker(
    name="c", hazard_ratio=2.5, prevalence=0.35, reliability=0.95, stable_share=0.3, correlation=0.6
)
ONE = Scenario(people=15_000, entry_age=(50, 65), follow_up=16, weibull_scale=85, markers=(NOISY,))
WORLDS = {
    "one noisy marker": ONE,
    "three markers, absences": ONE.changed(
        markers=(NOISY, STEADY, YES_NO),
        correlations=(Correlation(between=("a", "b"), value=0.3),),
        missed_visits=0.1,
        dropout=0.02,
        absence_ratio=1.3,
        loss_to_follow_up=0.01,
    ),
    "risk follows the mean": ONE.changed(
        markers=(NOISY.changed(hazard_ratio=2.6, acts_through="mean"),)
    ),
    "a yes/no marker, Gompertz": ONE.changed(
        markers=(YES_NO.changed(hazard_ratio=3.5),),
        weibull_shape=None,
        weibull_scale=None,
        gompertz_doubling=8,
        gompertz_rate=0.012,
    ),
}


def study(scenario, futures, rng):
    cohort = draw(scenario, WAVES, rng)
    spec = NextVisitSpec(
        cohort=SPECS["pbc"],  # not read: the cohort is passed in
        today=7,
        schedules={"visit": (11,)},
        evaluation={"landmarks": (11,), "horizon": 5, "metrics": ("auc",)},
        replicates=futures,
        seed=int(rng.integers(2**31)),
    )
    *_, gains = forecast(plan := make_plan(spec, cohort))
    foreseen = gains.tables()["choices"].iloc[0]

    markers = list(cohort.markers)
    schedules = [make_schedule("", times, cohort.waves, markers) for times in (WAVES[:-1], WAVES)]
    evaluation = plan.spec.evaluation.model_copy(update={"validation": "cross_validation"})
    auc = evaluate(cohort, schedules, spec.model, evaluation, rng).metrics["auc"][:, 0]
    return foreseen["estimate"], foreseen["lower"], foreseen["upper"], auc[1] - auc[0]


def main(studies=100, futures=80):
    for name, scenario in WORLDS.items():
        batches = replicate(partial(study, scenario, futures), studies, 1)
        foreseen, lower, upper, real = np.array([row for batch in batches for row in batch]).T
        true = real.mean()
        row = {
            "true gain": true,
            "forecast": foreseen.mean(),
            "bias, %": 100 * (foreseen.mean() / true - 1),
            "its SE": 100 * (foreseen - real).std(ddof=1) / np.sqrt(studies) / true,
            "covers own gain, %": 100 * np.mean((lower <= real) & (real <= upper)),
            "covers true gain, %": 100 * np.mean((lower <= true) & (true <= upper)),
            "mean width": np.mean(upper - lower),
        }
        print(pd.DataFrame(row, index=[name]).round(4).to_string(), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
