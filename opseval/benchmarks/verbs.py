"""The verb `opseval benchmark`."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from opseval.cli import options
from opseval.core.errors import UsageError, choose

if TYPE_CHECKING:
    from opseval.agents.base import Agent
    from opseval.runs.requests import Selection
    from opseval.runs.run import RunRequest

MODEL_CONCURRENCY = 8
Name = Annotated[str, typer.Argument(metavar="NAME", help="medagentbench, agentclinic or healthbench.")]
Limit = Annotated[int | None, options.option("limit", "Run only this many tasks.", "N", min=1)]


def _role(name: str, benchmark: str) -> Any:
    return options.option(name, f"For {benchmark}. [default: the agent]", "MODEL")


@dataclass(frozen=True)
class MedAgentOptions:
    """The options of MedAgentBench."""

    cohort: Annotated[
        Literal["small", "full"],
        options.option("cohort", "For medagentbench: its size.", case_sensitive=False),
    ] = "small"
    tasks: Annotated[Path | None, options.option("tasks", "The official task file.", "FILE")] = None
    fhir_url: Annotated[
        str | None, options.option("fhir-url", "Your copy of the official server.", "URL")
    ] = None
    protocol: Annotated[
        Literal["tools", "original"] | None,
        options.option("protocol", "How a model acts.", case_sensitive=False),
    ] = None
    prompt: Annotated[Path | None, options.option("prompt", "The original protocol's prompt.", "FILE")] = None
    functions: Annotated[Path | None, options.option("functions", "Its functions.", "FILE")] = None


@dataclass(frozen=True)
class GradedOptions:
    """The options of the two benchmarks that models grade."""

    cases: Annotated[Path | None, options.option("cases", "For agentclinic and healthbench.", "FILE")] = None
    grader: Annotated[str | None, _role("grader", "healthbench")] = None
    patient: Annotated[str | None, _role("patient", "agentclinic")] = None
    measurement: Annotated[str | None, _role("measurement", "agentclinic")] = None
    moderator: Annotated[str | None, _role("moderator", "agentclinic")] = None
    doctor_bias: Annotated[str | None, options.option("doctor-bias", "Such as recency.", "BIAS")] = None
    patient_bias: Annotated[str | None, options.option("patient-bias", "Such as self_diagnosis.", "BIAS")] = (
        None
    )
    images: Annotated[bool, options.option("images", "Show the doctor each case's image.")] = False


# The options that only some benchmarks take. None takes `systems`.
TAKES = {
    "medagentbench": {
        *(each.name for each in fields(MedAgentOptions)),
        "faults",
        "case",
        "proxy",
        "pace",
        "wire",
    },
    "agentclinic": {each.name for each in fields(GradedOptions)} - {"grader"} | {"now"},
    "healthbench": {"cases", "grader", "now"},
}


@options.spread
def benchmark(
    context: typer.Context,
    name: Name,
    limit: Limit = None,
    *,
    dry_run: options.DryRun = False,
    medagent: MedAgentOptions,
    graded: GradedOptions,
    run_options: options.RunOptions,
    trial_options: options.TrialOptions,
    store_options: options.StoreOptions,
    outputs: options.Outputs,
) -> None:
    """Run a clinical benchmark. With --faults, medagentbench runs both clean and faulted.

    Exit status: as for scenario. The two that models grade have no threshold, and exit with 0 once graded.
    """
    from opseval.agents.tool_loop import ToolLoop
    from opseval.benchmarks.medagentbench.protocol import OriginalProtocol
    from opseval.cli.running import chosen_agent, run_and_report, selection

    name = choose("benchmark", name, TAKES)
    for option in sorted({"systems"}.union(*TAKES.values()) - TAKES[name]):
        if _is_flagged(context, option):
            raise UsageError(f"{name} takes no --{option.replace('_', '-')}; leave it out")
    agent = chosen_agent(run_options)
    if name == "medagentbench":
        run_request, agent = _medagentbench(medagent, selection(trial_options), limit, agent)
    else:
        run_request = _graded(name, graded, selection(trial_options), limit, agent)
        run_options = replace(run_options, proxy="default")
    if isinstance(getattr(agent, "inner", agent), ToolLoop) and not agent.must_run_alone:
        run_options = replace(run_options, concurrency=run_options.concurrency or MODEL_CONCURRENCY)
    if name != "medagentbench" or isinstance(agent, OriginalProtocol):
        if any(_is_flagged(context, each) for each in ("workers", "cluster")):
            raise UsageError("this only waits for models, so it runs in one process; use --concurrency")
        run_options = replace(run_options, workers=1, cluster=None)
    run_and_report(run_request, run_options, store_options, outputs, dry_run=dry_run, agent=agent)


def _is_flagged(context: typer.Context, option: str) -> bool:
    """Whether an option was given on the command line, and not by a variable or a file."""
    return getattr(context.get_parameter_source(option), "name", "") == "COMMANDLINE"


def _medagentbench(
    given: MedAgentOptions, chosen: "Selection", limit: int | None, agent: "Agent"
) -> tuple["RunRequest", "Agent"]:
    """Returns the request, and the agent to run it with, which differs under the original protocol."""
    from opseval.agents import model_named
    from opseval.benchmarks.medagentbench import tasks
    from opseval.benchmarks.medagentbench.protocol import OriginalProtocol, Wording

    notes: tuple[str, ...] = ()
    if given.protocol == "original" or given.prompt or given.functions:
        if given.protocol == "tools":
            raise UsageError("--prompt and --functions are for --protocol original")
        words = Wording.read(given.prompt, given.functions)
        agent = OriginalProtocol(agent.name, model_named(agent.name, "--agent"), words)
        notes = (words.note,)
    run_request = tasks.run_request(chosen, limit, given.cohort, given.tasks, given.fhir_url)
    plan = run_request.benchmark
    if plan:
        plan = plan.model_copy(update={"has_own_protocol": bool(notes)})
    return replace(run_request, notes=run_request.notes + notes, benchmark=plan), agent


def _graded(
    name: str, given: GradedOptions, chosen: "Selection", limit: int | None, agent: "Agent"
) -> "RunRequest":
    from opseval.agents import model_named
    from opseval.benchmarks import agentclinic, healthbench

    if given.cases is None:
        raise UsageError(f"opseval ships none of {name}'s cases; give their file as --cases")
    first, *others = (
        ("responder", "grader")
        if name == "healthbench"
        else ("doctor", "patient", "measurement", "moderator")
    )
    models = {first: model_named(agent.name, "--agent")}
    models |= {role: model_named(getattr(given, role) or agent.name, f"--{role}") for role in others}
    if name == "healthbench":
        return healthbench.run_request(given.cases, limit, chosen, models)
    more = agentclinic.ClinicOptions(given.doctor_bias, given.patient_bias, given.images)
    return agentclinic.run_request(given.cases, limit, chosen, models, more)


VERBS = {"benchmark": benchmark}
