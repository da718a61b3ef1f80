"""Whom to remeasure: more visits for some people, at the cost of fewer visits for everyone."""

import math
from collections.abc import Generator, Sequence
from functools import partial

import numpy as np

from riskcore.analyses.budget.scoring import Scoreboard
from riskcore.analyses.budget.space import Design, Space
from riskcore.runtime.replicates import in_parallel
from riskcore.schedules.rules import WHOM, Rule, Whom
from riskcore.simulate import draw

PILOT_PEOPLE = 10_000
DRAWS = 4  # to choose between a rule's schedules, and to rank the rules
SHARES = 0.01, 0.99


def yardstick(example: Design, ladder: Sequence[Design]) -> Design:
    """The design for everyone that rules are held against. It must leave room for more visits."""
    most = ladder[-1].visits
    if example.visits <= 0.7 * most or most < 2:
        return example
    half = min(ladder, key=lambda design: abs(design.visits - most // 2))
    return half._replace(people=example.people)


def best_rules(
    board: Scoreboard, everyone: Design, ladder: Sequence[Design]
) -> Generator[float, None, dict[Design, float]]:
    """Each rule's best design at the cost of `everyone`, with its own cost; the best rule first.

    Yields the share done.
    """
    space = board.space
    wanted = [math.ceil(more * everyone.visits) for more in (1.5, 3)]
    options = [min(ladder, key=lambda design: abs(design.visits - count)) for count in wanted]
    options = [design._replace(people=everyone.people) for design in dict.fromkeys(options)]
    jobs = [(design, whom) for whom in WHOM for design in options]
    costs: dict[Design, float] = {}
    for done, found in enumerate(in_parallel(partial(_at_cost, space, space.cost(everyone)), jobs)):
        costs |= found
        yield 0.3 * done / len(jobs)
    for share in board.fill(list(costs), DRAWS):
        yield 0.3 + 0.7 * share
    best: dict[str, Design] = {}
    for design in sorted(costs, key=lambda design: -board.merits([design]).mean()):
        best.setdefault(design.rule.whom if design.rule else "", design)
    return {design: costs[design] for design in best.values()}


def _at_cost(space: Space, money: float, job: tuple[Design, Whom]) -> dict[Design, float]:
    """The design with the share that this money pays for; nothing if no share costs that much."""
    design, whom = job
    budget, first = space.spec.budget, space.waves == 0
    nobody, everyone = space.cost(design, space.attending * first), space.cost(design)
    if not nobody < money < everyone:
        return {}
    scenario = space.spec.scenario.changed(people=min(PILOT_PEOPLE, space.most_simulated))
    pilot = draw(scenario, space.waves, np.random.default_rng(0))
    attending = np.maximum(np.bincount(pilot.wave, minlength=len(space.waves)), 1)
    near = {"threshold": budget.threshold, "horizon": space.spec.evaluation.horizon}
    share = (money - nobody) / (everyone - nobody)
    for _ in range(2):  # those whom a rule picks die sooner or attend less than others
        share = round(float(np.clip(share, *SHARES)), 3)
        rule = Rule(whom=whom, share=share, **near if whom == "near_threshold" else {})
        design = design._replace(rule=rule)
        thinned = space.schedule(design).apply(pilot).markers.values()
        seen = np.any([~np.isnan(values) for values in thinned], axis=0)
        invited = np.bincount(pilot.wave, seen, len(space.waves)) / attending
        cost = space.cost(design, space.attending * invited)
        share *= (money - nobody) / max(cost - nobody, 1e-30)
    return {design: cost} if cost < 1.02 * money else {}
