"""The command line, the Python API and the files they write."""

import hashlib
import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import riskcore
from riskcore import analyses
from riskcore.cli import main
from riskcore.errors import SpecError
from riskcore.ui.kit import links
from tests.support import ROOT, dataset

EXAMPLES = sorted((ROOT / "examples").glob("*.toml"))
STUDY = re.search(r"```toml\n(.*?)```", (ROOT / "docs/study-files.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A folder in which the manual's study has been run."""
    folder = tmp_path_factory.mktemp("study")
    pbc = dataset("survival", "pbcseq")
    pbc.assign(id=[f"patient-{id_}" for id_ in pbc.id]).to_csv(folder / "visits.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    assert main(["run", str(folder / "study.toml"), "--out", str(folder / "out")]) == 0
    return folder


def test_run_writes_tables_summary_and_report(done):
    columns = {
        "metrics": "schedule reference landmark metric estimate lower upper",
        "overall": "schedule reference metric estimate lower upper",
        "net_benefit": "schedule landmark threshold estimate",
        "coefficients": "schedule landmark term estimate se",
    }
    for name, wanted in columns.items():
        assert set(wanted.split()) <= set(pd.read_csv(done / "out" / f"{name}.csv"))
    summary = json.loads((done / "out/summary.json").read_text(), parse_constant=pytest.fail)
    digest = hashlib.sha256((done / "visits.csv").read_bytes()).hexdigest()
    assert summary["data_sha256"] == digest and summary["seed"] == 1
    assert isinstance(summary["conclusive"], bool) and "numpy" in summary["versions"]
    report = (done / "out/report.html").read_text()
    for part in ("Cleaning ledger", "Methods", "Assumptions", "Limits", digest):
        assert part in report
    assert not [path for path in (done / "out").iterdir() if b"patient-" in path.read_bytes()]


def test_the_saved_study_runs_from_where_it_is_and_gives_the_same_numbers(done):
    assert main(["run", str(done / "out/study.toml"), "--out", str(done / "again")]) == 0
    for table in (done / "out").glob("*.csv"):
        assert (done / "again" / table.name).read_bytes() == table.read_bytes()


def test_python_gives_the_same_numbers_from_a_frame(done):
    settings = analyses.read_settings(done / "study.toml")
    roles = riskcore.CohortSpec(**settings.pop("cohort"))
    result = riskcore.run(settings, riskcore.from_frames(roles, pd.read_csv(done / "visits.csv")))
    written = pd.read_csv(done / "out/metrics.csv").estimate
    assert result["metrics"].estimate.tolist() == pytest.approx(written.tolist(), nan_ok=True)


def test_results_never_overwrite_the_study(done, capsys):
    assert main(["run", str(done / "study.toml"), "--out", str(done)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert (done / "study.toml").read_text() == STUDY and not (done / "metrics.csv").exists()


def test_check_counts_the_cohort(done, capsys):
    assert main(["check", str(done / "study.toml")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["people"], found["events"], found["visits"]) == (312, 140, 1945)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"compare"', '"os.system"', "Choose among: simulate"),
        ('analysis = "compare"', "", "'analysis' is missing"),
        ("seed = 1", "seed = ", "not valid TOML"),
        ("seed = 1", "sead = 1", "Did you mean 'seed'?"),
        ("seed = 1", "format_version = 2", "Upgrade riskcore"),
        ("seed = 1", "x = " + "[" * 5000, "not valid TOML"),
        ("seed = 1", "#" * 2_000_000, "at most 1,000,000 bytes"),
        ("visits.csv", "absent.csv", "absent.csv"),
        ('"futime"', '"fu_time"', "fu_time"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_exits_2_with_a_plain_message(done, tmp_path, capsys, old, new, said):
    shutil.copy(done / "visits.csv", tmp_path)
    (tmp_path / "bad.toml").write_text(STUDY.replace(old, new))
    assert main(["run", str(tmp_path / "bad.toml"), "--out", str(tmp_path / "out")]) == 2
    printed = capsys.readouterr()
    assert said in printed.err and not printed.out and not (tmp_path / "out").exists()


def test_a_wrong_path_is_named(done, capsys):
    assert main(["check", str(done / "absent.toml")]) == 2
    assert main(["run", str(done / "study.toml"), "--out", str(done / "visits.csv")]) == 2
    assert re.search("absent.toml.*\n.*Cannot write into", capsys.readouterr().err)


def test_help_imports_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "riskcore", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "check" in done.stdout
    assert not re.search("numpy|pandas|pydantic|streamlit", done.stderr)


def test_every_analysis_has_an_example():
    assert {analyses.parse_study(path.read_bytes()).analysis for path in EXAMPLES} == set(
        analyses.TITLES
    )


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_study_survives_its_file_and_its_link(path):
    spec = analyses.parse_study(path.read_bytes())
    code = links.encode(spec)
    for copy in (analyses.parse_study(analyses.study_text(spec).encode()), links.decode(code)):
        assert copy.model_dump() == spec.model_dump()
    with pytest.raises(SpecError, match="cut short"):
        links.decode(code[:-12])


def test_warming_reaches_every_kernel():
    script = """
import gc
from numba.core.dispatcher import Dispatcher
from riskcore.cli import main
main(["warm"])
kernels = [item for item in gc.get_objects() if issubclass(type(item), Dispatcher)]
kernels = [kernel for kernel in kernels if kernel.__module__.startswith("riskcore")]
inner = {name for kernel in kernels for name in kernel.py_func.__code__.co_names}
print({k.__name__: bool(k.signatures) for k in kernels if k.__name__ not in inner})
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "True" in done.stdout and "False" not in done.stdout, done.stdout
