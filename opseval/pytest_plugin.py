"""The `opseval_trial` fixture. Every pytest run loads this, so the engine is imported on first use."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from opseval.agents.base import Agent
    from opseval.api import Names, Result
    from opseval.runs.requests import Selection
    from opseval.runs.run import PreparedRun


@dataclass
class Trial:
    """What an `opseval_trial` block is given: the task, a way to report, and later the result."""

    task: dict[str, Any]
    report: Callable[[object], None]
    result: "Result | None" = None  # once the block has ended


@pytest.fixture
def opseval_trial() -> Callable[..., AbstractContextManager[Trial]]:
    """A block in which httpx reaches a faulted world, with no sockets. It fails with the findings."""
    return _trial


@contextmanager
def _trial(
    scenario: str | os.PathLike[str],
    *,
    case: str | None = None,
    faults: "Names | None" = None,
    systems: "Names | None" = None,
    seed: int = 0,
    now: str | None = None,
    proxy: str = "default",
    check: bool = True,
) -> Iterator[Trial]:
    __tracebackhide__ = True
    try:
        import respx
    except ImportError:
        pytest.fail("opseval_trial needs respx; pip install respx", pytrace=False)
    from opseval import api
    from opseval.agents.in_process import InProcessAgent
    from opseval.core.config import load_config
    from opseval.proxy.memory import ORIGINS
    from opseval.runs.requests import Selection
    from opseval.store.store import Store

    load_config()  # for the plug-ins that it names
    selection = Selection([api.joined(faults) or "none"], case, api.joined(systems), first_seed=seed)
    agent = InProcessAgent()
    prepared = _prepare(os.fspath(scenario), selection, agent, now, proxy)

    def engine() -> "Result":
        finished = api.execute(prepared, Store("sqlite://", to_write=True))
        return api.result_of(finished, with_commands=False)

    router = respx.mock(assert_all_called=False)
    for origin in (ORIGINS.systems, ORIGINS.elsewhere):
        router.route(url__startswith=origin).mock(side_effect=agent.send)
    router.route().pass_through()  # such as the agent's calls to its model
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(engine)
        either: list[Future[Any]] = [running, agent.started]
        try:
            wait(either, return_when=FIRST_COMPLETED)
            if not agent.started.done():
                pytest.fail(str(running.result()), pytrace=False)
            with router:
                trial = Trial(agent.task, agent.report)
                yield trial
        finally:
            agent.finished.set_result(None)
        trial.result = running.result()
    if check and not trial.result:
        pytest.fail(str(trial.result), pytrace=False)


def _prepare(
    scenario: str, selection: "Selection", agent: "Agent", now: str | None, proxy: str
) -> "PreparedRun":
    """Returns a run of one trial, on the memory wire."""
    __tracebackhide__ = True
    from opseval.core.errors import UsageError
    from opseval.engine.plan import Conditions, parse_now
    from opseval.proxy.profile import load_profile
    from opseval.runs.requests import scenario_request
    from opseval.runs.run import PreparedRun

    run_request = scenario_request(scenario, selection)
    profile = load_profile(proxy)
    if selection.cases and len(run_request.trials) > 1:
        raise UsageError("a block is one trial; give one case, and parametrize the test")
    if profile.toxiproxy:
        raise UsageError("Toxiproxy needs sockets; use opseval.run")
    conditions = Conditions(parse_now(now), "memory", None, profile=profile, reruns=0)
    return PreparedRun(replace(run_request, trials=run_request.trials[:1]), agent, conditions)
