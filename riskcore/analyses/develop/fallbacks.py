"""Where the data were too thin for the usual estimate, and what was done instead.

Each sentence goes into both the notes and the methods.
"""

import math
from collections.abc import Collection, Iterator

from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.columns import Columns
from riskcore.core.words import listed
from riskcore.models.building.prior import FEW_EVENTS, Setting


def thin_categories(
    builder: Builder, among: Collection[str], logged: Collection[str], events: str
) -> Iterator[str]:
    contrasts = builder.prior.contrasts if builder.prior else ()
    thin = [contrast.thin for contrast in contrasts if contrast.thin.keys() <= set(among)]
    if not thin:
        return

    def named(setting: Setting) -> str:
        parts = (f"'{name}' is {label(name, value)}" for name, value in setting.items())
        return " while ".join(parts)

    def label(name: str, value: float) -> str:
        if levels := builder.sample.levels.get(name):
            return levels[int(value)]
        return f"{math.exp(value) if name in logged else value:g}"

    places = dict.fromkeys(map(named, thin))
    either = f", or under {FEW_EVENTS} people known to be spared," * (builder.sample.kind != "cox")
    yield (
        f"There are under {FEW_EVENTS} {events}{either} where {listed(places)}. Each such effect "
        "was shrunk toward that of the category with most to go by (a normal prior with SD 1 on "
        "the log ratio), and rests partly on that prior."
    )


def competing_ridge(builder: Builder) -> str:
    return (
        f"The competing events ({builder.rival.sample.event.sum():,}) are too few to estimate "
        "their model freely, so all its effects were shrunk toward none (a normal prior with SD 1 "
        "per SD of each term)."
    )


def pooled_strata(columns: Columns) -> Iterator[str]:
    if hosts := columns.hosts:
        rare = listed(f"'{name}'" for name in hosts)
        yield (
            f"Strata too small to expect {FEW_EVENTS} events ({rare}) were pooled with the "
            f"largest, '{next(iter(hosts.values()))}'."
        )
