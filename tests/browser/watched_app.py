"""The real dashboard, with addresses that tell what it holds and free memory, and rigged seeds."""

import gc
import threading
from pathlib import Path

import streamlit as st
from starlette.responses import JSONResponse
from starlette.routing import Route
from streamlit import net_util, runtime

from riskcore.analyses import simulate
from riskcore.core.cohort import Cohort
from riskcore.core.result import Step
from riskcore.io.datafile import DataFile
from riskcore.ui.server import privacy, settings
from riskcore.ui.server.frame import show_page

FAILING, ENDLESS = 13, 99
real_steps = simulate.steps
taken, lookups, searches, begun = [], [], [], []
looked = threading.Event()


def steps(spec, data=None):
    begun.append(1)
    if spec.seed == FAILING:
        raise ValueError("could not convert " + "secret-" + "cell")
    yield from endless() if spec.seed == ENDLESS else real_steps(spec, data)


def endless():
    """A search that ends a step each time the test looks."""
    searches.append(1)
    try:
        while True:
            taken.append(1)
            looked.wait()
            looked.clear()
            yield Step(0.5, "Searching")
    finally:
        searches.pop()


async def held(request):
    looked.set()
    objects = gc.get_objects()  # garbage too: this must not do the server's collecting for it
    uploads = runtime.get_instance()._uploaded_file_mgr.file_storage
    cohorts = [item for item in objects if type(item) is Cohort and item.ids.dtype.kind in "OU"]
    return JSONResponse(
        {
            "uploads": sum(map(len, uploads.values())),
            "files": sum(type(item) is DataFile and "secret" in item.name for item in objects),
            "cohorts": sum("secret" in cohort.ids[0] for cohort in cohorts),
            "lookups": len(lookups),
            "simulations": len(begun),
            "steps": len(taken),
            "searches": len(searches),
            "pages": sum(t.name.startswith("ScriptRunner") for t in threading.enumerate()),
        }
    )


def short_of_memory(request):
    return JSONResponse(privacy.drop_longest_idle())


def main():
    show_page(Path(__file__).parent / "pages")


simulate.steps = steps
# Stand-ins, so that not even a failing test asks an outside service for our address.
net_util.get_external_ip = net_util.get_internal_ip = lambda: lookups.append(1)
routes = [Route("/held", held), Route("/short-of-memory", short_of_memory)]
app = st.App(main, routes=routes, **settings.settings())
