"""The Python API."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, ValidationError

from opseval.agents import attach
from opseval.core.config import Config, load_config
from opseval.core.errors import UsageError
from opseval.core.models import Frozen, first_problem
from opseval.engine.plan import Conditions, parse_now
from opseval.proxy.model.access import model_access
from opseval.proxy.profile import load_profile
from opseval.reports.plain import plain
from opseval.runs.requests import Selection, scenario_request
from opseval.runs.run import PreparedRun
from opseval.runs.stored import Run
from opseval.store.store import Store

__all__ = ["Result", "UsageError", "run"]
Names = str | Sequence[str | int]


@dataclass(frozen=True)
class Result:
    """A finished run. It is true if the run passed, and `str` gives its findings."""

    verdict: Literal["pass", "fail", "inconclusive"]
    data: dict[str, Any] = field(repr=False)  # what --json prints
    _text: str

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<opseval.Result {self._text.partition(chr(10))[0]}>"


class _RunArguments(Frozen):
    """The arguments of `run` whose types and ranges are checked."""

    agent: str
    trials: int = Field(ge=1)
    seed: int
    concurrency: int | None = Field(ge=1)
    time_limit: float = Field(gt=0)
    pace: Literal["fast", "real"] | None
    wire: Literal["socket", "memory"]


def run(
    scenario: str | os.PathLike[str],
    *,
    agent: str | None = None,
    faults: Names | None = None,
    case: Names | None = None,
    systems: Names | None = None,
    trials: int = 1,
    seed: int = 0,
    now: datetime | str | None = None,
    proxy: str = "default",
    pace: Literal["fast", "real"] | None = None,
    wire: Literal["socket", "memory"] = "socket",
    concurrency: int | None = None,
    time_limit: float = 1800,
    store: str | os.PathLike[str] | None = None,
    model_url: str | None = None,
) -> Result:
    """Runs a scenario as `opseval scenario` does, with one set of faults, and prints nothing.

    It raises UsageError where the command would exit with 2. In async code, call it by `asyncio.to_thread`.
    """
    config = load_config()
    if agent is None:
        agent = os.environ.get("OPSEVAL_AGENT") or config.flags.get("agent", "reference")
    try:
        given = _RunArguments(
            agent=agent,
            trials=trials,
            seed=seed,
            concurrency=concurrency,
            time_limit=time_limit,
            pace=pace,
            wire=wire,
        )
    except ValidationError as error:
        raise UsageError(first_problem(error)) from None
    selection = Selection([joined(faults) or "none"], joined(case), joined(systems), given.trials, given.seed)
    kept = "usage" if str(_default("model-record", config)).strip().lower() == "usage" else "all"
    model = model_access(model_url or _default("model-url", config), config.prices, kept)  # type: ignore[arg-type]
    attached = attach(given.agent, config, is_model_proxied=model is not None)
    conditions = Conditions(
        parse_now(str(now) if now else None),
        wire,
        given.time_limit,
        profile=load_profile(proxy, pace),
        model=model,
    )
    prepared = PreparedRun(
        scenario_request(os.fspath(scenario), selection),
        attached,
        conditions.suited_to(attached, given.concurrency),
    )
    finished = execute(prepared, Store(os.fspath(store) if store else None, to_write=True))
    return result_of(finished)


def _default(flag: str, config: Config) -> str | None:
    """Returns what the environment, or else `opseval.toml`, gives a flag."""
    key = flag.replace("-", "_")
    return os.environ.get(f"OPSEVAL_{key.upper()}") or config.flags.get(flag) or config.flags.get(key)


def joined(names: Names | None) -> str | None:
    """Returns names as a flag takes them, with commas between."""
    if names is None:
        return None
    return ",".join(map(str, names)) if isinstance(names, list | tuple) else str(names)


def execute(prepared: PreparedRun, store: Store) -> Run:
    return asyncio.run(prepared.execute(store, prepared.begin(store)))


def result_of(finished: Run, *, with_commands: bool = True) -> Result:
    result = finished.result
    return Result(
        result.verdict, result.model_dump(mode="json"), plain(finished, with_commands=with_commands)
    )
