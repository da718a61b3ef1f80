"""Installed in a new environment, riskcore serves its dashboard and runs a study."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.browser.cohorts import quick_plan
from tests.servers import FRUGAL, ROOT, free_port, require, serving


def call(*command, cwd):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the working tree, less what git ignores, so that edits are tested too."""
    git = require("git")
    for name in call(git, "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        call(git, *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_works_outside_the_checkout(source, new_tab, tmp_path):
    (tmp_path / "source").mkdir()
    package = source(tmp_path / "source")
    venv.create(tmp_path / "env")
    python, riskcore = tmp_path / "env/bin/python", tmp_path / "env/bin/riskcore"
    # uv links the locked libraries in seconds where pip takes a minute; pip then checks them.
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", python]
    call(*uv, "-r", ROOT / "requirements.txt", cwd=tmp_path)
    call(sys.executable, "-m", "pip", "--python", python, "install", package, cwd=tmp_path)

    home = call(
        python, "-c", "from riskcore.core.home import HOME; print(HOME)", cwd=tmp_path
    ).strip()
    assert home.startswith(str(tmp_path.resolve() / "env"))
    # numba takes these only for the same source. Compiling them again would take a minute.
    for kernel in (ROOT / "riskcore").rglob("*.nb[ci]"):
        copy = Path(home).parent / kernel.relative_to(ROOT / "riskcore")
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(kernel, copy)
    call(riskcore, "run", f"{home}/examples/trajectories.toml", "--out", "out", cwd=tmp_path)
    assert json.loads((tmp_path / "out/summary.json").read_text())["data_sha256"]

    port = free_port()
    with serving(
        [riskcore, "serve", "--port", port], port, tmp_path / "log", FRUGAL, tmp_path
    ) as app:
        tab = new_tab(app.url).open(quick_plan())
        assert tab.chart() and not tab.errors()
        assert "Deploy" not in tab.text()  # our configuration was read
        assert "log bili" in tab.go("Trajectories").example().answer() and not tab.errors()
        tab.page.close()
