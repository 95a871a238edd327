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

# A quick call comes out of its crowd as the wheel zooms in on it.
browser.evaluate("""!!(quick = lanes.flatMap(lane => lane.calls)
    .filter(call => call.name == "handle").sort((a, b) => a.length - b.length)[70])""")
AIM = """byId("axis").getBoundingClientRect().left +
    byId("axis").clientWidth * (quick.start + quick.length / 2 - from) / (to - from)"""
BOX = """[...document.querySelectorAll(".call")].find(box => box.call === quick)
    ?.getBoundingClientRect().toJSON() ?? { width: 0 }"""
for _ in range(40):
    if browser.evaluate(BOX)["width"] > 20:
        break
    wheel(browser, {"x": browser.evaluate(AIM), "y": whole["serve"]["y"]}, -400)
browser.click(browser.evaluate(BOX))
assert "sink--; /* the usual way */" in texts(browser, ".line.ran")
browser.click(browser.frames("#reset")["Show all"])
assert browser.frames(".call")["serve"]["width"] == whole["serve"]["width"]

assert browser.evaluate("typeof injected") == "undefined"
assert not browser.seen("Runtime.exceptionThrown")
assert len(browser.seen("Network.requestWillBeSent")) == 1
browser.session = {}
browser.call("Browser.close")
browser.process.wait()
