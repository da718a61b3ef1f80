"""Files that a released version wrote still open, whole, and run."""

import json
import math
import tomllib

import numpy as np
import pytest

import riskcore
from riskcore.api import prepare
from riskcore.models.equation import ModelFile
from tests.support import ROOT, shared, shared_files

RELEASED = ROOT / "tests" / "released"
STUDIES = sorted(RELEASED.glob("*/*.toml"))
MODELS = sorted(RELEASED.glob("*/*.json"))

# Top-level keys that may open under another name, by analysis.
RENAMED = {
    "compare": {"prices": "cost_per_marker"},
    "next_visit": {"prices": "cost_per_marker"},
}
# For the run only: fewer repeats and a smaller search.
QUICK = {
    "budget": {"replicates": 4, "budget": {"candidate_times": [3.0, 6.0]}},
    "compare": {"resamples": 20},
    "develop": {"replicates": 4},
    "next_visit": {"replicates": 20},
    "simulate": {"replicates": 4},
}
MAIN_TABLE = {"budget": "designs", "trajectories": "coefficients"}


def name(path):
    return path.relative_to(RELEASED).as_posix()


def lost(written, opened, at=""):
    """Where a key or value that was written is not in what was opened, which may hold more."""
    if isinstance(written, dict) and isinstance(opened, dict):
        for key, value in written.items():
            yield from lost(value, opened[key], f"{at}/{key}") if key in opened else [f"{at}/{key}"]
    elif isinstance(written, list) and isinstance(opened, list) and len(written) == len(opened):
        for index, pair in enumerate(zip(written, opened, strict=True)):
            yield from lost(*pair, f"{at}/{index}")
    elif written != opened or isinstance(written, bool) != isinstance(opened, bool):
        yield at


def lost_from(spec, settings):
    opened = spec.model_dump(mode="json")
    renamed = {old: new for old, new in RENAMED.get(spec.analysis, {}).items() if new in opened}
    return list(lost({renamed.get(key, key): value for key, value in settings.items()}, opened))


def test_the_check_sees_what_is_lost():
    written = {"kept": 1, "gone": {}, "deep": [{"x": 1.0, "y": False}], "longer": [1]}
    opened = {"kept": 1.0, "new": 2, "deep": [{"x": 1.5, "y": 0}], "longer": [1, 2]}
    assert list(lost(written, opened)) == ["/gone", "/deep/0/x", "/deep/0/y", "/longer"]


def test_the_copies_are_the_released_files_byte_for_byte():
    folder = shared("released")
    released = {p.relative_to(folder): p.read_bytes() for p in shared_files("released/**/*")}
    copies = {p.relative_to(RELEASED): p.read_bytes() for p in RELEASED.rglob("*") if p.is_file()}
    assert copies == released


def test_every_file_is_tested_and_none_is_missing():
    assert {path for path in RELEASED.rglob("*") if path.is_file()} == {*STUDIES, *MODELS}
    first = {path.name for path in RELEASED.glob("0.1.0/*")}
    studies = ("budget", "compare", "develop", "next_visit", "simulate", "trajectories")
    assert first == {"model.json", *(f"{study}.toml" for study in studies)}


@pytest.mark.parametrize("path", STUDIES, ids=name)
def test_a_study_opens_whole(path):
    spec, _ = prepare(path)
    assert lost_from(spec, tomllib.loads(path.read_text())) == []


@pytest.mark.parametrize("path", STUDIES, ids=name)
def test_a_study_runs(path):
    settings = tomllib.loads(path.read_text())
    for key, value in QUICK.get(settings["analysis"], {}).items():
        settings[key] = settings[key] | value if isinstance(value, dict) else value
    result = riskcore.run(settings)
    assert lost_from(result.spec, settings) == []
    assert result.answer
    table = MAIN_TABLE.get(settings["analysis"], "metrics")
    assert np.isfinite(result[table].estimate).any()


@pytest.mark.parametrize("path", MODELS, ids=name)
def test_a_model_opens_whole(path):
    opened = ModelFile.parse(path.read_bytes()).model_dump(mode="json")
    written = json.loads(path.read_text())
    assert opened.pop("format_version") >= written.pop("format_version")
    assert list(lost(written, opened)) == []


@pytest.mark.parametrize("path", MODELS, ids=name)
@pytest.mark.parametrize("level", ["low", "typical", "high"])
def test_a_model_gives_the_risk_that_its_equation_does(path, level):
    written, model = json.loads(path.read_text()), ModelFile.parse(path.read_bytes())
    person = {column: own[level] for column, own in written["inputs"].items()}
    score = -written["centre"]
    for effect in written["effects"]:
        column, (coefficient,) = effect["term"]["name"], effect["coefficients"]
        value = person[column]
        score += coefficient * (math.log(value) if written["inputs"][column]["log"] else value)
    risks = {s: 1 - (1 - base) ** math.exp(score) for s, base in written["baseline_risk"].items()}
    assert {s: model.predict(person, s) for s in risks} == pytest.approx(risks, rel=1e-12)
