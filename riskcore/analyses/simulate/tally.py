"""What the simulated studies add up to: means, their errors, and the spread of single studies."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from riskcore.analyses.simulate.studies import Outcome, Plan
from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.draws import Columns, central_range
from riskcore.evaluation.tables import averaged
from riskcore.evaluation.verdict import Verdict, judged_landmarks, noninferiority_verdict

FEWEST_FOR_VERDICT = 10  # simulated studies
FEWEST_FOR_PERCENTILES = 40  # with fewer, no study lies as far out as 2.5%
MOST_FAILED = 0.1  # above this share, the studies that could be fitted are a biased sample


class Sums:
    """Running sums of curves, which are too many to keep study by study."""

    def __init__(self) -> None:
        self.count = self.total = self.squares = np.zeros(())

    def add(self, values: Floats) -> None:
        known = np.isfinite(values)
        values = np.where(known, values, 0.0)
        self.count, self.total = self.count + known, self.total + values
        self.squares = self.squares + values**2

    def columns(self, studies: int) -> Columns:
        count = _enough(self.count, studies)
        mean = self.total / count
        sd = np.sqrt(np.maximum(self.squares - count * mean**2, 0) / _degrees(count))
        return _normal_spread(mean, sd, count)


class Tally:
    """A study in which any schedule's model failed is counted and left out, to keep pairs whole."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.failed = 0
        self.problems: Counter[str] = Counter()
        self.benefit, self.benefit_gain, self.treat_all = Sums(), Sums(), Sums()
        self.coefficients: dict[tuple[str, str], list[float]] = {}  # by schedule and term
        self._draws: dict[str, list[np.ndarray]] = {}

    @property
    def studies(self) -> int:
        return len(self._draws.get("auc", ()))

    def add(self, outcomes: Iterable[Outcome]) -> "Tally":
        for outcome in outcomes:
            scores = outcome.scores
            if scores.problems:
                self.failed += 1
                self.problems[scores.problems[0]] += 1
                continue
            counts = {n: getattr(scores, n) for n in ("at_risk", "events", "measurements")}
            own = {"ceiling": outcome.ceiling, "clearance": outcome.clearance}
            for name, values in (scores.metrics | counts | own).items():
                self._draws.setdefault(name, []).append(values)
            # Coefficients drift over the landmarks in some studies only, so each gives its mean.
            by_landmark: dict[tuple[str, str], list[float]] = {}
            for schedule, _, term, estimate, _ in outcome.coefficients:
                by_landmark.setdefault((schedule, term), []).append(estimate)
            for key, each in by_landmark.items():
                self.coefficients.setdefault(key, []).append(sum(each) / len(each))
            if scores.treat_all.size:
                self.benefit.add(scores.net_benefit)
                self.benefit_gain.add(scores.net_benefit - scores.net_benefit[self.plan.reference])
                self.treat_all.add(scores.treat_all)
        return self

    def draws(self) -> "Draws":
        """Needs at least one study."""
        metrics = {name: np.array(values) for name, values in self._draws.items()}
        ceiling, clearance = metrics.pop("ceiling"), metrics.pop("clearance")
        means = [metrics.pop(name).mean(axis=0) for name in ("at_risk", "events", "measurements")]
        return Draws(self.plan, self.failed, metrics, ceiling, clearance, *means)


@dataclass(frozen=True, eq=False)
class Draws:
    plan: Plan
    failed: int
    metrics: Columns  # as Scores.metrics, with studies as a first axis
    ceiling: Floats  # studies x landmarks
    clearance: Floats  # studies x schedules
    at_risk: Floats  # this and the next two are means over studies
    events: Floats
    measurements: Floats

    @property
    def judged(self) -> Bools:
        auc = spread(self.metrics["auc"])["estimate"]
        return judged_landmarks(self.plan.landmarks, self.plan.parting, self.events, auc)

    def averaged(self, values: Floats) -> Floats:
        """Each study's mean over the judged landmarks."""
        return averaged({"values": values}, self.judged)["values"]

    @property
    def too_many_failed(self) -> bool:
        return self.failed > MOST_FAILED * (self.failed + len(self.ceiling))

    def verdict(self) -> Verdict | None:
        """On the mean loss over studies, not on one study's. None if they cannot support one."""
        names, margin = self.plan.names, self.plan.spec.evaluation.margin
        auc = self.averaged(self.metrics["auc"])
        if len(auc) < FEWEST_FOR_VERDICT or self.too_many_failed:
            return None
        whole = auc[np.isfinite(auc).all(axis=1)]
        auc = whole if len(whole) > 1 else auc
        covariance = np.atleast_2d(np.cov(auc.T)) / len(auc)
        return noninferiority_verdict(
            names, self.measurements, auc.mean(axis=0), covariance, margin, len(auc) - 1
        )


def spread(values: Floats) -> Columns:
    """Over the first axis: the mean, its Monte Carlo error, and where 95% of single studies lie."""
    known = np.isfinite(values)
    count = _enough(known.sum(axis=0), len(values))
    mean = np.where(known, values, 0).sum(axis=0) / count
    sd = np.sqrt(np.where(known, (values - mean) ** 2, 0).sum(axis=0) / _degrees(count))
    columns = _normal_spread(mean, sd, count)
    if (many := count >= FEWEST_FOR_PERCENTILES).any():
        for name, end in zip(("lower", "upper"), central_range(values, count), strict=True):
            columns[name] = np.where(many, end, columns[name])
    return columns


def chance_of_showing(clearance: Floats) -> float:
    """The chance that one study's 95% interval for a gain lies above zero.

    A normal curve through the studies' clearances is steadier than counting them. The spread of
    the gain itself would understate the chance, as a study's interval widens with its gain.
    """
    known = clearance[np.isfinite(clearance)]
    if len(known) < 2 or not known.std():
        return float(np.mean(clearance > 0))
    return float(ndtr(known.mean() / known.std(ddof=1)) * len(known) / len(clearance))


def _enough(count: np.ndarray, studies: int) -> Floats:
    """A cell that most studies leave blank stays blank: the rest would be a biased sample."""
    return np.where((2 * count >= studies) & (count > 0), count, np.nan)


def _degrees(count: Floats) -> Floats:
    return np.where(count > 1, count - 1, np.nan)


def _normal_spread(mean: Floats, sd: Floats, count: Floats) -> Columns:
    counts, where = np.unique(count, return_inverse=True)
    reach = stdtrit(_degrees(counts), 0.975)[where] * sd * np.sqrt(1 + 1 / count)
    return {
        "estimate": mean,
        "lower": mean - reach,
        "upper": mean + reach,
        "mc_se": sd / np.sqrt(count),
        "replicates": count,
    }
