"""The report of the `develop` analysis."""

from riskcore.analyses.develop.report import building, performance, use
from riskcore.analyses.develop.report.common import Developed, model_of
from riskcore.analyses.develop.report.text import methods
from riskcore.report.exhibit import Exhibit

__all__ = ["exhibits", "files", "methods"]


def exhibits(result: Developed) -> list[Exhibit]:
    judged = [
        performance.roc(result),
        performance.calibration(result),
        performance.summary(result),
        performance.at_cutoff(result, performance.chosen_cutoff(result)),
        performance.net_benefit(result),
        *performance.by_study(result),
        *performance.over_time(result),
    ]
    if result.spec.saved_model is not None:
        return [*judged, use.equation(result)]
    return [
        *building.effects(result),
        *judged,
        *performance.marker(result),
        use.equation(result),
        *use.points(result),
        *use.nomogram(result),
        *building.candidates(result),
        *building.choices(result),
        *([building.shape(result, result["shapes"])] if "shapes" in result.tables else []),
        *building.influence(result),
    ]


def files(result: Developed) -> dict[str, str]:
    return {"model.json": model_of(result).model_dump_json(indent=1) + "\n"}
