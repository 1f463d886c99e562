"""A benchmark's figures, as the plug-in that has benchmarks gives them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from opseval.core.registry import registry
from opseval.core.results import Benchmark, RunResult, TrialResult
from opseval.reports.tables import Table
from opseval.store.plans import BenchmarkPlan


class BenchmarkSummary(Protocol):
    """A plug-in's way to sum up the runs of its benchmarks."""

    def figures(self, plan: BenchmarkPlan, trials: Sequence[TrialResult]) -> Benchmark: ...

    def notes(self, trials: Sequence[TrialResult]) -> Iterable[str]: ...

    def tables(self, figures: Benchmark) -> Iterator[Table]: ...


def benchmark(result: RunResult) -> Iterator[Table]:
    """Yields the tables of a benchmark's run."""
    if not result.benchmark:
        return
    summary = registry().first(lambda each: each.benchmarks)
    if summary:
        yield from summary.tables(result.benchmark)
