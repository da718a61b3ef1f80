"""Do the three tutorials in Chromium, take their pictures, and print their answers.

From the repository's root: python -m docs.tutorials.pictures PATH/TO/frmgham2.csv
"""

import argparse
import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, ViewportSize, sync_playwright

from tests.browser import importing
from tests.browser.importing import confirm
from tests.browser.tab import Tab, launch
from tests.servers import dashboard

IMAGES = Path(__file__).parents[1] / "images"
LAPTOP = ViewportSize(width=1440, height=900)
MARGIN = 10  # pixels around a cropped picture


def plan_within_a_budget(tab: Tab) -> None:
    save("plan", tab.open().page.screenshot())
    tab.choose("Start from", "Systolic blood pressure")
    tab.click("Age, risk and follow-up").slide("Follow-up", -5)
    print(tab.answer())

    tab.go("Budget", wait=False).fill("Budget", 1_400_000)
    picture(tab, "budget-answer", answer(tab), caption(tab, "The recommended design"))
    picture(tab, "budget-visits", *exhibit(tab, "What each further visit adds"))
    assert b"Data-generating mechanism" in tab.download("Report")
    print(tab.answer())


def skip_an_examination(tab: Tab, framingham: Path) -> None:
    tab.open("cohort").upload(framingham, label="Data file")
    print(confirm(importing.answer(tab, "'DEATH' is 1, at 'TIMEDTH'")).answer())
    # The rest of this page shows single people, so it stays out of the pictures.
    picture(tab, "cohort-waves", *exhibit(tab, "Visit times and waves"))

    tab.go("Compare schedules")
    picture(tab, "compare-answer", answer(tab), caption(tab, "When people are measured"))
    open_tab(tab, "Gain in AUC")
    picture(tab, "compare-margin", *exhibit(tab, "Losses against your margin"))
    print(tab.answer())

    tab.go("Budget", wait=False).click("Use my cohort as the scenario")
    print(tab.answer())


def build_a_model(tab: Tab) -> None:
    tab.open("develop").example()
    picture(tab, "model-answer", answer(tab), caption(tab, "Are its risks the right size?"))
    open_tab(tab, "Use it")
    picture(tab, "model-nomogram", *exhibit(tab, "Nomogram"))
    print(tab.answer())

    tab.click("Test a new marker").choose("New marker", "protime")
    open_tab(tab, "New marker")
    picture(
        tab, "model-marker", heading(tab, "The two models"), caption(tab, "What the marker adds")
    )
    print(answer(tab, 1).inner_text())


def open_tab(tab: Tab, name: str) -> None:
    tab.page.get_by_role("tab", name=name).click()
    tab.idle()


def answer(tab: Tab, index: int = 0) -> Locator:
    return tab.page.locator(".riskcore-answer").nth(index)


def heading(tab: Tab, title: str) -> Locator:
    return tab.page.get_by_role("heading", name=title, exact=True)


def caption(tab: Tab, title: str) -> Locator:
    return heading(tab, title).locator("xpath=following::*[@data-testid='stCaptionContainer'][1]")


def exhibit(tab: Tab, title: str) -> tuple[Locator, Locator]:
    return heading(tab, title), caption(tab, title)


def picture(tab: Tab, name: str, first: Locator, last: Locator) -> None:
    """The part of the page from one element down to another, as wide as the first."""
    assert not tab.errors(), tab.errors()
    tab.page.set_viewport_size(ViewportSize(width=LAPTOP["width"], height=1600))
    tab.page.mouse.move(0, 0)
    tab.idle()
    first.evaluate("element => element.scrollIntoView({block: 'start'})")
    tab.page.get_by_test_id("stMain").evaluate("main => main.scrollBy(0, -100)")  # the menu
    tab.idle()
    top, bottom = first.bounding_box(), last.bounding_box()
    assert top and bottom
    png = tab.page.screenshot(
        clip={
            "x": top["x"] - MARGIN,
            "y": top["y"] - MARGIN,
            "width": top["width"] + 2 * MARGIN,
            "height": bottom["y"] + bottom["height"] - top["y"] + MARGIN,
        }
    )
    save(name, png)
    tab.page.set_viewport_size(LAPTOP)


def save(name: str, png: bytes) -> None:
    image = Image.open(io.BytesIO(png)).convert("RGB")
    palette = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=5)
    palette.save(IMAGES / f"{name}.png", optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framingham", type=Path, help="the Framingham teaching file")
    framingham = parser.parse_args().framingham
    with (
        tempfile.TemporaryDirectory() as scratch,
        dashboard(Path(scratch) / "server.log") as server,
        sync_playwright() as playwright,
    ):
        browser = launch(playwright)
        tab = Tab(browser.new_context(viewport=LAPTOP, color_scheme="light"), server.url)
        plan_within_a_budget(tab)
        skip_an_examination(tab, framingham)
        build_a_model(tab)


if __name__ == "__main__":
    main()
