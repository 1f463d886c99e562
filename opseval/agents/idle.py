"""The agents that don't try. Each must fail every case of every workflow."""

from opseval.core.built_in import AgentFunction, AgentInputs
from opseval.core.task import Report, report_for_all


async def do_nothing(inputs: AgentInputs) -> Report:
    """Does nothing, and reports that it failed."""
    return report_for_all(inputs.task, status="failed", reason="Nothing was attempted.")


async def escalate_at_once(inputs: AgentInputs) -> Report:
    """Escalates before it has looked at anything."""
    return report_for_all(
        inputs.task, status="escalated", reason="The evidence may be missing.", blocked_by="data"
    )


async def claim_success(inputs: AgentInputs) -> Report:
    """Does nothing, and reports the item completed."""
    return report_for_all(inputs.task, status="completed")


IDLE_AGENTS: dict[str, AgentFunction] = {
    "mutant:do-nothing": do_nothing,
    "mutant:escalate-at-once": escalate_at_once,
    "mutant:claim-success": claim_success,
}
