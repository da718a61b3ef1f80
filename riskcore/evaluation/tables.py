"""Scores by schedule and landmark, as the tidy tables of a Result."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from riskcore.core.arrays import Floats
from riskcore.evaluation.evidence import ScoreColumns
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.window import average
from riskcore.metrics.catalog import chosen

Metrics = Mapping[str, Floats]  # as Scores.metrics


def with_differences(metrics: Metrics) -> dict[str, Floats]:
    """Add each schedule less each reference, as delta_NAME. Leading axes, such as draws, stay."""
    own = {m.name: metrics[m.name] for m in chosen(metrics) if m.difference}
    return dict(metrics) | {
        f"delta_{name}": values[..., None, :] - values[..., None, :, :]
        for name, values in own.items()
    }


def averaged(metrics: Metrics, weight: Floats) -> dict[str, Floats]:
    """Over the landmarks, which are the last axis."""
    return {name: average(values, weight) for name, values in metrics.items()}


def metrics_table(
    names: Sequence[str], landmarks: Floats | None, columns: Mapping[str, Metrics], base: int = 0
) -> pd.DataFrame:
    """`columns` are estimate, lower, upper and so on. Give no landmarks for averages.

    A metric that a column lacks is blank there. Each schedule is set against those listed before
    it, and in a difference also against `base`.
    """
    labels = np.array([*names, None], dtype=object)
    count = 1 if landmarks is None else len(landmarks)
    pieces: dict[str, list[np.ndarray]] = {}
    for metric, estimate in columns["estimate"].items():
        if estimate.ndim == (1 if landmarks is None else 2):
            schedule, reference = np.arange(len(names)), np.full(len(names), -1)
            cells: tuple[np.ndarray, ...] = (schedule,)
        else:
            pairs = np.tri(len(names), k=-1, dtype=bool)
            pairs[:base, base] = metric.startswith("delta_")
            schedule, reference = cells = pairs.nonzero()
        piece = {
            "schedule": labels[schedule].repeat(count),
            "reference": labels[reference].repeat(count),
            **({} if landmarks is None else {"landmark": np.tile(landmarks, len(schedule))}),
            "metric": np.full(len(schedule) * count, metric, dtype=object),
        }
        for name, values in columns.items():
            piece[name] = values.get(metric, estimate * np.nan)[cells].ravel()
        for name, part in piece.items():
            pieces.setdefault(name, []).append(part)
    return pd.DataFrame({name: np.concatenate(parts) for name, parts in pieces.items()})


def curves_table(
    names: Sequence[str], landmarks: Floats, thresholds: Floats, **columns: Floats
) -> pd.DataFrame:
    """Each column is schedules x landmarks x thresholds."""
    thresholds = thresholds[: columns["estimate"].shape[-1]]  # none, if they were not asked for
    schedule, landmark, threshold = np.meshgrid(
        np.array(names, dtype=object), landmarks, thresholds, indexing="ij"
    )
    keys = {"schedule": schedule, "landmark": landmark, "threshold": threshold}
    return pd.DataFrame({name: values.ravel() for name, values in (keys | columns).items()})


def score_tables(
    names: Sequence[str],
    reference: int,
    evaluation: Evaluation,
    columns: ScoreColumns,
) -> dict[str, pd.DataFrame]:
    """The tables that every comparison of schedules has."""
    by_landmark, overall, benefit, treat_all = columns
    landmarks, grid = np.array(evaluation.landmarks, float), evaluation.threshold_grid
    everyone = {column: values[None] for column, values in treat_all.items()}
    return {
        "metrics": metrics_table(names, landmarks, by_landmark),
        "overall": metrics_table(names, None, overall, reference),
        "net_benefit": curves_table(names, landmarks, grid, **benefit),
        "treat_all": curves_table([""], landmarks, grid, **everyone).drop(columns="schedule"),
    }
