"""What each status code means, asked with the number of people who have it."""

from collections.abc import Iterable

import streamlit as st

from riskcore.io import headings, limits
from riskcore.io.column import code_key
from riskcore.io.spec import Code
from riskcore.ui import kit
from riskcore.ui.cohort.fields import Fields, as_code

MEANINGS = {"censored": "Censored", "event": "Event", "competing": "Competing event"}


def ask_meanings(f: Fields, counts: dict[str, int], labels: dict[str, str]) -> None:
    status = f["status"]
    if len(counts) > limits.LEVELS:
        f.require(False, f"'{status}' has too many values for a status. Choose another column.")
        return
    spellings: dict[float | str, list[str]] = {}
    for code in sorted(counts):
        spellings.setdefault(code_key(code), []).append(code)
    started = _started(f, spellings, labels)
    chosen: dict[str, list[Code]] = {meaning: [] for meaning in MEANINGS}
    for key, codes in spellings.items():
        people = sum(counts[code] for code in codes)
        meaning = st.selectbox(
            f"Code {kit.plain(codes[0])}: {people:,} {'person' if people == 1 else 'people'}",
            MEANINGS,
            format_func=MEANINGS.__getitem__,
            **kit.keep(f.key("code", status, key), started.get(key, "censored")),
        )
        chosen[meaning].append(as_code(codes[0]))
    f.settings |= {"event_codes": chosen["event"], "competing_codes": chosen["competing"]}
    f.require(chosen["event"], "Say which status code is the event.")


def _started(
    f: Fields, codes: Iterable[float | str], labels: dict[str, str]
) -> dict[float | str, str]:
    if f["status"] != f.first("status"):
        named = headings.says(f["status"], f"{headings.EITHER_WAY}|cnsr")
        return {1.0: "event"} if set(codes) == {0.0, 1.0} and not named else {}
    given = {
        "competing": () if f.first("competing_status") else f.first("competing_codes"),
        "event": f.first("event_codes"),
    }
    return {code_key(labels.get(str(c), c)): meaning for meaning in given for c in given[meaning]}
