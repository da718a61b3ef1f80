"""Scenarios to start from, each with what is known and what is assumed."""

from dataclasses import dataclass

from riskcore.simulate.east_west import EAST_WEST
from riskcore.simulate.scenario import Correlation, Fixed, Marker, Scenario

TABLE_1 = "Reinikainen et al., J Clin Epidemiol 2015, Table 1"
CLARKE = (
    "Correlations fall to about 1/2 after 15 years and 1/3 after 25 (Clarke et al., Am J "
    "Epidemiol 1999;150:341); reliability and stable share were chosen to follow that."
)
COHORT = (
    "Assumed: ages 40 to 70, a ten-year risk of 10% that doubles with every 8 years of age, "
    "and everyone attending."
)


@dataclass(frozen=True)
class Preset:
    title: str
    scenario: Scenario
    sources: tuple[str, ...]


def _middle_aged(*markers: Marker) -> Scenario:
    return Scenario(markers=markers, gompertz_doubling=8, ten_year_risk=0.1)


def _one_marker(title: str, marker: Marker, *sources: str) -> Preset:
    return Preset(title, _middle_aged(marker), (*sources, COHORT))


# Hazard ratios here are per SD of the true value, which is sd x sqrt(reliability).
SINGLE = {
    "strong": _one_marker(
        "A strong, changeable marker",
        Marker(name="marker", hazard_ratio=2, correlation=0.5, reliability=0.9),
        "An illustration, stronger and more changeable than most real markers.",
    ),
    "blood_pressure": _one_marker(
        "Systolic blood pressure",
        Marker(
            name="blood pressure",
            hazard_ratio=1.75,
            correlation=0.66,
            reliability=0.8,
            stable_share=0.25,
            mean=135,
            sd=18,
            age_trend=0.6,
        ),
        f"Five-year correlations in middle age were 0.70, 0.66 and 0.55 ({TABLE_1}).",
        CLARKE,
        "Coronary deaths at ages 40 to 69 double per 20 mmHg of usual pressure (Prospective "
        "Studies Collaboration, Lancet 2002;360:1903), which is 1.75 per true SD.",
        "Assumed: mean 135 mmHg, SD 18, rising by 0.6 a year.",
    ),
    "cholesterol": _one_marker(
        "Total cholesterol",
        Marker(
            name="cholesterol",
            hazard_ratio=1.52,
            correlation=0.7,
            reliability=0.85,
            stable_share=0.25,
            mean=5.8,
            sd=1.1,
        ),
        f"Five-year correlations in middle age were 0.70, 0.73 and 0.63 ({TABLE_1}).",
        CLARKE,
        "The hazard ratio for coronary death at ages 50 to 69 is 0.66 per 1 mmol/L lower usual "
        "cholesterol (Prospective Studies Collaboration, Lancet 2007;370:1829), which is 1.52 "
        "per true SD higher.",
        "Assumed: mean 5.8 mmol/L, SD 1.1.",
    ),
    "bmi": _one_marker(
        "Body mass index",
        Marker(
            name="BMI",
            hazard_ratio=1.23,
            correlation=0.9,
            reliability=0.98,
            stable_share=0.5,
            mean=27,
            sd=4.56,
        ),
        f"Five-year correlations in middle age were 0.90, 0.91 and 0.88 ({TABLE_1}).",
        "The hazard ratio for cardiovascular disease is 1.23 per SD of 4.56 kg/m², adjusted for "
        "age, sex and smoking (Emerging Risk Factors Collaboration, Lancet 2011;377:1085).",
        "Assumed: mean 27 kg/m², reliability 0.98, stable share 0.5.",
    ),
    "smoking": _one_marker(
        "Smoking (yes or no)",
        Marker(
            name="smoking", hazard_ratio=2.07, correlation=0.7, stable_share=0.5, prevalence=0.25
        ),
        f"Five-year correlations in middle age were 0.71, 0.72 and 0.65 ({TABLE_1}).",
        "The hazard ratio for cardiovascular death is 2.07 for current against never smokers "
        "aged 60 and over (Mons et al., BMJ 2015;350:h1551).",
        "Assumed: 25% smoke, answers are truthful, stable share 0.5, and the excess risk ends "
        "on quitting, which flatters remeasurement.",
    ),
    "crp": _one_marker(
        "C-reactive protein (log)",
        Marker(
            name="log CRP",
            hazard_ratio=1.5,
            correlation=0.57,
            reliability=0.7,
            stable_share=0.5,
            mean=0.53,
            sd=1.1,
        ),
        "The regression dilution ratio is 0.57 and the median 1.7 mg/L (BMJ, PMC3039696).",
        "The risk ratio for coronary disease is 1.63 per threefold (1 SD) higher usual CRP, "
        "adjusted for age and sex (Emerging Risk Factors Collaboration, Lancet 2010;375:132), "
        "which is 1.5 per true SD.",
        "Assumed: that ratio holds at five years, reliability 0.7, stable share 0.5.",
    ),
    "hba1c": _one_marker(
        "HbA1c",
        Marker(
            name="HbA1c",
            hazard_ratio=1.21,
            correlation=0.75,
            reliability=0.85,
            stable_share=0.5,
            mean=5.4,
            sd=0.8,
        ),
        "The relative risk of death in men is 1.24 per percentage point (Khaw et al., Ann Intern "
        "Med 2004;141:413), which is 1.21 per true SD.",
        "Assumed: five-year correlation 0.75, reliability 0.85, stable share 0.5, mean 5.4%, "
        "SD 0.8.",
    ),
}

_CLASSIC = _middle_aged(
    *(SINGLE[key].scenario.markers[0] for key in ("blood_pressure", "cholesterol", "smoking"))
).changed(
    fixed=[Fixed(name="male", prevalence=0.5, hazard_ratio=1.8)],
    correlations=[Correlation(between=("blood pressure", "cholesterol"), value=0.1)],
    competing={"gompertz_doubling": 8, "ten_year_risk": 0.06},
    missed_visits=0.1,
    dropout=0.02,
)

PAPER = Scenario(
    people=10_000,
    entry_age=60,
    follow_up=10,
    step=5,
    markers=(Marker(name="marker", hazard_ratio=1.2214, correlation=0.4),),
)

PRESETS = SINGLE | {
    "classic": Preset(
        "Pressure, cholesterol, smoking, sex",
        _CLASSIC,
        (
            "The three markers are those of their own presets, where their sources are given.",
            "Assumed: their hazard ratios hold jointly, 1.8 for men, ages 40 to 70, ten-year risks "
            "of 10% for the event and 6% for other deaths, 10% of visits missed, and 2% dropping "
            "out each year.",
        ),
    ),
    "east_west": Preset(
        "Like the East-West study",
        EAST_WEST.changed(follow_up=25, step=None),
        (
            f"Size, ages, survival, participation and correlations over time follow {TABLE_1}.",
            "Assumed: means, hazard ratios and correlations between markers.",
        ),
    ),
    "paper": Preset(
        "The 2015 paper's cohort",
        PAPER,
        (
            "The simulation of Reinikainen et al., J Clin Epidemiol 2015, section 3.1: everyone "
            "enters at 60, and the true value changes only at year 5.",
        ),
    ),
}
FIRST = "strong"
