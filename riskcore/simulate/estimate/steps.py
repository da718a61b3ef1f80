"""From the steps that a scenario is estimated on to true values that move all the time."""

import math

from riskcore.simulate.scenario import Marker, Scenario

_MOST_DILUTED = 0.5
_RATIOS = 0.05, 20.0  # that a scenario takes


def moving_always(stepped: Scenario) -> Scenario:
    """Within a step, the value at its start grows stale, which dilutes its log hazard ratio.

    The dilution is that value's mean correlation with the step's later ones (regression dilution,
    Clarke et al. 1999): s + (1 - s) (1 - exp(-rate step)) / (rate step), for a stable share s.
    """

    def undiluted(marker: Marker) -> Marker:
        drift, stable = marker.drift_rate * stepped.time_step, marker.stable_share
        if not drift or marker.acts_through != "current":
            return marker
        power = 1 / max(stable - (1 - stable) * math.expm1(-drift) / drift, _MOST_DILUTED)
        ratios = {key: getattr(marker, key) for key in ("hazard_ratio", "competing_hazard_ratio")}
        low, high = _RATIOS
        return marker.changed(**{key: min(max(r**power, low), high) for key, r in ratios.items()})

    return stepped.changed(step=None, markers=tuple(map(undiluted, stepped.markers)))
