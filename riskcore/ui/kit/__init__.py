"""The kit that pages are made of."""

from riskcore.ui.kit.controls import choice, choices, keep, number, revised, slider, tabs, toggle
from riskcore.ui.kit.exhibits import show
from riskcore.ui.kit.refining import refine
from riskcore.ui.kit.text import answer, plain, problem, start_page

__all__ = [
    "answer",
    "choice",
    "choices",
    "keep",
    "number",
    "plain",
    "problem",
    "refine",
    "revised",
    "show",
    "slider",
    "start_page",
    "tabs",
    "toggle",
]
