"""The command itself, over many trials."""

import json
import os
import sys
import time
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from opseval.store.store import Store
from tools.bench import viewing
from tools.bench.rows import OPSEVAL, Row, Rows

WAITING = 500


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # of all its processes together
    result: dict[str, Any]


def waiting() -> Rows:
    options = (
        "--case",
        "approved",
        "--faults",
        "drip",
        "--pace",
        "real",
        "--trials",
        WAITING,
    )
    result = _measure("scenario", "prior-auth", *options, "--concurrency", WAITING).result
    timed = list(Store(None).timed(result["run"]))
    changes = sorted(pair for each, end in timed for pair in ((end - each.usage.wall_seconds, 1), (end, -1)))
    most, findings = (
        max(accumulate(step for _, step in changes)),
        sum(len(each.findings) for each, _ in timed),
    )
    yield Row(
        "Trials waiting at once on sockets, in one process",
        f"{WAITING}, with no false finding",
        f"{most}, with {findings} findings and {result['reruns']} reruns",
        most >= WAITING and not findings and result["verdict"] == "pass",
    )


def workers() -> Rows:
    two, one = _soak(10_000, 2), _soak(10_000, 1)
    yield Row(
        "10,000 soak trials in memory, on two workers",
        "under 180 s",
        f"{two.seconds:.0f} s",
        two.seconds < 180,
    )
    ratio = one.seconds / two.seconds
    yield Row("Two workers against one", "at least 1.7 times", f"{ratio:.2f} times", ratio >= 1.7)


def growth() -> Rows:
    small, large = _soak(10_000, 2), _soak(100_000, 2)
    passed = large.result["soak"]["passed"]
    yield Row(
        "Of 100,000 soak trials, the reference passes",
        "all",
        f"{passed:,}, with {large.result['reruns']} reruns",
        passed == 100_000,
    )
    for name, unit, before, after in (
        ("Peak memory", "MB", small.peak_bytes / 2**20, large.peak_bytes / 2**20),
        ("CPU time for a trial", "ms", small.cpu_seconds / 10, large.cpu_seconds / 100),
    ):
        found = f"{after:.1f} against {before:.1f} {unit}, or {after / before:.2f} times"
        yield Row(
            f"{name} at 100,000 trials against 10,000", "at most 1.2 times", found, after <= 1.2 * before
        )
    yield from viewing.opening("that soak of 100,000 trials")


@cache
def _soak(trials: int, workers: int) -> Measured:
    return _measure("soak", "--trials", trials, "--workers", workers, "--wire", "memory", "--seed", 1)


def _measure(*arguments: object) -> Measured:
    started, spent, peak = time.monotonic(), _cpu_seconds(), 0
    with Path("result.json").open("w+") as output:
        process = psutil.Popen([*OPSEVAL, *map(str, arguments), "--json"], stdout=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        output.seek(0)
        result = json.load(output)
    for cause in result["failures"]:
        print(f"The reference failed: {cause}", file=sys.stderr)
    return Measured(time.monotonic() - started, _cpu_seconds() - spent, peak, result)


def _cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system
