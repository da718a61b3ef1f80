"""Twenty users move sliders every few seconds while one more runs a long budget search.

    python -m benchmarks.load [--minutes 10] [--users 20]

The users speak the browser's WebSocket protocol to a real server on loopback, and share its
cores. A wait ends when the first new chart arrives; drawing it in a browser is not included.
"""

import argparse
import asyncio
import random
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from riskcore import analyses
from riskcore.ui.kit import links
from tests.servers import ROOT, dashboard

PAUSE = (3, 7)  # seconds that a user looks before moving again
SLIDERS = 4  # the ones that are always in view


class User:
    def __init__(self, socket, errors):
        self.socket, self.errors = socket, errors
        self.sliders = {}
        self.started, self.charted, self.finished = (asyncio.Event() for _ in range(3))

    async def listen(self):
        async for data in self.socket:
            message = ForwardMsg.FromString(data)
            element = message.delta.new_element
            kind = element.WhichOneof("type")
            if message.HasField("new_session"):
                self.started.set()
            elif not self.started.is_set():
                continue  # still from the run that we superseded
            elif kind == "plotly_chart":
                self.charted.set()
            elif kind == "slider":
                self.sliders[element.slider.label] = element.slider
            elif kind == "exception" or (kind == "alert" and element.alert.format == Alert.ERROR):
                self.errors.append(element.alert.body or "exception")
            elif message.HasField("script_finished") and not message.script_finished:  # to its end
                self.finished.set()

    async def ask(self, patience=60, **state):
        """Rerun the page, and return the seconds until its first chart."""
        for event in (self.started, self.charted, self.finished):
            event.clear()
        began = time.perf_counter()
        await self.socket.send(BackMsg(rerun_script=state).SerializeToString())
        try:
            await asyncio.wait_for(self.charted.wait(), patience)
        except TimeoutError:
            self.errors.append("no chart within a minute")
        return time.perf_counter() - began


@asynccontextmanager
async def visit(server, errors):
    address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    async with connect(
        address, max_size=None, proxy=None, compression=None, open_timeout=120
    ) as socket:
        user = User(socket, errors)
        listening = asyncio.create_task(user.listen())
        try:
            yield user
        finally:
            listening.cancel()


async def move_sliders(server, errors, waits, rng):
    await asyncio.sleep(rng.uniform(0, PAUSE[1]))
    async with visit(server, errors) as user:
        await user.ask()
        sliders = list(user.sliders.values())[:SLIDERS]
        # All start anywhere, so that the mix of cohort sizes is the same from first to last.
        moved = {slider.id: anywhere(slider, rng) for slider in sliders}
        while True:
            await asyncio.sleep(rng.uniform(*PAUSE))
            slider = rng.choice(list(user.sliders.values())[:SLIDERS])
            moved[slider.id] = anywhere(slider, rng)
            widgets = [{"id": id_, **value} for id_, value in moved.items()]
            waits.append(await user.ask(widget_states={"widgets": widgets}))


def anywhere(slider, rng):
    place = rng.randint(0, round((slider.max - slider.min) / slider.step))
    if slider.options:
        return {"string_array_value": {"data": [slider.options[place]]}}
    return {"double_array_value": {"data": [round(slider.min + place * slider.step, 6)]}}


async def search(server, errors, searches):
    """Fifteen candidate years for 10,000 people and two markers, over and over."""
    settings = analyses.read_settings(ROOT / "examples" / "budget.toml")
    settings["scenario"] |= {"people": 10_000, "follow_up": 20}
    settings["budget"] |= {"total": 6_000_000, "candidate_times": list(range(1, 16))}
    while True:
        link = links.encode(analyses.make_study(settings | {"seed": len(searches)}))
        searches.append(link)
        async with visit(server, errors) as user:
            await user.ask(page_name="budget", query_string=f"study={link}", patience=None)
            await user.finished.wait()


def megabytes(server):
    """Of the server, and of all its workers."""
    parent, workers = psutil.Process(server.process.pid), 0
    for process in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            workers += process.memory_info().rss
    return parent.memory_info().rss / 1e6, workers / 1e6


async def measure(server, launched, minutes, users):
    errors, waits, searches, memory = [], [], [], []
    async with visit(server, errors) as first:
        await first.ask()
        print(f"Server start to first chart: {time.perf_counter() - launched:.1f} s")
        await first.finished.wait()
    tasks = [move_sliders(server, errors, waits, random.Random(user)) for user in range(users)]
    tasks = [asyncio.create_task(task) for task in (*tasks, search(server, errors, searches))]
    for _ in range(round(60 * minutes)):
        await asyncio.sleep(1)
        memory.append(megabytes(server))
    errors += [repr(task.exception()) for task in tasks if task.done()]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

    median, p95, worst = np.percentile(waits, [50, 95, 100])
    print(f"{users} users, {len(waits)} slider moves in {minutes:g} minutes")
    print(f"First chart: median {median:.2f} s, 95th percentile {p95:.2f} s, worst {worst:.2f} s")
    print(f"Budget searches begun: {len(searches)}")
    for name, used in zip(("Server", "Workers"), np.transpose(memory), strict=True):
        for figure in (np.min, np.median, np.max):
            tenths = (f"{figure(part):5.0f}" for part in np.array_split(used, 10))
            print(f"{name:<7} MB by tenth of the run, {figure.__name__:>6}:", *tenths)
    print(f"Errors: {len(errors)}", *set(errors), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--users", type=int, default=20)
    with tempfile.TemporaryDirectory() as folder:
        options, launched = vars(parser.parse_args()), time.perf_counter()
        with dashboard(Path(folder, "log"), {"RISKCORE_WARM": "1"}) as server:
            asyncio.run(measure(server, launched, **options))
            print("Tracebacks in the server's log:", server.log.read_text().count('  File "'))


if __name__ == "__main__":
    main()
