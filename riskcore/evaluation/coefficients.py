"""What a schedule's model learned, in the file's own units."""

import numpy as np

from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction

COLUMNS = ["schedule", "landmark", "term", "estimate", "se"]


def coefficient_rows(
    evaluator: LandmarkEvaluator, name: str, prediction: Prediction, *, with_se: bool = True
) -> list[tuple[str, float, str, float, float]]:
    """Rows under COLUMNS. The landmark is NaN where one fit serves all; splines have no rows."""
    rows = []
    for index, effects in enumerate(prediction.effects):
        coef = effects.coef
        if not coef.size:
            continue
        se = (
            np.sqrt(effects.covariance.diagonal()).reshape(coef.shape) if with_se else coef * np.nan
        )
        landmarks = evaluator.landmarks if len(coef) > 1 else [np.nan]
        if len(evaluator.splits) > 1:  # temporal: a fit for each landmark, which uses its last row
            coef, se = coef[-1:], se[-1:]
            landmarks = [evaluator.landmarks[prediction.parts[index].split.first]]
        elif evaluator.evaluation.validation == "temporal":
            coef, se, landmarks = coef[-1:], se[-1:], [np.nan]
        for column, term, scale in effects.straight_terms():
            rows += [
                (name, landmark, term, coef[k, column] / scale, se[k, column] / scale)
                for k, landmark in enumerate(landmarks)
            ]
    return rows
