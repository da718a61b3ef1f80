"""When predictions are made, how far ahead, and how they are validated and scored."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.core.spec import PER_YEAR, Spec, Years, duration, natural_unit, one_of
from riskcore.errors import SpecError
from riskcore.evaluation.window import HALVES, MAX_LANDMARKS, PIECES, Span, overlap, place_landmarks
from riskcore.metrics.catalog import listable
from riskcore.metrics.censoring import Censoring
from riskcore.metrics.net_benefit import THRESHOLDS
from riskcore.schedules.waves import held_at

Validation = Literal["cross_validation", "fresh", "temporal", "apparent"]
MOST_REPEATS = 20
_REPEATED_EVENTS, _REPEATED_PEOPLE = 2500, 100_000  # summed over the repeats
_MANY_PEOPLE = 100_000
_ROUND = (1, 2, 3, 5, 10, 20)


class EvaluationSpec(Spec, frozen=True):
    window: tuple[Years, Years] | None = Field(
        default=None,
        title="Years in which predictions are wanted",
        description="From and to, in years since entry. Scores are averaged over all times in "
        "between. Default: from entry to the end of follow-up less the horizon.",
    )
    landmarks: (
        Annotated[tuple[Years, ...], Field(min_length=1, max_length=MAX_LANDMARKS)] | None
    ) = Field(
        default=None,
        title="Predict at",
        description="Score predictions at just these times since entry (the landmarks), each "
        "counting equally. Default: times that stand for the whole window.",
    )
    landmark_rule: Literal["even", "after_waves"] = Field(
        default="even",
        title="Default prediction times",
        description="All through the window, or just after each wave of a real cohort as in the "
        "2015 paper, which never sees a value grow stale between two waves.",
    )
    horizon: Annotated[Years, Field(gt=0)] | None = Field(
        default=None,
        title="Horizon",
        description="How far ahead each prediction looks. Default: about a third of follow-up.",
    )
    validation: Validation | None = Field(
        default=None,
        title="Validation",
        description="Who the model is scored on. Default: people held out by cross-validation, "
        "or a fresh cohort in a simulation. Temporal fits only to follow-up before the landmark. "
        "Apparent scores the people it was fitted to, which flatters more measurements.",
    )
    folds: int = Field(
        default=5, ge=2, le=20, title="Folds", description="Groups of people in cross-validation."
    )
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=50,
        title="Repeats of the cross-validation",
        description="Each deals the people into folds anew. Default: up to 20 in a real cohort, "
        "the more the fewer events it has; 1 in a simulation.",
    )
    reference: str | None = Field(
        default=None,
        title="Gains are over",
        description="The name of a schedule. Default: baseline only, whether listed or not.",
    )
    metrics: tuple[Annotated[str, one_of(listable)], ...] = Field(
        default=listable(),
        max_length=20,
        title="Metrics",
        description="What to score. The AUC is always included.",
    )
    margin: float = Field(
        default=0.01,
        gt=0,
        le=0.2,
        title="Loss in AUC that you would accept",
        description="A cheaper schedule is recommended if it surely loses less than this.",
    )
    thresholds: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        default=(0.1, 0.25),
        min_length=1,
        max_length=5,
        title="Risk thresholds",
        description="The risks at which you would act. They also bound the risk categories.",
    )

    @field_validator("landmarks", "thresholds")
    @classmethod
    def _ascending(cls, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return values and tuple(sorted({round(value, 12) for value in values}))

    @field_validator("window")
    @classmethod
    def _forward(cls, window: Span | None) -> Span | None:
        if window and window[0] > window[1]:
            raise ValueError("give the earlier time first")
        return window

    @property
    def typed_landmarks(self) -> tuple[float, ...] | None:
        return self.landmarks

    @property
    def threshold_grid(self) -> Floats:
        """0.01 to 0.99, and the user's own."""
        return np.array(sorted({*THRESHOLDS.tolist(), *self.thresholds}))

    def horizon_for(self, follow_up: float) -> float:
        unit = PER_YEAR[natural_unit(follow_up)]
        span = follow_up * unit
        return self.horizon or max((r for r in _ROUND if r <= span / 2.9), default=span / 3) / unit

    def resolved(
        self,
        follow_up: float,
        validation: Validation,
        visits: Iterable[float] = (),
        people: int = 0,
    ) -> "Evaluation":
        """For a cohort that is followed for this long, and may be measured at these times.

        Each landmark has a row for everyone, so a real cohort of many `people` gets fewer.
        """
        horizon, validation = self.horizon_for(follow_up), self.validation or validation
        first, last = horizon if validation == "temporal" else 0.0, round(follow_up - horizon, 9)
        if last < first - SAME_TIME and not (self.typed_landmarks or self.window):
            raise SpecError(
                f"A horizon of {duration(horizon)} does not fit into follow-up of about "
                f"{duration(follow_up)}. Choose a shorter horizon, or check the time unit."
            )
        window = self.window or (first, max(last, first))
        pieces = PIECES if people <= _MANY_PEOPLE else PIECES / 2
        return self.over(window, horizon, validation, visits, (window[1] - window[0]) / pieces)

    def over(
        self,
        window: Span,
        horizon: float,
        validation: Validation,
        cuts: Iterable[float],
        longest: float,
        also: Iterable[Span] = (),
    ) -> "Evaluation":
        """With landmarks that stand for the window, and `also` for these periods."""
        landmarks, spans = self.typed_landmarks, None
        if landmarks is None:
            ends = [end for period in (window, *also) for end in period]
            landmarks, spans = place_landmarks((min(ends), max(ends)), [*cuts, *ends], longest)
        known = {"window": window, "horizon": horizon, "validation": validation}
        return self.narrowed(
            Evaluation, landmarks=landmarks, spans=spans, repeats=self.repeats or 1, **known
        )

    def resolved_for(self, cohort: Cohort) -> "Evaluation":
        """For real data: while a tenth are still followed and events still occur."""
        events = np.sort(cohort.end[cohort.status == EVENT])
        followed = float(np.quantile(Censoring.of(cohort).known_until, 0.9)) * (1 - 1e-5)
        usual = self.resolved(followed, "cross_validation")
        first, last = usual.window
        if self.window is None:  # rounded, as an exact time would be some person's
            tenths = 10 * PER_YEAR[natural_unit(followed)]
            last = min(last, events[-10]) if len(events) >= 10 else last
            last = max(round(last * tenths) / tenths, first)
        repeats = min(math.ceil(_REPEATED_EVENTS / max(len(events), 1)), MOST_REPEATS)
        repeats = max(min(repeats, _REPEATED_PEOPLE // len(cohort)), 1)
        own: dict[str, Any] = {"window": (first, last), "horizon": usual.horizon}
        if usual.validation == "cross_validation":
            own["repeats"] = self.repeats or repeats
        attended = np.flatnonzero(np.bincount(cohort.wave))
        if self.landmark_rule == "after_waves" and not self.typed_landmarks:
            done = [time for time in cohort.waves_done[attended].tolist() if first <= time <= last]
            own |= {"landmarks": tuple(done[:MAX_LANDMARKS]) or None}
        typed = self.narrowed(EvaluationSpec, landmarks=self.typed_landmarks)
        visits = held_at(cohort)[attended]
        typed = typed.model_copy(update=own)
        return typed.resolved(followed, "cross_validation", visits, len(cohort))


class Evaluation(EvaluationSpec, frozen=True):
    """With its defaults resolved."""

    window: Span
    landmarks: tuple[float, ...]
    horizon: float
    validation: Validation
    repeats: int
    # What each landmark stands for; None if they were typed, and so count equally
    spans: tuple[Span, ...] | None = Field(exclude=True)

    @property
    def typed_landmarks(self) -> tuple[float, ...] | None:
        return None if self.spans else self.landmarks

    @model_serializer(mode="wrap")
    def _as_a_study_file(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The window gives its landmarks again. Spelled out, they would count as typed."""
        return {k: v for k, v in dump(self).items() if not (self.spans and k == "landmarks")}

    @property
    def periods(self) -> Floats:
        """The landmarks' weights: a row for the whole window, and one for each of its HALVES."""
        spans, (start, stop) = np.array(self.spans or ()), self.window
        if not self.spans:
            start, stop = 0, len(self.landmarks)
            spans = np.arange(stop)[:, None] + np.array([0.0, 1.0])
        length = stop - start
        shares = ((0, 1), *HALVES)
        return np.array(
            [overlap(spans, (start + a * length, start + b * length)) for a, b in shares]
        )

    def weights_within(self, period: Span) -> Floats:
        """Of typed landmarks, those in the period; or else the first one after its start."""
        if self.spans:
            return overlap(np.array(self.spans), period)
        times = np.array(self.landmarks)
        later = times >= period[0] - SAME_TIME
        return 1.0 * (later & ((times < period[1] - SAME_TIME) | (later.cumsum() == 1)))

    def years_of(self, period: int) -> Span:
        """The times that a row of `periods` covers."""
        if not self.spans:
            own = np.array(self.landmarks)[self.periods[period] > 0]
            return float(own[0]), float(own[-1])
        (start, stop), (a, b) = self.window, ((0, 1), *HALVES)[period]
        return start + a * (stop - start), start + b * (stop - start)
