"""A benchmark's figures, as the plug-in that has benchmarks gives them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from opseval.core.registry import registry
from opseval.core.results import Benchmark, RunResult, TrialResult
from opseval.reports.tables import Table
from opseval.store.plans import BenchmarkPlan


class BenchmarkSummary(Protocol):
    """How a plug-in sums up the runs of its benchmarks."""

    def figures(self, plan: BenchmarkPlan, trials: Sequence[TrialResult]) -> Benchmark: ...

    def notes(self, trials: Sequence[TrialResult]) -> Iterable[str]: ...

    def tables(self, figures: Benchmark) -> Iterator[Table]: ...


def benchmark(result: RunResult) -> Iterator[Table]:
    """Yields the tables of a benchmark's run."""
    summary = result.benchmark and registry().first(lambda each: each.benchmarks)
    if result.benchmark and summary:
        yield from summary.tables(result.benchmark)
