"""Pay for imports and compiling before a user asks."""

from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path

from riskcore import analyses, api
from riskcore.core.home import HOME
from riskcore.runtime import pool, workers

EXAMPLES = HOME / "examples"
STEPS = 3  # a first result may be a sketch, which needs fewer kernels than the rest


def compile_kernels(say: Callable[[str], None] = lambda _: None) -> None:
    """Run the start of each example, in this thread. numba keeps what it compiles on disk."""
    studies = sorted(EXAMPLES.glob("*.toml"))
    for number, study in enumerate(studies, start=1):
        say(f"Compiling, which is slow only the first time: {number} of {len(studies)}")
        workers.work(partial(begin, study))


def first_screen() -> None:
    """Make this process and every worker ready to simulate."""
    job = partial(begin, EXAMPLES / "simulate.toml")
    shared = pool.shared(confidential=False)
    # Each job takes far longer than handing it out, so no worker gets two.
    jobs = [shared.submit(job) for _ in range(shared.size)]
    workers.work(job)
    wait(jobs)


def begin(study: Path) -> None:
    """Run a study as far as its first few results."""
    for _ in islice(
        dropwhile(lambda step: not step.result, analyses.steps(*api.prepare(study))), STEPS
    ):
        pass
