"""Plan a new study: what would each schedule gain, in an assumed world?"""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np

from riskcore.analyses.simulate.results import result_of
from riskcore.analyses.simulate.sensitivity import explore
from riskcore.analyses.simulate.spec import Simulation, SimulationSpec
from riskcore.analyses.simulate.studies import Plan, run_study
from riskcore.analyses.simulate.tally import FEWEST_FOR_VERDICT, Tally
from riskcore.core.result import Result, Step
from riskcore.errors import FitError
from riskcore.runtime.replicates import generator, replicate
from riskcore.simulate.power import PlannedStudy

SPEC = SimulationSpec
SKETCH_PREDICTIONS = 130_000  # people x landmarks x schedules x markers: quick at any size
SUMMARY_SECONDS = 0.5


def steps(spec: SimulationSpec, data: None = None) -> Iterator[Step[Simulation]]:
    plan = Plan.of(spec)
    count = plan.spec.replicates
    whole = 0.25 if spec.sensitivity else 1.0  # of the progress bar
    share = 0.7 * whole
    result = _sketch(plan)
    yield Step(0.0, f"Simulating {count:,} studies", result)

    tally, due = Tally(plan), 0.0
    with closing(replicate(partial(run_study, plan), count, spec.seed)) as batches:
        for batch in batches:
            tally.add(batch)
            if (done := tally.studies + tally.failed) == count:
                break
            # A band from fewer studies would be far too wide, unless they are slow to come.
            enough = FEWEST_FOR_VERDICT if spec.scenario.people < 50_000 else 4
            if tally.studies >= enough and (began := time.monotonic()) >= due:
                result = result_of(tally, plan.spec, "running")
                due = began + max(SUMMARY_SECONDS, 10 * (time.monotonic() - began))
            yield Step(share * done / count, f"Simulated {done:,} of {count:,} studies", result)
    if not tally.studies:
        raise FitError(
            "The model could not be fitted in any simulated study. Try more people, a higher "
            f"risk or a simpler model. {tally.problems.most_common(1)[0][0]}"
        )
    result = result_of(tally, plan.spec, "finished")
    if len(plan.planned.schedules) > 1:
        study = PlannedStudy(spec.scenario, plan.planned, spec.model, plan.spec.evaluation)
        _, conclusion = tally.concluded()
        gain, events = np.nan_to_num(conclusion.gain), max(conclusion.evidence.events, 1)
        for part, spread in study.spreads(gain, events / spec.scenario.people, spec.seed):
            result = result_of(tally, plan.spec, "finished", spread) if part == 1 else result
            yield Step(share + 0.29 * whole * part, "Working out the power", result)
    for explored, result in explore(tally, result) if spec.sensitivity else ():  # noqa: B020
        if explored < 1:
            yield Step(whole + (1 - whole) * explored, "Trying other assumptions", result)
    yield Step(1.0, "Done", result)


def _sketch(plan: Plan) -> Result[Simulation] | None:
    """One small study, run here so that it never waits for a worker."""
    cells = len(plan.landmarks) * len(plan.planned.schedules) * len(plan.spec.scenario.markers)
    small = plan.only_auc(min(max(SKETCH_PREDICTIONS // cells, 500), 10_000))
    tally = Tally(small).add([run_study(small, generator(plan.spec.seed, 0))])
    return result_of(tally, plan.spec, "sketch") if tally.studies else None
