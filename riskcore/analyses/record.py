"""What a result records of its question: the study file, and the facts that head its report."""

from pathlib import PureWindowsPath
from typing import Any

import tomli_w

from riskcore.analyses import USED, as_settings
from riskcore.core.result import Result
from riskcore.core.spec import Spec
from riskcore.core.words import listed
from riskcore.io import examples

ABOUT_USED = "# For the record: the values that riskcore chose. Changing them here has no effect."


def study_file(result: Result[Any]) -> str:
    """The settings as they were typed, and beside them what became of those left open."""
    asked = result.asked or result.spec
    if source := getattr(result.spec, "cohort", None):  # whose paths may have been moved since
        source = source.model_copy(update={"waves": dict(asked)["cohort"].waves})
        asked = asked.model_copy(update={"cohort": source})
    typed, used = _apart(asked, result.spec.model_copy(update={"view": asked.view}))
    return tomli_w.dumps(typed) + f"\n{ABOUT_USED}\n{tomli_w.dumps({USED: used})}" * bool(used)


def _apart(asked: Spec, resolved: Spec) -> tuple[dict[str, Any], dict[str, Any]]:
    typed, used = as_settings(asked), {}
    for key, value in as_settings(resolved).items():
        if typed.get(key) == value:
            continue
        if isinstance(table := getattr(asked, key), Spec):
            typed[key], used[key] = _apart(table, getattr(resolved, key))
        else:
            used[key] = value
            if getattr(asked, key) == type(asked).model_fields[key].default:
                typed.pop(key, None)  # spelled out, it could count as typed
    return typed, used


def facts(result: Result[Any]) -> dict[str, str]:
    """Which data, outcome and prices the answer is for. A budget has a paragraph on its own."""
    spec, found = result.spec, {}
    if source := getattr(spec, "cohort", None):
        files = [PureWindowsPath(path).name for path in source.paths]
        names = [examples.TITLES[source.example]] if source.example else files
        found["Data"] = listed(names) if names else "A table given in Python"
        if source.has_outcome:
            event, competing = source.events_in_words()
            found["Outcome"] = event
            found |= {"Competing event": competing} if competing else {}
    if hasattr(spec, "cost_per_visit"):
        prices = [("a visit", spec.cost_per_visit), *spec.cost_per_marker.items()]
        paid = [f"{price:,.10g} for {what}" for what, price in prices if price]
        found["Prices"] = listed(paid) if paid else "None were given"
    return found
