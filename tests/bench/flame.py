"""The flame graph's page at 100,000 distinct stacks, in headless Chromium without a GPU."""
import contextlib
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import harness
from chromium import NEXT_FRAME, Chromium
from harness import ROOT, Options, measure, row, seconds, spread

STACKS = 100_000

# From before the page sees the last event of a gesture until its next frame has been painted.
STOPWATCH = f"""for (const kind of ["click", "input", "pointerup"])
    addEventListener(kind, () => {{
        const start = performance.now();
        window.redraw ??= {NEXT_FRAME}.then(() => (performance.now() - start) / 1000);
    }}, true)"""


def write_recording() -> None:
    compose = "build/tests/cli/compose"
    measure(["make", "-C", ROOT, compose])
    measure(["sh", "-c", '"$0" -B "$1" stacks "$2" | "$3" >prof.data', sys.executable,
             ROOT / "tests/cli/generate.py", str(STACKS), ROOT / compose])


def page_cpu(tab: Chromium) -> float:
    """The CPU time of the page's main thread, which other load disturbs less than wall time."""
    metrics = tab.call("Performance.getMetrics")["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


def use_page(tab: Chromium) -> dict[str, tuple[float, float]]:
    """The wait and the CPU time of each step."""
    tab.call("Performance.enable", timeDomain="threadTicks")
    start = time.monotonic()
    tab.open(Path("flame.html"))
    times = {"open": (time.monotonic() - start, page_cpu(tab))}
    tab.evaluate(STOPWATCH)

    def search() -> None:
        tab.press("/")
        tab.type("method12")

    gestures: dict[str, Callable[[], None]] = {
        "zoom in": lambda: tab.drag(tab.box(4, 0.1), tab.box(4, 0.1)),
        "zoom out": lambda: tab.drag(tab.box(0, 0.1), tab.box(0, 0.1)),
        "invert": lambda: tab.click("#invert"),
        "invert again": lambda: tab.click("#invert"),
        "group by a label": lambda: tab.click("h2 button"),
        "search": search,
        "choose a time": lambda: tab.drag(tab.moment(0.1), tab.moment(0.9)),
        "pick a label": lambda: tab.click(".value"),
        "reset": lambda: tab.click("#reset"),
    }
    for name, gesture in gestures.items():
        start = page_cpu(tab)
        gesture()
        wait = tab.evaluate("redraw.finally(() => window.redraw = null)")
        times[name] = wait, page_cpu(tab) - start
    if tab.problems:
        raise harness.Failure(tab.problems[0])
    return times


def run(options: Options) -> None:
    if not shutil.which("chromium"):
        raise harness.Skip("needs chromium")
    write_recording()
    exports, uses = [], []
    for _ in range(options.rounds):
        exports.append(measure([options.prof, "export", "-o", "flame.html"]).own_cpu)
        with contextlib.closing(Chromium()) as tab:
            uses.append(use_page(tab))
    size = harness.size(Path("flame.html").stat().st_size)
    harness.heading(f"{STACKS:,} stacks of 11 to 51 frames with two labels, in a page of {size}")
    row("export CPU time", spread(exports, seconds))
    for name in uses[0]:
        waits, cpu = zip(*(times[name] for times in uses))
        row(name, f"wait {spread(waits, seconds)}", f"CPU {spread(cpu, seconds)}")
