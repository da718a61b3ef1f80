"""A model and its evaluation in words, for any analysis's methods paragraph."""

from collections.abc import Iterable, Mapping

from riskcore.core.spec import duration
from riskcore.core.words import listed, times
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.sentences import prediction_times
from riskcore.evaluation.spec import Evaluation
from riskcore.schedules.history import FEATURES, MIXED_FEATURES
from riskcore.schedules.rules import Rule

VALIDATIONS = {
    "cross_validation": "Cross-validation by person",
    "fresh": "A fresh simulated cohort",
    "temporal": "Later follow-up (temporal)",
    "apparent": "Same people (apparent)",
}
METHOD_SOURCE = "Reinikainen, Karvanen and Tolonen (J Clin Epidemiol 2015)"
_AUTOMATIC = (
    " A marker that was skewed at entry was taken as a shifted logarithm. Curves, and a marker's "
    "latest change, variability, slope and the age of its value, were added where score tests in "
    "the training data supported them, and shrunk by the strength of that support."
)
_NO_MIXED_MODEL = (
    " Where no mixed model could be fitted, as with one visit each, a person's level was the mean "
    "of their own values and their slope was 0."
)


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
    own = [FEATURES[feature] for feature in model.category_features or ()]
    shape = {
        "auto": "as straight lines to begin with",
        "linear": "as straight lines",
        "restricted_cubic": f"as restricted cubic splines with {model.knots} knots",
        "pspline": "as penalised splines with 1 to 5 degrees of freedom, chosen per term by AIC",
    }[model.shape]
    return (
        f"For each schedule we fitted a {model.family.label} with {scale} as the time scale"
        f"{adjusted}. Each marker entered through its {listed(FEATURES[f] for f in model.features)}"
        f", from the measurements that the schedule kept, {shape}."
        + _AUTOMATIC * (model.shape == "auto")
        + (f" Yes/no and categorical markers entered through their {listed(own)}." if own else "")
        + _NO_MIXED_MODEL * bool(MIXED_FEATURES.intersection(model.features))
        + f" {model.family.methods}".rstrip()
    )


def evaluation_in_words(evaluation: Evaluation) -> str:
    again = f", repeated {evaluation.repeats} times" * (evaluation.repeats > 1)
    scored = {
        "cross_validation": f"in {evaluation.folds}-fold cross-validation by person{again}, with "
        "pairs for the AUC formed within folds",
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
    how = ", by the midpoint rule on pieces cut at the visits" * bool(evaluation.spans)
    return (
        f"A schedule's AUC was averaged over predictions {prediction_times(evaluation)}{how}. "
        "A schedule was enough if, against every rival, the upper 95% limit of its average loss "
        f"was under the non-inferiority margin of {evaluation.margin:g}, and so was its estimated "
        "loss in the first, middle and last half of those times. We recommended the cheapest that "
        "was enough, by its planned cost or else its planned visits and measurements."
    )
