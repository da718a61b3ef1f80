"""A search's designs and their scores, as tidy tables."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from riskcore.analyses.budget.scoring import CAUGHT, OBJECTIVE, Scoreboard, reach
from riskcore.analyses.budget.search import Choice
from riskcore.analyses.budget.size import Sizes
from riskcore.analyses.budget.space import Design, Space, as_cell
from riskcore.core.arrays import Floats

SAME_COST = 1.02  # the frontier skips a design that is clearly beaten for this little more
WHOM_COLUMNS = ["whom", "share", "schedule", "people", "cost", "gain", "gain_lower", "gain_upper"]
WHOM_COLUMNS += ["advantage", "advantage_lower", "advantage_upper"]


def finalists(space: Space, choice: Choice) -> list[Design]:
    """Cheapest first."""
    designs = dict.fromkeys([space.baseline, *choice.designs, *space.usual])
    return sorted(designs, key=lambda design: (space.cost(design), design.visits))


def designs_table(board: Scoreboard, choice: Choice) -> pd.DataFrame:
    """Gains are over baseline only, and positive for the better design whatever the objective."""
    space, total = board.space, board.space.spec.budget.total
    designs = [design for design in finalists(space, choice) if board.draws(design)]
    level = board.table([space.baseline])[0, :, OBJECTIVE].mean()
    rows = []
    for design in designs:
        gain, doubt = board.gain(design, space.baseline)
        # While draws are still coming in, the paired gain keeps designs comparable.
        estimate, own = level + board.sign * gain, float(reach(board.merits([design])[0]))
        cost = space.cost(design)
        rows.append(
            {
                "schedule": as_cell(space.times(design)),
                "people": design.people,
                "cost": round(cost, 2),
                "estimate": estimate,
                "recommended": design == choice.recommended,
                "lower": estimate - own,
                "upper": estimate + own,
                **_interval("gain", gain, doubt),
                "later_visits": design.visits,
                "markers": _markers(space, design),
                "within_budget": total is None or cost <= total * (1 + 1e-12),
                "tied": _is_tied(board, choice, design),
                "evenly_spaced": design in (space.baseline, choice.even, *space.usual),
                "cheapest_for_target": design == choice.target,
            }
        )
    table = pd.DataFrame(rows)
    cost, gain = table.cost.to_numpy(), table.gain.to_numpy()
    better_than_cheaper = gain > np.append(-np.inf, np.maximum.accumulate(gain)[:-1]) + 1e-9
    outclassed = (cost <= SAME_COST * cost[:, None]) & (gain > table.gain_upper.to_numpy()[:, None])
    return table.assign(frontier=better_than_cheaper & ~outclassed.any(axis=1) | table.recommended)


def _is_tied(board: Scoreboard, choice: Choice, design: Design) -> bool:
    """With the recommended design: as the search found, or for a dearer one, on these draws."""
    advice = choice.recommended
    if advice is None or design == advice or not board.draws(advice):
        return False
    if design in choice.tied and not choice.for_target:
        return True
    gain, doubt = board.gain(design, advice)
    dearer = board.space.cost(design) >= board.space.cost(advice)
    return dearer and abs(gain) <= max(board.negligible, doubt)


def visits_table(board: Scoreboard, choice: Choice) -> pd.DataFrame:
    """Each step from the best design with some number of visits to the best with more."""
    space, rows = board.space, []
    for fewer, more in pairwise(choice.ladder):
        gain, doubt = board.gain(more, fewer)
        caught = np.diff(board.table([fewer, more])[:, :, CAUGHT], axis=0)[0] * more.people
        extra = space.cost(more) - space.cost(fewer)
        rows.append(
            {
                "later_visits": more.visits,
                "schedule": as_cell(space.times(more)),
                "people": more.people,
                "extra_cost": extra,
                **_interval("gain", gain, doubt),
                **_interval("true_positives", caught.mean(), float(reach(caught))),
                "cost_per_true_positive": (
                    extra / caught.mean() if caught.mean() > max(reach(caught), 1e-6) else np.nan
                ),
            }
        )
    return pd.DataFrame(rows)


def whom_table(board: Scoreboard, everyone: Design, rules: Mapping[Design, float]) -> pd.DataFrame:
    """`advantage` is the gain over remeasuring everyone at the same cost."""
    space, rows = board.space, []
    for design, cost in {everyone: space.cost(everyone), **rules}.items() if rules else ():
        whom, share = (design.rule.whom, design.rule.share) if design.rule else ("everyone", 1.0)
        rows.append(
            {"whom": whom, "share": share, "schedule": as_cell(space.times(design))}
            | {"people": design.people, "cost": round(cost, 2)}
            | _interval("gain", *board.gain(design, space.baseline._replace(people=design.people)))
            | _interval("advantage", *board.gain(design, everyone))
        )
    return pd.DataFrame(rows, columns=WHOM_COLUMNS)


def size_tables(space: Space, sizes: Sizes) -> dict[str, pd.DataFrame]:
    budget, design, precision = space.spec.budget, sizes.design, sizes.precision
    needs = {
        "planned": design.people,
        "chance": sizes.for_chance(budget.power),
        "width": sizes.for_width(budget.interval_width),
        "riley": sizes.riley and sizes.riley.people,
    }

    def at(people: Floats) -> pd.DataFrame:
        waves, each = space.costs(design.pattern)
        table = pd.DataFrame({"people": pd.array(people, "Int64"), "cost": waves + each * people})
        judged = np.where(people >= sizes.grid[0], people, np.nan)
        shows = precision.chance(judged) if precision and precision.has_gain else np.nan
        return table.assign(chance=shows, width=precision.width(judged) if precision else np.nan)

    needed = at(np.array([people or np.nan for people in needs.values()]))
    needed.insert(0, "aim", list(needs))
    needed.insert(1, "schedule", as_cell(space.times(design)))
    top = 3 * max(design.people, needs["chance"] or 0, sizes.grid[0])
    return {"cohort_size": needed, "chance_by_size": at(sizes.grid[sizes.grid <= top][::3])}


def overtaken(board: Scoreboard, choice: Choice) -> Design | None:
    """A design that costs no more than allowed and clearly beats the advice on these draws."""
    advice, total = choice.within_budget, board.space.spec.budget.total
    if advice is None or choice.for_target:
        return None
    rivals = [
        d for d in finalists(board.space, choice) if total is None or board.space.cost(d) <= total
    ]
    merits = board.merits([advice, *rivals])
    ahead = merits[1:] - merits[0]
    lead = ahead.mean(axis=1) - reach(ahead)
    return rivals[int(lead.argmax())] if lead.max(initial=0) > 2 * board.negligible else None


def _interval(name: str, estimate: float, half: float) -> dict[str, float]:
    return {name: estimate, f"{name}_lower": estimate - half, f"{name}_upper": estimate + half}


def _markers(space: Space, design: Design) -> str:
    """Each marker's own times, one marker to a line; blank if all are taken at every visit."""
    if len(set(design.taken)) == 1:
        return ""
    rows = zip(space.spec.markers, design.pattern, strict=True)
    return "\n".join(f"{marker}: {as_cell(space.waves[at]) or 'never'}" for marker, at in rows)
