"""timeline.py PAGE SCREENSHOT: uses the page of page.sh in Chromium as a person would."""

import base64
import sys
from pathlib import Path

from page import Browser

ODD_NAME = "</script><img src=x onerror=injected=1>"


def texts(browser, selector):
    return browser.evaluate(
        f"[...document.querySelectorAll('{selector}')].map(each => each.textContent.trim())")


def wheel(browser, box, amount):
    browser.call("Input.dispatchMouseEvent", type="mouseWheel", x=box["x"], y=box["y"] + 5,
                 deltaX=0, deltaY=amount)
    browser.call("Runtime.evaluate", expression="new Promise(requestAnimationFrame)",
                 awaitPromise=True)


browser = Browser()
browser.open(sys.argv[1])
assert len(texts(browser, "h2")) == 2
whole = browser.frames(".call")
assert whole["serve"]["y"] < whole["handle"]["y"] < whole[ODD_NAME]["y"], whole

browser.click(whole["handle"])
ran, others = texts(browser, ".line.ran"), texts(browser, ".line:not(.ran)")
assert 'rare(); /* </script><!--<img src=x onerror="injected=1"> */' in ran, ran
assert "sink--; /* the usual way */" in others, others
Path(sys.argv[2]).write_bytes(base64.b64decode(browser.call("Page.captureScreenshot")["data"]))

# The quick calls come apart as the wheel zooms in on them.
for _ in range(40):
    if texts(browser, ".call").count("handle") > 5:
        break
    wheel(browser, browser.frames(".call")["serve"], -400)
quick = browser.evaluate("""[...document.querySelectorAll(".call")]
    .filter(box => box.textContent == "handle" && box.call.length < 1e7)
    .map(box => box.getBoundingClientRect().toJSON())""")
browser.click(quick[1])
assert "sink--; /* the usual way */" in texts(browser, ".line.ran")
browser.click(browser.frames("#reset")["Show all"])
assert browser.frames(".call")["serve"]["width"] == whole["serve"]["width"]

assert browser.evaluate("typeof injected") == "undefined"
assert not browser.seen("Runtime.exceptionThrown")
assert len(browser.seen("Network.requestWillBeSent")) == 1
browser.session = {}
browser.call("Browser.close")
browser.process.wait()
