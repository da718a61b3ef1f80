"""Roles that are sure, and questions about those that are not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Answer:
    label: str
    gives: str  # what the cohort then looks like; never one person's value
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Question:
    key: str  # the setting that it is chiefly about
    text: str
    answers: tuple[Answer, ...]
    chosen: int | None = None


@dataclass(eq=False)
class Interview:
    """`given` holds, by key, the label or the number (from 1) of each answer so far."""

    given: Mapping[str, str] = field(default_factory=dict)
    roles: dict[str, Any] = field(default_factory=dict)  # settings for a CohortSpec
    questions: list[Question] = field(default_factory=list)  # answered or not
    export: str | None = None  # the standard export that the files are
    unused: list[str] = field(default_factory=list)  # files that have no place in the cohort

    @property
    def open(self) -> list[Question]:
        return [question for question in self.questions if question.chosen is None]

    def ask(self, key: str, text: str, answers: Sequence[Answer]) -> int | None:
        """Apply the answer if it is given, and say which it is."""
        said = self.given.get(key)
        chosen = next((i for i, a in enumerate(answers) if said in (a.label, str(i + 1))), None)
        self.questions.append(Question(key, text, tuple(answers), chosen))
        if chosen is not None:
            self.roles |= answers[chosen].settings
        return chosen

    def settle(self, key: str, text: str, answers: Sequence[Answer]) -> int | None:
        """As `ask`, but a single answer needs no question."""
        if len(answers) != 1:
            return self.ask(key, text, answers)
        self.roles |= answers[0].settings
        return 0
