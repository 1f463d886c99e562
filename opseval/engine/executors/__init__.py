"""Where trials run: in this process, in worker processes, or on Dask. Only the coordinator saves."""

from contextlib import AbstractAsyncContextManager

from opseval.agents.base import Agent
from opseval.engine.executors.base import Executor
from opseval.engine.executors.local import locally
from opseval.engine.executors.messages import WorkerSetup
from opseval.engine.executors.processes import in_processes
from opseval.engine.plan import Conditions
from opseval.store.records import RunPlan


def executing(
    run_id: str, plan: RunPlan, agent: Agent, conditions: Conditions
) -> AbstractAsyncContextManager[Executor]:
    """Returns a context manager that opens the executor that the conditions ask for."""
    if conditions.cluster:
        from opseval.engine.executors.cluster import on_cluster

        return on_cluster(WorkerSetup.of(run_id, plan, agent, conditions), agent.is_built_in)
    if conditions.workers > 1:
        return in_processes(WorkerSetup.of(run_id, plan, agent, conditions))
    return locally(run_id, agent, conditions)
