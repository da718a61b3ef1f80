"""A test that lacks ../shared is skipped, but under CI it fails."""

import re

import pytest

from tests import support
from tests.support import ROOT, shared, shared_files

OUTCOMES = pytest.fail.Exception, pytest.skip.Exception  # both caught, or a skip would hide here


@pytest.mark.parametrize("ci", [True, False])
@pytest.mark.parametrize("folder", ["absent", "empty"])
@pytest.mark.parametrize(("find", "path"), [(shared, "a/b.toml"), (shared_files, "a/*.toml")])
def test_an_absent_file_fails_under_ci_and_skips_elsewhere(
    monkeypatch, tmp_path, ci, folder, find, path
):
    (tmp_path / "empty/a").mkdir(parents=True)
    monkeypatch.setattr(support, "SHARED", tmp_path / folder)
    monkeypatch.setenv("CI", "1") if ci else monkeypatch.delenv("CI", raising=False)
    with pytest.raises(OUTCOMES, match=re.escape(f"../shared/{path} is absent")) as outcome:
        find(path)
    assert outcome.type is (pytest.fail.Exception if ci else pytest.skip.Exception)


def test_files_that_are_there_are_found(monkeypatch, tmp_path):
    monkeypatch.setattr(support, "SHARED", tmp_path)
    monkeypatch.setenv("CI", "1")
    for name in ("b.toml", "a.toml", "c.csv"):
        (tmp_path / name).touch()
    assert shared("c.csv") == tmp_path / "c.csv"
    assert shared_files("*.toml") == [tmp_path / "a.toml", tmp_path / "b.toml"]


def test_no_test_goes_round_that_check():
    """A glob of its own could match nothing, and its tests would vanish unseen."""
    direct = re.compile(r"""\bSHARED\b|/ ["']shared\b|\bshared\(.*\)\.(r?glob|iterdir)\(""")
    found = {path.name for path in ROOT.glob("tests/**/*.py") if direct.search(path.read_text())}
    assert found == {"support.py", "test_support.py"}
