"""Which further terms the events support, and how far.

Candidates are tried against the fitted plain model by Rao's score test, in one pass and forward
stepwise. One whose chi-square X passes the bar c enters, under a ridge penalty that shrinks it by
1 - (c / X)^2, much as in the non-negative garrote (Breiman 1995). So a term fades in, and a model
that needs none is left exactly as it was.
"""

from dataclasses import replace

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT
from riskcore.evaluation.risk_models.design import curve_knots
from riskcore.evaluation.risk_models.recipe import Extra
from riskcore.evaluation.risk_models.trainer import Trainer
from riskcore.models import newton
from riskcore.models.cox.partial import partial_likelihood
from riskcore.models.splines import RestrictedCubic
from riskcore.schedules.history import Feature, build_history, is_category

BAR = 4.0  # for one marker; it rises with their number, so that as few enter by chance
_EVENTS_PER_EXTRA = 10
_OF_A_NUMBER: tuple[Feature, ...] = ("latest", "mean", "change", "sd", "trend", "staleness")
_OF_YES_OR_NO: tuple[Feature, ...] = ("latest", "mean", "change", "staleness")


class Screen:
    """The candidates' columns for one plain model, on a sample of its rows."""

    def __init__(self, plain: Trainer) -> None:
        self.plain, recipe = plain, plain.design.recipe
        rows, self.sample, self._counts = plain.follow_up.sample
        cohort, present = recipe.prepared(plain.cohort), plain.design.history.terms
        self.extras, columns = [], [plain.matrix.take(rows, axis=0)]
        for marker, values in cohort.markers.items():
            if marker in cohort.levels or not recipe.at_entry[marker][1]:
                continue
            yes_or_no = is_category(cohort, marker)
            tried = _OF_YES_OR_NO if yes_or_no else _OF_A_NUMBER
            if marker in recipe.scales:  # risk may follow a skewed marker as it was measured
                tried = ("latest",)
            alone = replace(cohort, markers={marker: values}, fixed={})
            vars(alone)["wave"] = cohort.wave
            history = build_history(alone, tried, None, recipe.learned)
            for term, column in zip(history.terms, history.at(self.sample.rows).T, strict=True):
                feature = next(feature for feature in tried if term == f"{marker}:{feature}")
                if term not in present:
                    self.extras.append(Extra(marker, feature))
                    columns.append(column)
                elif feature in ("latest", "mean") and not yes_or_no:
                    self.extras.append(Extra(marker, feature, curve=True))
                    columns.append(RestrictedCubic(curve_knots(recipe, marker))(column)[:, 1])
        self._X, own = np.column_stack(columns), slice(plain.matrix.shape[1], None)
        centre, self._scale = newton.centre_and_scale(self._X[:, own])
        self._X[:, own] = (self._X[:, own] - centre) / self._scale
        self._bar = BAR + 2 * np.log(max(len(plain.cohort.markers), 1))

    def choose(self, coef: Floats, weight: Floats) -> dict[Extra, float]:
        """The extras that enter, each with its penalty in the file's own units.

        `coef` is the plain fit under this `weight`, with a row for each landmark.
        """
        if not self.extras:
            return {}
        sample, plain = self.sample, coef.shape[1]
        sets, counts = sample.risk_sets(EVENT), weight.take(sample.rows.person) * self._counts
        padded = np.pad(coef, ((0, 0), (0, len(self.extras))))
        at = partial_likelihood(self._X, sets, counts, padded)
        score, information = at.score, at.information
        # The score varies more than the information says: events recur, and rows are sampled.
        events, reuse = counts[sets.event].sum(), sample.reuse(weight, EVENT)
        unsampled = counts @ (self._counts - 1) / counts.sum()
        inflation = reuse + events / counts.sum() * unsampled * weight.max()

        def allow_for(j: int, penalty: float) -> None:
            nonlocal score, information
            along = information[j] / (information[j, j] + penalty)
            score, information = (
                score - along * score[j],
                information - np.outer(along, information[j]),
            )

        floor = 1e-6 * information.diagonal() + 1e-9
        for j in range(plain):
            if information[j, j] > floor[j]:
                allow_for(j, 0)
        chosen, open_ = {}, np.arange(len(score)) >= plain
        for _ in range(int(events / reuse / _EVENTS_PER_EXTRA)):
            left = information.diagonal()
            chi_square = (open_ & (left > floor)) * score**2 / np.maximum(left, floor) / inflation
            if not chi_square[j := int(chi_square.argmax())] > self._bar:
                break
            penalty = left[j] / ((chi_square[j] / self._bar) ** 2 - 1)
            chosen[self.extras[j - plain]] = penalty * self._scale[j - plain] ** 2
            open_[j] = False
            allow_for(j, penalty)
        return dict(sorted(chosen.items()))
