"""How one marker moves over time, with or without an outcome."""

from collections.abc import Iterator

import numpy as np

from riskcore.analyses.trajectories import describe, fits, words
from riskcore.analyses.trajectories.spec import TrajectoriesSpec, TrajectoryModel
from riskcore.analyses.trajectories.subject import choose
from riskcore.core.result import Result, Step
from riskcore.errors import FitError
from riskcore.io import Loaded
from riskcore.metrics.repeats import by_wave

__all__ = ["SPEC", "TrajectoriesSpec", "TrajectoryModel", "steps"]

SPEC = TrajectoriesSpec


def steps(spec: TrajectoriesSpec, data: Loaded) -> Iterator[Step[TrajectoriesSpec]]:
    data = data.with_everyone()
    subject = choose(data.cohort, spec.model)
    cohort, outcome = subject.cohort, data.has_outcome
    distinct = len(np.unique(subject.values[~np.isnan(subject.values)]))
    if distinct < 2:
        raise FitError(f"'{subject.marker}' has only one value. Choose another marker.")
    filled: dict[str, object] = {"marker": subject.marker}
    if spec.model.robust is None:
        filled["robust"] = cohort.weight is not None or distinct == 2
    model = spec.model.model_copy(update=filled)

    yield Step(0.1, "Describing the waves")
    table = by_wave(cohort, subject.values)
    tables = {
        "means": describe.means(subject, table),
        "correlations": describe.correlations(subject, table),
        "attendance": describe.attendance(subject, table, outcome),
        "leavers": describe.leavers(subject, table, outcome),
    }
    yield Step(0.4, "Fitting the model")
    if model.kind == "mixed":
        tables |= fits.mixed(subject, model)
    else:
        tables |= fits.profiles(subject, table, model)
        model = model.model_copy(
            update={"waves": tuple(tables["fitted"]["time"].unique().tolist())}
        )

    spec = spec.model_copy(update={"cohort": data.spec, "model": model})
    summary = {"people": len(cohort), "measurements": int((~np.isnan(subject.values)).sum())}
    yes = cohort.levels.get(subject.marker, ("", ""))[-1] if distinct == 2 else None
    tables["ledger"] = data.ledger
    notes = (*words.notes(spec, tables, yes, len(data.cohort) - len(cohort)), *data.notes)
    summary["by_stratum"] = bool(subject.by_stratum)
    answer = words.answer(spec, tables) + words.UNSTRATIFIED * (subject.by_stratum is False)
    answer += words.unadjusted(spec, cohort.ends_differ_by)
    yield Step(1, "Done", Result(spec, answer, tables, summary, notes, data.sha256))
