"""From files to the settings of a CohortSpec. A role is sure, or it is a question."""

from collections.abc import Mapping

from riskcore.errors import CohortError
from riskcore.io.datafile import DataFile
from riskcore.io.suggestion import tables
from riskcore.io.suggestion.clock import suggest_unit
from riskcore.io.suggestion.conversions import ask_conversions
from riskcore.io.suggestion.entry import ask_how_dates_are_written, suggest_age, suggest_entry
from riskcore.io.suggestion.exports import adam, cbioportal, omop, redcap, uk_biobank
from riskcore.io.suggestion.interview import Interview
from riskcore.io.suggestion.layout import suggest_layout
from riskcore.io.suggestion.outcome import suggest_outcome
from riskcore.io.suggestion.predictors import suggest_predictors
from riskcore.io.suggestion.sketch import Sketch
from riskcore.io.suggestion.wide import suggest_wide
from riskcore.io.table import Table

EXPORTS = (
    adam.EXPORT,
    omop.EXPORT,
    uk_biobank.EXPORT,
    redcap.EXPORT,
    cbioportal.EXPORT,
    cbioportal.GDC,
)
STEPS = (
    suggest_wide,
    suggest_outcome,
    suggest_unit,
    suggest_entry,
    suggest_age,
    ask_how_dates_are_written,
    suggest_predictors,
    ask_conversions,
)


def suggest(files: list[DataFile], answers: Mapping[str, str] | None = None) -> Interview:
    """An answer may settle further roles, or raise a further question, so ask again with it."""
    visible = [table for file in files for table in file.visible]
    if not visible:
        raise CohortError(
            f"'{files[0].name}' has only hidden sheets. Unhide the one with the data."
        )
    interview = Interview(answers or {})
    _fill(interview, visible)
    if order := interview.roles.get("date_order"):  # what was said of the dates rested on a guess
        interview = Interview(answers or {}, {"date_order": order})
        _fill(interview, visible)
    interview.roles = {
        key: value for key, value in interview.roles.items() if value not in (None, [], {})
    }
    return interview


def _fill(interview: Interview, visible: list[Table]) -> None:
    export = next((e for e in EXPORTS if any(map(e.recognises, visible))), None)
    if export:
        interview.export = export.name
        interview.roles |= export.settings
    chosen = (export.choose if export else tables.choose)(visible, interview)
    if chosen is None:
        return
    interview.roles |= chosen.settings()
    offered = {answer.label for question in interview.questions for answer in question.answers}
    placed = {t.file for t in visible if t in chosen.all or t.name in offered}
    interview.unused = list(dict.fromkeys(t.file for t in visible if t.file not in placed))
    sketch = Sketch(chosen, interview)
    if export and not export.describe(sketch):
        return
    if suggest_layout(sketch):
        for step in STEPS:
            step(sketch)
