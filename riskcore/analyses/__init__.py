"""The analyses by name, and the study files that describe them.

An analysis is a module with `SPEC`, its kind of Study, and `steps(spec, data)`. It is imported
only when asked for.
"""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w
from pydantic import ValidationError

from riskcore.analyses.messages import explain
from riskcore.core.spec import Spec, Study
from riskcore.errors import SpecError

if TYPE_CHECKING:
    from riskcore.core.result import Step
    from riskcore.io import Loaded

TITLES = {
    "simulate": "Plan a new study",
    "budget": "Budget",
    "compare": "Compare schedules",
    "trajectories": "Trajectories",
    "next_visit": "Next visit",
    "develop": "Build a model",
}
MAX_STUDY_BYTES = 1_000_000
USED = "used"  # a study file's record of the values that were left to riskcore


def spec_class(analysis: object) -> type[Study]:
    if not isinstance(analysis, str) or analysis not in TITLES:
        problem = "is missing" if analysis is None else f"cannot be {analysis!r}"
        raise SpecError(f"The key 'analysis' {problem}. Choose among: {', '.join(TITLES)}.")
    return import_module(f"{__name__}.{analysis}").SPEC


def steps(spec: Study, data: "Loaded | None" = None) -> Iterator["Step[Any]"]:
    """Run an analysis. A result from real data carries the record of how they were cleaned."""
    last = labelled = None
    for step in import_module(f"{__name__}.{spec.analysis}").steps(spec, data):
        if data is not None and (result := step.result):
            if "ledger" not in result.tables:  # else it chose its own people, and says so
                notes = tuple(dict.fromkeys((*result.notes, *data.notes)))
                result = replace(
                    result, tables=result.tables | {"ledger": data.ledger}, notes=notes
                )
            step = replace(step, result=replace(result, data_sha256=data.sha256))
        if step.result:
            if step.result is not last:  # a page draws again only what is new
                last, labelled = step.result, replace(step.result, asked=spec)
            step = replace(step, result=labelled)
        yield step


def make_study(settings: Mapping[str, Any], folder: Path | None = None) -> Study:
    """Check settings, laid out as in a study file. Without a `folder`, no file is ever opened."""
    kind = spec_class(settings.get("analysis"))
    if settings.get("format_version", 1) != 1:
        raise SpecError(
            "This riskcore reads study files with 'format_version' 1. "
            "Upgrade riskcore to read this one."
        )
    if isinstance(settings.get(USED), Mapping):
        settings = {key: value for key, value in settings.items() if key != USED}
    try:
        return kind.model_validate(settings, context={"folder": folder} if folder else None)
    except ValidationError as error:
        raise SpecError(explain(error, kind)) from None


def parse_study(content: bytes) -> Study:
    """The study in an upload or a link."""
    return make_study(_settings(content))


def read_settings(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return _settings(file.read(MAX_STUDY_BYTES + 1))
    except OSError as error:
        raise SpecError(
            f"Cannot read the study file '{path}': {error.strerror}. Check its name and folder."
        ) from None


def _settings(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_STUDY_BYTES:
        raise SpecError(
            f"A study file holds settings only, and at most {MAX_STUDY_BYTES:,} bytes. "
            "Check that this is the right file."
        )
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SpecError("The study file is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SpecError(
            f'The study file is not valid TOML: {error}. Write one key = value a line, text in "".'
        ) from None


def study_text(spec: Study) -> str:
    """The study file. TOML has no null, so a setting that may be None must default to None."""
    return tomli_w.dumps(as_settings(spec))


def as_settings(spec: Spec) -> dict[str, Any]:
    settings = spec.model_dump(mode="json", exclude_none=True)
    return {key: value for key, value in settings.items() if value or key != "view"}
