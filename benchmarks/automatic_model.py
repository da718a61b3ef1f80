"""What the automatic model gains over straight lines of latest value and mean, or costs.

    python -m benchmarks.automatic_model [COHORTS] [FIRST_SEED] [LINK ...]

Both are fitted to all visits of a cohort from a random world, and scored in its population.
"""

import sys
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.verdicts import loaded, population_aucs
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from tests.worlds import LINKS, World

MODELS = ModelSpec(), ModelSpec(features=("latest", "mean"))


def advantage(link, people, seed):
    rng = np.random.default_rng(seed)
    world = replace(World.random(rng), link=link)
    cohort, population = loaded(world.draw(people, rng)).cohort, world.draw(4000, rng)
    evaluation = EvaluationSpec().resolved_for(cohort)
    automatic, plain = (
        next(population_aucs(evaluation, model, cohort, population, ["all"])) for model in MODELS
    )
    return automatic - plain


def main(cohorts="200", first="10000", *links):
    print("Gain in AUC, mean (SE), for 300, 1,000 and 5,000 people")
    for link in links or LINKS:
        print(f"{link:12}", end="")
        for people in (300, 1000, 5000):
            seeds = range(int(first), int(first) + int(cohorts))
            gains = np.array([advantage(link, people, seed) for seed in seeds])
            gains = gains[np.isfinite(gains)]
            print(f"{gains.mean():9.4f} ({gains.std(ddof=1) / len(gains) ** 0.5:.4f})", end="")
        print(flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
