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
    found = [(way, *_measure(way)) for way in flooding_agent.WAYS]
    for way, verdict, megabytes, seconds in found:
        print(f"{way}: {verdict}, {megabytes:.0f} MB, {seconds:.0f} s", file=sys.stderr)
    _, verdicts, peaks, times = zip(*found, strict=True)
    yield Row(
        f"An agent floods opseval, in each of {len(found)} ways",
        f"all fail, in under {MAX_MEGABYTES} MB",
        f"{verdicts.count('fail')} fail, in at most {max(peaks):.0f} MB and {max(times):.0f} s",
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
