"""page.py PAGE SCREENSHOT [NAME]: uses a flame graph in Chromium as a person would.

The page is that of `stacks jit`, whose generated function is called NAME. With no NAME it is a
comparison, in which the function `second` has gone.
"""

import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

FLAGS = """--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run
    --disable-background-networking --disable-component-update --disable-sync
    --user-data-dir=browser --window-size=1200,640""".split()


class Browser:
    """Speaks the DevTools protocol, which Chromium takes on descriptor 3 and answers on 4."""

    def __init__(self):
        flags = FLAGS + ["--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >browser.log 2>&1', "sh",
             shutil.which("chromium"), *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, Path("browser.log").read_text()
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while self.evaluate("location.protocol + document.readyState") != "file:complete":
            pass

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return answer["result"].get("value")

    def frames(self, selector=".frame"):
        """The widest box of each name."""
        return dict(self.evaluate(f"""[...document.querySelectorAll("{selector}")]
            .map(frame => [frame.textContent, frame.getBoundingClientRect().toJSON()])
            .sort((a, b) => a[1].width - b[1].width)"""))

    def click(self, box):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)


def use_comparison(browser):
    gone = "[...document.querySelectorAll('.frame')].find(frame => frame.textContent == 'second')"
    assert browser.frames()["second"]["width"] > 100
    assert browser.evaluate(f"{gone}.title").endswith(" 0 samples (0.0%) after: second")
    assert browser.evaluate(f"{gone}.style.getPropertyValue('--color')").startswith("hsl(212 85%")


def use_profile(browser, name):
    whole = browser.frames()
    rising = [whole[frame]["y"] for frame in ("all", "stacks", "_start", "main", name)]
    assert rising == sorted(rising, reverse=True), rising
    assert whole["spin"]["width"] + whole[name]["width"] <= whole["all"]["width"] + 1

    browser.click(whole[name])
    zoomed = browser.frames()
    assert abs(zoomed[name]["width"] - whole["all"]["width"]) < 1 and "spin" not in zoomed
    browser.press("Escape")
    assert browser.frames() == whole

    browser.press("/")
    browser.call("Input.insertText", text="^sp.n$")
    assert list(browser.frames(".match")) == ["spin"]
    share = float(browser.evaluate("document.getElementById('matched').textContent").split("%")[0])
    assert abs(share - 100 * whole["spin"]["width"] / whole["all"]["width"]) < 1, share


def main(page, screenshot, name=None):
    browser = Browser()
    browser.open(page)
    Path(screenshot).write_bytes(base64.b64decode(browser.call("Page.captureScreenshot")["data"]))
    if name:
        use_profile(browser, name)
    else:
        use_comparison(browser)
    assert browser.evaluate("window.injected === undefined && !document.querySelector('img')")
    assert not browser.seen("Runtime.exceptionThrown")
    assert len(browser.seen("Network.requestWillBeSent")) == 1, "the page is not self-contained"
    browser.session = {}
    browser.call("Browser.close")
    browser.process.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
