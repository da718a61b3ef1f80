"""A model and its evaluation in words, for any analysis's methods paragraph."""

from collections.abc import Iterable, Mapping

from riskcore.core.spec import duration
from riskcore.core.words import listed, times
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.verdict import JUDGED_EVENTS
from riskcore.schedules.rules import Rule

FEATURES = {
    "latest": "latest value",
    "mean": "running mean",
    "change": "latest change",
    "sd": "standard deviation",
    "max": "maximum",
    "level": "mixed-model level",
    "slope": "mixed-model slope",
}
VALIDATIONS = {
    "cross_validation": "Cross-validation by person",
    "fresh": "A fresh simulated cohort",
    "temporal": "Later follow-up (temporal)",
    "apparent": "Same people (apparent)",
}
METHOD_SOURCE = "Reinikainen, Karvanen and Tolonen (J Clin Epidemiol 2015)"


def visits_in_words(visits: Mapping[str, Iterable[float]], markers: int, rule: Rule | None) -> str:
    """A schedule, from the times of each marker that it takes out of `markers` in all."""
    each = {marker: times(own) for marker, own in visits.items()}
    alike = len(each) == markers and len(set(each.values())) == 1
    words = [*each.values()][:1] if alike else [f"{m} at {own}" for m, own in each.items()]
    words += [f"remeasuring {rule.in_words()}"] if rule else []
    return "; ".join(words) or "nothing measured"


def model_in_words(model: ModelSpec, has_age: bool = True) -> str:
    scale = "age" if model.on_age(has_age) else "time since entry"
    adjusted = " and age as a predictor" if has_age and not model.on_age(has_age) else ""
    shape = {
        "linear": "as straight lines",
        "restricted_cubic": f"as restricted cubic splines with {model.knots} knots",
        "pspline": "as penalised splines with 1 to 5 degrees of freedom, chosen per term by AIC",
    }[model.shape]
    return (
        f"For each schedule we fitted a {model.family.label} with {scale} as the time scale"
        f"{adjusted}. Each marker entered through its {listed(FEATURES[f] for f in model.features)}"
        f", from the measurements that the schedule kept, {shape}."
        + f" {model.family.methods}".rstrip()
    )


def evaluation_in_words(evaluation: Evaluation) -> str:
    scored = {
        "cross_validation": f"in {evaluation.folds}-fold cross-validation by person, with pairs "
        "for the AUC formed within folds",
        "fresh": "in a fresh cohort from the same scenario",
        "temporal": "on follow-up after the landmark, the model having been fitted to that before",
        "apparent": "in the people that the model was fitted to, which is optimistic",
    }[evaluation.validation]
    return (
        f"At {times(evaluation.landmarks)} since entry, the risk over the next "
        f"{duration(evaluation.horizon)} was predicted for everyone still at risk, from "
        f"visits up to then. Predictions were scored {scored}. Censoring within the horizon was "
        "handled by inverse-probability weights."
    )


def verdict_in_words(evaluation: Evaluation) -> str:
    return (
        "A schedule's loss is its AUC below that of the best schedule, averaged over the landmarks "
        f"from where the schedules part that have at least {JUDGED_EVENTS} events. The cheapest "
        "schedule whose loss had an upper 95% limit, against every rival, under the margin of "
        f"{evaluation.margin:g} was recommended."
    )
