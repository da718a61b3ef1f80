"""Run a study from Python. The command line is a thin layer over this."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from riskcore import analyses
from riskcore.core.spec import Study
from riskcore.errors import RiskcoreError

if TYPE_CHECKING:
    from riskcore.core.result import Result, Step
    from riskcore.io import Loaded

StudyLike = str | os.PathLike[str] | Study | Mapping[str, Any]
FILE_KEYS = ("file", "visits_file", "labels_file")


def run(
    study: StudyLike,
    cohort: "Loaded | None" = None,
    *,
    progress: Callable[[float, str], None] | None = None,
) -> "Result[Any]":
    """Run a study file, a spec, or a dict laid out like a study file.

    `cohort`, from `riskcore.from_frames`, takes the place of the study's [cohort].
    `progress` is called with the share done and what is being done.
    """
    for step in start(study, cohort):
        if progress:
            progress(step.done, step.doing)
    assert step.result is not None
    return step.result


def start(study: StudyLike, cohort: "Loaded | None" = None) -> Iterator["Step[Any]"]:
    """The steps of a study, for a caller that wants the early answers too."""
    spec, cohort = prepare(study, cohort)
    if cohort:
        cohort.require_confirmed()
    return _on_one_thread(analyses.steps(spec, cohort))


def _on_one_thread(steps: Iterator["Step[Any]"]) -> Iterator["Step[Any]"]:
    with threadpool_limits(1):  # the pool keeps the cores busy, and BLAS would only fight it
        yield from steps


def prepare(study: StudyLike, cohort: "Loaded | None" = None) -> tuple[Study, "Loaded | None"]:
    """Check the settings, and read the cohort if they name one."""
    folder = Path()
    if isinstance(study, Study):
        settings = {name: getattr(study, name) for name in {"analysis", *study.model_fields_set}}
    elif isinstance(study, Mapping):
        settings = dict(study)
    else:
        settings, folder = analyses.read_settings(Path(study)), Path(study).parent
    if cohort is not None:
        from riskcore import io

        if not isinstance(cohort, io.Loaded):
            raise RiskcoreError("Make 'cohort' with riskcore.from_frames, which checks the data.")
        settings["cohort"] = cohort.spec
    spec = analyses.make_study(settings, folder)
    if cohort is None and (source := getattr(spec, "cohort", None)):
        from riskcore.io import load

        cohort = load(source, folder)
    return spec, cohort


def suggest(paths: list[Path], answers: Mapping[str, str]) -> tuple[str, list[str]]:
    """A [cohort] table as text; and, once no question is open, what is amiss with that cohort."""
    from pydantic import ValidationError

    from riskcore.analyses.messages import explain
    from riskcore.io import CohortSpec, from_files
    from riskcore.io.loading import read_files
    from riskcore.io.suggestion.printed import answered, cohort_table

    files = read_files(paths)
    found = answered(files, answers)
    table = cohort_table(files, found)
    if found.open:
        return table, []
    try:
        data = from_files(CohortSpec(**found.roles), files)
        data.summary()
        data.require_confirmed()
    except ValidationError as error:
        return table, [explain(error, CohortSpec)]
    except RiskcoreError as error:
        return table, [str(error)]
    return table, []


def save(result: "Result[Any]", out: str | os.PathLike[str], *, study: Path | None = None) -> None:
    """Write the tables, summary, study file and report into `out`, in place of an earlier run.

    `study` is the file that was run, if any: its cohort's paths are relative to it.
    """
    from riskcore.analyses.folder import replace_run
    from riskcore.analyses.outputs import outputs

    out = Path(out)
    folder = study.parent if study else Path()
    source = getattr(result.spec, "cohort", None)
    data = {key: folder / name for key in FILE_KEYS if (name := getattr(source, key, None))}
    more = [folder / name for name in getattr(source, "more_files", ())]

    def from_out(path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()

    if source:  # so that the saved study file runs from where it is saved
        moved: dict[str, Any] = {k: from_out(path) for k, path in data.items() if path.is_file()}
        if more and all(path.is_file() for path in more):
            moved["more_files"] = tuple(map(from_out, more))
        spec = result.spec.model_copy(update={"cohort": source.model_copy(update=moved)})
        result = replace(result, spec=spec)
    inputs = {path.resolve() for path in (study, *data.values(), *more) if path}
    files = outputs(result)
    if getattr(result.spec, "saved_model", None):  # perhaps the very model that was validated
        inputs.add((out / "model.json").resolve())
    replace_run(out, files, inputs)
