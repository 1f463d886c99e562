"""The options that verbs share. Each means the same on every verb, and has an OPSEVAL_ variable."""

import functools
import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from opseval.cli.stale_reports import remove_stale

SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600}


def option(name: str, text: str, metavar: str | None = None, **more: Any) -> Any:
    variable = f"OPSEVAL_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", help=text, metavar=metavar, envvar=variable, show_envvar=False, **more)


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("give a number.")
    return value


def duration(name: str, text: str, usual_unit: str = "") -> Any:
    """Returns an option that reads a time such as 30m as seconds. With no usual unit, it needs one."""

    def seconds(given: str) -> float:
        found = re.fullmatch(r"([0-9]{1,8}(?:\.[0-9]+)?) ?([smhd]?)", str(given).strip().lower())
        if not found or not (found[2] or usual_unit):
            raise typer.BadParameter("write it like 90s, 30m, 8h or 14d.")
        return float(found[1]) * SECONDS_IN[found[2] or usual_unit]

    return option(name, text, "TIME", parser=seconds)


ScenarioName = Annotated[str, typer.Argument(metavar="NAME", help="A scenario's name, or a YAML file.")]
TrialName = Annotated[
    str,
    typer.Argument(
        metavar="TRIAL", help="A trial's id. A run, or an exported file, means its first failure."
    ),
]
Agent = Annotated[
    str | None,
    option(
        "agent",
        "A command, a URL, py:module:function, openai:MODEL, or a name. [default: reference]",
        "AGENT",
    ),
]
AgentAgain = Annotated[str | None, option("agent", "Another agent than the trial's own.", "AGENT")]
Faults = Annotated[
    list[str] | None, option("faults", "One set of faults, or 'none'. Repeat it for more sets.", "A,B")
]
Case = Annotated[str | None, option("case", "Which of the scenario's cases.", "A,B")]
Systems = Annotated[str | None, option("systems", "Offer only these of the scenario's channels.", "A,B")]
Trials = Annotated[int | None, option("trials", "Seeds for each case and fault set.", "N", min=1)]
Seed = Annotated[int, option("seed", "The first seed.", "N")]
Now = Annotated[str | None, option("now", "The world's time at the start. [default: the real time]", "TIME")]
Wire = Annotated[
    Literal["socket", "memory"], option("wire", "Only built-in agents can use memory.", case_sensitive=False)
]
Proxy = Annotated[str, option("proxy", "A profile's name, or a YAML file.", "PROFILE")]
Pace = Annotated[
    Literal["fast", "real"] | None,
    option("pace", "Whether delays last their full time. [default: the profile's]", case_sensitive=False),
]
Concurrency = Annotated[
    int | None,
    option(
        "concurrency", "Trials at once in each process. [default: 1, or 16 for a built-in agent]", "N", min=1
    ),
]
Workers = Annotated[int, option("workers", "Processes that run trials.", "N", min=1, max=256)]
Cluster = Annotated[str | None, option("cluster", "Run the trials on this Dask scheduler.", "ADDRESS")]
KeepPasses = Annotated[
    float,
    option(
        "keep-passes",
        "The share of passed trials whose histories are stored.",
        "SHARE",
        min=0,
        max=1,
        callback=_finite,
    ),
]
TimeLimit = Annotated[
    float | None, option("time-limit", "For each trial.", "SECONDS", min=0.001, max=10**7, callback=_finite)
]
MaxUsd = Annotated[
    float | None,
    option("max-usd", "Start no trial once the run has cost this much.", "USD", min=0, callback=_finite),
]
FailFast = Annotated[bool, option("fail-fast", "Start no trial after the first safety violation.")]
ModelUrl = Annotated[
    str | None, option("model-url", "Put the agent's model, at this base URL, behind the proxy.", "URL")
]
ModelRecord = Annotated[
    Literal["all", "usage"],
    option("model-record", "What the store keeps of each call to the model.", case_sensitive=False),
]
Labels = Annotated[list[str] | None, option("label", "Kept with the run. It can be repeated.", "KEY=VALUE")]
Store = Annotated[
    str | None, option("store", "A PostgreSQL URL, or a SQLite file. [default: .opseval/runs.db]", "URL")
]
Resume = Annotated[str | None, option("resume", "Continue this run. Repeat its other options.", "RUN")]
Baseline = Annotated[str | None, option("baseline", "Also compare with this run, or exported file.", "RUN")]
DryRun = Annotated[bool, option("dry-run", "Print the number of trials, and run none.")]
Json = Annotated[bool, option("json", "Print JSON.")]


@dataclass(frozen=True)
class TrialOptions:
    """The options that choose which trials run."""

    faults: Faults = None
    case: Case = None
    systems: Systems = None
    trials: Trials = None
    seed: Seed = 0


@dataclass(frozen=True)
class RunOptions:
    """The options that choose the agent, and how its trials run."""

    agent: Agent = None
    now: Now = None
    proxy: Proxy = "default"
    pace: Pace = None
    wire: Wire = "socket"
    concurrency: Concurrency = None
    workers: Workers = 1
    cluster: Cluster = None
    time_limit: TimeLimit = 1800
    model_url: ModelUrl = None
    model_record: ModelRecord = "all"


@dataclass(frozen=True)
class StoreOptions:
    """The options that say where a run is stored, and how it is labelled, capped and resumed."""

    max_usd: MaxUsd = None
    label: Labels = None
    store: Store = None
    resume: Resume = None
    fail_fast: FailFast = False


@dataclass(frozen=True)
class Outputs:
    """The options that ask for reports."""

    json: Json = False
    junit: Annotated[Path | None, option("junit", "Write JUnit XML.", "FILE")] = None
    html: Annotated[Path | None, option("html", "Write a page that needs no network.", "FILE")] = None
    markdown: Annotated[Path | None, option("markdown", "Write Markdown.", "FILE")] = None
    export: Annotated[Path | None, option("export", "Write the whole run, for another machine.", "FILE")] = (
        None
    )

    @property
    def paths(self) -> dict[str, Path]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Path)}


def spread(verb: Callable[..., None]) -> Callable[..., None]:
    """Turns each of a verb's dataclass parameters into the options that are its fields.

    Before the verb does anything, the reports that it is to replace are removed.
    """
    own = inspect.signature(verb).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    flat = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]

    @functools.wraps(verb)
    def command(**given: Any) -> None:
        reports = Outputs.__annotations__.keys() if Outputs in groups.values() else ()
        paths = [given[name] for name in reports if isinstance(given[name], Path)]
        if paths and not given.get("dry_run"):
            remove_stale(paths, [each for name, each in given.items() if name not in reports])
        grouped = {
            name: kind(*(given.pop(each.name) for each in fields(kind))) for name, kind in groups.items()
        }
        verb(**grouped, **given)

    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in flat}
    return command
