"""What a verdict rests on, whether it comes from one real cohort or from many simulated ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.draws import Moments
from riskcore.evaluation.spec import Evaluation
from riskcore.schedules.planned import Planned

WINDOW, HALF_ROWS = 0, slice(1, 4)  # among the periods; any further ones are the reference's


class Estimates(NamedTuple):
    mean: Floats  # [case, schedule]
    covariance: Floats  # [case, schedule, schedule]

    @classmethod
    def of_draws(cls, draws: Floats, *, of_mean: bool) -> "Estimates":
        """From [draw, case, schedule]: with the error of their mean, or else of a single draw."""
        whole = np.isfinite(draws).all(axis=2, keepdims=True)
        moments = Moments.of(np.where(whole, draws, np.nan))
        apart, count = np.where(whole, draws - moments.mean, 0), moments.count[:, :1, None]
        degrees = np.where(count > 1, count - 1, np.nan) * (count if of_mean else 1)
        return cls(moments.mean, np.einsum("dcs,dcr->csr", apart, apart) / degrees)

    def behind(self) -> tuple[Floats, Floats]:
        """[case, schedule, rival]: the rival's lead, and its standard error."""
        variance = np.einsum("css->cs", self.covariance)
        paired = variance[:, :, None] + variance[:, None] - 2 * self.covariance
        return self.mean[:, None] - self.mean[:, :, None], np.sqrt(np.maximum(paired, 0))


class ScoreColumns(NamedTuple):
    """By column (estimate, lower, upper and so on), laid out like the arrays of Scores."""

    by_landmark: Mapping[str, Mapping[str, Floats]]
    overall: Mapping[str, Mapping[str, Floats]]
    benefit: Mapping[str, Floats]
    treat_all: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Evidence:
    source: str  # as the subject of a sentence
    evaluation: Evaluation
    planned: Planned
    auc: Estimates  # averaged over each period
    events: float  # over the window
    df: float = 1e9
    unseen: tuple[str, ...] = ()  # markers whose later values it knows nothing of
    # Worked out only if asked for
    benefit: Callable[[], Estimates] | None = None  # over the window, at the user's thresholds
    columns: Callable[[], ScoreColumns] | None = None


def scorable(auc: Floats) -> Bools:
    """The landmarks at which every schedule that has a model has an AUC."""
    fitted = np.isfinite(auc).any(axis=1)
    return np.asarray(np.isfinite(auc[fitted]).all(axis=0) & fitted.any())
