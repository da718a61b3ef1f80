"""Keeps the keys in docs/study-files.md in step with the specs. `make docs` rewrites them."""

import json
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from riskcore.analyses import TITLES, spec_class
from riskcore.analyses.messages import models_in
from riskcore.core.spec import Study
from tests.servers import ROOT

PAGE = ROOT / "docs" / "study-files.md"
MARK = "<!-- `make docs` writes everything below from the specs. -->\n"
KINDS = {int: "whole number", float: "number", str: "text", bool: "true or false"}
LIMITS = {"ge": "≥ {}", "gt": "> {}", "le": "≤ {}", "lt": "< {}", "max_length": "up to {} long"}


def kind(annotation):
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        if options := getattr(getattr(parts[1], "func", None), "options", None):
            return kind(Literal[tuple(options())])
        return kind(parts[0])
    if origin is Literal:
        return ", ".join(f"`{json.dumps(part)}`" for part in parts)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(kind(part) for part in parts if part is not type(None)))
    if origin in (tuple, list):
        return (
            f"list of {kind(parts[0])}" if parts[-1] is ... else f"[{', '.join(map(kind, parts))}]"
        )
    return KINDS.get(annotation, "table")


def row(name, field):
    limits = {  # by side, as a field may tighten the limits of its type
        bound[0]: words.format(f"{getattr(limit, bound):,.10g}")
        for limit in reversed(field.metadata)
        for bound, words in LIMITS.items()
        if getattr(limit, bound, None) is not None
    }
    default = "required"
    if not field.is_required():
        value = field.get_default(call_default_factory=True)
        nested = isinstance(value, BaseModel) or list(models_in(field.annotation))
        default = (
            ""
            if nested or value in (None, (), {})
            else f"`{json.dumps(to_jsonable_python(value))}`"
        )
    meaning = " ".join(
        filter(
            None,
            [
                field.title
                and (f"**{field.title.rstrip('?')}:**" if field.description else field.title),
                field.description,
            ],
        )
    )
    cells = [
        f"`{name}`",
        ", ".join([kind(field.rebuild_annotation()), *(limits[side] for side in sorted(limits))]),
        default,
        meaning,
    ]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def tables(model, path, analysis, listed):
    """A key is listed where it first comes up, and later tables point there."""
    own, elsewhere = [], {}
    for name, field in model.model_fields.items():
        if not path and name in Study.model_fields:
            continue
        line = row(name, field)
        home = listed.setdefault((path, line), analysis)
        if path and home != analysis:
            elsewhere.setdefault(home, []).append(f"`{name}`")
        else:
            own.append(line)
    if path:
        yield f"### `{path}` in `{analysis}`\n"
    for home, names in elsewhere.items():
        if not own and len(names) == sum(k[0] == path and at == home for k, at in listed.items()):
            yield f"As in `{home}`.\n"
            return
        yield f"As in `{home}`: {', '.join(names)}.\n"
    if own:
        yield "\n".join(["| Key | Value | Default | Meaning |", "|---|---|---|---|", *own, ""])
    for name, field in model.model_fields.items():
        for inner in dict.fromkeys(models_in(field.annotation)):
            yield from tables(inner, f"{path}.{name}".lstrip("."), analysis, listed)


def reference():
    listed, parts = {}, []
    for analysis, title in TITLES.items():
        parts.append(f'## Keys of `{analysis}` ("{title}")\n')
        parts.extend(tables(spec_class(analysis), "", analysis, listed))
    return "\n" + "\n".join(parts)


def test_the_reference_lists_every_key_as_it_is():
    assert PAGE.read_text().partition(MARK)[2] == reference(), "Run `make docs`."


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + reference())
