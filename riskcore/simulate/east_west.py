"""A synthetic cohort that resembles the Finnish East-West study, whose data are not public.

Size, ages, examinations, numbers alive, participation and correlations over time follow Table 1
of Reinikainen, Karvanen and Tolonen (2015). The paper gives no means, hazard ratios or
correlations between markers: those here are plausible assumptions.
"""

from dataclasses import replace

import numpy as np

from riskcore.core.cohort import Cohort
from riskcore.simulate.cohorts import draw
from riskcore.simulate.scenario import Correlation, Marker, Scenario

EXAMINATIONS = (0, 5, 10, 15, 25, 30, 35, 40)  # 1959 to 1999
DECIMALS = {"sbp": 0, "cholesterol": 1, "bmi": 1, "heart_rate": 0, "smoking": 0}
SEED = 1959

_NUMBERS = ("mean", "sd", "age_trend", "hazard_ratio", "correlation", "reliability", "stable_share")
_CONTINUOUS = {
    "sbp": (144, 20, 0.3, 1.35, 0.60, 0.80, 0.40),
    "cholesterol": (6.7, 1.2, -0.02, 1.15, 0.69, 0.85, 0.50),
    "bmi": (24.2, 3.3, 0.04, 0.95, 0.88, 0.98, 0.50),
    "heart_rate": (68, 11, 0.0, 1.25, 0.49, 0.70, 0.30),
}
_SMOKING = Marker(
    name="smoking",
    prevalence=0.6,
    age_trend=-0.015,
    hazard_ratio=1.8,
    correlation=0.73,
    stable_share=0.6,
)
_TOGETHER = {
    ("sbp", "bmi"): 0.2,
    ("sbp", "heart_rate"): 0.2,
    ("sbp", "cholesterol"): 0.1,
    ("cholesterol", "bmi"): 0.15,
    ("bmi", "smoking"): -0.2,
    ("heart_rate", "smoking"): 0.1,
}

EAST_WEST = Scenario(
    people=1711,
    entry_age=(40, 60),
    follow_up=52,
    step=1,
    gompertz_doubling=8.3,
    gompertz_rate=0.024,
    markers=(
        *(
            Marker.model_validate({"name": name} | dict(zip(_NUMBERS, row, strict=True)))
            for name, row in _CONTINUOUS.items()
        ),
        _SMOKING,
    ),
    correlations=tuple(Correlation(between=pair, value=v) for pair, v in _TOGETHER.items()),
    missed_visits=0.006,
    absence_ratio=2.6,
)


def east_west() -> Cohort:
    """Always the same 1,711 invented men, with values rounded as a clinic would record them."""
    cohort = draw(EAST_WEST, EXAMINATIONS, np.random.default_rng(SEED))
    markers = {name: values.round(DECIMALS[name]) for name, values in cohort.markers.items()}
    return replace(cohort, markers=markers)
