"""A whole metric in one file."""

from riskcore.metrics.catalog import Metric

METRIC = Metric(
    "mean_risk",
    "Mean predicted risk",
    "The risk of the average person.",
    "Arithmetic",
    lambda risk, now: now.outcomes.sampling @ risk / now.outcomes.total,
    difference="Change in mean risk",
)
