"""A fitted model as plain data: its equation, and the file that carries it to another cohort."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
from scipy.special import expit, logit

from riskcore.core.arrays import Floats, Ints
from riskcore.core.spec import Spec
from riskcore.errors import SpecError
from riskcore.models.building.terms import Categories, Interaction, Term, Values
from riskcore.models.building.transforms import Levels, Transform

Kind = Literal["cox", "logistic"]
EVERYONE = "everyone"  # the stratum of a model without strata
MAX_MODEL_BYTES = 400_000
FEW_VALUES = 5  # a number with no more is taken for a code
SLICES = 12  # of the horizon, within which the two causes' hazards keep a constant ratio

Hazard = Annotated[float, Field(ge=0)]
Slices = Annotated[tuple[tuple[Hazard, Hazard], ...], Field(min_length=SLICES, max_length=SLICES)]


class Effect(Spec, frozen=True):
    term: Term
    coefficients: tuple[float, ...]

    @model_validator(mode="after")
    def _one_per_column(self) -> Self:
        if len(self.coefficients) != len(self.term.labels({})):
            raise ValueError("a term needs one coefficient for each of its columns")
        return self

    def __call__(self, values: Values) -> Floats:
        return self.term.columns(values) @ np.array(self.coefficients)


class Score(Spec, frozen=True):
    """A linear predictor."""

    effects: tuple[Effect, ...]
    centre: float  # the mean of the summed effects in the people it was built on

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(effect.term for effect in self.effects)

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.predictors))

    def score(self, values: Values) -> Floats:
        """The centred log hazard ratio or log odds ratio."""
        start = np.full(len(next(iter(values.values()), [0])), -self.centre)
        return sum((effect(values) for effect in self.effects), start)


class Competing(Score, frozen=True):
    """The cause-specific Cox model of the competing event."""

    hazards: dict[str, Slices]  # by stratum and slice: the event's and its own, at the centres
    shrinkage: float = 1.0  # already applied to the coefficients


class Equation(Score, frozen=True):
    kind: Kind
    baseline_risk: dict[str, Annotated[float, Field(ge=0, le=1)]]  # by stratum, at the centre
    competing: Competing | None = None

    def risks(self, values: Values, strata: Collection[str], stratum: Ints | int = 0) -> Floats:
        """Risk by the horizon. `stratum` indexes `strata`; NaN in one that has no baseline."""
        rival = self.competing.score(values) if self.competing else None
        return self.risk(self.score(values), strata, stratum, rival)

    def risk(
        self,
        score: Floats,
        strata: Collection[str],
        stratum: Ints | int = 0,
        rival: Floats | None = None,
    ) -> Floats:
        """The same from the score, and from `rival`, the competing event's score.

        Logistic: expit(logit(baseline) + score). Cox: 1 - (1 - baseline)^exp(score).
        """
        names = [EVERYONE if list(self.baseline_risk) == [EVERYONE] else name for name in strata]
        if self.competing:
            assert rival is not None
            unknown = ((np.nan, np.nan),) * SLICES
            hazards = np.array([self.competing.hazards.get(name, unknown) for name in names])
            return cumulative_incidence(hazards, stratum, score, rival)
        baseline = np.array([self.baseline_risk.get(name, np.nan) for name in names])[stratum]
        if self.kind == "logistic":
            return expit(logit(baseline) + score)
        with np.errstate(divide="ignore"):
            return -np.expm1(np.log1p(-baseline) * np.exp(score.clip(-500, 500)))


def cumulative_incidence(
    hazards: Floats, stratum: Ints | int, score: Floats, rival: Floats
) -> Floats:
    """Absolute risk from two cause-specific hazards (Benichou & Gail 1990).

    `hazards` is strata × slices × causes. With a and b a person's hazards of the event and of the
    competing event in a slice, the risk is Σ S (1 - exp(-a - b)) a / (a + b), where S is the chance
    of reaching the slice free of both.
    """
    ratios = np.exp(score.clip(-300, 300)), np.exp(rival.clip(-300, 300))
    risk, free = np.zeros(len(score)), np.ones(len(score))
    for own, other in hazards.transpose(1, 2, 0):
        a = own[stratum] * ratios[0]
        both = a + other[stratum] * ratios[1]
        leaving = free * -np.expm1(-both)
        risk += leaving * a / np.where(both > 0, both, 1)
        free -= leaving
    return risk.clip(0, 1)


class Outcome(Spec, frozen=True):
    """How the cohort's file marks each event, such as "status = 2"."""

    event: str
    competing: str | None = None


class Input(Spec, frozen=True):
    """A column that the model needs, in the file's own units."""

    levels: tuple[str, ...] = ()
    log: bool = False  # the model takes its natural logarithm
    values: tuple[float, ...] = ()  # all that it can be, if it is a code such as 1 or 2
    low: float  # the 1st, 50th and 99th percentile; for categories, level indexes
    typical: float  # for categories and codes, the commonest
    high: float


def derive(
    inputs: Values, levels: Levels, logged: Collection[str], transforms: Mapping[str, Transform]
) -> tuple[dict[str, Floats], dict[str, tuple[str, ...]], dict[str, Transform]]:
    """Predictors and their levels, from columns in their own units; and the transforms in full."""
    values, known, completed = dict(inputs), dict(levels), {}
    for name, transform in transforms.items():
        if name in values:
            raise SpecError(f"'{name}' is already a column. Give the new predictor another name.")
        if unknown := [column for column in transform.of if column not in values]:
            raise SpecError(
                f"'{name}' is made from '{unknown[0]}', which is not a column. "
                f"Choose among: {', '.join(values)}."
            )
        completed[name] = transform = transform.completed(values, known)
        values[name] = transform.apply(name, values, known)
        if transform.groups:
            known[name] = tuple(transform.groups)
    return values | _logs(values, logged), known, completed


def _logs(values: Values, names: Collection[str]) -> dict[str, Floats]:
    return {n: Transform(operation="log", of=(n,)).apply(f"ln({n})", values, {}) for n in names}


class ModelFile(Equation, frozen=True):
    """All that is needed to give a new person's risk. It holds nobody's record and no code."""

    format: Literal["riskcore model"]
    format_version: Literal[2]
    outcome: Outcome | None  # unknown in a file of format 1
    fingerprint: str | None  # of the data it was built on; unknown in a file of format 1
    horizon: float = Field(gt=0, le=200)  # years from the landmark
    landmark: float = Field(ge=0, le=200)
    shrinkage: float  # already applied to the coefficients
    inputs: dict[str, Input]
    transforms: dict[str, Transform] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, content: Any) -> Any:
        if isinstance(content, dict) and content.get("format_version") == 1:
            return content | {"format_version": 2, "outcome": None, "fingerprint": None}
        return content

    @model_validator(mode="after")
    def _self_contained(self) -> Self:
        levels = {name: own.levels for name, own in self.inputs.items()}
        for name, transform in self.transforms.items():
            if name in levels or not set(transform.of) <= set(levels):
                raise ValueError(f"the transform '{name}' does not follow from the inputs")
            levels[name] = tuple(transform.groups)
        for term in self.terms:
            for part in (term.first, term.second) if isinstance(term, Interaction) else (term,):
                if levels.get(part.name) != (part.levels if isinstance(part, Categories) else ()):
                    raise ValueError(f"the term '{part.name}' does not match an input")
        if not self.baseline_risk:
            raise ValueError("there is no baseline risk")
        if (own := self.competing) and (
            self.kind != "cox"
            or own.terms != self.terms
            or own.hazards.keys() != self.baseline_risk.keys()
        ):
            raise ValueError("the competing event's model does not match the event's")
        return self

    @classmethod
    def parse(cls, content: str | bytes) -> "ModelFile":
        if len(content) > MAX_MODEL_BYTES:
            raise SpecError(
                f"A model file has at most {MAX_MODEL_BYTES:,} bytes. Check that this is one."
            )
        try:
            return cls.model_validate_json(content)
        except ValidationError as error:
            found = {".".join(map(str, e["loc"])): e for e in error.errors(include_url=False)}
        if "format" not in found and "format_version" in found:
            raise SpecError(
                "This riskcore reads model files with 'format_version' 1 or 2. Upgrade riskcore "
                "to read this one."
            )
        key = "format" if "format" in found else next(iter(found))
        raise SpecError(
            f"This is not a riskcore model file ({key or 'content'}: {found[key]['msg']}). "
            "Use the model.json that 'Build a model' gave, unedited."
        )

    @property
    def logged(self) -> list[str]:
        return [name for name, own in self.inputs.items() if own.log]

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        own = {name: given.levels for name, given in self.inputs.items() if given.levels}
        return own | {name: tuple(t.groups) for name, t in self.transforms.items() if t.groups}

    @property
    def shown(self) -> dict[str, str]:
        return {name: f"ln({name})" for name in self.logged}

    def values(self, inputs: Values) -> dict[str, Floats]:
        """The predictors, from inputs in their own units, with categories as level indexes."""
        values = dict(inputs)
        for name, transform in self.transforms.items():
            values[name] = transform.apply(name, values, self.levels)
        return values | _logs(values, self.logged)

    def predict(self, person: Mapping[str, float | str | None], stratum: str = EVERYONE) -> float:
        """One person's risk by the horizon, from numbers in own units and names of categories."""
        if stratum not in self.baseline_risk:
            raise SpecError(f"Choose a stratum among: {', '.join(self.baseline_risk)}.")
        inputs = {}
        for name, own in self.inputs.items():
            given = person.get(name)
            if own.levels and given not in own.levels:
                raise SpecError(f"Give '{name}' as one of: {', '.join(own.levels)}.")
            value = own.levels.index(given) if own.levels else given
            if value is None or isinstance(value, str) or not np.isfinite(value):
                raise SpecError(f"Give a number for '{name}'.")
            if own.values and not np.isclose(value, own.values, atol=0).any():
                codes = ", ".join(f"{code:g}" for code in own.values)
                raise SpecError(f"Give '{name}' as one of: {codes}.")
            if own.log and value <= 0:
                raise SpecError(f"'{name}' must be above 0, as the model takes its logarithm.")
            inputs[name] = np.array([value], dtype=float)
        return float(self.risks(self.values(inputs), [stratum])[0])
