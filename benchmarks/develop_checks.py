"""Do the intervals and tests of `develop` keep their promises? python -m benchmarks.develop_checks

Each line is a simulation with known truth. The optional argument is the number of cohorts.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.analyses.develop import curves, studies
from riskcore.analyses.develop.bootstrap import Validation, resample
from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.scores import Prediction, predictions
from riskcore.analyses.develop.spec import AddedValueSpec, BuildSpec
from riskcore.runtime.replicates import replicate

EFFECTS = (0.6, 0.4, 0)


def draw(rng, people, kind="cox", effects=EFFECTS):
    """Correlated normal predictors, an exponential hazard, and censoring from year 1 to 10."""
    X = (rng.normal(size=(len(effects), people)) + 0.7 * rng.normal(size=people)) / np.hypot(1, 0.7)
    onset, end = rng.exponential(20 * np.exp(-np.dot(effects, X))), rng.uniform(1, 10, people)
    outcome = np.minimum(onset, end), 1 * (onset < end), np.ones(people), np.zeros(people, int)
    return Sample(*outcome, ("everyone",), {f"x{j}": x for j, x in enumerate(X)}, {}, 5.0, kind)


def builder(sample, rng, **settings):
    return Builder(sample, sample.complete(rng), BuildSpec(**settings), tuple(sample.values))


def covers(limits, truth):
    return limits[0] <= truth <= limits[1]


def inference(sample, rng, label):
    own = builder(sample, rng, force=("x0", "x1"))
    equation, pooled = own.estimate(own.terms)
    test = curves.calibration(predictions(equation, sample, own.copies), fitted_here=True)[1]
    found = {
        "useless predictor kept at 5%": len(own.select("backward_p").fit.terms) == 3,
        "Hosmer-Lemeshow rejects at 5%": test["p"] < 0.05,
    }
    if sample.kind == "cox":
        found["coefficient (truth 0.6)"] = pooled.estimate[0]
        found["its interval covers"] = covers(np.array(pooled.interval)[:, 0], EFFECTS[0])
    return {f"{label}: {name}": value for name, value in found.items()}


def one_cohort(rng, truth):
    sample = draw(rng, 600)
    found = inference(sample, rng, "Cox")
    found |= inference(draw(rng, 600, "logistic"), rng, "logistic, half censored")

    own = builder(sample, rng)
    copies = predictions(own.estimate(own.terms)[0], sample, own.copies)
    parts = [(None, 5.0)]
    *_, variance = studies.v_variances(copies[0], parts, rng)
    for row in next(studies.by_part(copies, parts, variance)).itertuples():
        found[f"Cox: {row.metric} interval covers"] = covers(
            (row.lower, row.upper), truth[row.metric]
        )

    chance = np.where(sample.values["x1"] > 0, 0.45, 0.15)
    gaps = {n: np.where(rng.random(600) < chance, np.nan, sample.values[n]) for n in ("x0", "x2")}
    found |= inference(replace(sample, values=sample.values | gaps), rng, "30% imputed")

    whole = draw(rng, 1500)
    sampled = whole.take(np.flatnonzero(whole.event | (rng.random(1500) < 0.25)))
    weight = np.where(sampled.event, 1, 4.0)
    return found | inference(replace(sampled, weight=weight / weight.mean()), rng, "case-cohort")


def overfitted(rng):
    """Twelve candidates, two of which matter, on about 70 events."""
    effects = (0.6, 0.4, *[0] * 10)
    own = builder(draw(rng, 250, effects=effects), rng, selection="backward_aic")
    equation = own.estimate(own.select("backward_aic").fit.terms)[0]
    validation = Validation.of([resample(own, AddedValueSpec(), {}, rng) for _ in range(30)])
    fresh = draw(rng, 10_000, effects=effects)
    apparent, new = (Prediction(equation, s, s.values).scores(False) for s in (own.sample, fresh))
    c = apparent["harrell_c"][0]
    return {
        "selection: apparent C": c,
        "selection: corrected C": c - validation.optimism.optimism["harrell_c"],
        "selection: C in new people": new["harrell_c"][0],
        "selection: shrinkage factor": validation.shrinkage,
        "selection: slope in new people": new["calibration_slope"][0],
    }


def main(count):
    rng = np.random.default_rng(0)
    own = builder(draw(rng, 400_000), rng)
    copies = predictions(own.estimate(own.terms)[0], own.sample, own.copies)
    truth = next(studies.by_part(copies, [(None, 5.0)], np.zeros(1))).set_index("metric").estimate
    for work, cohorts in (lambda rng: one_cohort(rng, truth), count), (overfitted, count // 10):
        rows = [row for batch in replicate(work, cohorts, 1, confidential=True) for row in batch]
        table = pd.DataFrame(rows).astype(float).agg(["mean", "sem"]).T
        print(f"{cohorts} cohorts\n{table.round(3).to_string()}\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
