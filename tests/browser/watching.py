"""Setting up watched_app.py, and asking it what it holds."""

import json
import shutil
from urllib.request import urlopen

from tests.servers import ROOT


def install(folder):
    """The script's path."""
    for name in ("pages", ".streamlit"):
        shutil.copytree(ROOT / name, folder / name)
    return shutil.copy(ROOT / "tests/browser/watched_app.py", folder)


def held(server, *kinds):
    with urlopen(f"{server.url}/held") as response:
        counts = json.load(response)
    return [counts[kind] for kind in kinds or ("uploads", "files", "cohorts")]
