"""From the release of a slider to the first new chart, in Chromium.

python -m benchmarks.sliders [MOVES]

The page "Plan a new study" at several cohort sizes, against a Streamlit page that draws the same
charts from constants. Each move comes two seconds after the last chart, so with large cohorts
the workers are still busy with the run before.
"""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import riskcore
from riskcore.analyses.simulate import SPEC
from riskcore.analyses.simulate.report import exhibits
from riskcore.simulate.presets import FIRST, PRESETS
from riskcore.ui.kit import links
from tests.browser.tab import PATIENCE, Tab, launch
from tests.servers import dashboard

SIZES = (300, 5000, 50_000, 500_000)

CONSTANT_PAGE = """
import pickle, pathlib, streamlit as st
st.set_page_config(layout="wide")
file = pathlib.Path(__file__).with_suffix(".pickle")
load = st.cache_resource(lambda: pickle.loads(file.read_bytes()))
st.title("Constants")
correlation = st.sidebar.slider("Covariate correlation", 0.0, 1.0, 0.5)
for figure in load()[correlation > 0.5]:
    st.plotly_chart(figure)
"""

# Times the first frame after the release in which the first chart has other curves.
WATCH = """() => {
    const curves = () => JSON.stringify(
        document.querySelector(".js-plotly-plot")?._fullData?.map(t => Array.from(t.y ?? [])));
    const timeUp = new Promise((_, fail) => setTimeout(fail, 30000, Error("No new chart")));
    const drawn = new Promise(done => addEventListener("pointerup", () => {
        const before = curves(), released = performance.now();
        const look = () => curves() && curves() !== before && curves() !== "[]"
            ? done(performance.now() - released) : requestAnimationFrame(look);
        look();
    }, {once: true, capture: true}));
    window.waited = Promise.race([drawn, timeUp]);
}"""


def waits(tab, path, moves):
    page = tab.page
    page.goto(f"{tab.url}/{path}")
    page.locator(".js-plotly-plot .main-svg").first.wait_for(timeout=PATIENCE)
    page.wait_for_timeout(5000)
    slider = tab.widget("stSlider", "Covariate correlation")
    box, found = slider.bounding_box(), []
    for move in range(moves):
        handle = slider.get_by_role("slider").locator("../..").bounding_box()  # its visible thumb
        y = handle["y"] + handle["height"] / 2
        share = 0.5 + (0.1 + 0.02 * move) * (-1) ** move  # never a value whose result is remembered
        page.mouse.move(handle["x"] + handle["width"] / 2, y)
        page.mouse.down()
        page.mouse.move(box["x"] + share * box["width"], y)
        page.evaluate(WATCH)
        page.mouse.up()
        found.append(page.evaluate("window.waited"))
        page.wait_for_timeout(2000)
    page.context.close()
    return found


def main(moves=7):
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = launch(playwright)
        script, rows = Path(scratch) / "constants.py", {}

        def tab(server):
            return Tab(browser.new_context(viewport={"width": 1440, "height": 900}), server.url)

        results = [riskcore.run(SPEC(replicates=10, seed=seed)) for seed in (1, 2)]
        figures = [[e.figure for e in exhibits(result) if e.figure] for result in results]
        script.with_suffix(".pickle").write_bytes(pickle.dumps(figures))
        script.write_text(CONSTANT_PAGE)
        with dashboard(Path(scratch) / "log", script=script) as server:
            rows["constants"] = waits(tab(server), "", moves)
        with dashboard(Path(scratch) / "log") as server:
            for people in SIZES:
                spec = SPEC(scenario=PRESETS[FIRST].scenario.changed(people=people))
                rows[f"{people:,} people"] = waits(
                    tab(server), f"?study={links.encode(spec)}", moves
                )
    print(f"{'':15} median ms  slowest  x constants")
    for name, found in rows.items():
        ratio = np.median(found) / np.median(rows["constants"])
        print(f"{name:15} {np.median(found):9.0f} {max(found):8.0f} {ratio:12.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
