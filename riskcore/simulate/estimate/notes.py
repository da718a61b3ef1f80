"""What an estimated Scenario had to assume, in words."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.spec import duration
from riskcore.simulate.estimate.attendance import Attendance
from riskcore.simulate.estimate.hazard import HazardFit
from riskcore.simulate.estimate.movement import SHORTEST_MEMORY, Movement
from riskcore.simulate.scenario import Scenario


def about_movement(frame: Scenario, movements: list[Movement]) -> Iterator[str]:
    moves = dict(zip(frame.markers, movements, strict=True))
    if never := [marker.name for marker, move in moves.items() if not move.gaps]:
        yield (
            f"Too few people had {', '.join(never)} measured twice to learn how it moves. "
            "A five-year correlation near 0.6 is assumed, not estimated."
        )
    if open_ := [marker for marker, move in moves.items() if move.error_assumed]:
        listed = ", ".join(f"{marker.name} {moves[marker].best[0]:.2f}" for marker in open_)
        yield (
            "The waves are too few, too small or too far apart to separate measurement error from "
            "true drift. Every split that fits the data was taken as about equally likely, so "
            f"these reliabilities are largely assumed: {listed}."
        )
    if few := [marker.name for marker, move in moves.items() if 0 < move.gaps < 3]:
        yield (
            "With under three different gaps between waves, the data cannot show where the "
            f"correlation levels off. The stable share is mostly assumed for {', '.join(few)}."
        )
    if frame.follow_up < 2 * SHORTEST_MEMORY:
        yield (
            f"A simulated drift takes at least {duration(SHORTEST_MEMORY)} to fade. Quicker swings "
            "count as measurement error, so a new measurement may be worth more than it seems here."
        )


def about_risk(fits: list[HazardFit], chances: Floats) -> Iterator[str]:
    averaged = np.array([fit.hazards.histories.averaged for fit in fits])
    if averaged.all() or not averaged.any():
        return
    taken, other = ("running mean", "current value")[:: 1 if averaged[0] else -1]
    if (chance := chances[averaged == averaged[0]].sum()) > 0.975:
        yield f"Risk follows the markers' {taken}, which fits clearly better than the {other}."
    else:
        yield (
            f"Risk may follow the markers' {taken} ({chance:.0%} likely, by the data) or their "
            f"{other}. A new measurement gains less under the running mean. A forecast draws on "
            "both in that proportion; a scenario takes the first."
        )


def about_attendance(attendance: Attendance) -> Iterator[str]:
    if not attendance.waves:
        yield "No wave after entry is complete, so everyone is assumed to attend."
    elif attendance.waves == 1 and attendance.settings:
        yield "With one wave after entry, everyone who missed it is assumed to have dropped out."
