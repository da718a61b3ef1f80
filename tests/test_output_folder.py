"""What a run does to the folder that it writes into."""

import json
from functools import cache
from pathlib import Path

import pytest

import riskcore
from riskcore.analyses import read_settings
from riskcore.errors import RiskcoreError
from tests.support import ROOT


@cache
def result(name):
    quick = {"develop": {"replicates": 10}, "trajectories": {}}[name]
    return riskcore.run(read_settings(ROOT / "examples" / f"{name}.toml") | quick)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def used(tmp_path):
    riskcore.save(result("develop"), tmp_path / "out")
    (tmp_path / "out/my notes.csv").write_text("mine")
    return tmp_path / "out"


@pytest.mark.parametrize("listed", [True, False], ids=["this release", "0.1.0"])
def test_nothing_of_an_earlier_run_is_left_and_nothing_else_is_touched(used, tmp_path, listed):
    if not listed:
        summary = json.loads((used / "summary.json").read_text())
        del summary["files"]
        (used / "summary.json").write_text(json.dumps(summary))
    for folder in (used, tmp_path / "fresh"):
        riskcore.save(result("trajectories"), folder)
    assert contents(used).keys() == contents(tmp_path / "fresh").keys() | {"my notes.csv"}
    assert (used / "my notes.csv").read_text() == "mine"


@pytest.mark.parametrize(("step", "nth"), [("write_bytes", 3), ("rename", 3), ("rename", -2)])
def test_a_write_that_fails_leaves_the_earlier_run_whole(used, monkeypatch, tmp_path, step, nth):
    riskcore.save(result("trajectories"), tmp_path / "fresh")
    before, real, calls = contents(used), getattr(Path, step), []
    moves = len(before) - 1 + len(contents(tmp_path / "fresh"))

    def failing(path, argument):
        calls.append(path)
        if len(calls) == nth % moves:
            raise OSError(28, "No space left on device")
        return real(path, argument)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises(OSError, match="No space"):
        riskcore.save(result("trajectories"), used)
    assert contents(used) == before


def test_somebody_elses_file_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(RiskcoreError, match="report.html', which is not from an earlier run"):
        riskcore.save(result("trajectories"), tmp_path)
    assert contents(tmp_path) == {"report.html": b"mine"}


def test_a_summary_cannot_name_a_file_outside_its_folder(used):
    (used.parent / "data.csv").write_text("mine")
    summary = json.loads((used / "summary.json").read_text())
    summary["files"].append("../data.csv")
    (used / "summary.json").write_text(json.dumps(summary))
    riskcore.save(result("trajectories"), used)
    assert (used.parent / "data.csv").read_text() == "mine"


def test_a_model_survives_being_validated_in_its_own_folder(used):
    model = (used / "model.json").read_text()
    cohort = read_settings(ROOT / "examples/develop.toml")["cohort"]
    study = {"analysis": "develop", "cohort": cohort, "saved_model": model}
    riskcore.save(riskcore.run(study), used)
    assert (used / "model.json").read_text() == model
