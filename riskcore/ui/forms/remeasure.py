"""Controls that ask whom to remeasure."""

from riskcore.schedules.rules import WHOM
from riskcore.schedules.schedule import Remeasure, ScheduleSpec, Visits
from riskcore.ui import kit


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
