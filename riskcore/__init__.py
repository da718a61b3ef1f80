"""How many repeat measurements does risk prediction need, when, and of whom?

`riskcore.run("study.toml")` returns a Result. Names are imported on first use, so that the
command line and the workers start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riskcore.api import run as run
    from riskcore.api import save as save
    from riskcore.core.cohort import Cohort as Cohort
    from riskcore.core.result import Result as Result
    from riskcore.errors import RiskcoreError as RiskcoreError
    from riskcore.io import CohortSpec as CohortSpec
    from riskcore.io import from_frames as from_frames

__version__ = "0.1.0"

_HOMES = {
    "run": "api",
    "save": "api",
    "Cohort": "core.cohort",
    "RiskcoreError": "errors",
    "CohortSpec": "io",
    "from_frames": "io",
    "Result": "core.result",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"riskcore.{_HOMES[name]}"), name)
    if name in ("io", "metrics", "models", "simulate"):
        return import_module(f"riskcore.{name}")
    raise AttributeError(f"module 'riskcore' has no attribute '{name}'")
