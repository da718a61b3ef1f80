"""The door of the public fitters: arrays from a caller become arrays the kernels can trust."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from riskcore.core.arrays import Bools, Floats
from riskcore.errors import FitError


def survival_arrays(
    X: ArrayLike, start: ArrayLike, stop: ArrayLike, event: ArrayLike, weight: ArrayLike | None
) -> tuple[Floats, Floats, Floats, Bools, Floats]:
    columns, stops = np.asarray(X, dtype=float), np.asarray(stop, dtype=float)
    columns = columns[:, None] if columns.ndim == 1 else columns
    starts, events = np.asarray(start, dtype=float), np.asarray(event, dtype=float)
    starts = np.full(len(stops), starts) if starts.ndim == 0 else starts
    weights = np.ones(len(stops)) if weight is None else np.array(weight, dtype=float)
    given = {"X": columns, "start": starts, "stop": stops, "event": events, "weight": weights}
    for name, values in given.items():
        if len(values) != len(stops):
            raise FitError(f"'{name}' has {len(values)} rows and 'stop' has {len(stops)}.")
        if not np.isfinite(values).all():
            raise FitError(f"'{name}' has missing or infinite values. Remove those rows.")
    if ((events != 0) & (events != 1)).any():
        raise FitError("'event' must be 1 for an event and 0 otherwise. Recode it.")
    if (weights < 0).any():
        raise FitError("'weight' has negative values.")
    if (stops <= starts).any():
        raise FitError("Some rows have 'stop' at or before 'start'. Remove those rows.")
    if not events @ weights > 0:
        raise FitError("There are no events to fit a model to.")
    return columns, starts, stops, events == 1, weights


def column_names(names: Sequence[str] | None, X: Floats) -> list[str]:
    return [f"column {j + 1}" for j in range(X.shape[1])] if names is None else list(names)
