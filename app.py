"""The dashboard: `streamlit run app.py`, or `riskcore serve`."""

from pathlib import Path

import streamlit as st

from riskcore.ui.server.frame import show_page
from riskcore.ui.server.settings import settings


def main() -> None:
    show_page(Path(__file__).parent / "pages")


# With a function as the entry point, no deep link can run a page without it.
app = st.App(main, **settings())
