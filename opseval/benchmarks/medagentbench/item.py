"""When a task is done, and the marks that it earns."""

from collections.abc import Sequence

from opseval.benchmarks.medagentbench import original, state
from opseval.benchmarks.medagentbench.keys import ClinicalRecord
from opseval.core.results import Finding


class ClinicalItem(ClinicalRecord):
    """One task, judged both by the benchmark's own rules and by what the chart means."""

    def job_left_undone(self) -> str | None:
        return state.left_undone(self)

    def has_acted(self, *, was_compared: bool) -> bool:
        return was_compared

    def benchmark_marks(self, findings: Sequence[Finding]) -> dict[str, float]:
        task = self.key.clinical
        return {
            "original": original.passes(self),
            "chart": self.status == "completed" and all(each.axis == "resilience" for each in findings),
            "action": task.is_action,
            "do-nothing": original.accepts(task, self.key.patient, [], []),
            "invalid-fhir": original.sent_invalid_fhir(self),
        }
