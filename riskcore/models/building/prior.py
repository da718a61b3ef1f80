"""A normal prior that keeps the effect of a rare category finite.

Maximum likelihood gives a category without events a coefficient of minus infinity, and one with a
few a wild one (sparse-data bias; Greenland, Mansournia & Altman 2016). So the log-likelihood is
penalised by c² / 2 for each thin contrast c: a prior with mean 0 and SD 1 on that log ratio.

A contrast compares made-up people, not coefficients, so it does not depend on which category is
the reference.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from riskcore.core.arrays import Bools, Floats
from riskcore.models.building.terms import Term, Values

FEW_EVENTS = 5

Setting = dict[str, float]  # the predictors in which someone differs from the typical person


class Contrast(NamedTuple):
    people: list[Setting]
    signs: list[int]
    thin: Setting  # the category, or pair of them, that it is about


@dataclass(frozen=True, eq=False)
class Prior:
    contrasts: Sequence[Contrast]
    people: Values
    signs: Floats  # contrasts by people

    def rows(self, term: Term) -> Floats:
        """What the term's coefficients add to each contrast."""
        return self.signs @ term.columns(self.people)


def thin_prior(
    values: Values,
    levels: Mapping[str, tuple[str, ...]],
    interactions: Sequence[tuple[str, str]],
    outcomes: Sequence[Bools],
) -> Prior | None:
    """A category is thin if it has under FEW_EVENTS of any of `outcomes`; None if none is.

    A number with two values counts as two categories. A missing value is in no category.
    """

    def support(setting: Setting) -> int:
        among = np.all([values[name] == value for name, value in setting.items()], axis=0)
        return min(int((outcome & among).sum()) for outcome in outcomes)

    typical, others = {}, {}  # typical is the category with most events, or the mean
    for name, x in values.items():
        if codes := _categories(x, len(levels.get(name, ()))):
            # Ties go to the category met first, as that does not depend on their names.
            rank = {c: (-support({name: c}), -(x == c).sum(), (x == c).argmax()) for c in codes}
            typical[name], *others[name] = sorted(codes, key=rank.__getitem__)
        else:
            typical[name] = float(np.nanmean(x))

    def interaction(first: str, second: str) -> Iterator[Contrast]:
        """A difference of differences. A number is moved by one SD."""
        moves = (others.get(n, [typical[n] + np.nanstd(values[n])]) for n in (first, second))
        for a, b in product(*moves):
            corners = [
                {first: u, second: v} for u in (a, typical[first]) for v in (b, typical[second])
            ]
            cells = [{n: v for n, v in corner.items() if n in others} for corner in corners]
            if cells[0] and support(thinnest := min(cells, key=support)) < FEW_EVENTS:
                yield Contrast(corners, [1, -1, -1, 1], thinnest)

    settings = ({name: code} for name, codes in others.items() for code in codes)
    contrasts = [Contrast([one, {}], [1, -1], one) for one in settings if support(one) < FEW_EVENTS]
    contrasts += [contrast for pair in interactions for contrast in interaction(*pair)]
    if not contrasts:
        return None
    people = [typical | person for contrast in contrasts for person in contrast.people]
    columns = {name: np.array([person[name] for person in people]) for name in values}
    return Prior(contrasts, columns, block_diag(*(own.signs for own in contrasts)))


def _categories(x: Floats, levels: int) -> list[float]:
    if levels:
        return [float(code) for code in range(levels)]
    low, high = float(np.nanmin(x)), float(np.nanmax(x))
    return [low, high] if low < high and not ((x > low) & (x < high)).any() else []
