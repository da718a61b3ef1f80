"""Hide a wave that has taken place, forecast its gain, and look at what really happened."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.analyses.next_visit.gains import Gains
from riskcore.analyses.next_visit.plan import round_down
from riskcore.analyses.next_visit.spec import NextVisitSpec, ResolvedNextVisitSpec
from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.core.spec import duration
from riskcore.errors import SpecError
from riskcore.evaluation.comparison import Comparison
from riskcore.evaluation.draws import summarise_pairs
from riskcore.evaluation.tables import with_differences
from riskcore.evaluation.verdict import FEWEST_EVENTS as JUDGED
from riskcore.schedules.schedule import WAVE_MATCH
from riskcore.simulate.estimate.hazard import FEWEST_EVENTS

PLENTY = 50  # later events; by default a wave with this many is preferred
NEEDS = (
    f"two earlier waves, {FEWEST_EVENTS} events before it and {JUDGED} within the horizon after it"
)


@dataclass(frozen=True)
class Hidden:
    wave: float
    today: float  # just before its first visit
    visit: float  # the mean time of its visits
    landmark: float  # when 99% of them have been made
    horizon: float
    events: int  # within the horizon

    def question(self, spec: ResolvedNextVisitSpec) -> NextVisitSpec:
        """The forecast to make, validated in the only way that the real data can be."""
        validation = spec.evaluation.validation
        when = {
            "landmarks": (self.landmark,),
            "spans": None,
            "window": (self.landmark, self.landmark),
            "horizon": self.horizon,
            "validation": "cross_validation" if validation == "fresh" else validation,
        }
        asked = {
            "today": self.today,
            "waves": None,
            "schedules": {"never": (), "hidden": (self.visit,)},
            "leave_out": (),
            "evaluation": spec.evaluation.model_copy(update=when),
        }
        return spec.model_copy(update=asked)

    def revealed(self, cohort: Cohort) -> Cohort:
        """The real outcomes, with the visits known at the time and those of the hidden wave.

        Its waves are laid out as a forecast's are, so that the same schedules apply.
        """
        past = cohort.time <= self.today + SAME_TIME
        keep = past | (cohort.waves[cohort.wave] == self.wave)
        waves = np.array([0, cohort.time[past].max(), cohort.time[keep & ~past].min()])
        markers = {name: values[keep] for name, values in cohort.markers.items()}
        person, time = cohort.person[keep], cohort.time[keep]
        return replace(cohort, person=person, time=time, markers=markers, waves=waves)


def hideable(cohort: Cohort, horizon: float) -> list[Hidden]:
    """The waves that can be backtested. The horizon is cut to the follow-up that there is."""
    found, events = [], cohort.end[cohort.status == EVENT]
    for wave in np.flatnonzero(np.bincount(cohort.wave) >= 30)[2:]:
        times = cohort.time[cohort.wave == wave]
        today, landmark = (
            round_down(times.min() * (1 - 1e-4)),
            np.quantile(times, 0.99, method="higher"),
        )
        left = np.quantile(cohort.end[cohort.end > landmark], 0.8) - landmark
        ahead = horizon if left > horizon else round_down(left * (1 - 1e-4))
        later = int(np.sum((events > landmark) & (events <= landmark + ahead)))
        repeats = np.sum((cohort.time > 0) & (cohort.time <= today))
        if later >= JUDGED and np.sum(events <= today) >= FEWEST_EVENTS and repeats >= 30:
            planned, visit = float(cohort.waves[wave]), float(min(times.mean(), landmark))
            found.append(Hidden(planned, today, visit, float(landmark), ahead, later))
    return found


def choose_wave(spec: ResolvedNextVisitSpec, cohort: Cohort) -> Hidden | None:
    """By default the first wave after today, or else the latest one with plenty of events."""
    if spec.backtest == "none":
        return None
    options = hideable(cohort, spec.evaluation.horizon)
    if spec.backtest == "auto":
        ahead = [hidden for hidden in options if hidden.visit > spec.today]
        best = max(
            options, key=lambda hidden: (min(hidden.events, PLENTY), hidden.wave), default=None
        )
        return ahead[0] if ahead else best
    for hidden in options:
        if abs(hidden.wave - spec.backtest) <= WAVE_MATCH:
            return hidden
    listed = ", ".join(f"{hidden.wave:.4g}" for hidden in options)
    raise SpecError(
        f"No wave at {duration(spec.backtest)} can be backtested: that needs {NEEDS}. "
        + (f"Choose among: {listed}." if options else 'Use backtest = "none".')
    )


def side_by_side(gains: Gains, real: Comparison) -> pd.DataFrame:
    """The hidden wave's gain on each metric, as forecast and as observed."""
    evaluation, reach = real.evaluator.evaluation, real.half_widths.by_landmark
    seen = with_differences(real.scores.metrics)
    found: dict[str, tuple[Floats, float, float]] = {
        metric: (
            gains.draws.metrics[metric][:, 1, 0, 0],
            seen[metric][1, 0, 0],
            reach[metric][1, 0, 0],
        )
        for metric in ("delta_auc", "nri", "idi")
        if metric in seen
    }
    if "net_benefit" in evaluation.metrics:
        at, benefit = (
            np.searchsorted(evaluation.threshold_grid, evaluation.thresholds[0]),
            real.scores.net_benefit,
        )
        found["net_benefit"] = (
            gains.draws["benefit_gain"][:, 1, 0, at],
            benefit[1, 0, at] - benefit[0, 0, at],
            reach["delta_net_benefit"][1, 0, at, 0],
        )
    rows = []
    for metric, (draws, value, step) in found.items():
        forecast = [float(summarise_pairs(draws)[key]) for key in ("estimate", "lower", "upper")]
        rows += [
            (metric, "forecast", *forecast),
            (metric, "observed", value, value - step, value + step),
        ]
    return pd.DataFrame(rows, columns=["metric", "source", "estimate", "lower", "upper"])
