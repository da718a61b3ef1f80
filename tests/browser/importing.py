"""Steps of the page "Your cohort" that journeys on other pages need too."""

import re


def confirm(tab):
    tab.choose("Who is in the file?", "The whole cohort, or a sample not chosen by outcome")
    return tab.click("Use this cohort")


def upload_cohort(tab, file, content=None):
    """Upload a file whose likeliest reading is the right one, and confirm it."""
    tab.upload(file, content, label="Data file")
    while "Say which is meant" in tab.text():
        unanswered = tab.page.get_by_test_id("stRadio").filter(has_not=tab.page.locator(":checked"))
        unanswered.first.locator("label:has(input)").first.click()
        tab.idle()
    return confirm(tab)


def upload_files(tab, contents, label="Data file"):
    """Several at once, as {name: bytes}."""
    files = [{"name": n, "mimeType": "text/plain", "buffer": data} for n, data in contents.items()]
    tab.widget("stFileUploader", label).locator("input").set_input_files(files)
    for name in contents:
        tab.page.get_by_role("button", name=f"Remove {name}").wait_for()
    return tab.idle()


def answer(tab, label):
    """Punctuation on a page may be held apart by word joiners."""
    text = re.compile("^" + "\u2060?".join(map(re.escape, label)) + "$")
    tab.page.get_by_test_id("stRadio").get_by_text(text).click()
    return tab.idle()
