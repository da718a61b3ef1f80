"""How long "Compare schedules" takes on Framingham, beside R's search for the paper's splines.

python -m benchmarks.compare FRMGHAM2.CSV    # needs R with survival
"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.timing import cpu, run_r
from riskcore import api
from riskcore.io import CohortSpec, load
from riskcore.schedules.history import build_history
from riskcore.schedules.schedule import make_schedule

# One pass over the terms, each given the df of lowest AIC while the others keep theirs
SEARCH = """
search <- function(d) {
  terms <- grep("^x", names(d), value = TRUE); df <- setNames(rep(1, length(terms)), terms)
  aic <- function(df) {
    f <- coxph(reformulate(ifelse(df > 1, sprintf("pspline(%s, df = %d)", terms, df), terms),
      quote(Surv(start, stop, event))), d)
    -2 * f$loglik[2] + 2 * (if (any(df > 1)) sum(f$df) else length(df))
  }
  best <- aic(df)
  for (term in terms) if (length(unique(d[[term]])) >= 10) {
    tried <- c(best, sapply(2:5, function(k) aic(replace(df, term, k))))
    df[term] <- which.min(tried); best <- min(tried)
  }
}
cat(cpu(suppressWarnings({search(baseline); search(every_other); search(every)})))
"""


def waits(settings, data):
    """Seconds on the clock to the first estimates and to the end."""
    began, first = time.perf_counter(), None
    for step in api.start({"analysis": "compare"} | settings, data):
        first = first or (step.result and time.perf_counter() - began)
    return first, time.perf_counter() - began


def framingham(path):
    markers = ("SYSBP", "TOTCHOL", "BMI", "HEARTRTE", "CURSMOKE")
    roles = {
        "id": "RANDID",
        "visit_time": "TIME",
        "end_time": "TIMEDTH",
        "status": "DEATH",
        "age": "AGE",
    }
    data = load(CohortSpec(file=path, time_unit="days", event_codes=(1,), markers=markers, **roles))
    waits({"resamples": 20}, data)
    print(
        "Default analysis: estimates after {:.2f} s, all intervals after {:.1f} s".format(
            *waits({}, data)
        )
    )

    cohort, frames = data.cohort, {}
    for name, typed in (("baseline", (0,)), ("every_other", "every_other"), ("every", "all")):
        thinned = make_schedule(name, typed, cohort.waves, markers).apply(cohort)
        kept = np.any([~np.isnan(values) for values in thinned.markers.values()], axis=0)
        d = pd.DataFrame(build_history(thinned, ("mean", "change"), None).values[kept]).add_prefix(
            "x"
        )
        person, start = cohort.person[kept], cohort.time[kept]
        last = np.append(start[1:] == 0, True)
        stop = np.where(last, cohort.end[person], np.roll(start, -1))
        age, event = cohort.age[person], last * cohort.status[person]
        frames[name] = d.assign(start=age + start, stop=age + stop, event=event)
    own = cpu(lambda: waits({"protocol": "paper", "resamples": 0}, data))
    [r] = run_r(SEARCH, **frames)
    print(f"Paper's protocol: {own:.2f} s CPU; R's search alone: {r:.1f} s ({r / own:.0f}x)")


if __name__ == "__main__":
    framingham(sys.argv[1])
