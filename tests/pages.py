"""A page run without a browser, for tests that set hundreds of controls."""

import io
import runpy
import zipfile

import streamlit as st
from pydantic import ValidationError
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.testing.v1 import AppTest

from riskcore.analyses import TITLES
from riskcore.errors import RiskcoreError
from riskcore.io import examples
from riskcore.ui import kit
from riskcore.ui.cohort.desk import Desk, adopt
from riskcore.ui.kit import refining, session
from riskcore.ui.server import snapshot
from tests.servers import ROOT

KINDS = (
    "slider", "select_slider", "number_input", "selectbox", "multiselect", "radio", "toggle",
    "text_input", "text_area", "button_group",
)  # fmt: skip


def _script(page):
    page.draw()


class Page:
    """Unless it `calculates`, the page stops where its analysis would begin."""

    def __init__(self, analysis, monkeypatch, cohort=examples.SPECS["pbc"], work=None):
        self.analysis, self.cohort, self._patch = analysis, cohort, monkeypatch
        self.calculates, self.downloads, self.refusal = False, {}, None
        self.work = work or session.Session()
        self.app = AppTest.from_function(_script, args=(self,), default_timeout=120)
        self.run()

    def draw(self):
        st.session_state[session.KEY] = self.work
        self._state = get_script_run_ctx().session_state._state
        self.work.begin(TITLES[self.analysis])
        if self.cohort:  # once, and anew whenever a test gives other roles
            cohort, self.cohort = self.cohort, None
            adopt(cohort)
        name = "plan" if self.analysis == "simulate" else self.analysis
        try:
            runpy.run_path(str(ROOT / "pages" / f"{name}.py"))
        except (RiskcoreError, ValidationError) as error:
            self.refusal = error
            st.stop()

    def _refine(self, spec, *more, **keywords):
        if not self.calculates:
            getattr(spec, "resolved", lambda: None)()
            self.work.asked[spec.analysis] = spec
            st.stop()
        *_, result = refining.refine(spec, *more, **keywords)
        yield result

    def run(self):
        self.refusal, self.downloads = None, {}
        with self._patch.context() as patch:
            patch.setattr(kit, "refine", self._refine)
            patch.setattr(st, "download_button", self._note_download)
            self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        self.refusal = self.refusal or next((error.value for error in self.app.error), None)
        return self

    def _note_download(self, label, make, *more, **keywords):
        self.downloads[label] = make

    def calculate(self):
        self.calculates = True
        return self.run()

    def open(self, text):
        (box,) = [box for box in self.app.file_uploader if box.label == "Study file"]
        box.set_value(("study.toml", text.encode(), "application/toml"))
        return self.run()

    def restarted(self):
        """The page as a new server makes it from what the browser has stored."""
        work, _ = snapshot.restored(snapshot.text_of(self.work).encode(), [])
        return Page(self.analysis, self._patch, cohort=None, work=work)

    def widgets(self):
        return [widget for kind in KINDS for widget in self.app.get(kind)]

    def widget(self, label):
        return next(w for w in self.widgets() if w.label.replace("\\", "") == label)

    def options(self, widget):
        """As values; the widget itself knows only their labels."""
        read = self._state.get_widget_metadata(widget.id).deserializer
        if widget.type in ("selectbox", "radio"):
            return [read(label) for label in widget.options]
        values = [read([label]) for label in widget.options]
        return [value[0] if isinstance(value, list) else value for value in values]

    def set(self, label, value):
        self.widget(label).set_value(value)
        return self.run()

    def controls(self):
        """Chosen numbers and pills are in no order."""

        def shown(widget):
            if not isinstance(value := widget.value, list):
                return value
            numbers = all(isinstance(own, float) for own in value)
            return sorted(value) if numbers or widget.type == "button_group" else value

        return [(widget.label, shown(widget)) for widget in self.widgets()]

    def warnings(self):
        return " ".join(w.value for w in self.app.warning).replace("\\", "").replace("\u2060", "")

    def tables(self):
        with zipfile.ZipFile(io.BytesIO(self.downloads["Everything, with CSV"]())) as files:
            return {name: files.read(name) for name in files.namelist() if name.endswith(".csv")}

    @property
    def asked(self):
        return self.work.asked[self.analysis]

    @property
    def desk(self):
        return self.work.part(Desk)
