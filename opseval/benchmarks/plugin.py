"""Registers the clinical benchmarks."""

from collections.abc import Iterator, Sequence

from opseval.benchmarks.medagentbench.workflow import WORKFLOW
from opseval.benchmarks.summary import summarize
from opseval.benchmarks.tables import tables_of
from opseval.core.models import counted
from opseval.core.results import Benchmark, TrialResult
from opseval.plugin import Plugin
from opseval.reports.tables import Table
from opseval.store.plans import BenchmarkPlan


class ClinicalSummary:
    """The figures, notes and tables of a run of any of the three benchmarks."""

    def figures(self, plan: BenchmarkPlan, trials: Sequence[TrialResult]) -> Benchmark:
        return summarize(plan, trials)

    def notes(self, trials: Sequence[TrialResult]) -> Iterator[str]:
        if invalid := sum(bool(each.marks.get("invalid-fhir")) for each in trials):
            yield (
                f"In {counted(invalid, 'trial')} the agent sent the invalid FHIR that the original rules "
                "demand. Only this benchmark's server takes it."
            )

    def tables(self, figures: Benchmark) -> Iterator[Table]:
        return tables_of(figures)


PLUGIN = Plugin(workflows=(WORKFLOW,), benchmarks=ClinicalSummary())
