"""What a schedule's model learned, in the file's own units."""

import numpy as np

from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction

COLUMNS = ["schedule", "landmark", "term", "estimate", "se"]


def coefficient_rows(
    evaluator: LandmarkEvaluator, name: str, prediction: Prediction, *, with_se: bool = True
) -> list[tuple[str, float, str, float, float]]:
    """Rows under COLUMNS. The landmark is NaN where one fit serves all; splines have no rows."""
    rows = []
    for before, fitted in prediction.fits.items():
        own = fitted.coefficients(with_se)
        if evaluator.evaluation.validation == "temporal":  # its latest coefficients predict
            at = before if len(evaluator.splits) > 1 else np.nan
            own = [c._replace(landmark=at) for c in {c.term: c for c in own}.values()]
        rows += [(name, *coefficient) for coefficient in own]
    return rows
