"""Is the planned chance of showing a gain what real studies would experience?

python -m benchmarks.chance_of_showing [STUDIES]

Each simulated cohort is analysed as an uploaded one would be, by cross-validation, and counts if
its 95% interval for the mean gain in AUC lies above zero.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import riskcore
from riskcore.analyses.simulate import SPEC
from riskcore.analyses.simulate.studies import Plan
from riskcore.core.result import finish
from riskcore.evaluation.comparison import comparing
from riskcore.runtime.replicates import replicate
from riskcore.simulate import draw
from riskcore.simulate.presets import PRESETS

CASES = [("strong", 600), ("strong", 2000), ("strong", 5000), ("blood_pressure", 5000)]


def shows_a_gain(plan, rng):
    spec = plan.spec
    evaluation = spec.evaluation.model_copy(update={"validation": "cross_validation"})
    cohort = draw(spec.scenario, plan.waves, rng)
    evaluation = evaluation.model_copy(update={"repeats": None}).resolved_for(cohort)
    found = finish(
        comparing(cohort, plan.planned, spec.model, evaluation, int(rng.integers(2**31)))
    )
    return found.conclusion.gain[1] > found.half_widths.overall["delta_auc"][1, 0]


def main(studies=200):
    print("preset          people    gain  planned (SD)  experienced (MC error)")
    for preset, people in CASES:
        spec = SPEC(
            ceiling=False,
            scenario=PRESETS[preset].scenario.changed(people=people),
            schedules={"baseline": (0,), "five_yearly": (0, 5)},
            evaluation={"metrics": ["auc"]},
        )
        plans = [riskcore.run(spec.model_copy(update={"seed": seed})) for seed in range(5)]
        rows = pd.concat(plan["schedules"].loc[[1]] for plan in plans)
        gain, chance = rows.gain.mean(), rows.chance_of_showing
        batches = replicate(partial(shows_a_gain, Plan.of(spec)), studies, seed=2)
        share = np.mean([shown for batch in batches for shown in batch])
        error = np.sqrt(share * (1 - share) / studies)
        planned = f"{preset:15} {people:6} {gain:7.4f} {chance.mean():8.0%} ({chance.std():3.0%})"
        print(f"{planned} {share:12.0%} ({error:.0%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
