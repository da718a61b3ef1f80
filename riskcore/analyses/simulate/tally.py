"""What the simulated studies add up to: means, their errors, and the spread of single studies."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from riskcore.analyses.simulate.studies import Outcome, Plan
from riskcore.evaluation.conclusion import Conclusion, conclude
from riskcore.evaluation.replicated import Draws, Replicates

FEWEST_FOR_VERDICT = 10  # simulated studies
MOST_FAILED = 0.1  # above this share, the studies that could be fitted are a biased sample


class Tally:
    """A study in which any schedule's model failed is counted and left out, to keep pairs whole."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.failed = 0
        self.problems: Counter[str] = Counter()
        self.remarks: Counter[str] = Counter()
        self.coefficients: dict[tuple[str, str], list[float]] = {}  # by schedule and term
        self.replicates = Replicates(plan.spec.evaluation, plan.planned.reference)

    @property
    def studies(self) -> int:
        return len(self.replicates)

    @property
    def too_many_failed(self) -> bool:
        return self.failed > MOST_FAILED * (self.failed + self.studies)

    def add(self, outcomes: Iterable[Outcome]) -> "Tally":
        for outcome in outcomes:
            if problems := outcome.scores.problems:
                self.failed += 1
                self.problems[problems[0]] += 1
                continue
            self.replicates.add(
                outcome.scores, ceiling=outcome.ceiling, attendance=outcome.attendance
            )
            self.remarks.update(sorted(outcome.remarks))
            # Coefficients drift over the landmarks in some studies only, so each gives its mean.
            by_landmark: dict[tuple[str, str], list[float]] = {}
            for schedule, _, term, estimate, _ in outcome.coefficients:
                by_landmark.setdefault((schedule, term), []).append(estimate)
            for key, each in by_landmark.items():
                self.coefficients.setdefault(key, []).append(sum(each) / len(each))
        return self

    def concluded(self) -> tuple[Draws, Conclusion]:
        """On the mean loss over studies. Too few of them, or a biased sample, decide nothing."""
        draws = self.replicates.draws()
        planned = replace(self.plan.planned, attendance=draws.mean("attendance"))
        evidence = draws.evidence("This simulation", planned)
        if self.studies < FEWEST_FOR_VERDICT or self.too_many_failed:
            unknown = evidence.auc._replace(covariance=evidence.auc.covariance * np.nan)
            evidence = replace(evidence, auc=unknown)
        return draws, conclude(evidence)
