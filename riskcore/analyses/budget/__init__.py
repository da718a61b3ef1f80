"""Budget: the best study that the money can buy."""

import time
from collections.abc import Iterator
from dataclasses import replace

from riskcore.analyses.budget import tables, words
from riskcore.analyses.budget.margin import within_margin
from riskcore.analyses.budget.scoring import FINAL, SEARCH, Draw, Scoreboard
from riskcore.analyses.budget.search import Choice, Search, first_designs
from riskcore.analyses.budget.size import find_sizes
from riskcore.analyses.budget.space import Space
from riskcore.analyses.budget.spec import BudgetSpec, ResolvedBudgetSpec
from riskcore.analyses.budget.subcohort import subcohort_table
from riskcore.analyses.budget.whom import best_rules, yardstick
from riskcore.core.result import Result, Step, staged

SPEC = BudgetSpec
SKETCH_PEOPLE = 2000
REDRAW_SECONDS = 0.7


def steps(spec: BudgetSpec, data: None = None) -> Iterator[Step[ResolvedBudgetSpec]]:
    space = Space.of(spec)
    result, due = _sketch(space), 0.0
    yield Step(0.0, "Trying designs", result)

    search = Search(space)
    for done, doing in search.run():
        if search.running and time.monotonic() >= due:
            result, due = _provisional(search), time.monotonic() + REDRAW_SECONDS
        yield Step(0.5 * done, doing, result)

    choice, result = search.choice, _provisional(search)
    designs, draws = tables.finalists(space, choice), space.spec.replicates
    final = Scoreboard(space, FINAL, max(d.people for d in designs))
    doing = "Scoring the finalists on new simulated studies"
    yield from staged(final.fill(designs, draws), 0.5, 0.7, doing, result)
    result = _scored(search, choice, final)

    doing, everyone = "Comparing whom to remeasure", yardstick(choice.example, choice.ladder)
    rules = yield from staged(
        best_rules(search.board, everyone, choice.ladder), 0.7, 0.8, doing, result
    )
    compared = [everyone, space.baseline._replace(people=everyone.people), *rules]
    yield from staged(final.fill(compared, draws), 0.8, 0.9, doing, result)
    more = {
        "whom": tables.whom_table(final, everyone, rules),
        "subcohort": subcohort_table(space, choice.recommended or space.baseline),
    }
    notes = result.notes if rules else (*result.notes, words.NO_RULES)
    result = replace(result, tables=result.tables | more, notes=notes)

    doing = "Working out the cohort size"
    sizes = yield from staged(find_sizes(space, choice.example), 0.9, 0.99, doing, result)
    summary = result.summary | {"state": "finished", "riley": sizes.riley and vars(sizes.riley)}
    more = tables.size_tables(space, sizes)
    answer = result.answer + words.power(space.spec, choice, more["cohort_size"])
    yield Step(
        1.0, "Done", replace(result, answer=answer, tables=result.tables | more, summary=summary)
    )


def _sketch(space: Space) -> Result[ResolvedBudgetSpec]:
    """The usual designs on one small study, run here so that it never waits for a worker."""
    draw, designs = Draw(space, SEARCH, SKETCH_PEOPLE, SKETCH_PEOPLE), first_designs(space)
    search = Search(space)
    search.board.scores = {design: [draw.score(design)] for design in designs}
    search.enter(dict.fromkeys(search.contests.every, designs), 1)
    return _provisional(search)


def _provisional(search: Search) -> Result[ResolvedBudgetSpec]:
    choice = search.choice
    # On so few draws nearly everything is tied, and the cheapest of the tied would be poor advice.
    choice = replace(choice, tied=(choice.best,) if choice.best else ())
    spec, designs = search.space.spec, tables.designs_table(search.board, choice)
    designs["tied"] = False
    return Result(spec, words.provisional(designs), {"designs": designs}, {"state": "searching"})


def _scored(search: Search, choice: Choice, final: Scoreboard) -> Result[ResolvedBudgetSpec]:
    space, designs = search.space, tables.designs_table(final, choice)
    finalists = tables.finalists(space, choice)
    verdict = within_margin(final, finalists, designs.within_budget.to_numpy()).verdict
    cheapest = verdict.likeliest if verdict.recommended is None else verdict.recommended
    designs = designs.assign(
        loss=verdict.loss,
        loss_upper=verdict.upper,
        worst_half_loss=verdict.worst_loss,
        cheapest_enough=designs.index == cheapest,
    )
    ahead, advice = tables.overtaken(final, choice), designs.schedule[designs.recommended]
    summary = {
        "state": "scored",
        "recommended": next(iter(advice), None),
        "conclusive": not advice.empty and ahead is None,
        "cheapest_enough": next(iter(designs.schedule[designs.cheapest_enough]), None),
        "window": space.spec.evaluation.years_of(0),
        "schedules": space.count,
        "designs_simulated": len(search.board.scores),
        "replicates": space.spec.replicates,
    }
    found = {"designs": designs, "visits": tables.visits_table(final, choice)}
    answer = words.answer(space, choice, designs, verdict)
    return Result(space.spec, answer, found, summary, words.notes(final, designs, ahead))
