"""Summaries of scores that several analyses share."""

from collections.abc import Callable, Mapping

import numpy as np

from riskcore.core.arrays import Floats

Columns = dict[str, Floats]


def central_range(values: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Where 95% of new draws will fall, from `count` known values along the first axis.

    A new draw falls below the k-th of n with chance k / (n + 1). Blank where `count` is.
    """
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)  # blanks go last

    def quantile(share: float) -> Floats:
        rank = (share * (count + 1) - 1).clip(0, count - 1)
        at = np.nan_to_num(rank)[None]
        below, above = (
            np.take_along_axis(ordered, f(at).astype(int), 0)[0] for f in (np.floor, np.ceil)
        )
        return below + (above - below) * (rank % 1)

    return quantile(0.025), quantile(0.975)


def by_column(
    summarise: Callable[[Floats], Columns], draws: Mapping[str, Floats]
) -> dict[str, Columns]:
    """Each metric's draws summed up, and laid out for `tables.metrics_table`."""
    each = {metric: summarise(values) for metric, values in draws.items()}
    return {column: {metric: each[metric][column] for metric in each} for column in each["auc"]}


def worst_losses(auc: Floats, best: int, landmarks: Floats) -> tuple[Floats, Floats]:
    """Each schedule's largest loss against the best, and its landmark if it loses at all."""
    behind = auc[best] - auc
    worst = behind.max(axis=1)
    return worst, np.where(worst > 0, landmarks[behind.argmax(axis=1)], np.nan)
