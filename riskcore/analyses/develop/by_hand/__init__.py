"""The model made usable without a computer: a points score and a nomogram.

Each is held against the equation in the cohort, and is left out if it would mislead.
"""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.by_hand.agreement import CLOSE, Gap, one_sum
from riskcore.analyses.develop.by_hand.nomogram import nomogram
from riskcore.analyses.develop.by_hand.points import points_score
from riskcore.analyses.develop.by_hand.scales import items_of
from riskcore.analyses.develop.scores import Prediction, c_index, predictions
from riskcore.models.equation import ModelFile


@dataclass(frozen=True, eq=False)
class ByHand:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def by_hand(model: ModelFile, builder: Builder) -> ByHand:
    found, sample = ByHand(), builder.sample
    if not any(any(effect.coefficients) for effect in model.effects):
        return found
    exact = Prediction(model, sample, builder.copies[0])
    equation = one_sum(exact, builder)
    items = items_of(equation, model, builder.values)

    def offer(name: str, title: str, gap: Gap | None) -> bool:
        if gap and gap.acceptable:
            found.summary[f"{name}_gap"] = {"most": gap.most, "largest": gap.largest}
            return True
        why = f"its risks would be over {100 * CLOSE:g} percentage points off for many people"
        found.notes.append(
            f"There is no {title}: {why if gap else 'it would be too large to use by hand'}. "
            "Use the calculator or the equation."
        )
        return False

    score = points_score(items, equation, builder, exact.risk)
    if offer("points", "points score", score.gap if score else None) and score:
        c = c_index(predictions(score.equation, sample, score.totals)).reset_index()
        found.tables.update(points=score.table, points_risk=score.risks(), points_c=c)
    rulers = nomogram(items, equation)
    gap = Gap.of(Prediction(equation, sample, exact.values).risk, exact.risk)
    if offer("nomogram", "nomogram", None if rulers is None else gap):
        found.tables["nomogram"] = rulers
    return found
