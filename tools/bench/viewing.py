"""`opseval view` in Chromium, on the last run in the store."""

import shutil
import statistics
import subprocess
import time

from playwright.sync_api import Browser, sync_playwright

from tools.bench.rows import OPSEVAL, Row, Rows

ROUNDS = 3


def opening(what: str) -> Rows:
    measure = f"`opseval view` opens {what}"
    chromium = shutil.which("chromium")
    if chromium is None:
        yield Row(measure, "under 2 s", "not run, with no chromium on PATH")
        return
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        rounds = [_seconds(browser) for _ in range(ROUNDS)]
    page, trial, rows = map(statistics.median, zip(*rounds, strict=True))
    found = f"{page:.1f} s; a trial in {trial:.1f} s more; the list is whole after {rows:.0f} s"
    yield Row(measure, "under 2 s", found, page < 2)


def _seconds(browser: Browser) -> tuple[float, float, float]:
    """Returns how long a new server takes to show the first rows, a trial's timeline, and all the rows."""
    with subprocess.Popen(
        [*OPSEVAL, "view", "last", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            tab = browser.new_page()
            started = time.monotonic()
            tab.goto(url)
            tab.wait_for_selector("#rows a")
            opened = time.monotonic()
            tab.click("#rows a")
            tab.wait_for_selector(".timeline")
            clicked = time.monotonic()
            tab.wait_for_selector("#trials[aria-busy=false]", state="attached", timeout=120_000)
            whole = time.monotonic()
            tab.close()
        finally:
            server.kill()
    return opened - started, clicked - opened, whole - started
