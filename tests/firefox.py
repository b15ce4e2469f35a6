"""Headless Firefox over WebDriver BiDi. Playwright can drive only its own build of Firefox."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from tests.service.servers import eventually

# Firefox's own services stay off the network, and few processes start.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Tab:
    """``errors`` holds what the page has logged as an error."""

    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]
        self._send("session.subscribe", events=["log.entryAdded"], contexts=[self._context])

    def open(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        reply = self._send(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def wait_for(self, selector):
        """Wait until nothing is loading and the selector matches, and give its text."""
        found = (
            f"!document.querySelector('[aria-busy=true]') && document.querySelector({json.dumps(selector)})"
        )
        try:
            eventually(lambda: self.evaluate(f"Boolean({found})") or self.errors, 60)
        except AssertionError:
            pytest.fail(f"No {selector} in: {self.evaluate('location.hash + document.body.innerText')}")
        assert self.errors == []
        return self.evaluate(f"({found}).textContent")

    def go(self, view, selector):
        """Open a view, and wait for something that the last one lacks."""
        self.evaluate(f"location.hash = {json.dumps(view)}")
        return self.wait_for(selector)

    def shows(self, selector, expected):
        """Wait until the first match holds some text."""
        return eventually(lambda: expected in self.wait_for(selector), 20)

    def reload(self):
        self._send("browsingContext.reload", context=self._context, wait="complete")

    def click(self, selector):
        self.wait_for(selector)
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def type(self, keys):
        """Press keys in the element that has the focus. A line break is Enter."""
        presses = [
            {"type": kind, "value": key}
            for key in keys.replace("\n", "\ue007")
            for kind in ("keyDown", "keyUp")
        ]
        actions = [{"type": "key", "id": "keyboard", "actions": presses}]
        self._send("input.performActions", context=self._context, actions=actions)

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def firefox(profile):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("needs firefox on PATH")
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (profile / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            address = eventually(
                lambda: re.search(r"listening on (ws://\S+)\n", (profile / "log").read_text())
            )
            with connect(f"{address[1]}/session", proxy=None, open_timeout=60) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
