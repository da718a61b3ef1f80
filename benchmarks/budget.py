"""How fast is a large budget search, and what does it gain over evenly spaced visits?

    python -m benchmarks.budget [time | presets | accuracy | size]

time      15 candidate years (32,768 schedules), 10,000 people, two markers, latest value and mean.
presets   For each preset, the best three later visits against the best evenly spaced schedule
          that costs no more.
accuracy  The pick against the true best, in spaces where every schedule is simulated many times.
size      Whether studies of the advised size show their gain as often as promised.

Without an argument: time, then presets.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from riskcore.analyses.budget import steps
from riskcore.analyses.budget.scoring import FINAL, Scoreboard
from riskcore.analyses.budget.search import Choice, Search
from riskcore.analyses.budget.size import planned_study
from riskcore.analyses.budget.space import Design, Space
from riskcore.analyses.budget.spec import Budget, BudgetSpec
from riskcore.api import run
from riskcore.metrics.influence import Z95
from riskcore.runtime.replicates import replicate
from riskcore.simulate import Scenario
from riskcore.simulate.presets import PRESETS

Row = dict[str, object]
TWO = tuple(PRESETS[name].scenario.markers[0] for name in ("blood_pressure", "cholesterol"))


def question(scenario: Scenario, visits: float, seed: int = 1, **budget: object) -> BudgetSpec:
    """With money for this many later visits, if everyone came."""
    total = scenario.people * (160 + 60 * visits)
    prices = {"total": total, "cost_per_person": 100, "cost_per_visit": 60}
    return BudgetSpec(scenario=scenario, budget=Budget.model_validate(prices | budget), seed=seed)


def searched(space: Space, *, frontier: bool = True) -> Choice:
    search = Search(space)
    if not frontier:
        search.contests = replace(search.contests, ladder=(), levels=())
    list(search.run())
    return search.choice


def years(space: Space, design: Design) -> str:
    return " ".join(f"{year:g}" for year in space.times(design))


def timing() -> Iterator[Row]:
    scenario = PRESETS["strong"].scenario.changed(people=10_000, follow_up=20, markers=TWO)
    began, drawn, result = time.perf_counter(), [], None
    for step in steps(question(scenario, 3, candidate_times=range(1, 16))):
        if step.result and step.result is not result:
            result = step.result
            drawn.append((result.summary["state"], time.perf_counter() - began))
    assert result and result.summary["schedules"] == 32_768
    print(result.answer)
    yield {
        "first frontier, s": drawn[0][1],
        "frontiers drawn": sum(state == "searching" for state, _ in drawn),
        "finalists scored, s": next(at for state, at in drawn if state == "scored"),
        "whom and size too, s": drawn[-1][1],
        "designs simulated": result.summary["designs_simulated"],
    }


def presets() -> Iterator[Row]:
    for name, preset in PRESETS.items():
        space = Space.of(question(preset.scenario, 3))
        choice, board = searched(space, frontier=False), Scoreboard(space, FINAL, space.people)
        assert choice.best and choice.even
        list(board.fill([space.baseline, choice.best, choice.even], 16))
        ahead, doubt = board.gain(choice.best, choice.even)
        yield {
            "preset": name,
            "best": years(space, choice.best),
            "its gain": board.gain(choice.best, space.baseline)[0],
            "best even": years(space, choice.even),
            "ahead of it by": ahead,
            "+-": doubt,
            "cost ratio": space.cost(choice.best) / space.cost(choice.even),
        }


def accuracy(seeds: int = 3, draws: int = 40) -> Iterator[Row]:
    strong = PRESETS["strong"].scenario
    cases = {
        "5,000 people": (strong, 2, {}),
        "400 people": (strong.changed(people=400), 3, {}),
        "dropout": (strong.changed(people=2000, dropout=0.1, absence_ratio=2), 1.5, {}),
        "markers chosen": (
            strong.changed(people=2000, markers=TWO),
            3.3,
            {"cost_per_marker": 30, "candidate_times": (3, 5, 7, 9)},
        ),
    }
    for name, (scenario, visits, own) in cases.items():
        ask = partial(question, scenario, visits, **{"candidate_times": range(1, 9)} | own)
        space = Space.of(ask(seed=1000))
        every = [Design.of(pattern, space.people) for pattern in space.every_pattern()]
        every = [design for design in every if space.cost(design) <= (space.spec.budget.total or 0)]
        board = Scoreboard(space, FINAL, space.people)
        list(board.fill(every, draws))
        true = dict(zip(every, board.merits(every).mean(axis=1), strict=True))
        picks = [searched(Space.of(ask(seed=seed))).recommended for seed in range(seeds)]
        losses = [max(true.values()) - true[pick] for pick in picks if pick]
        yield {
            "case": name,
            "schedules": space.count,
            "affordable": len(every),
            "mean loss": np.mean(losses),
            "worst loss": max(losses),
        }


def size(studies: int = 400) -> Iterator[Row]:
    for name in ("strong", "blood_pressure"):
        result = run(question(PRESETS[name].scenario, 3))
        space, row = Space.of(result.spec), result["cohort_size"].set_index("aim").loc["chance"]
        visits = np.isin(space.waves, np.array(str(row.schedule).split(), dtype=float))
        work = planned_study(space, Design.of(space.at(visits), row.at["people"])).analyse
        gain, error = np.array([*chain(*replicate(work, studies, 1000))])[:, :, 1].T
        yield {
            "preset": name,
            "people": row.people,
            "promised": row.chance,
            "shown": np.mean(gain > Z95 * error),
            "promised width": row.width,
            "mean width": 2 * Z95 * np.nanmean(error),
        }


if __name__ == "__main__":
    parts = {"time": timing, "presets": presets, "accuracy": accuracy, "size": size}
    for part in sys.argv[1:] or ["time", "presets"]:
        print(pd.DataFrame(parts[part]()).to_string(index=False, float_format="{:.5f}".format))
