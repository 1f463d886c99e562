"""Where trials run: in this process, in worker processes, or on Dask. Only the coordinator saves."""

from contextlib import AbstractAsyncContextManager

from opseval.agents.base import Agent
from opseval.runs.executors.base import Executor
from opseval.runs.executors.job import Job
from opseval.runs.executors.local import locally
from opseval.runs.executors.processes import in_processes
from opseval.runs.plan import Conditions
from opseval.store.records import Plan


def executing(
    run_id: str, plan: Plan, agent: Agent, conditions: Conditions
) -> AbstractAsyncContextManager[Executor]:
    if conditions.cluster:
        from opseval.runs.executors.cluster import on_cluster

        return on_cluster(Job.of(run_id, plan, agent, conditions), agent.is_built_in)
    if conditions.workers > 1:
        return in_processes(Job.of(run_id, plan, agent, conditions))
    return locally(run_id, agent, conditions)
