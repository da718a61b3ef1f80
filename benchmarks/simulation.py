"""CPU time for one replicate of the paper's simulation: riskcore, lifelines and R's survreg.

python -m benchmarks.simulation

Each draws 10,000 people, fits a Weibull model to the first five years, and scores the next five
with and without a second measurement by AUC, NRI and IDI. survreg has no delayed entry, so it
works on time since entry, which ranks people in the same way.
"""

import shutil

import numpy as np
import pandas as pd
from lifelines import WeibullAFTFitter
from lifelines.exceptions import ConvergenceError
from scipy.stats import rankdata

from benchmarks.timing import cpu, run_r
from riskcore.analyses.simulate.figure_1 import papers_plan
from riskcore.analyses.simulate.studies import run_study
from riskcore.runtime.replicates import generator

PEOPLE, BETA, CORRELATION, SHAPE, SCALE = 10_000, 0.2, 0.4, 6.1, 76.66

R_LOOP = """
one <- function(n = 10000, beta = 0.2, rho = 0.4, shape = 6.1, scale = 76.66) {
  x0 <- rnorm(n); x1 <- rho * x0 + sqrt(1 - rho^2) * rnorm(n)
  death <- function(age, x) scale * ((age / scale)^shape + rexp(n) / exp(beta * x))^(1 / shape)
  first <- death(60, x0); alive <- first > 65
  case <- (death(65, x1) <= 70)[alive]
  fit <- survreg(Surv(pmin(first, 65) - 60, !alive) ~ x0)
  risk <- function(x) {
    total <- function(t) (t / exp(coef(fit)[1] + coef(fit)[2] * x[alive]))^(1 / fit$scale)
    1 - exp(total(5) - total(10))
  }
  auc <- function(r) (mean(rank(r)[case]) - (sum(case) + 1) / 2) / sum(!case)
  apart <- function(v) mean(v[case]) - mean(v[!case])
  old <- risk(x0); new <- risk(x1)
  c(auc(new) - auc(old), apart(sign(new - old)), apart(new - old))
}
set.seed(1); invisible(one())
seconds <- cpu(gains <- replicate(200, one()))
cat(200, seconds / 200, rowMeans(gains))
"""


def with_riskcore(plan, rng):
    metrics = run_study(plan, rng).scores.metrics
    return np.diff(metrics["auc"][:, 0])[0], metrics["nri"][1, 0, 0], metrics["idi"][1, 0, 0]


def with_lifelines(rng):
    def death(age, x):
        borne = rng.standard_exponential(PEOPLE) / np.exp(BETA * x)
        return SCALE * ((age / SCALE) ** SHAPE + borne) ** (1 / SHAPE)

    x0 = rng.standard_normal(PEOPLE)
    x1 = CORRELATION * x0 + np.sqrt(1 - CORRELATION**2) * rng.standard_normal(PEOPLE)
    first = death(60, x0)
    alive = first > 65
    case = (death(65, x1) <= 70)[alive]
    frame = pd.DataFrame({"x": x0, "entry": 60.0, "exit": np.minimum(first, 65), "died": ~alive})
    try:
        fit = WeibullAFTFitter().fit(frame, "exit", "died", entry_col="entry")
    except ConvergenceError:  # the odd cohort, as the shape is poorly known; its time still counts
        return np.nan, np.nan, np.nan

    def risk(x):
        survival = fit.predict_survival_function(pd.DataFrame({"x": x[alive]}), times=[65, 70])
        return 1 - survival.iloc[1].to_numpy() / survival.iloc[0].to_numpy()

    def auc(r):
        return (rankdata(r)[case].mean() - (case.sum() + 1) / 2) / (~case).sum()

    def apart(values):
        return values[case].mean() - values[~case].mean()

    old, new = risk(x0), risk(x1)
    return auc(new) - auc(old), apart(np.sign(new - old)), apart(new - old)


def timed(one, count):
    rng, gains = generator(1, 0), []
    seconds = cpu(lambda: gains.append(one(rng)), count)
    return count, seconds, *np.nanmean(gains, axis=0)


def main():
    plan = papers_plan(BETA, CORRELATION)
    rows = {
        "riskcore": timed(lambda rng: with_riskcore(plan, rng), 1000),
        "lifelines": timed(with_lifelines, 30),
    }
    if shutil.which("Rscript"):
        rows["R survreg"] = run_r(R_LOOP)
    print(f"{'':10} replicates  CPU ms  x riskcore  gain in AUC     NRI      IDI")
    for name, (count, seconds, auc, nri, idi) in rows.items():
        speed = f"{count:10.0f} {1000 * seconds:7.1f} {seconds / rows['riskcore'][1]:11.1f}"
        print(f"{name:10} {speed} {auc:12.4f} {nri:7.4f} {idi:8.5f}")


if __name__ == "__main__":
    main()
