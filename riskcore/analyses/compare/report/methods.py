"""A comparison's methods, assumptions and limits, from its actual settings."""

from riskcore.analyses.compare.report.view import Compared
from riskcore.core.words import listed
from riskcore.metrics.censoring import SMALL_GROUP
from riskcore.report import wording
from riskcore.schedules.schedule import Remeasure, quoted


def methods(result: Compared) -> dict[str, str]:
    spec, summary, source = result.spec, result.summary, result.spec.cohort
    paper = ", by its protocol" if spec.protocol == "paper" else ""
    sentences = [
        f"Following {wording.METHOD_SOURCE}{paper}, we emulated measurement schedules in a cohort "
        f"of {summary['people']:,} people with {summary['events']:,} events. Each visit was "
        "assigned to its nearest planned wave. Unless it took every visit, a schedule kept the "
        "values at entry and the first of each of its later waves. We compared "
        f"{listed(_schedule(result, name) for name in spec.schedules)}.",
        f"The markers were {listed(source.markers)}.",
        source.fixed and f"All models included {listed(source.fixed)}.",
        source.log and f"Natural logarithms were taken of {listed(source.log)}.",
        "Missing baseline values were imputed from the other baseline values, by chained "
        "equations learned in the training data without outcomes."
        if spec.missing == "impute"
        else "People without a baseline value of every predictor were left out.",
        wording.model_in_words(spec.model, summary["has_age"]),
        *(
            f"Fitted to everyone, {quoted(name)} took {listed(terms)}."
            for name, terms in summary["terms_chosen"].items()
        ),
        *summary["remarks"],
        source.strata and f"Baseline hazards were stratified by {listed(source.strata)}.",
        source.weight and "Fits and scores were weighted by the sampling weights.",
        result["landmarks"].competing_events.any()
        and "Risks were cumulative incidences from cause-specific models.",
        wording.evaluation_in_words(spec.evaluation),
        (apart := [*source.strata, *summary["censoring_by"]])
        and f"These were estimated separately by {listed(apart)}, with any number in bands and "
        f"groups of under {SMALL_GROUP} people put together. A group was scored only while enough "
        "of it was followed beyond the horizon.",
        "Intervals for the AUC, Brier score and calibration came from influence functions, paired "
        "by person.",
        spec.evaluation.validation == "cross_validation"
        and "For the AUC and Brier score, a jackknife over the folds added the fits' variance.",
        spec.resamples
        and f"Those for NRI, IDI and net benefit came from {spec.resamples} bootstrap samples of "
        "people, with the coefficients refitted in each.",
        wording.verdict_in_words(spec.evaluation),
    ]
    return {
        "Methods": " ".join(sentence for sentence in sentences if isinstance(sentence, str)),
        "Assumptions": "Censoring within the horizon is unrelated to risk. Dropping a visit would "
        "have changed neither the care that people received nor their attendance at other visits. "
        "A marker keeps its last value until it is measured again.",
        "Limits": "The answer is for a cohort of this size and kind, these markers and this model. "
        "Only schedules made of the cohort's own waves can be emulated. NRI and IDI also reward "
        "risks that are merely more extreme, so the verdict does not rest on them.",
    }


def _schedule(result: Compared, name: str) -> str:
    rows, typed = result["schedules"], result.spec.schedules[name]
    rows = rows[rows.schedule == name]
    times = {marker: own.wave for marker, own in rows.groupby("marker", sort=False)}
    rule = typed if isinstance(typed, Remeasure) else None
    return (
        f"{quoted(name)} ({wording.visits_in_words(times, len(result.spec.cohort.markers), rule)})"
    )
