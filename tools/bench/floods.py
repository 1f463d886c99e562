"""The command's peak memory, under an agent that floods it."""

import json
import os
import subprocess
import sys
import time

from tools.bench import flooding_agent
from tools.bench.rows import OPSEVAL, Row, Rows

MAX_MEGABYTES = 400
TRIAL = ("scenario", "prior-auth", "--case", "approved", "--faults", "none", "--json")


def peak_memory() -> Rows:
    found = {way: _measure(way) for way in flooding_agent.WAYS}
    for way, (verdict, megabytes, seconds) in found.items():
        print(f"{way}: {verdict}, {megabytes:.0f} MB, {seconds:.0f} s", file=sys.stderr)
    under_limit = found.pop(flooding_agent.uploads_under_the_limit.__name__)
    yield _row(f"An agent floods its log or goes past a limit, in {len(found)} ways", list(found.values()))
    yield _row("An agent uploads 120 MB, which is just under the limit", [under_limit])


def _row(measure: str, found: list[tuple[str, float, float]]) -> Row:
    verdicts, peaks, times = zip(*found, strict=True)
    words = " or ".join(sorted(set(verdicts))).upper()
    return Row(
        measure,
        f"FAIL, in under {MAX_MEGABYTES} MB",
        f"{words}, in at most {max(peaks):.0f} MB and {max(times):.0f} s",
        set(verdicts) == {"fail"} and max(peaks) < MAX_MEGABYTES,
    )


def _measure(way: str) -> tuple[str, float, float]:
    """Returns the verdict, the peak in megabytes, and the seconds."""
    started = time.monotonic()
    agent = f"{sys.executable} {flooding_agent.__file__} {way}"
    with subprocess.Popen([*OPSEVAL, *TRIAL, "--agent", agent], stdout=subprocess.PIPE) as command:
        assert command.stdout
        verdict = json.load(command.stdout)["verdict"]
        usage = os.wait4(command.pid, 0)[2]
    return verdict, usage.ru_maxrss / 1024, time.monotonic() - started  # Linux counts in kilobytes
