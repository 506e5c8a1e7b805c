"""Drives the console in Chromium as a user would: by the words on the screen."""

import base64
import os
import re
from pathlib import Path

from harness.client import eventually
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select

# A name for the daemon under which the page is no secure context.
PLAIN_HOST = "faced.test"
SCREENSHOTS = os.environ.get("FACED_SCREENSHOTS")
PATIENCE = 20
DEVICES = {"phone": (360, 760, 2), "desktop": (1280, 800, 1)}

# Far from UTC, so that a time in the wrong zone shows.
TIME_ZONE = "Asia/Kolkata"
CLICKABLE = "a, button, summary, .choices label, .check, .tick input"

ENTER = """
sessionStorage.clear();
if (arguments[0]) sessionStorage['faced.key'] = arguments[0];
for (const part of document.querySelectorAll('main, #toasts')) part.replaceChildren();
history.replaceState(null, '', `#/${arguments[1]}`);
dispatchEvent(new Event('hashchange'));
"""
# An open dialog hides the rest of the page.
SCOPE = "const scope = document.querySelector('dialog[open]') ?? document.body;"
FIND = f"""{SCOPE}
if (document.querySelector('main[aria-busy]')) return null;
const words = (e) => e.ariaLabel ??
    (e.querySelector('h2, strong') ?? e.querySelector('span') ?? e).textContent;
return [...scope.querySelectorAll(arguments[0])].find((e) => words(e) === arguments[1]);
"""
REACH = """
arguments[0].scrollIntoView({ block: 'center' });
const { x, y, width, height } = arguments[0].getBoundingClientRect();
return [x + width / 2, y + height / 2];
"""
FLAWS = f"""{SCOPE}
const named = (e) => e.ariaLabel || e.textContent.trim() || e.labels?.length || e.hidden;
const controls = scope.querySelectorAll('a, button, input, select, textarea');
const nameless = [...controls].filter((e) => !named(e));
const wide = [document.documentElement, scope].filter((e) => e.scrollWidth > e.clientWidth);
return [...nameless.map((e) => `no name: ${{e.outerHTML}}`), ...wide.map(() => 'scrolls sideways')];
"""
WHOLE_PAGE = """
if (document.querySelector('dialog[open], .selection:not([hidden])')) return {};
const { scrollWidth: width, scrollHeight: height } = document.documentElement;
return { captureBeyondViewport: true, clip: { x: 0, y: 0, width, height, scale: 1 } };
"""
# What is on the screen, with what a pointer, a list or a screen reader would reveal.
WORDS = """
const shown = [...document.querySelectorAll('body *')].filter((e) => e.checkVisibility());
const extras = shown.flatMap((e) => [e.title, e.placeholder, e.ariaLabel, e.alt,
    ...[...(e.options ?? [])].map((option) => option.text)]);
return [document.title, document.body.innerText, ...extras].join(' ');
"""
# Pictures load as they come into view, which may be just after a test has removed what they show.
LATE_PICTURE = re.compile(r"/(?:image|bases/\d+|faces\?identity=\S*) - Failed .* status of 404")
RESEARCH_TERMS = re.compile(
    r"\b(?:descriptor|method|subspace|projection|dims\b|dimension|metric|distance|threshold"
    r"|calibrat|feature|bas[ie]s\b|model|train|network|embedding|vector|matri[xc]|gradient|cosine"
    r"|euclid|whiten|eigen|prior\b|gallery|probe|false match|(?:2d)?(?:pca|lda)|l?ica\b|glram)\w*",
    re.IGNORECASE,
)


def launch(camera_file):
    options = webdriver.ChromeOptions()
    for flag in [
        "--headless=new",
        "--no-sandbox",  # which cannot start as root, or in most containers
        "--disable-dev-shm-usage",
        "--disable-gpu",
        # What a test has no use for, and would pay for in time.
        "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
        "--hide-scrollbars",
        "--force-prefers-reduced-motion",
        "--no-proxy-server",
        f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera_file}",
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = Service("/usr/bin/chromedriver", env=os.environ | {"TZ": TIME_ZONE})
    return webdriver.Chrome(service=service, options=options)


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.refusals = set()

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, client, place="", url=None):
        """Goes to a place, signed in if the client has a key. A loaded console is used again."""
        url = url or client.url
        if self.run("return location.origin") != url:
            self.driver.get(url)
            self.until(lambda: self.texts("h1"))
        self.run(ENTER, client.key, place)
        self.until(lambda: self.texts("h1"))

    def leave(self):
        """Ends the screen and its requests, which must not meet the next test's data."""
        self.run(f"if (location.protocol === 'http:') {{ {ENTER} stop(); }}", None, "")

    def until(self, check):
        try:
            return eventually(check, PATIENCE)
        except AssertionError:
            raise AssertionError(f"it never came. The page says:\n{self.texts('body')}") from None

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.run(script, selector)

    def sees(self, text, selector="body"):
        self.until(lambda: any(text in shown for shown in self.texts(selector)))

    def lists(self, selector, expected):
        self.until(lambda: self.texts(selector) == expected)

    def find(self, selector, words):
        return self.until(lambda: self.run(FIND, selector, words))

    def click(self, words):
        """With the mouse, but at a fraction of the cost of Selenium's own click."""
        x, y = self.run(REACH, self.find(CLICKABLE, words))
        for step in ("mousePressed", "mouseReleased"):
            self.command(
                "Input.dispatchMouseEvent", type=step, x=x, y=y, button="left", clickCount=1
            )
        # A link's `hashchange` comes in a later task. Until then the old page would pass for ready.
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def control(self, label):
        return self.run(
            "return arguments[0].control ?? arguments[0]", self.find("label, input, select", label)
        )

    def type(self, label, text):
        control = self.control(label)
        control.clear()
        control.send_keys(text)

    def set_time(self, label, local):
        """The keys that enter a time depend on the browser's language."""
        script = """arguments[0].value = arguments[1];
            arguments[0].dispatchEvent(new Event('input', { bubbles: true }))"""
        self.run(script, self.control(label), local)

    def choose(self, label, option):
        Select(self.control(label)).select_by_visible_text(option)

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focused(self):
        return self.run("const e = document.activeElement; return e.ariaLabel ?? e.innerText")

    def upload(self, button, *paths):
        chooser = self.run("return arguments[0].nextElementSibling", self.find("button", button))
        chooser.send_keys("\n".join(map(str, paths)))

    def download(self, button, folder):
        """Gives the file that the button saves in `folder`, which must be empty."""
        self.command("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.click(button)
        (file,) = self.until(lambda: [*folder.glob("*.json"), *folder.glob("*.csv")])
        return file

    def drop(self, *paths):
        """Not on a screen that is about to go: the browser would open the file in a new tab."""
        box = self.boxes("main:not([aria-busy]) .source")[0]
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            self.command(
                "Input.dispatchDragEvent", type=step, x=box["x"] + 50, y=box["y"] + 50, data=data
            )

    def boxes(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((e) => e.getBoundingClientRect().toJSON())"""
        return self.until(lambda: self.run(script, selector))

    def pictures(self, selector):
        """The true sizes of the pictures that have loaded."""
        script = """return [...document.querySelectorAll(arguments[0] + ' img')]
            .map((e) => [e.naturalWidth, e.naturalHeight])"""
        return self.run(script, selector)

    def permit_camera(self, setting):
        self.command("Browser.setPermission", permission={"name": "camera"}, setting=setting)

    def resize(self, device):
        width, height, scale = DEVICES[device]
        self.command(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=scale if SCREENSHOTS else 1,
            mobile=False,
        )

    def research_terms(self):
        return {term.lower() for term in RESEARCH_TERMS.findall(self.run(WORDS))}

    def review(self, name):
        """Checks that the screen fits a phone and names its controls, and pictures it if asked.

        A screen called "photo-..." must also be free of research terms, unless it is "advanced".
        """
        if name.startswith("photo-") and "advanced" not in name:
            assert self.research_terms() == set(), name
        for device in DEVICES:
            self.resize(device)
            assert self.run(FLAWS) == [], f"{name} on a {device}"
            if SCREENSHOTS:
                self.picture(f"{name}-{device}")

    def picture(self, name):
        Path(SCREENSHOTS).mkdir(parents=True, exist_ok=True)
        for scheme in ("dark", "light"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.command("Emulation.setEmulatedMedia", features=features)
            shot = self.command("Page.captureScreenshot", **self.run(WHOLE_PAGE))
            Path(SCREENSHOTS, f"{name}-{scheme}.png").write_bytes(base64.b64decode(shot["data"]))

    def expect_refusal(self, *statuses):
        """Chromium logs each failed request as an error. These are the test's own doing."""
        self.refusals.update(map(str, statuses))

    def complaints(self):
        """Every script error, policy violation, warning and unexpected refusal so far."""
        failed = re.compile(r"/v1/\S* - Failed to load resource: (?:.*status of |net::)(\w+)")
        return [
            entry["message"]
            for entry in self.driver.get_log("browser")
            if entry["level"] in ("WARNING", "SEVERE")
            and not LATE_PICTURE.search(entry["message"])
            and not ((match := failed.search(entry["message"])) and match[1] in self.refusals)
        ]
