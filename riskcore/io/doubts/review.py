"""Every doubt about an imported cohort."""

from collections.abc import Iterator

import pyarrow.compute as pc

from riskcore.core.cohort import Cohort
from riskcore.io.cleaning import Cleaning
from riskcore.io.doubts import Doubt, Fix, calendar, follow_up, pairing, values
from riskcore.io.layouts.source import Source
from riskcore.io.spec import setting


def review(cleaning: Cleaning, cohort: Cohort) -> tuple[Doubt, ...]:
    source, spec = cleaning.source, cleaning.spec
    doubts = [
        *_ids(source),
        *calendar.odd_dates(source),
        *follow_up.impossible_lives(cohort, spec),
        *values.odd_values(cohort, spec),
        *values.letter_case(cohort, spec),
    ]
    if spec.has_outcome:
        doubts += follow_up.nobody_censored(cohort, spec)
        doubts += follow_up.code_for_no_end(cohort, spec)
        doubts += follow_up.clocks_differ(cohort, spec, cleaning.last_visit)
        doubts += pairing.mispaired(source)
        doubts += values.hindsight(cohort, spec)
    return tuple(doubts)


def _ids(source: Source) -> Iterator[Doubt]:
    if source.spec.id is None:
        return
    for table, (strangers, everyone) in source.strangers.items():
        if strangers >= max(5, 0.05 * everyone):
            which = "visits" if table is source.visits else table.sheet or table.file
            yield Doubt(
                f"unmatched_ids:{which}",
                f"{strangers:,} of the {everyone:,} ids in '{table.name}' are not among the people "
                f"in '{source.people.name}', and are left out.",
                "The table of people must list everyone, with or without the event.",
            )
    ids = source.id_texts
    lower = pc.utf8_lower(ids)
    if lower.equals(ids) or pc.utf8_upper(ids).equals(ids):
        return
    if twins := len(ids) - len(lower.unique()):
        yield Doubt(
            "letter_case:id",
            f"{twins:,} ids differ from another only in capital letters.",
            f"They are different people unless the id is listed under {setting('ignore_case')}.",
            Fix("Join those ids", {"ignore_case": [source.spec.id]}),
        )
