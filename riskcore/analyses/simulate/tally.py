"""What the simulated studies add up to: means, their errors, and the spread of single studies."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from riskcore.analyses.simulate.studies import Outcome, Plan
from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.draws import Columns, Sums, summarise
from riskcore.evaluation.tables import averaged
from riskcore.evaluation.verdict import Verdict, judged_landmarks, noninferiority_verdict

FEWEST_FOR_VERDICT = 10  # simulated studies
MOST_FAILED = 0.1  # above this share, the studies that could be fitted are a biased sample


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
        auc = summarise(self.metrics["auc"])["estimate"]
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


def chance_of_showing(clearance: Floats) -> float:
    """The chance that one study's 95% interval for a gain lies above zero.

    A normal curve through the studies' clearances is steadier than counting them. The spread of
    the gain itself would understate the chance, as a study's interval widens with its gain.
    """
    known = clearance[np.isfinite(clearance)]
    if len(known) < 2 or not known.std():
        return float(np.mean(clearance > 0))
    return float(ndtr(known.mean() / known.std(ddof=1)) * len(known) / len(clearance))
