"""The methods, assumptions and limits of a `develop` study, from its actual settings."""

from riskcore.analyses.develop import DevelopSpec, words
from riskcore.analyses.develop.report.common import Developed, model_of, within
from riskcore.core.spec import duration
from riskcore.models.equation import SLICES


def methods(result: Developed) -> dict[str, str]:
    spec, summary, model = result.spec, result.summary, model_of(result)
    cox, built = spec.model.kind == "cox", spec.saved_model is None
    start = spec.predictors.landmark
    when = f"those still at risk {duration(start)} after entry" if start else "entry"
    strata = f", stratified by {' and '.join(spec.cohort.strata)},"
    kind = f"Cox model ({spec.model.ties.capitalize()} ties)" if cox else "logistic model"
    steps = [
        f"A {kind}{strata if spec.cohort.strata and built else ''} for {words.event(model)} "
        f"{within(result)} of {when if not start else 'the landmark, among ' + when} was "
        f"{'developed' if built else 'validated unchanged'} in {summary['people']:,} people with "
        f"{summary['events']:,} events."
    ]
    if not built:
        steps.append(f"The event in this cohort was {summary['outcome']['event']}.")
        steps += ["These were the data that it was built on."] * summary["own_data"]
    if model.competing:
        steps.append(
            "The competing event had a second cause-specific Cox model with the same terms, and "
            f"risks were cumulative incidences, summed over {SLICES} slices of the horizon."
        )
    if summary["imputations"]:
        steps.append(
            f"Missing values were imputed {summary['imputations']} times by chained equations with "
            "predictive mean matching, using the event indicator and the cumulative hazard, and "
            "results were pooled by Rubin's rules."
        )
    else:
        steps.append("People with every predictor measured were analysed.")
    if built:
        steps += _building(spec, bool(summary["imputations"]))
    steps += summary["fallbacks"]
    if summary["censored_before_horizon"]:
        used = "Measures at the horizon" if cox else "The fit and the measures"
        steps.append(f"{used} used inverse probability of censoring weights.")
    if spec.cohort.weight:
        steps.append("People were weighted by their sampling weights, with robust standard errors.")
    if "shrinkage" in summary:
        steps.append(
            f"Optimism was taken by Harrell's bootstrap from {summary['resamples']} resamples, in "
            "each of which every step was repeated."
        )
        if spec.added_value.markers:
            steps.append(
                "The marker's gains have bootstrap standard errors, with both models refitted in "
                "each resample."
            )
        if factors := words.shrunk_by(model):
            steps.append(
                f"The coefficients were shrunk by the corrected calibration slope, {factors}, "
                "and the baseline risk was re-estimated."
            )
    elif spec.added_value.markers:
        steps.append(
            "Without a bootstrap, the NRI and IDI have no intervals, and those of the changes in "
            "C and Brier score hold the risks fixed."
        )
    if model.competing and {"points", "nomogram"} & result.tables.keys():
        steps.append("Points approximate the cumulative incidence by one sum, by least squares.")
    assumptions = [
        "Within a stratum, censoring is unrelated to a person's risk.",
        "Hazards are proportional over the whole follow-up." * cox,
        "Values are missing at random, given the other data." * bool(summary["imputations"]),
    ]
    limits = (
        "Internal validation speaks only for people like these: validate the model on another "
        "cohort before it guides care. Intervals for its performance treat the model as fixed in "
        "advance."
        if built
        else "The results hold for this cohort, with predictors measured as in the model's own."
    )
    return {
        "Methods": " ".join(steps),
        "Assumptions": " ".join(filter(None, assumptions)),
        "Limits": limits,
    }


def _building(spec: DevelopSpec, imputed: bool) -> list[str]:
    model, added = spec.model, spec.added_value
    level = f"at the {100 * model.alpha:g}% level"
    how = {
        "none": "All were kept.",
        "backward_aic": "They were reduced by backward elimination on Akaike's criterion.",
        "backward_p": f"They were reduced by backward elimination on likelihood ratios {level}.",
        "mfp": "Predictors and their powers were chosen by the multivariable fractional polynomial "
        f"procedure, with closed tests {level}.",
    }
    selects, pairs = model.selection != "none", [" × ".join(p) for p in model.interactions]
    sentences = [
        (True, f"The candidates were {', '.join([*spec.predictors.candidates, *pairs])}."),
        (model.cut_at_horizon, "Events after the horizon were ignored."),
        (True, how[model.selection]),
        (
            model.retest and model.selection.startswith("backward"),
            "Dropped ones were retested at the end.",
        ),
        (selects and model.force, f"Always kept: {', '.join(model.force)}."),
        (
            selects and imputed,
            "Selection was made once, on the stacked imputations, with each test scaled to the "
            "predictor's measured share.",
        ),
        (
            model.splines,
            f"Restricted cubic splines ({model.knots} knots) coded {', '.join(model.splines)}.",
        ),
        (
            added.markers,
            f"The value of {', '.join(added.markers)} was judged against a model built without it.",
        ),
    ]
    return [sentence for applies, sentence in sentences if applies]
