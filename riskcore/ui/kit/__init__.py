"""The kit that pages are made of."""

from riskcore.ui.kit.controls import (
    choice,
    choices,
    held,
    keep,
    noted,
    number,
    revised,
    slider,
    switch,
    tabs,
    toggle,
    unless_automatic,
    view,
)
from riskcore.ui.kit.exhibits import show
from riskcore.ui.kit.refining import refine
from riskcore.ui.kit.text import answer, plain, problem, start_page

__all__ = [
    "answer",
    "choice",
    "choices",
    "held",
    "keep",
    "noted",
    "number",
    "plain",
    "problem",
    "refine",
    "revised",
    "show",
    "slider",
    "start_page",
    "switch",
    "tabs",
    "toggle",
    "unless_automatic",
    "view",
]
