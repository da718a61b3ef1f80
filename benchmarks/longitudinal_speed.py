"""CPU time of the mixed model beside R's nlme, and of a next-visit forecast.

python -m benchmarks.longitudinal_speed [FRAMINGHAM_CSV]
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import cpu, run_r
from riskcore.analyses.next_visit import NextVisitSpec, forecast
from riskcore.analyses.next_visit.plan import make_plan
from riskcore.io.examples import SPECS
from riskcore.models.mixed import fit_mixed
from riskcore.models.profiles import fit_profiles
from riskcore.simulate import Marker, Scenario, draw
from riskcore.simulate.estimate.scenario import estimate_scenario

FRAMINGHAM = Path("../shared/cohorts/frmgham2.csv")
NLME = """library(nlme); d$t <- d$TIME / 365.25
cat(cpu(f <- lme(SYSBP ~ t, d, random = ~ t | RANDID), 3), sprintf("%.3f", logLik(f)))"""
MARKERS = [
    Marker(name=f"m{k}", hazard_ratio=1.3, reliability=0.8, stable_share=0.4) for k in range(4)
] + [Marker(name="smoker", prevalence=0.4, reliability=0.95, correlation=0.7)]


def mixed_model(path):
    d = pd.read_csv(path)
    arrays = pd.factorize(d.RANDID)[0], d.TIME.to_numpy() / 365.25, d.SYSBP.to_numpy()
    found = {"riskcore": (cpu(lambda: fit_mixed(*arrays), 10), fit_mixed(*arrays).loglik)}
    if shutil.which("Rscript"):
        found["nlme"] = run_r(NLME, d=d)
    for name, (seconds, loglik) in found.items():
        print(f"Mixed model on Framingham, {name}: {seconds:.3f} s, log-likelihood {loglik:.3f}")


def cohort_of(people):
    scenario = Scenario(people=people, follow_up=7, markers=MARKERS, missed_visits=0.1)
    return draw(scenario, (0, 1, 3, 6), np.random.default_rng(1))


def next_visit(cohort, replicates):
    """The default question: now, after the usual gap, or never, at four landmarks."""
    spec = NextVisitSpec(cohort=SPECS["pbc"], replicates=replicates)
    *_, gains = forecast(make_plan(spec, cohort))
    return gains.tables()


def growth(people):
    cohort = cohort_of(people)
    wide = np.full((people, len(cohort.waves)), np.nan)
    wide[cohort.person, cohort.wave] = values = cohort.markers["m0"]
    jobs = {
        "mixed model": lambda: fit_mixed(cohort.person, cohort.time, values),
        "response profiles": lambda: fit_profiles(wide, np.arange(people) % 2),
        "scenario, five markers": lambda: estimate_scenario(cohort).scenario,
    }
    for name, job in jobs.items():
        print(f"{people:>7,} people, {name}: {cpu(job, 1):.3f} s")


def main(path=FRAMINGHAM):
    if Path(path).exists():
        mixed_model(path)
    cohort = cohort_of(5000)
    next_visit(cohort, 20)  # loads the compiled kernels
    began = time.process_time(), time.perf_counter()
    next_visit(cohort, 200)
    used, waited = time.process_time() - began[0], time.perf_counter() - began[1]
    print(f"Forecast, 5,000 people, 5 markers, 200 replicates: {used:.1f} s, {waited:.1f} s waited")
    for people in (5000, 50_000, 500_000):
        growth(people)


if __name__ == "__main__":
    main(*sys.argv[1:])
