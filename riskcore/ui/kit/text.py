"""Words on a page. Whatever may hold the user's text goes through here."""

import html
import re

import streamlit as st

from riskcore.errors import SpecError
from riskcore.ui.kit import session

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, emoji and icons are found after escapes are undone, so those need breaking up.
_FOUND_LATER = re.compile(r"(?<=:)(?=\S)|(?<=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def plain(text: object) -> str:
    """Text that any Markdown label shows as it is."""
    one_line = _FOUND_LATER.sub(_WORD_JOINER, " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", one_line)


def items(line: str) -> list[str]:
    """Numbers typed in a row. With semicolons between them, a comma is a decimal mark."""
    if ";" in line:
        line = line.replace(",", ".").replace(";", ",")
    elif re.search(r"\d,\d", line) and (line.count(",") == 1 or ", " in line):
        raise SpecError(
            f"In '{line.strip()}' a comma could be a decimal mark. Put a space after each comma "
            "between numbers, and write decimals with a point, such as 2, 7.5."
        )
    return [item.strip() for item in line.split(",") if item.strip()]


def start_page(title: str, lead: str = "") -> None:
    st.title(title, anchor=False)
    if lead:
        st.markdown(lead)
    notices, losses = session.current().notices, session.current().losses
    with st.container():
        if losses:
            st.warning("  \n".join(map(plain, losses)))
            st.button("Understood", on_click=losses.clear)
        while notices:
            message, error = notices.pop(0)
            problem(message) if error else st.info(plain(message))


def answer(text: str) -> None:
    """The sentence that a page opens with."""
    st.html(f'<p class="riskcore-answer" role="status">{html.escape(text)}</p>')


def problem(message: object) -> None:
    st.error("  \n".join(plain(line) for line in str(message).splitlines()))
