"""The Cox fit and the scores under censoring against their peers, as CPU time.

pip install survival scikit-survival    # and R with survival and riskRegression
python -m benchmarks.kernels
"""

import numpy as np
import pandas as pd
import sksurv.metrics
import sksurv.util
from survival.regression import coxph_fit

from benchmarks.timing import cpu, run_r
from riskcore.metrics.auc import auc_influence
from riskcore.metrics.brier import brier, brier_influence
from riskcore.metrics.influence import standard_error
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.models import fit_cox

COLUMNS = [f"x{j}" for j in range(10)]


def intervals(rows, days, strata, rng):
    """Start-stop rows, with times rounded to this many days."""
    X, start = rng.normal(size=(rows, 10)), rng.integers(0, 5, rows) * 730.0
    wait = rng.exponential(6000 * np.exp(-X @ np.linspace(-0.3, 0.3, 10)))
    stop = start + np.ceil(np.minimum(wait, 730) / days) * days
    outcome = {"start": start, "stop": stop, "event": 1 * (wait < 730)}
    return pd.DataFrame(X, columns=COLUMNS).assign(
        **outcome, centre=rng.integers(strata, size=rows)
    )


def cox(rows, days, strata):
    d = intervals(rows, days, strata, np.random.default_rng(rows))
    X, start, stop, event = (d[c].to_numpy() for c in (COLUMNS, "start", "stop", "event"))
    X, centre = np.ascontiguousarray(X), d.centre.to_numpy() if strata > 1 else None
    repeats = max(1, 100_000 // rows)
    formula = f"Surv(start, stop, event) ~ {' + '.join(COLUMNS)}" + " + strata(centre)" * (
        strata > 1
    )

    def ours():
        return fit_cox(X, start, stop, event, strata=centre).coef

    def rust():
        return coxph_fit(stop, event, X, entry=start, strata=centre).coefficients

    r, coef = run_r(
        f"cat(cpu(f <- coxph({formula}, d), {repeats}), format(coef(f)[1], digits = 12))", d=d
    )
    np.testing.assert_allclose([coef, rust()[0]], ours()[0], rtol=1e-5)
    own, other = cpu(ours, 3 * repeats), cpu(rust, repeats)
    print(
        f"Cox, {rows:>7,} rows, times to {days:g} days, {strata:>3} strata: {own * 1000:7.1f} ms; "
        f"Rust survival {other / own:4.1f}x, R coxph {r / own:4.1f}x"
    )


def scores(people=100_000, horizon=5.0):
    rng = np.random.default_rng(1)
    x = rng.normal(size=people)
    onset, end = rng.exponential(20 * np.exp(-x)), rng.uniform(0, 15, people)
    time, status = np.minimum(onset, end), 1 * (onset < end)
    risk = -np.expm1(-horizon / 20 * np.exp(x))

    def ours():
        seen = IPCWOutcomes(time, status, horizon)
        auc, influence = auc_influence(risk, seen)
        errors = map(standard_error, (influence, brier_influence(risk, seen)))
        return auc, brier(risk, seen), *errors

    def scikit():
        y = sksurv.util.Surv.from_arrays(status == 1, time)
        auc = sksurv.metrics.cumulative_dynamic_auc(y, y, risk, horizon)[0][0]
        return auc, sksurv.metrics.brier_score(y, y, 1 - risk, horizon)[1][0]

    r, *values = run_r(
        f"""suppressMessages({{library(riskRegression); library(prodlim)}})
        cat(cpu(s <- Score(list(as.matrix(d$risk)), Hist(time, status) ~ 1, d, times = {horizon},
          cens.model = "km", null.model = FALSE, conservative = TRUE)))
        cat("", s$AUC$score$AUC, s$Brier$score$Brier)""",
        d=pd.DataFrame({"time": time, "status": status, "risk": risk}),
    )
    np.testing.assert_allclose([values, scikit()], [ours()[:2]] * 2, rtol=1e-4)
    own, other = cpu(ours, 10), cpu(scikit, 1)
    print(
        f"AUC and Brier score with intervals, {people:,} people: {own * 1000:.1f} ms; "
        f"riskRegression {r / own:.0f}x, scikit-survival (no intervals) {other / own:.0f}x"
    )


if __name__ == "__main__":
    for case in (
        (10_000, 1, 1),
        (100_000, 1, 1),
        (500_000, 1, 1),
        (100_000, 1e-3, 1),
        (100_000, 182.5, 1),
        (100_000, 1, 200),
    ):
        cox(*case)
    scores()
