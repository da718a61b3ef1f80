"""Would other assumptions give another answer? A map of two, and the rest one at a time."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.analyses.simulate.spec import Simulation
from riskcore.analyses.simulate.studies import Outcome, Plan, run_study
from riskcore.analyses.simulate.tally import FEWEST_FOR_VERDICT, Tally
from riskcore.core.result import Result
from riskcore.errors import SpecError
from riskcore.evaluation.draws import summarise
from riskcore.evaluation.window import average
from riskcore.runtime.replicates import generator, in_parallel
from riskcore.schedules.schedule import quoted
from riskcore.simulate import Marker, Scenario
from riskcore.simulate.world import world_of

CORRELATIONS = (0.1, 0.3, 0.5, 0.7, 0.9)
HAZARD_RATIOS = (1.2, 1.5, 2.0, 2.5)
MOST_PEOPLE = 20_000  # beyond this, cohort size hardly moves the mean gain
SHARE_OF_WORK = 0.2  # of the main run's simulated people, for each variant
AS_CHOSEN = "As chosen"
FOLLOWS = {"current": "current value", "mean": "running mean", "change": "recent change"}


@dataclass(frozen=True)
class Variant:
    table: str
    keys: dict[str, Any]  # its first columns there
    scenario: Scenario


def explore(whole: Tally, main: Result[Simulation]) -> Iterator[tuple[float, Result[Simulation]]]:
    """The share done, and the main result with the tables `map` and `flips` so far."""
    plan, spec = whole.plan, whole.plan.spec
    index = [marker.name for marker in spec.scenario.markers].index(spec.sensitivity or "")
    variants = [*_grid(spec.scenario, index), *_one_at_a_time(spec.scenario, index)]
    plans = [plan.only_auc(MOST_PEOPLE, scenario=v.scenario, ceiling=False) for v in variants]
    count = max(round(SHARE_OF_WORK * (spec.replicates)), FEWEST_FOR_VERDICT)
    # Every variant sees the same random numbers, so that only the assumption differs.
    jobs = [(variant, replicate) for variant in plans for replicate in range(count)]
    rows: dict[str, list[dict[str, Any]]] = {"map": [], "flips": []}
    rows["flips"].append({"assumption": AS_CHOSEN, "now": "", "tried": ""} | _judged(whole, main))
    result = main
    with closing(in_parallel(_run, jobs)) as outcomes:
        for done, (variant, own) in enumerate(zip(variants, plans, strict=True)):
            tally = Tally(own)
            for replicate in range(count):
                tally.add([next(outcomes)])
                yield (done * count + replicate) / len(jobs), result
            rows[variant.table].append(variant.keys | _judged(tally, main))
            tables = {name: pd.DataFrame(found) for name, found in rows.items() if found}
            result = replace(main, tables=main.tables | tables)
    summary = {"sensitivity_replicates": count, "flips": _flips(result["flips"], main)}
    yield 1.0, replace(result, summary=main.summary | summary)


def _run(job: tuple[Plan, int]) -> Outcome:
    plan, replicate = job
    return run_study(plan, generator(plan.spec.seed, replicate))


def _judged(tally: Tally, main: Result[Simulation]) -> dict[str, Any]:
    """The best schedule's gain, and the cheapest schedule that is enough."""
    row = {"gain": np.nan, "mc_se": np.nan, "cheapest_enough": None, "sure": False, "flips": False}
    if not tally.studies:
        return row
    draws, conclusion = tally.concluded()
    verdict, planned = conclusion.verdict, tally.plan.planned
    if verdict.best is None or verdict.likeliest is None:
        return row
    auc = average(draws["auc"], draws.weight)
    name = planned.names[verdict.likeliest if verdict.recommended is None else verdict.recommended]
    return {
        "gain": conclusion.gain[verdict.best],
        "mc_se": float(summarise(auc[:, verdict.best] - auc[:, planned.reference])["mc_se"]),
        "cheapest_enough": name,
        "sure": verdict.conclusive,
        "flips": main.summary["recommended"] not in (None, name),
    }


def _flips(table: pd.DataFrame, main: Result[Simulation]) -> str:
    if main.summary["recommended"] is None:
        return "There is no recommendation to flip. The table shows what each change points to."
    flipped = table[table.flips]
    if flipped.empty:
        return "None of these changes, made one at a time, flips the answer."
    sure = flipped[flipped.sure]
    if sure.empty:
        return "None of these changes surely flips the answer, but some make it a close call."
    groups = [
        f"to {quoted(str(name))} with "
        + " or ".join(f"{row.assumption.lower()} {row.tried}" for row in rows.itertuples())
        for name, rows in sure.groupby("cheapest_enough", sort=False)
    ]
    return f"The answer flips {'; and '.join(groups)}."


def _grid(scenario: Scenario, index: int) -> Iterator[Variant]:
    marker = scenario.markers[index]
    for ratio in HAZARD_RATIOS:
        ratio = ratio if marker.hazard_ratio >= 1 else round(1 / ratio, 2)
        for correlation in CORRELATIONS:
            changed = marker.with_correlation(correlation).changed(hazard_ratio=ratio)
            keys = {"correlation": correlation, "hazard_ratio": ratio}
            yield from _if_possible("map", keys, scenario.with_marker(index, changed))


def _one_at_a_time(scenario: Scenario, index: int) -> Iterator[Variant]:
    marker = scenario.markers[index]
    changes = [
        (name, now, tried, scenario.with_marker(index, changed))
        for name, now, tried, changed in _marker_changes(marker)
    ]
    for name, now, tried, changed in (*changes, *_cohort_changes(scenario)):
        if tried != now:
            yield from _if_possible(
                "flips", {"assumption": name, "now": now, "tried": tried}, changed
            )


def _marker_changes(marker: Marker) -> Iterator[tuple[str, str, str, Marker]]:
    def changed(name: str, field: str, value: float) -> tuple[str, str, str, Marker]:
        new = (
            marker.with_correlation(value)
            if field == "correlation"
            else marker.changed(**{field: value})
        )
        return name, f"{getattr(marker, field):.2f}", f"{value:.2f}", new

    correlation, reliability, stable = marker.correlation, marker.reliability, marker.stable_share
    for sign in (-1, 1):
        yield changed("Correlation", "correlation", np.clip(correlation + sign * 0.15, 0, 1))
    for power in (2 / 3, 3 / 2):
        yield changed("Hazard ratio", "hazard_ratio", np.clip(marker.hazard_ratio**power, 0.05, 20))
    # These two stay where the stated correlation remains possible.
    most = min(1, correlation / stable) if stable else 1
    for sign in (-1, 1):
        value = np.clip(reliability + sign * 0.2, max(correlation, 0.01), max(most, reliability))
        yield changed("Reliability", "reliability", value)
    for sign in (-1, 1):
        value = np.clip(stable + sign * 0.25, 0, min(1, correlation / reliability))
        yield changed("Stable share", "stable_share", value)
    for kind, words in FOLLOWS.items():
        now = FOLLOWS[marker.acts_through]
        yield "Risk following the", now, words, marker.changed(acts_through=kind)


def _cohort_changes(scenario: Scenario) -> Iterator[tuple[str, str, str, Scenario]]:
    def span(ages: tuple[float, ...]) -> str:
        return f"{ages[0]:.0f}" if ages[0] == ages[-1] else f"{ages[0]:.0f} to {ages[-1]:.0f}"

    middle, risk = scenario.middle_age, min(max(world_of(scenario).ten_year_risk(), 0.001), 0.95)
    level = scenario.with_ten_year_risk(risk)
    for reach in (0, 20) if 20 < middle <= 100 else ():
        ages = (middle - reach, middle + reach)
        yield "Entry age", span(scenario.ages), span(ages), level.changed(entry_age=ages)
    for other in (1 - (1 - risk) ** 0.5, min(1 - (1 - risk) ** 2, 0.99)):
        yield "Ten-year risk", f"{risk:.1%}", f"{other:.1%}", level.with_ten_year_risk(other)
    missed = min(scenario.missed_visits + 0.3, 0.95)
    now = f"{scenario.missed_visits:.0%}"
    yield "Missed visits", now, f"{missed:.0%}", scenario.changed(missed_visits=missed)


def _if_possible(table: str, keys: dict[str, Any], scenario: Scenario) -> Iterator[Variant]:
    """A marker changed this much may no longer fit its correlations with the others."""
    try:
        world_of(scenario)
    except SpecError:
        return
    yield Variant(table, keys, scenario)
