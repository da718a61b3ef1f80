"""An exhibit on a page."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from riskcore.report.exhibit import Exhibit
from riskcore.report.sheets import chart_csv_text
from riskcore.ui.kit import session
from riskcore.ui.kit.text import plain

CHART_TOOLS = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["toImage", "select2d", "lasso2d"],
}
SAVE_BUTTONS = (  # report/figures.js answers them
    '<button data-save="svg" data-name="{name}">Save SVG</button>'
    '<button data-save="png" data-name="{name}">Save PNG</button>'
)


def show(exhibit: Exhibit, **chart: Any) -> Any:
    """Draw an exhibit; inside `with placeholder:` it replaces the last one.

    Keywords go to `st.plotly_chart`, whose selection is returned.
    """
    key = session.current().fresh_key(exhibit.name)
    selection = None
    with st.container(gap="xsmall"):
        st.header(plain(exhibit.title), anchor=False)
        if exhibit.figure is not None:
            settings: dict[str, Any] = {
                "key": key,
                "config": CHART_TOOLS,
                "alt": plain(exhibit.title),
            } | chart
            selection = st.plotly_chart(exhibit.figure, **settings)
        elif exhibit.table is not None:
            height: Any = "content" if len(exhibit.table) <= 40 else "auto"
            st.dataframe(
                exhibit.table,
                height=height,
                column_config=_room_for_long_cells(exhibit.table),
                hide_index=True,
                placeholder="",
                alt=plain(exhibit.title),
            )
        if exhibit.caption:
            st.caption(plain(exhibit.caption))
        with st.container(horizontal=True, vertical_alignment="center"):
            if exhibit.table is not None:
                st.download_button(
                    "Download table",
                    partial(chart_csv_text, exhibit.table),
                    f"{exhibit.name}.csv",
                    "text/csv",
                    key=f"{key}-table",
                    on_click="ignore",
                    type="tertiary",
                )
            if exhibit.figure is not None:
                st.html(SAVE_BUTTONS.format(name=exhibit.name), width="content")
    return selection


def _room_for_long_cells(table: pd.DataFrame) -> dict[str, Any]:
    """Streamlit fits a column to its usual cells, and cuts off one that is twice as long."""
    config = {}
    for name, column in table.select_dtypes(exclude="number").items():
        lengths = column.astype(str).str.len()
        if len(lengths) and lengths.max() > max(1.8 * lengths.mean(), len(str(name))):
            config[str(name)] = st.column_config.Column(width=min(24 + 6 * int(lengths.max()), 500))
    return config
