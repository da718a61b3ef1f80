"""Evidence from many simulated studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.draws import Columns, Moments, Sums, by_column, summarise, summarise_pairs
from riskcore.evaluation.evidence import WINDOW, Estimates, Evidence, ScoreColumns, scorable
from riskcore.evaluation.scores import Scores
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.tables import averaged, with_differences
from riskcore.evaluation.window import Span, average
from riskcore.schedules.planned import Planned


class Replicates:
    """The scores of simulated studies, as they come in.

    `futures` are what one study may see, in pairs that share their settings. They are judged by
    their spread, so that doubt about the settings counts in full; other replicates by their mean.
    """

    def __init__(self, evaluation: Evaluation, reference: int, *, futures: bool = False) -> None:
        self.evaluation, self.reference, self.futures = evaluation, reference, futures
        self.kept: dict[str, list[np.ndarray]] = {}
        self._marked = np.searchsorted(evaluation.threshold_grid, evaluation.thresholds)
        self.sums = {name: Sums() for name in ("benefit", "benefit_gain", "treat_all")}

    def __len__(self) -> int:
        return len(self.kept.get("auc", ()))

    def add(self, scores: Scores, **own: np.ndarray) -> None:
        """`own` are further arrays to keep."""
        benefit = scores.net_benefit
        gain = benefit - benefit[self.reference]
        curves = {"benefit": benefit, "benefit_gain": gain, "treat_all": scores.treat_all}
        for name, values in curves.items():
            self.sums[name].add(values)
        counts = {n: getattr(scores, n) for n in ("at_risk", "events", "cases", "measurements")}
        marked = {"marked": benefit[..., self._marked]} if benefit.size else {}
        self.metrics = list(scores.metrics)
        for name, values in (scores.metrics | counts | marked | own).items():
            self.kept.setdefault(name, []).append(values)
        for name, values in curves.items() if self.futures else ():  # else they are too many
            self.kept.setdefault(name, []).append(values)

    def draws(self) -> "Draws":
        """Needs at least one study."""
        return Draws(self, {name: np.array(values) for name, values in self.kept.items()})


@dataclass(frozen=True, eq=False)
class Draws:
    of: Replicates
    arrays: dict[str, Floats]  # with the studies first

    def __len__(self) -> int:
        return len(self.arrays["auc"])

    def __getitem__(self, name: str) -> Floats:
        return self.arrays[name]

    def mean(self, name: str) -> Floats:
        return self[name].mean(axis=0)

    def summary(self, values: Floats) -> Columns:
        return summarise_pairs(values) if self.of.futures else summarise(values)

    def curves(self, name: str) -> Columns:
        """Of benefit, benefit_gain or treat_all."""
        return (
            self.summary(self[name]) if self.of.futures else self.of.sums[name].moments().columns()
        )

    @cached_property
    def metrics(self) -> dict[str, Floats]:
        return with_differences({name: self[name] for name in self.of.metrics})

    @cached_property
    def scorable(self) -> Bools:
        return scorable(Moments.of(self["auc"]).mean)

    @cached_property
    def weight(self) -> Floats:
        """Of each landmark in the window."""
        return self.of.evaluation.periods[WINDOW] * self.scorable

    def within(self, period: Span) -> Floats:
        return self.of.evaluation.weights_within(period) * self.scorable

    def evidence(
        self, source: str, planned: Planned, also: Sequence[Span] = (), unseen: Sequence[str] = ()
    ) -> Evidence:
        """The reference is not enough if it loses the margin in one of the periods `also`."""
        evaluation, of_mean = self.of.evaluation, not self.of.futures
        periods = [*(evaluation.periods * self.scorable), *map(self.within, also)]
        auc = np.stack([average(self["auc"], weight) for weight in periods], axis=1)

        def benefit() -> Estimates:
            draws = average(np.moveaxis(self["marked"], -1, 1), self.weight)
            return Estimates.of_draws(draws, of_mean=of_mean)

        return Evidence(
            source,
            evaluation,
            planned,
            Estimates.of_draws(auc, of_mean=of_mean),
            float(self.mean("cases")),
            max(len(self) - 1, 1) if of_mean else 1e9,
            unseen=tuple(unseen),
            benefit=benefit if "marked" in self.arrays else None,
            columns=self._columns,
        )

    def _columns(self) -> ScoreColumns:
        return ScoreColumns(
            by_column(self.summary, self.metrics),
            by_column(self.summary, averaged(self.metrics, self.weight)),
            self.curves("benefit"),
            self.curves("treat_all"),
        )
