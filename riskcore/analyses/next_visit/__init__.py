"""When a running study should measure next: section 5 of Reinikainen et al. 2015, worked out."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, replace

from riskcore.analyses.next_visit import words
from riskcore.analyses.next_visit.backtest import NEEDS, Hidden, choose_wave, side_by_side
from riskcore.analyses.next_visit.gains import Gains
from riskcore.analyses.next_visit.plan import Future, Plan, make_plan
from riskcore.analyses.next_visit.spec import NextVisitSpec, ResolvedNextVisitSpec
from riskcore.core.cohort import COMPETING, Cohort
from riskcore.core.result import Result, Step, staged
from riskcore.errors import RiskcoreError, SpecError
from riskcore.evaluation.comparison import comparing
from riskcore.io import Loaded
from riskcore.runtime.replicates import replicate
from riskcore.simulate.estimate.check import check

SPEC = NextVisitSpec
FIRST_LOOK = 20  # futures behind the first answer
RESAMPLES = 60  # behind the intervals of the real NRI, IDI and net benefit


def steps(typed: NextVisitSpec, data: Loaded) -> Iterator[Step[ResolvedNextVisitSpec]]:
    need_outcome(data)
    yield Step(0, "Learning how the markers move and act")
    plan = make_plan(typed.model_copy(update={"cohort": data.spec}), data.cohort)
    hidden = choose_wave(plan.spec, data.cohort)
    spec = plan.spec.model_copy(update={"backtest": hidden.wave} if hidden else {})
    share, shown = 0.45 if hidden else 0.9, FIRST_LOOK // 2
    for gains in forecast(plan):
        count, result = len(gains.futures), None
        if count >= min(2 * shown, spec.replicates):
            result, shown = _result(spec, gains, data), count
        yield Step(share * count / spec.replicates, f"Simulated futures: {count}", result)
    assert result is not None

    yield Step(share, "Checking the simulation against the cohort")
    result = replace(result, tables=result.tables | check(plan.forecast.estimate))
    if hidden:
        yield Step(0.5, "Backtest", result)
        try:
            result = yield from _backtest(result, hidden, data.cohort)
        except RiskcoreError as error:
            result = _noted(result, f"The backtest could not be made. {error}")
    elif spec.backtest == "auto":
        result = _noted(result, f"There is no backtest: no wave has {NEEDS}.")
    yield Step(1, "Done", result)


def need_outcome(data: Loaded) -> None:
    if not data.has_outcome:
        raise SpecError(
            "A forecast needs an outcome. Give the cohort its end of follow-up (end_time) and "
            "its status."
        )


def forecast(plan: Plan) -> Iterator[Gains]:
    """The futures so far, after each batch."""
    wanted = plan.spec.replicates
    futures: list[Future] = []
    with closing(replicate(plan.play, -(-wanted // 2), plan.spec.seed, confidential=True)) as run:
        for batch in run:
            futures += [future for pair in batch for future in pair]
            yield Gains(plan, futures[:wanted])


def _result(
    spec: ResolvedNextVisitSpec, gains: Gains, data: Loaded
) -> Result[ResolvedNextVisitSpec]:
    tables, forecast = gains.tables(), gains.plan.forecast
    summary = gains.conclusion.summary | {
        "today": spec.today,
        "competing": bool((forecast.past.status == COMPETING).any()),
        "futures": len(gains.futures),
        "people": len(data.cohort),
        "followed": forecast.in_whole_cohort(len(forecast.followed)),
    }
    answer = words.answer(gains, tables["choices"])
    return Result(spec, answer, tables, summary, tuple(words.notes(gains)))


def _backtest(
    result: Result[ResolvedNextVisitSpec], hidden: Hidden, cohort: Cohort
) -> Generator[Step[ResolvedNextVisitSpec], None, Result[ResolvedNextVisitSpec]]:
    plan = make_plan(hidden.question(result.spec), cohort)
    spec = plan.spec
    for gains in forecast(plan):
        yield Step(0.5 + 0.4 * len(gains.futures) / spec.replicates, "Backtest: forecasting")
    revealed = hidden.revealed(cohort)
    fitting = comparing(revealed, plan.planned, spec.model, spec.evaluation, spec.seed)
    real = yield from staged(fitting, 0.9, 0.9, "Backtest: what really happened")
    for done, reach in real.resample(RESAMPLES, spec.seed):
        yield Step(0.9 + 0.09 * done, "Backtest: what really happened")
        if reach:
            real = replace(real, half_widths=reach)
    table = side_by_side(gains, real)
    sentence = words.backtest(hidden, table)
    return replace(
        _noted(result, *real.scores.problems),
        tables=result.tables | {"backtest": table},
        summary=result.summary | {"backtest": asdict(hidden) | {"sentence": sentence}},
    )


def _noted(result: Result[ResolvedNextVisitSpec], *notes: str) -> Result[ResolvedNextVisitSpec]:
    return replace(result, notes=(*notes, *result.notes))
