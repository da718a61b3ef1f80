"""What the file leaves open, and what is doubtful in the cohort: both need the user's word."""

from typing import Any
from zlib import crc32

import streamlit as st

from riskcore.errors import RiskcoreError
from riskcore.io import Loaded
from riskcore.io.column import code_key
from riskcore.io.doubts import Fix
from riskcore.io.spec import without_keys
from riskcore.io.suggestion.interview import Question
from riskcore.runtime import pool
from riskcore.ui import kit
from riskcore.ui.cohort.desk import desk
from riskcore.ui.cohort.draft import Draft


def ask_questions(draft: Draft, settings: dict[str, Any]) -> int:
    """How many are still open. One that the form below has settled is not."""
    left = 0
    for question in draft.found.questions if draft.found else ():
        own = question.key.partition(".")[0]
        by_hand = settings.get(own) not in (None, (), {}, "refuse") and _differ(
            settings[own], draft.start.get(own)
        )
        if question.chosen is not None:
            _ask(draft, question)
            said = question.answers[question.chosen].settings
            if any(_differ(settings[k], draft.start.get(k)) for k in said.keys() & settings.keys()):
                st.caption("You have changed this in the form below, and the form holds.")
        elif not by_hand:
            _ask(draft, question)
            left += 1
    return left


def _ask(draft: Draft, question: Question) -> None:
    if not question.answers:
        st.markdown(f"**{kit.plain(question.text)}**")
        st.caption("Nothing here says. Add the file that does, or give it in the form below.")
        return
    labels = [answer.label for answer in question.answers]
    key = f"{draft.prefix}-question-{question.key}-{crc32(repr(labels).encode())}"
    st.radio(
        f"**{kit.plain(question.text)}**",
        labels,
        question.chosen,
        format_func=kit.plain,
        captions=[kit.plain(answer.gives) for answer in question.answers],
        key=key,
        on_change=_answered,
        args=(question, key),
    )


def _answered(question: Question, key: str) -> None:
    state = desk()
    if state.draft:
        try:
            with pool.turn():
                state.draft.answer(question, st.session_state[key])
        except RiskcoreError as error:
            state.refusal = str(error)


def _differ(one: Any, other: Any) -> bool:
    """A control may give 1 for "1", and a tuple for a list."""

    def bare(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: bare(own) for key, own in value.items()} or None
        if isinstance(value, list | tuple):
            return set(map(code_key, value)) or None
        return None if value is None or value is False else code_key(value)

    return bool(bare(one) != bare(other))


def confirm_doubts(draft: Draft, data: Loaded, settings: dict[str, Any]) -> tuple[str, ...]:
    """The names of those that are confirmed. A finding that changes must be confirmed anew."""
    confirmed = []
    for doubt in data.doubts:
        key = f"{draft.prefix}-doubt-{doubt.name}-{crc32(doubt.finding.encode())}"
        with st.container(border=True):
            st.warning(kit.plain(without_keys(doubt.text)))
            with st.container(horizontal=True, vertical_alignment="center"):
                offer_fix(doubt.fix, settings, key)
                start = doubt.name in draft.start.get("confirmed", ())
                if st.checkbox("I have checked: this is right", **kit.keep(key, start)):
                    confirmed.append(doubt.name)
    return tuple(confirmed)


def offer_fix(fix: Fix | None, settings: dict[str, Any], key: str) -> None:
    if fix:
        st.button(kit.plain(fix.label), key=f"{key}-fix", on_click=_fixed, args=(fix, settings))


def _fixed(fix: Fix, settings: dict[str, Any]) -> None:
    if draft := desk().draft:
        draft.fix(fix, settings)
