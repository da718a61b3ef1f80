"""Suggested roles as the [cohort] table of a study file, with open questions as comments."""

from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

from riskcore.errors import SpecError
from riskcore.io.datafile import DataFile
from riskcore.io.spec import CohortSpec
from riskcore.io.suggestion.interview import Interview, Question
from riskcore.io.suggestion.roles import suggest


def answered(files: list[DataFile], answers: Mapping[str, str]) -> Interview:
    found = suggest(files, answers)
    taken = {question.key for question in found.questions if question.chosen is not None}
    if stray := [key for key in answers if key not in taken]:
        known = ", ".join(f"{q.key}=1 to {len(q.answers)}" for q in found.questions if q.answers)
        raise SpecError(
            f"'{stray[0]}={answers[stray[0]]}' answers no question. So far there is: "
            f"{known or 'none'}."
        )
    return found


def cohort_table(files: list[DataFile], found: Interview) -> str:
    lines = [_comment(f"Read as: {found.export}.")] if found.export else []
    lines += [_comment(f"'{name}' has no place in this cohort.") for name in found.unused]
    lines += ["[cohort]", *_settings(found.roles)]
    if found.open:
        # Without this, a role that was left open would quietly take its default.
        keys = [question.key.partition(".")[0] for question in found.open]
        keys += ["time_unit"] * ("time_unit" not in found.roles)
        lines += _settings({"to_answer": list(dict.fromkeys(keys))})
    for question in found.open:
        lines += ["", *map(_comment, _question(files, found, question))]
    return "\n".join(lines)


def _question(files: list[DataFile], found: Interview, question: Question) -> Iterator[str]:
    yield f"Question: {question.text}"
    if not question.answers:
        yield f"Give {question.key}."
    for number, answer in enumerate(question.answers, 1):
        yield f"{number}. {answer.label} ({answer.gives}). --answer {question.key}={number}"
        after = suggest(files, {**found.given, question.key: str(number)})
        only_adds = all(after.roles.get(key) == value for key, value in found.roles.items())
        asks_more = {q.key for q in after.open} - {q.key for q in found.open}
        if only_adds and not asks_more and question.key in after.roles:  # so it can be pasted
            added = {key: value for key, value in after.roles.items() if key not in found.roles}
            yield from (f"   {line}" for line in _settings(added))


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def _settings(roles: dict[str, Any]) -> list[str]:
    """One line for each, so that a line added below them still belongs to [cohort]."""
    return [f"{key} = {_inline(roles[key])}" for key in CohortSpec.model_fields if key in roles]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_inline(k)} = {_inline(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"a": value}).removeprefix("a = ").strip()
