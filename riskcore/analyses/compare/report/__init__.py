"""What a comparison shows, on the page and in the report."""

from riskcore.analyses.compare.report import cohort, models, scores
from riskcore.analyses.compare.report.methods import methods
from riskcore.analyses.compare.report.view import Compared, View
from riskcore.report.exhibit import Exhibit

__all__ = ["exhibits", "methods"]


def exhibits(result: Compared) -> list[Exhibit]:
    usual, view = View.usual(result), View.chosen(result)
    shown = [scores.auc_over_time(usual), scores.losses(usual), scores.timeline(usual)]
    for part in (
        scores.verdict,
        scores.net_benefit,
        scores.reclassification,
        scores.calibration,
        scores.sensitivity,
        cohort.described,
        models.hazard_ratios,
    ):
        shown += part(view)
    shown += [exhibit for term in models.terms(result) for exhibit in models.shape(view, term)]
    return shown + models.proportional_hazards(view)
