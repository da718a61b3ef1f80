"""A Scenario in words, for the methods of whatever is simulated from it."""

from riskcore.core.spec import duration
from riskcore.simulate import Hazard, Marker, Scenario
from riskcore.simulate.scenario import Predictor

FOLLOWS = {
    "current": "its current true value",
    "mean": "the running mean of its true value",
    "change": "the change in its true value over the last five years",
}


def describe(scenario: Scenario) -> str:
    """The data-generating mechanism, as one paragraph."""
    sentences = [
        f"Each simulated cohort has {scenario.people:,} people {ages(scenario)}, followed for "
        f"{duration(scenario.follow_up)}.",
        "A marker's true value is a lifelong personal level plus a stationary Ornstein-Uhlenbeck "
        "drift, which moves "
        + (f"at intervals of {duration(scenario.step)}" if scenario.step else "all the time")
        + ", whatever the visits; a measurement adds independent error.",
        *map(_marker, scenario.markers),
        *(f"{_named(p)} is fixed at entry, with {_effect(p)}." for p in scenario.fixed),
    ]
    if scenario.correlations:
        pairs = (f"{p.between[0]} and {p.between[1]} {p.value:.2f}" for p in scenario.correlations)
        sentences.append(f"Correlations at one visit are: {'; '.join(pairs)}.")
    sentences.append(
        f"Event times come from exact inversion of a proportional hazards model whose baseline "
        f"is {_baseline(scenario)}."
    )
    if scenario.competing:
        sentences.append(
            f"Competing deaths have a baseline that is {_baseline(scenario.competing)}."
        )
    return " ".join([*sentences, _absence(scenario)])


def ages(scenario: Scenario) -> str:
    youngest, oldest = scenario.ages[0], scenario.ages[-1]
    span = f"{youngest:.3g}" if youngest == oldest else f"{youngest:.3g} to {oldest:.3g}"
    return f"aged {span} at entry" if oldest else "of unstated age"


def _named(predictor: Predictor) -> str:
    if predictor.prevalence is not None:
        return f"'{predictor.name}' (yes in {predictor.prevalence:.0%})"
    return f"'{predictor.name}' (mean {predictor.mean:.4g}, SD {predictor.sd:.3g})"


def _effect(predictor: Predictor) -> str:
    unit = "per true SD" if predictor.prevalence is None else "for yes against no"
    other = predictor.competing_hazard_ratio
    aside = "" if other == 1 else f" ({other:.3g} for competing deaths)"
    return f"a hazard ratio of {predictor.hazard_ratio:.3g} {unit}{aside}"


def _marker(marker: Marker) -> str:
    trend = f", and changes by {marker.age_trend:.2g} per year of age" if marker.age_trend else ""
    if marker.progression:
        trend += f", and progresses by {marker.progression:.2g} SD a year"
    return (
        f"{_named(marker)} has a five-year correlation of {marker.correlation:.2f}, reliability "
        f"{marker.reliability:.2f} and stable share {marker.stable_share:.2f}{trend}; the hazard "
        f"follows {FOLLOWS[marker.acts_through]}, with {_effect(marker)}."
    )


def _baseline(hazard: Hazard) -> str:
    if hazard.weibull_shape:
        words = f"Weibull on age, with shape {hazard.weibull_shape:g}"
        words += f" and scale {hazard.weibull_scale:g} years" if hazard.weibull_scale else ""
    elif hazard.gompertz_doubling:
        words = f"Gompertz, doubling with every {hazard.gompertz_doubling:.3g} years of age"
        words += f" and {hazard.gompertz_rate:.3g} a year at 60" if hazard.gompertz_rate else ""
    else:
        words = "constant within each band of age, at the rates in the study file"
    if hazard.ten_year_risk:
        words += f", scaled to a ten-year risk of {100 * hazard.ten_year_risk:.3g}% in the cohort"
    return words


def _absence(scenario: Scenario) -> str:
    words = "Everyone alive attends every visit"
    if scenario.missed_visits or scenario.dropout:
        words = (
            f"The chance of missing a later visit is {100 * scenario.missed_visits:.3g}%, and "
            f"{100 * scenario.dropout:.3g}% stop attending each year"
        )
        if scenario.absence_ratio != 1:
            words += (
                f" (at average risk; {scenario.absence_ratio:g} times as readily at twice that)"
            )
    if lost := scenario.loss_to_follow_up:
        return f"{words}; {100 * lost:.3g}% a year are lost to follow-up at random."
    return f"{words}; nobody is lost to follow-up."
