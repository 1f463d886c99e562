"""What the measures share."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

OPSEVAL = (sys.executable, "-m", "opseval")


class Row(NamedTuple):
    measure: str
    target: str
    found: str
    is_met: bool = True

    def __str__(self) -> str:
        return f"| {self.measure} | {self.target} | {self.found}{'' if self.is_met else ', **missed**'} |"


Rows = Iterator[Row]


def median_seconds(work: Callable[[], object], times: int) -> float:
    """After one try that warms up."""
    taken = []
    for _ in range(times + 1):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken[1:])
