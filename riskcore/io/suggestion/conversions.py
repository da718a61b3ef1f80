"""Factors between the units of a marker. They are only offered: the user confirms each."""

import re

import numpy as np

from riskcore.io import headings
from riskcore.io.layouts.units import unit_key, units_of
from riskcore.io.suggestion.interview import Answer
from riskcore.io.suggestion.sketch import Sketch

# Each as what it measures, and how much of that in grams or moles a litre, kg or cm.
_UNITS = {
    "g/l": ("mass", 1.0),
    "g/dl": ("mass", 10.0),
    "mg/dl": ("mass", 1e-2),
    "mg/l": ("mass", 1e-3),
    "ug/l": ("mass", 1e-6),
    "ng/ml": ("mass", 1e-6),
    "ng/l": ("mass", 1e-9),
    "pg/ml": ("mass", 1e-9),
    "mmol/l": ("moles", 1e-3),
    "umol/l": ("moles", 1e-6),
    "kg": ("weight", 1.0),
    "lb": ("weight", 0.45359237),
    "cm": ("length", 1.0),
    "m": ("length", 100.0),
    "in": ("length", 2.54),
    "mmhg": ("pressure", 1.0),
    "kpa": ("pressure", 7.50062),
}
_OMOP = {"8636": "g/l", "8713": "g/dl", "8840": "mg/dl", "8751": "mg/l", "8753": "mmol/l"}
_OMOP |= {"8749": "umol/l", "9529": "kg", "8739": "lb", "8582": "cm"}
_GRAMS_A_MOLE = {
    "cholesterol": (r"chol|hdl|ldl", 386.65),
    "glucose": (r"gluc", 180.16),
    "triglycerides": (r"trig|^tg$", 885.7),
    "creatinine": (r"crea", 113.12),
    "bilirubin": (r"bili", 584.66),
    "urate": (r"uric|urate", 168.11),
}


def usual_factors(name: str, unit: str, kept: str) -> dict[str, float]:
    """What turns `unit` into `kept`, by the substance for which it holds; "" for any."""
    ours, theirs = (_UNITS.get(_OMOP.get(u, unit_key(u))) for u in (unit, kept))
    if not (ours and theirs):
        return {}
    ratio = ours[1] / theirs[1]
    if ours[0] == theirs[0]:
        return {"": ratio}
    if {ours[0], theirs[0]} != {"mass", "moles"}:
        return {}
    named = [kind for kind, (said, _) in _GRAMS_A_MOLE.items() if headings.says(name, said)]
    power = -1 if ours[0] == "mass" else 1
    known = named or (list(_GRAMS_A_MOLE) if re.fullmatch(r"[\d-]+", name) else [])
    return {kind: float(f"{ratio * _GRAMS_A_MOLE[kind][1] ** power:.4g}") for kind in known}


def ask_conversions(sketch: Sketch) -> None:
    roles = sketch.roles
    for name in roles.get("markers", ()):
        holder = roles.get("test_unit") or roles.get("unit_columns", {}).get(name)
        unit, value = sketch.dated.get(holder), sketch.dated.get(roles.get("test_value", name))
        if not (unit and value):
            continue
        rows = value.present.copy()
        if "test_name" in roles:
            rows &= sketch.dated[roles["test_name"]].column.is_one_of([name])
        which, units = units_of(unit.column)
        groups = {u: value.values[rows & (which == i)] for i, u in enumerate(units)}
        order = sorted((u for u in groups if len(groups[u])), key=lambda u: -len(groups[u]))
        if len(named := [u for u in order if u]) < 2:
            continue
        roles["log"] = [other for other in roles.get("log", ()) if other != name]  # a false skew
        middles = {u: float(np.median(groups[u])) for u in order}
        if answers := _answers(name, named[0], middles):
            text = f"'{name}' comes in several units. Are these the factors that bring them to one?"
            earlier = roles.get("unit_factors", {})
            key = "unit_factors" if not earlier else f"unit_factors.{name}"
            if sketch.interview.ask(key, text, answers) is not None:
                roles["unit_factors"] = earlier | roles["unit_factors"]


def _answers(name: str, kept: str, middles: dict[str, float]) -> list[Answer]:
    """For each unit, the usual factor that brings its median nearest to that of the unit kept."""
    factors, parts, middle = {kept: 1.0}, [], middles[kept]
    for unit in (unit for unit in middles if unit != kept):
        usual = usual_factors(name, unit, kept) or {"": 1.0}
        kind = min(usual, key=lambda kind: abs(usual[kind] * middles[unit] - middle))
        if not 0.5 * middle <= usual[kind] * middles[unit] <= 2 * middle:
            return []  # the import then refuses, and asks for the factor to be typed
        factors[unit] = usual[kind]
        parts.append(f"{unit or 'no unit'} times {usual[kind]:g}" + f", as for {kind}" * bool(kind))
    after = ", ".join(f"{middles[unit] * factor:.3g}" for unit, factor in factors.items())
    gives = f"all in {kept}; the median of each unit's values is then {after}"
    return [Answer(f"Yes: {'; '.join(parts)}", gives, {"unit_factors": {name: factors}})]
