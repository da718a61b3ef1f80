"""Build a risk model and judge it, or judge a saved one on another cohort."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import count
from typing import TypeVar

from riskcore.analyses.develop import external, on_demand
from riskcore.analyses.develop.bootstrap import Resampled, Validation, control_variates, resample
from riskcore.analyses.develop.development import develop
from riskcore.analyses.develop.preparation import prepare
from riskcore.analyses.develop.scores import Prediction
from riskcore.analyses.develop.spec import DevelopSpec
from riskcore.core.result import Step
from riskcore.io import Loaded
from riskcore.models.equation import ModelFile
from riskcore.runtime.replicates import replicate

SPEC = DevelopSpec
T = TypeVar("T")


def steps(spec: DevelopSpec, data: Loaded | None) -> Iterator[Step[DevelopSpec]]:
    assert data is not None
    if spec.saved_model is not None:
        validating = external.validate(ModelFile.parse(spec.saved_model), spec, data)
        yield Step(1.0, "Done", (yield from _progress(validating, 1.0)))
        return
    bootstrap = spec.evaluation.validation == "bootstrap"
    share = 0.15 if bootstrap else 1.0
    yield Step(0.0, "Preparing the data")
    development = yield from _progress(develop(prepare(spec, data)), share)
    viewed = partial(on_demand.with_shapes_of, spec.view.get("curve"), data=data)
    doing = "Checking for overfitting" if bootstrap else "Done"
    yield Step(share, doing, viewed(development.result()))
    if not bootstrap:
        return
    wanted, builder = development.prepared.replicates, development.prepared.builder
    controls = control_variates(Prediction(development.equation, builder.sample, builder.copies[0]))
    work = partial(resample, builder, spec.added_value, controls)
    done: list[Resampled | str] = []
    with closing(replicate(work, wanted, spec.seed, confidential=True)) as batches:
        for batch in batches:
            done += batch
            doing = f"Checking for overfitting: resample {len(done)} of {wanted}"
            yield Step(share + (0.99 - share) * len(done) / wanted, doing)
    yield Step(1.0, "Done", viewed(development.result(Validation.of(done))))


def _progress(work: Generator[str, None, T], share: float) -> Generator[Step[DevelopSpec], None, T]:
    """Steps that close in on `share`, as it is not known how many there will be."""
    passed = count(1)
    while True:
        try:
            doing = next(work)
        except StopIteration as finished:
            return finished.value
        yield Step(share * (1 - 0.96 ** next(passed)), doing)
