"""Do the intervals and tests of `develop` keep their promises? python -m benchmarks.develop_checks

Each line is a simulation with known truth. The optional argument scales the number of cohorts.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskcore.analyses.develop import curves, studies
from riskcore.analyses.develop.added import rivals
from riskcore.analyses.develop.bootstrap import Validation, resample
from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.scores import Prediction, corrected, pooled, predictions
from riskcore.analyses.develop.spec import AddedValueSpec, BuildSpec
from riskcore.runtime.replicates import replicate

EFFECTS = (0.6, 0.4, 0)


def draw(rng, people, kind="cox", effects=EFFECTS, ends=(1, 10)):
    """Correlated normal predictors and uniform censoring. Times are exponential for a Cox model,
    and log-logistic for a logistic one: a test's level is its rate when the model is true."""
    X = (rng.normal(size=(len(effects), people)) + 0.7 * rng.normal(size=people)) / np.hypot(1, 0.7)
    wait = rng.exponential(size=people) if kind == "cox" else np.exp(rng.logistic(size=people))
    onset, end = 20 * wait * np.exp(-np.dot(effects, X)), rng.uniform(*ends, people)
    outcome = np.minimum(onset, end), 1 * (onset < end), np.ones(people), np.zeros(people, int)
    return Sample(*outcome, ("everyone",), {f"x{j}": x for j, x in enumerate(X)}, {}, 5.0, kind)


def builder(sample, rng, **settings):
    return Builder(sample, sample.complete(rng), BuildSpec(**settings), tuple(sample.values))


def covers(limits, truth):
    return limits[0] <= truth <= limits[1]


def inference(sample, rng, label):
    own = builder(sample, rng, force=("x0", "x1"))
    equation, fitted = own.estimate(own.terms)
    test = curves.calibration(predictions(equation, sample, own.copies), fitted_here=True)[1]
    found = {
        "useless predictor kept at 5%": len(own.select("backward_p").fit.terms) == 3,
        "Hosmer-Lemeshow rejects at 5%": test["p"] < 0.05,
    }
    if sample.kind == "cox":
        found["coefficient (truth 0.6)"] = fitted.estimate[0]
        found["its interval covers"] = covers(np.array(fitted.interval)[:, 0], EFFECTS[0])
    return {f"{label}: {name}": value for name, value in found.items()}


def case_cohort(rng, chance):
    """All cases, and each of the others with the chance that `chance` gives their predictors."""
    whole = draw(rng, 1500)
    chance = np.where(whole.event, 1, chance(whole.values))
    rows = np.flatnonzero(rng.random(1500) < chance)
    return replace(whole.take(rows), weight=1 / chance[rows] / np.mean(1 / chance[rows]))


def levels(rng):
    samples = {
        "Cox": draw(rng, 600),
        "case-cohort": case_cohort(rng, lambda _: 0.25),
        "case-cohort by x2": case_cohort(rng, lambda x: np.where(np.abs(x["x2"]) > 1, 0.8, 0.15)),
        "logistic": draw(rng, 600, "logistic"),
        "logistic, heavy censoring": draw(rng, 600, "logistic", (1.4, 0.9, 0), ends=(0, 7)),
    }
    return {k: v for label, s in samples.items() for k, v in inference(s, rng, label).items()}


def one_cohort(truth, rng):
    sample, found = draw(rng, 600), {}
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
    return found | inference(replace(sample, values=sample.values | gaps), rng, "30% imputed")


def gains(own, marker):
    pair = rivals(own, AddedValueSpec(markers=(marker,)))
    return pair, pooled([pair.scores(own.sample, own.values)])


def marker_intervals(marker, truth, rng):
    """The truth is the marker's gain when both models are fitted to a huge cohort."""
    own = builder(draw(rng, 600), rng)
    pair, apparent = gains(own, marker)
    validation = Validation.of([resample(own, pair.spec, {}, rng) for _ in range(25)])
    apparent = validation.refitted_intervals(apparent)
    table = pd.concat([apparent, corrected(apparent, validation.optimism.optimism)])
    return {
        f"marker {marker}: {name}{suffix} covers": covers(
            table.loc[name + suffix, ["lower", "upper"]].tolist(), truth[name]
        )
        for name in ("nri", "nri_categorical", "idi", "delta_c")
        for suffix in ("", "_corrected")
    }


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


def main(scale):
    rng = np.random.default_rng(0)
    own = builder(draw(rng, 400_000), rng)
    copies = predictions(own.estimate(own.terms)[0], own.sample, own.copies)
    truth = next(studies.by_part(copies, [(None, 5.0)], np.zeros(1))).set_index("metric").estimate
    useful = gains(own, "x1")[1].estimate
    checks = [
        (levels, 2000),
        (partial(one_cohort, truth), 400),
        (partial(marker_intervals, "x1", useful), 300),
        (partial(marker_intervals, "x2", 0 * useful), 300),
        (overfitted, 40),
    ]
    for work, usual in checks:
        cohorts = max(2, round(scale * usual))
        rows = [row for batch in replicate(work, cohorts, 1, confidential=True) for row in batch]
        table = pd.DataFrame(rows).astype(float).agg(["mean", "sem"]).T
        print(f"{cohorts} cohorts\n{table.round(3).to_string()}\n")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
