"""Scores by schedule and landmark, as the tidy tables of a Result."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.spec import Evaluation
from riskcore.metrics.catalog import chosen

Metrics = Mapping[str, Floats]  # as Scores.metrics


def with_differences(metrics: Metrics) -> dict[str, Floats]:
    """Add each schedule less each reference, as delta_NAME. Leading axes, such as draws, stay."""
    own = {m.name: metrics[m.name] for m in chosen(metrics) if m.difference}
    return dict(metrics) | {
        f"delta_{name}": values[..., None, :] - values[..., None, :, :]
        for name, values in own.items()
    }


def averaged(metrics: Metrics, landmarks: Bools) -> dict[str, Floats]:
    """Means over the chosen landmarks. They drop the last axis."""
    if not landmarks.any():
        return {name: np.full(values.shape[:-1], np.nan) for name, values in metrics.items()}
    return {name: values[..., landmarks].mean(axis=-1) for name, values in metrics.items()}


def metrics_table(
    names: Sequence[str], landmarks: Floats | None, **columns: Metrics
) -> pd.DataFrame:
    """`columns` are estimate, lower, upper and so on. Give no landmarks for averages.

    A metric that a column lacks is blank there.
    """
    labels = np.array([*names, None], dtype=object)
    count = 1 if landmarks is None else len(landmarks)
    pieces: dict[str, list[np.ndarray]] = {}
    for metric, estimate in columns["estimate"].items():
        if estimate.ndim == (1 if landmarks is None else 2):
            schedule, reference = np.arange(len(names)), np.full(len(names), -1)
            cells: tuple[np.ndarray, ...] = (schedule,)
        else:
            schedule, reference = cells = np.tril_indices(len(names), -1)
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
    evaluation: Evaluation,
    by_landmark: Mapping[str, Metrics],
    overall: Mapping[str, Metrics],
    benefit: Metrics,
    treat_all: Metrics,
) -> dict[str, pd.DataFrame]:
    """The tables that every comparison of schedules has. Each argument is keyed by column."""
    landmarks, grid = np.array(evaluation.landmarks, float), evaluation.threshold_grid
    everyone = {column: values[None] for column, values in treat_all.items()}
    return {
        "metrics": metrics_table(names, landmarks, **by_landmark),
        "overall": metrics_table(names, None, **overall),
        "net_benefit": curves_table(names, landmarks, grid, **benefit),
        "treat_all": curves_table([""], landmarks, grid, **everyone).drop(columns="schedule"),
    }
