"""One tab of Chromium or Firefox, behind the few commands that the report's tests need.

Playwright drives Chromium. It cannot open a page in Debian's Firefox, as it sends commands that
this lacks, so Firefox is spoken to in WebDriver BiDi.
"""

import base64
import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

PATIENCE = 120  # Seconds: on a busy machine, plotly.js is slow to start.
BROWSER = os.environ.get("PCABENCH_BROWSER", "chromium")

TOUCH = "Input.dispatchTouchEvent"
# WebDriver's codes for keys.
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Space": " ", "Home": "\ue011"}
KEYS |= {"ArrowLeft": "\ue012", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


def until(look):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return seen


class Tab:
    """What a reader can do. `faults` gathers errors, and requests for anything but the page."""

    def __init__(self, folder):
        self.folder, self.faults = folder, []

    def note_request(self, url, is_navigation):
        if not is_navigation and not url.startswith(("data:", "blob:")):
            self.faults.append(url)

    def run(self, function, *arguments):
        """Calls a JavaScript function, and returns its value through JSON."""
        call = f"({function})(...{json.dumps(arguments)})"
        return json.loads(self.evaluate(f"(async () => JSON.stringify(await {call} ?? null))()"))

    def each(self, selector, expression="it.textContent"):
        return self.run(
            f"css => [...document.querySelectorAll(css)].map(it => {expression})", selector
        )

    def one(self, selector, expression="it.textContent"):
        return self.each(selector, expression)[0]

    def is_visible(self, selector):
        return self.one(selector, "it.checkVisibility()")

    def has_focus(self, selector):
        return self.run("css => document.activeElement.matches(css)", selector)

    def settle(self):
        self.run("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def centres(self, selector):
        """Where the elements lie in the window, once the first is in its middle."""
        self.run("css => document.querySelector(css).scrollIntoView({block: 'center'})", selector)
        boxes = self.each(selector, "it.getBoundingClientRect()")
        return [(x["x"] + x["width"] / 2, x["y"] + x["height"] / 2) for x in boxes]

    def click(self, selector):
        self.drag(self.centres(selector)[0])

    def press(self, selector, *keys):
        self.run("css => document.querySelector(css).focus()", selector)
        self.keys(*keys)

    def enter(self, selector, value):
        """Sets a menu by an option's text, or a field."""
        held = self.run(
            """(css, value) => {
                const control = Object.assign(document.querySelector(css), {value});
                for (const name of ["input", "change"]) control.dispatchEvent(new Event(name));
                return control.value;
            }""",
            selector,
            value,
        )
        assert held == value


class Chromium(Tab):
    FLAGS = (
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    )

    @contextmanager
    def started(self):
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which(BROWSER), args=self.FLAGS
            )
            self.page = page = browser.new_page(offline=True, has_touch=True)
            page.set_default_timeout(1000 * PATIENCE)
            page.on("console", lambda x: x.type == "error" and self.faults.append(x.text))
            page.on("pageerror", lambda error: self.faults.append(error))
            page.on("request", lambda x: self.note_request(x.url, x.is_navigation_request()))
            self.evaluate, self.open, self.reload = page.evaluate, page.goto, page.reload
            self.back, self.pdf = page.go_back, page.pdf
            self.devtools = page.context.new_cdp_session(page)
            yield self
            browser.close()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point(self, place):
        self.page.mouse.move(*place)

    def drag(self, start, *path, times=1):
        """Presses the mouse at the start, and lets go at the end of the path."""
        self.point(start)
        for done in range(times):
            self.page.mouse.down(click_count=done + 1)
            for place in path:
                self.point(place)
            self.page.mouse.up(click_count=done + 1)

    def tap(self, place):
        self.page.touchscreen.tap(*place)

    def swipe(self, *path):
        for at, (x, y) in enumerate(path):
            kind = "touchMove" if at else "touchStart"
            self.devtools.send(TOUCH, {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        # A finger that lifts while it moves would leave the page gliding.
        time.sleep(0.1)
        self.devtools.send(TOUCH, {"type": "touchEnd", "touchPoints": []})

    def download(self, selector):
        with self.page.expect_download() as started:
            self.click(selector)
        return started.value.path()


class Firefox(Tab):
    @contextmanager
    def started(self):
        # Firefox scrolls smoothly by default, and a test would read a place on the way.
        settings = {
            "general.smoothScroll": False,
            "browser.download.dir": str(self.folder),
            "browser.download.folderList": 2,
            "browser.download.alwaysOpenPanel": False,
            "network.dns.disabled": True,
        }
        lines = (f"user_pref({json.dumps(x)}, {json.dumps(y)});\n" for x, y in settings.items())
        (self.folder / "user.js").write_text("".join(lines))
        command = [BROWSER, "--headless", "--profile", self.folder, "--remote-debugging-port=0"]
        own_home = os.environ | {"HOME": str(self.folder)}
        with subprocess.Popen(command, env=own_home) as firefox:
            try:
                address = self.folder / "WebDriverBiDiServer.json"
                until(lambda: address.exists() and address.read_text().strip().endswith("}"))
                url = "ws://{ws_host}:{ws_port}/session".format(**json.loads(address.read_text()))
                options = {"max_size": None, "proxy": None, "ping_interval": None}
                with connect(url, open_timeout=PATIENCE, **options) as self.socket:
                    self.numbers, self.saved = count(), []
                    self.send("session.new", capabilities={})
                    self.context = self.send("browsingContext.create", type="tab")["context"]
                    events = "log.entryAdded network.beforeRequestSent browsingContext.downloadEnd"
                    self.send("session.subscribe", events=events.split(), contexts=[self.context])
                    yield self
            finally:
                firefox.terminate()

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            match reply["params"]:
                case {"level": "error", "text": text}:
                    self.faults.append(text)
                case {"request": {"url": url}, "navigation": navigation}:
                    self.note_request(url, navigation)
                case {"filepath": path}:
                    self.saved.append(self.folder / path)
        assert reply["type"] == "success", reply
        return reply["result"]

    def tell(self, command, **params):
        return self.send(f"browsingContext.{command}", context=self.context, **params)

    def evaluate(self, expression):
        target = {"context": self.context}
        reply = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"]["value"]

    def open(self, url):
        self.tell("navigate", url=url, wait="complete")

    def reload(self):
        self.tell("reload", wait="complete")

    def back(self):
        self.tell("traverseHistory", delta=-1)
        until(
            lambda: self.run(
                "() => location.protocol === 'file:' && document.readyState === 'complete'"
            )
        )

    def pdf(self):
        return base64.b64decode(self.tell("print")["data"])

    def resize(self, width, height):
        self.tell("setViewport", viewport={"width": width, "height": height})

    def act(self, **source):
        self.send("input.performActions", context=self.context, actions=[source])

    def keys(self, *keys):
        actions = []
        for chord in keys:
            codes = [KEYS.get(name, name) for name in (chord.split("+") if chord[1:] else chord)]
            actions += [{"type": "keyDown", "value": code} for code in codes]
            actions += [{"type": "keyUp", "value": code} for code in reversed(codes)]
        self.act(type="key", id="keys", actions=actions)

    def drag(self, start, *path, times=1, pointer="mouse"):
        first, *moves = ({"type": "pointerMove", "x": x, "y": y} for x, y in (start, *path))
        stroke = [{"type": "pointerDown", "button": 0}, *moves, {"type": "pointerUp", "button": 0}]
        kind = {"pointerType": pointer}
        self.act(type="pointer", id=pointer, parameters=kind, actions=[first, *stroke * times])

    def point(self, place):
        self.drag(place, times=0)

    def swipe(self, *path):
        self.drag(*path, pointer="touch")

    tap = swipe

    def download(self, selector):
        self.click(selector)
        until(lambda: self.settle() or self.saved)
        return self.saved.pop()


def started_tab(folder):
    return (Firefox if "firefox" in BROWSER else Chromium)(folder).started()
