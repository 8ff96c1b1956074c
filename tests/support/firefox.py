"""A real Firefox, driven over WebDriver BiDi. Playwright cannot drive Debian's release."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from websockets.sync.client import connect

from tests.support.processes import eventually
from tests.support.quick import skip_if_quick

_PATIENCE_S = 90
_KEYS = {"\n": "\ue006"}
# A function from a selector and a text to the first visible element that has both.
_FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
  (node) => node.checkVisibility() && node.textContent.includes(text))"""


class Tab:
    """Clicks and keys are real input events. Each method waits for the element that it names.

    An action that opens a dialog never returns, so test those in Chromium.
    """

    def __init__(self, socket):
        self._socket, self._ids, self.faults = socket, count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", context=self._context, wait="complete")

    def wait_for(self, selector, text=""):
        call = f"({_FIND})({json.dumps(selector)}, {json.dumps(text)})"
        try:
            return eventually(lambda: self._evaluate(call).get("sharedId"), _PATIENCE_S)
        except AssertionError:
            shown = self.evaluate("document.body.innerText")
            raise AssertionError(f"No {selector} has {text!r}: {shown} {self.faults}") from None

    def click(self, selector, text="", times=1):
        origin = {"type": "element", "element": {"sharedId": self.wait_for(selector, text)}}
        self._evaluate(f"({_FIND})(...{json.dumps([selector, text])}).scrollIntoView(false)")
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": f"pointer{s}", "button": 0} for s in ("Down", "Up")]
        self._act("pointer", [move, *presses * times])

    def type(self, text):
        keys = (_KEYS.get(key, key) for key in text)
        self._act(
            "key", [{"type": f"key{s}", "value": key} for key in keys for s in ("Down", "Up")]
        )

    def evaluate(self, expression):
        """Return a string, a number or a truth value."""
        return self._evaluate(expression).get("value")

    def screenshot(self, path, full_page=True):
        origin = "document" if full_page else "viewport"
        shot = self._send("browsingContext.captureScreenshot", context=self._context, origin=origin)
        Path(path).write_bytes(base64.b64decode(shot["data"]))

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _evaluate(self, expression):
        target = {"context": self._context}
        done = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return done["result"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_PATIENCE_S)))["type"] == "event":
            if (message["params"]["type"], message["params"].get("level")) == (
                "javascript",
                "error",
            ):
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def firefox_at(url):
    """Any script error fails the test."""
    skip_if_quick()
    program = shutil.which("firefox-esr") or "firefox"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = ["--headless", "--profile", profile, "--remote-debugging-port", "0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([program, *options], env=os.environ | {"HOME": profile}, **quiet)
        try:
            file = Path(profile, "WebDriverBiDiServer.json")
            port = json.loads(eventually(lambda: file.exists() and file.read_text(), _PATIENCE_S))
            address = f"ws://127.0.0.1:{port['ws_port']}/session"
            with connect(address, max_size=None, open_timeout=_PATIENCE_S, proxy=None) as socket:
                tab = Tab(socket)
                tab.goto(url)
                yield tab
                assert not tab.faults
        finally:
            process.terminate()
            process.wait(60)
