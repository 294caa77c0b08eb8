"""The main uses of the page in Firefox, through Marionette. flame.bats writes the pages."""
import json
import socket
import subprocess
import time
import unittest
from pathlib import Path
from typing import Any

PATIENCE_S = 120
PREFERENCES = {
    "marionette.port": 0,
    # Whatever Firefox would fetch for itself goes to a closed port on loopback.
    "network.proxy.type": 1, "network.proxy.http": "127.0.0.1", "network.proxy.http_port": 1,
    "network.proxy.ssl": "127.0.0.1", "network.proxy.ssl_port": 1,
    "network.proxy.failover_direct": False, "network.dns.disabled": True,
}
ENTER = "\ue007"


class Firefox:
    def __init__(self) -> None:
        profile = Path("firefox-profile")
        profile.mkdir()
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        unittest.addModuleCleanup(self.close)
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + PATIENCE_S
        while not (port.exists() and port.read_text()) and time.monotonic() < deadline:
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE_S) as server:
            self.stream = server.makefile("rwb")
        self.receive()
        self.call("NewSession")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()

    def receive(self) -> Any:
        size = b""
        while (byte := self.stream.read(1)) not in (b":", b""):
            size += byte
        return json.loads(self.stream.read(int(size)))

    def call(self, command: str, **parameters: Any) -> Any:
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise OSError(error["message"])
        return result.get("value") if isinstance(result, dict) else result

    def evaluate(self, script: str) -> Any:
        return self.call("ExecuteScript", script=f"return {script}", args=[])

    def text(self, selector: str) -> str:
        shown = self.evaluate(f"document.querySelector('{selector}')?.innerText")
        return " ".join((shown or "").split())

    def open(self, name: str, fragment: str = "") -> None:
        # Navigate may return early if the URL has a fragment, and the old page must not answer.
        self.call("Navigate", url="about:blank")
        self.call("Navigate", url=Path(name).resolve().as_uri() + fragment)
        deadline = time.monotonic() + PATIENCE_S
        while not self.text("#summary") and time.monotonic() < deadline:
            time.sleep(0.02)

    def click_box(self, row: int, across: float) -> None:
        area = self.evaluate("document.querySelector('#extent').getBoundingClientRect().toJSON()")
        x, y = area["x"] + across * area["width"], area["y"] + 20 * row + 10
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
            {"type": "pointerMove", "x": int(x), "y": int(y)},
            {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]}])
        self.call("ReleaseActions")

    def type(self, keys: str) -> None:
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]}])


tab = Firefox()


class Page(unittest.TestCase):
    def test_a_click_zooms_and_its_link_fits_another_export(self) -> None:
        tab.open("known.html")
        tab.click_box(2, 0.6)
        self.assertEqual(tab.text("#chips"), "in parse")
        deadline = time.monotonic() + PATIENCE_S
        while not (fragment := tab.evaluate("location.hash")) and time.monotonic() < deadline:
            time.sleep(0.02)
        tab.open("later.html", fragment)
        self.assertEqual((tab.text("#chips"), tab.text("#notice")), ("in parse", ""))

    def test_search_takes_text_and_goes_to_a_match(self) -> None:
        tab.open("names.html")
        self.assertIn("Catalog::reindex", tab.text("#panel"))
        tab.type("/operator()" + ENTER)
        self.assertEqual(tab.text("#chips"), "in Less::operator()(int)")

    def test_the_panel_has_changes_and_unpruned_costs(self) -> None:
        tab.open("diff.html")
        self.assertIn("grows 5.00 s → 5.40 s, +8.0%", tab.text("#panel"))
        tab.open("pruned.html")
        self.assertIn("heavy 50.0% parse 30.0% alloc 20.0%", tab.text("#panel"))

    def test_narrower_boxes_open(self) -> None:
        tab.open("wide.html")
        tab.click_box(2, 0.9)
        self.assertEqual(tab.text("#chips"), "in main narrower boxes")


if __name__ == "__main__":
    unittest.main()
