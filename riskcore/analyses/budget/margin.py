"""The cheapest of the finalists that is enough, by the same verdict as everywhere."""

from collections.abc import Sequence

import numpy as np

from riskcore.analyses.budget.scoring import PERIODS, Scoreboard
from riskcore.analyses.budget.space import Design
from riskcore.evaluation.conclusion import Conclusion, conclude
from riskcore.evaluation.evidence import Estimates, Evidence
from riskcore.schedules.planned import Planned


def within_margin(board: Scoreboard, designs: Sequence[Design], allowed: np.ndarray) -> Conclusion:
    """Among the designs that are `allowed`."""
    space, draws = board.space, board.table(designs)[:, :, PERIODS].transpose(1, 2, 0)
    everyone = np.ones(len(space.waves))  # losing people earns no saving
    planned = Planned(
        [space.schedule(design) for design in designs],
        allowed,
        designs.index(space.baseline),
        space.waves,
        1.0 * np.array([design.pattern for design in designs]),
        everyone,
        given_cost=np.round([space.cost(design, everyone) for design in designs], 6),
    )
    auc, events = Estimates.of_draws(draws, of_mean=True), space.event_share * space.people
    return conclude(
        Evidence("This search", space.spec.evaluation, planned, auc, events, len(draws) - 1)
    )
