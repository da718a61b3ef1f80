"""Every analysis with its default settings, at four sizes, through each of the three doors.

python -m benchmarks.doors python|command|browser [--people ...] [--kinds ...] [--analyses ...]

Figures are seconds on the clock. A run is given up `--patience` seconds after its start.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import psutil
import pyarrow.csv
from playwright.sync_api import sync_playwright

from riskcore import analyses, api, warm
from riskcore.simulate import Marker, Scenario, draw
from riskcore.ui.kit import links
from tests.browser.tab import Tab, launch
from tests.servers import dashboard

KINDS = ("plain", "20_markers", "irregular_visits", "heavy_ties", "200_strata", "rare_events")
PLANNING = ("simulate", "budget")
NEW_CHART = """() => [...document.querySelectorAll(".js-plotly-plot .main-svg")]
    .some(chart => !chart.closest("[data-stale=true]"))"""


def write_cohort(folder, people, kind):
    """Five markers at five waves, or a harder kind of cohort, as one CSV. Returns its roles."""
    count, rng = 20 if kind == "20_markers" else 5, np.random.default_rng(7)
    scenario = Scenario(
        people=people,
        follow_up=20,
        entry_age=(40, 70),
        markers=[Marker(name=f"m{j}", hazard_ratio=1.15, reliability=0.8) for j in range(count)],
        ten_year_risk=0.005 if kind == "rare_events" else 0.15,
        loss_to_follow_up=0.02,
    )
    cohort, roles = draw(scenario, np.arange(0.0, 20, 4), rng), {}
    persons, visits = cohort.people, cohort.visits.drop(columns="wave")
    if kind == "irregular_visits":
        visits["time"] += (visits.time > 0) * rng.uniform(-1.9, 1.9, len(visits))
    if kind == "heavy_ties":
        persons["end"] = np.ceil(persons.end)
    if kind == "200_strata":
        persons["centre"], roles = rng.integers(200, size=people), {"strata": ["centre"]}
    table = pyarrow.Table.from_pandas(visits.merge(persons).round(4), preserve_index=False)
    pyarrow.csv.write_csv(table, folder / "cohort.csv")
    return roles | {
        "file": "cohort.csv",
        "id": "id",
        "visit_time": "time",
        "end_time": "end",
        "time_unit": "years",
        "status": "status",
        "event_codes": [1],
        "age": "age",
        "markers": list(cohort.markers),
    }


def write_study(folder, analysis, people, roles):
    settings = {"analysis": analysis}
    if analysis in PLANNING:
        usual = analyses.make_study(settings).scenario
        settings["scenario"] = usual.changed(people=people)
    else:
        settings["cohort"] = roles
    path = folder / f"{analysis}.toml"
    path.write_text(analyses.study_text(analyses.make_study(settings)))
    return path


def in_python(study, patience):
    """In a new process, so that its peak memory is this study's. Reading the file is apart."""
    command = [sys.executable, "-m", "benchmarks.doors", "alone", str(study), str(patience)]
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, memory(process))
            time.sleep(0.05)
        return json.load(process.stdout) | {"peak GB": peak / 1e9}


def memory(parent):
    try:
        return sum(p.memory_info().rss for p in (parent, *parent.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def alone(study, patience):
    found, (spec, data) = {}, api.prepare(study)
    if data is None:
        warm.first_screen()
    else:
        warm.begin(warm.EXAMPLES / f"{spec.analysis}.toml")
    began = time.perf_counter()
    try:
        for step in api.start(spec, data):
            waited = time.perf_counter() - began
            if step.result:
                found.setdefault("first answer", waited)
            if step.done == 1:
                found["everything"] = waited
            elif waited > float(patience):
                found["share done"] = step.done
                break
    except api.RiskcoreError as error:
        found["refused"] = str(error)
    print(json.dumps(found))


def by_command(study, patience):
    """From the prompt to the report, reading the file included."""
    command = [sys.executable, "-m", "riskcore", "run", study, "--out", study.parent / "out"]
    began = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=patience)
    except subprocess.TimeoutExpired:
        return {"given up after": patience}
    return {"refused": done.stderr} if done.returncode else {"report": time.perf_counter() - began}


def in_browser(tab, study, patience):
    """A plan is opened as a link. A cohort is uploaded, and then its page is chosen in the menu."""
    spec, found = analyses.parse_study(study.read_bytes()), {}
    if spec.analysis in PLANNING:
        page = "" if spec.analysis == "simulate" else spec.analysis
        began = time.perf_counter()
        tab.page.goto(f"{tab.url}/{page}?study={links.encode(spec)}")
    else:
        tab.open("cohort").open_study(study.read_text())
        began = time.perf_counter()
        tab.upload(study.with_name("cohort.csv"), label="Data file")
        found["upload"] = time.perf_counter() - began
        tab.click("Use this cohort")
        began = time.perf_counter()
        tab.go(analyses.TITLES[spec.analysis], wait=False)
    tab.page.wait_for_function(NEW_CHART, timeout=1000 * patience)
    return found | {"first chart": time.perf_counter() - began}


@contextmanager
def opened(door, folder):
    if door != "browser":
        yield {"python": in_python, "command": by_command}[door]
        return
    with dashboard(folder / "log") as server, sync_playwright() as playwright:
        context = launch(playwright).new_context(viewport={"width": 1440, "height": 900})
        tab = Tab(context, server.url).open()
        yield partial(in_browser, tab)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("door", choices=["python", "command", "browser"])
    parser.add_argument("--people", type=int, nargs="+", default=[300, 5000, 50_000, 500_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["plain"])
    parser.add_argument("--analyses", nargs="+", choices=analyses.TITLES, default=analyses.TITLES)
    parser.add_argument("--patience", type=float, default=60)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, opened(asked.door, Path(scratch)) as measure:
        for people, kind in product(asked.people, asked.kinds):
            roles = write_cohort(Path(scratch), people, kind)
            for analysis in asked.analyses:
                found = measure(write_study(Path(scratch), analysis, people, roles), asked.patience)
                figures = (
                    f"{k} {round(v, 2) if type(v) is float else v}" for k, v in found.items()
                )
                print(f"{people:>7,} {kind:<16} {analysis:<12}", "; ".join(figures), flush=True)


if __name__ == "__main__":
    alone(*sys.argv[2:]) if sys.argv[1:2] == ["alone"] else main()
