"""Drives headless Chromium on local files, as a user would, through its DevTools pipe."""
import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--remote-debugging-pipe", "--window-size=1400,900",
]
PATIENCE_S = 120  # generous, since it is reached only when something has failed
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
LOADED = """new Promise(done => {
    const look = () =>
        document.querySelector("#summary").textContent ? done() : setTimeout(look, 2);
    look();
})"""


class Chromium:
    """One tab. `problems` has the page's errors, and `requests` the addresses that it asked for."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="prof-chromium-")
        flags = [*FLAGS, f"--user-data-dir={self.folder}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # It takes commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *flags,
             "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.unread = b""
        self.calls = 0
        self.loads = 0
        self.session: dict[str, str] = {}
        self.problems: list[str] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.process.communicate(timeout=PATIENCE_S)  # it ends when its pipe does
        shutil.rmtree(self.folder, ignore_errors=True)

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE_S)[0]
            more = self.process.stdout.read(1 << 20) if ready else b""
            if not more:
                raise OSError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        is_error = method == "Log.entryAdded" and message["params"]["entry"]["level"] == "error"
        if is_error or method in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"):
            self.problems.append(str(message["params"]))
        elif method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self.loads += method == "Page.loadEventFired"
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        if "error" in message:
            raise OSError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise OSError(f"{script}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def open(self, path: Path, fragment: str = "") -> None:
        """Returns once the page has been drawn."""
        self.navigate("about:blank")
        self.navigate(path.resolve().as_uri() + fragment)
        if path.suffix == ".html":
            self.evaluate(LOADED)
        self.evaluate(NEXT_FRAME)

    def navigate(self, url: str) -> None:
        self.loads = 0
        self.call("Page.navigate", url=url)
        while not self.loads:
            self.receive()

    def texts(self, selector: str) -> list[str]:
        """What each matching element shows, with single spaces."""
        found = self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                              ".map(item => item.innerText ?? item.textContent)")
        return [" ".join(text.split()) for text in found]

    def area(self, selector: str, index: int = 0) -> dict[str, float]:
        return dict(self.evaluate(f"document.querySelectorAll({json.dumps(selector)})[{index}]"
                                  ".getBoundingClientRect().toJSON()"))

    def mouse(self, action: str, point: tuple[float, float], clicks: int = 1) -> None:
        """`action` is Moved, Pressed or Released."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=point[0], y=point[1],
                  **({} if action == "Moved" else {"button": "left", "clickCount": clicks}))

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.mouse("Pressed", start)
        self.mouse("Released", end)

    def click(self, selector: str, text: str = "") -> None:
        """Clicks the first matching element whose text starts with the given text."""
        index = [shown.startswith(text) for shown in self.texts(selector)].index(True)
        area = self.area(selector, index)
        middle = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
        self.drag(middle, middle)

    def press(self, key: str) -> None:
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def tap(self, point: tuple[float, float]) -> None:
        self.call("Input.dispatchTouchEvent", type="touchStart",
                  touchPoints=[{"x": point[0], "y": point[1]}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def box(self, row: int, across: float) -> tuple[float, float]:
        """The point in a row of the graph that is some fraction of its width from the left."""
        area = self.area("#extent")
        return area["x"] + across * area["width"], area["y"] + 20 * row + 10

    def moment(self, across: float) -> tuple[float, float]:
        area = self.area("#strip")
        return area["x"] + across * area["width"], area["y"] + 10

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
