"""What the pages' schedule controls share, such as asking whom to remeasure."""

from riskcore.schedules.rules import WHOM
from riskcore.schedules.schedule import Remeasure, ScheduleSpec, Visits
from riskcore.ui import kit


def as_saved(
    schedules: dict[str, ScheduleSpec], given: dict[str, ScheduleSpec]
) -> dict[str, ScheduleSpec]:
    """In the order of their study file: their own, or a new one's, which has tables last."""
    if schedules == given:
        return given
    return dict(sorted(schedules.items(), key=lambda own: isinstance(own[1], dict | Remeasure)))


def following(schedule: ScheduleSpec, threshold: float, horizon: float) -> ScheduleSpec:
    """A rule that has its study's own threshold and horizon goes on following those controls."""
    if isinstance(schedule, Remeasure) and (schedule.threshold, schedule.horizon) == (
        threshold,
        horizon,
    ):
        return schedule.model_copy(update={"threshold": None, "horizon": None})
    return schedule


def whom_to_remeasure(
    start: ScheduleSpec | None, times: Visits, threshold: float, horizon: float, key: str
) -> ScheduleSpec:
    """`times` for everyone, or under the rule that the user picks.

    `start` is the schedule that the controls begin from. `threshold` and `horizon` are the
    page's own, for a rule that does not bring any.
    """
    rule = start if isinstance(start, Remeasure) else Remeasure(whom="random")
    first = rule.whom if rule is start else "everyone"
    whom = kit.choice(rule, "whom", {"everyone": "Everyone"} | WHOM, value=first, key=f"{key}.whom")
    if whom == "everyone":
        return times
    percent = {"min_value": 1.0, "max_value": 99.0, "step": 1.0, "format": "%g%%"}
    share = kit.slider(rule, "share", value=100 * rule.share, key=f"{key}.share", **percent)
    near = {"threshold": rule.threshold or threshold, "horizon": rule.horizon or horizon}
    return Remeasure(
        whom=whom,
        times=times,
        share=round(share / 100, 12),
        **near if whom == "near_threshold" else {},
    )
