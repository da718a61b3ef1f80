"""A browser tab on the dashboard, driven as a user would."""

import re
import shutil
from pathlib import Path

PATIENCE = 120_000  # ms; the first run on a fresh machine compiles kernels

_OUTSIDE = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
_TRACES = """chart => chart._fullData.map(trace => ({
    name: trace.name, type: trace.type, band: trace.fill === "toself",
    x: Array.from(trace.x ?? []), y: Array.from(trace.y ?? []),
}))"""
_CONTROLS = """() => [...document.querySelectorAll(
    [
        "Slider", "NumberInput", "TextInput", "TextArea", "Selectbox", "MultiSelect", "Checkbox",
        "Radio", "ButtonGroup",
    ].map(kind => `[data-testid=st${kind}]`).join() + ", [role=tablist]"
)].map(control => {
    const all = selector => [...control.querySelectorAll(selector)];
    const label = control.querySelector("[data-testid=stWidgetLabel]")?.textContent ?? "";
    const values = [
        ...all("input, textarea").map(box =>
            ["checkbox", "radio"].includes(box.type)
                ? box.checked : box.getAttribute("aria-valuetext") ?? box.value),
        ...all("[data-tag], [aria-pressed=true], [aria-checked=true], [aria-selected=true]")
            .map(chosen => chosen.textContent),
    ];
    return [label, values.join("|")];
})"""


def launch(playwright):
    """Chromium, unable to reach any host but this one. The headless shell needs least CPU."""
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium"),
        args=[
            "--disable-gpu",
            "--disable-software-rasterizer",
            "--process-per-site",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ],
    )


class Tab:
    """`page` is Playwright's. Every action waits until the dashboard is idle again."""

    def __init__(self, context, url):
        self.url = url
        self.asked = []  # every address
        context.set_default_timeout(30_000)
        context.set_default_navigation_timeout(PATIENCE)  # the port opens before the app is loaded
        self.page = self.new_page(context)

    def new_page(self, context):
        page = context.new_page()
        page.add_init_script(path=Path(__file__).with_name("activity.js"))
        page.on("request", lambda request: self.asked.append(request.url))
        page.on("console", self._note_blocked)
        return page

    @property
    def outside(self):
        return [address for address in self.asked if _OUTSIDE.match(address)]

    def open(self, path=""):
        """Start afresh at a page, such as "budget". Use `go` to keep the work."""
        if self.page.url.startswith(self.url):
            self.leave()
        self.page.goto(f"{self.url}/{path}")
        return self.idle()

    def leave(self):
        """Leave the dashboard, and let the browser forget the visit."""
        self.page.goto(f"{self.url}/_stcore/health")
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.context.clear_cookies(name="riskcore")

    def reload(self):
        self.page.reload()
        return self.idle()

    def go(self, title, wait=True):
        """Follow the menu to a page. Without `wait`, its own analysis may still be running."""
        link = self.page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title)
        for section in self.page.get_by_test_id("stTopNavSection").filter(visible=True).all():
            section.click()
            self.page.get_by_test_id("stTopNavDropdownLink").first.wait_for()
            if link.count():
                link.click()
                self.page.get_by_role("heading", name=title, level=1).wait_for(timeout=PATIENCE)
                return self.idle() if wait else self
            self.page.keyboard.press("Escape")
            self.page.get_by_test_id("stTopNavDropdownLink").first.wait_for(state="hidden")
        raise AssertionError(f"No page {title!r} in the menu")

    def idle(self):
        self.page.wait_for_function("() => activity.idle()", timeout=PATIENCE)
        return self

    def widget(self, kind, label):
        """The first visible widget with this label; `kind` is a test id such as "stSlider"."""
        return self.page.get_by_test_id(kind).filter(has_text=label, visible=True).first

    def slide(self, label, steps, wait=True):
        """Move a slider by a number of steps; negative is left."""
        handle = self.widget("stSlider", label).get_by_role("slider").first
        handle.focus()
        for _ in range(abs(steps)):
            self.page.keyboard.press("ArrowRight" if steps > 0 else "ArrowLeft")
        self.page.wait_for_function("() => activity.heard()", timeout=PATIENCE)
        return self.idle() if wait else self

    def click(self, text):
        """A button, tab, expander, toggle or radio option, by its exact text."""
        self.page.get_by_text(text, exact=True).filter(visible=True).first.click()
        return self.idle()

    def fill(self, label, value):
        box = self.page.get_by_label(label, exact=True).and_(self.page.locator("input")).first
        box.fill(str(value))
        box.press("Enter")
        return self.idle()

    def choose(self, label, option):
        """Pick an option in a selectbox, or add one to a multiselect."""
        box = self.widget("stSelectbox", label).or_(self.widget("stMultiSelect", label)).first
        field = box.locator("input").first
        # Scrolling closes a list, and its event comes a frame late: so scroll first, and wait.
        field.evaluate("field => field.scrollIntoView({block: 'center'})")
        self.page.wait_for_function("() => activity.frame().then(() => true)")
        field.click()
        field.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        return self.idle()

    def upload(self, file, content=None, label=""):
        """Upload a path, or `content` under the name `file`."""
        files = file
        if content is not None:
            data = content.encode() if isinstance(content, str) else content
            files = {"name": file, "mimeType": "application/octet-stream", "buffer": data}
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            self.widget("stFileUploader", label).locator("input").set_input_files(files)
        return self.idle()

    def example(self):
        """Load the PBC cohort, on any page that offers it."""
        return self.click("Mayo Clinic PBC trial")

    def open_study(self, text):
        self.page.get_by_role("button", name="Open a study file").click(timeout=PATIENCE)
        self.upload("study.toml", text, label="Study file")
        self.page.keyboard.press("Escape")
        return self.idle()

    def download(self, label):
        """The bytes that a download button gives."""
        with self.page.expect_download(timeout=PATIENCE) as download:
            self.page.get_by_role("button", name=re.compile(re.escape(label))).first.click()
        return Path(download.value.path()).read_bytes()

    def chart(self, index=0):
        """The traces of a chart: dicts of name, type, band, x and y."""
        return self.page.locator(".js-plotly-plot").nth(index).evaluate(_TRACES)

    def answer(self):
        return self.page.locator(".riskcore-answer").first.inner_text()

    def text(self):
        return self.page.get_by_test_id("stApp").inner_text().replace("\u2060", "")

    def controls(self):
        """What each control on the page is set to, in folds too, as (label, value)."""
        return self.page.evaluate(_CONTROLS)

    def errors(self):
        shown = self.page.locator("[data-testid=stAlertContentError], [data-testid=stException]")
        return [text.replace("\u2060", "") for text in shown.all_inner_texts()]

    def screenshot(self, path):
        """The whole page, which scrolls inside its frame."""
        size = self.page.viewport_size
        height = self.page.get_by_test_id("stMain").evaluate("main => main.scrollHeight")
        self.page.set_viewport_size(size | {"height": max(height, size["height"])})
        self.idle().page.screenshot(path=path)
        self.page.set_viewport_size(size)

    def _note_blocked(self, message):
        if "Content Security Policy" in message.text:
            self.asked += re.findall(r"https?://[^'\s]+", message.text)
