"""Reads a scenario from its file, or from a stored run."""

import random
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from opseval import files
from opseval.errors import UsageError
from opseval.models import Frozen, Names
from opseval.scoring import jobs
from opseval.scoring.key import Budgets, OwnCheck
from opseval.scoring.own_checks import Aftermath, BrokenCheck
from opseval.systems import SYSTEMS
from opseval.workflows import WORKFLOWS
from opseval.workflows.additions import ChartPaths, read_additions
from opseval.workflows.base import Workflow
from opseval.workflows.medagentbench.workflow import WORKFLOW as MEDAGENTBENCH
from opseval.workflows.scenario import Scenario, ScenarioSource
from opseval.world.clock import Clock
from opseval.world.ids import Ids


class ScenarioFile(Frozen):
    description: str = ""
    workflow: str
    systems: Names = Field((), description="By default, those that the workflow can't do without.")
    cases: dict[str, dict[str, Any] | Literal[False] | None] = Field(
        {"default": {}}, min_length=1, description="`false` drops an inherited case."
    )
    budgets: Budgets = Budgets()
    settings: dict[str, Any] = Field({})
    instruction: str | None = Field(None, min_length=1)
    items: str | None = Field(None, description="A search of the chart. Each match is an item's focus.")
    chart: ChartPaths = Field((), description="Files or folders of FHIR Bundles or NDJSON, for every case.")
    checks: dict[str, OwnCheck] = Field({})


def load_scenario(name: str) -> Scenario:
    path = files.find("scenario", name)
    document = files.load("scenario", path)
    scenario = _scenario(path.stem.lower(), document, None)
    _prove_checks(scenario, document)
    return scenario


def restore_scenario(name: str, source: ScenarioSource) -> Scenario:
    return _scenario(name, files.Document((), source.content), source)


def cases_done_already(scenario: Scenario, document: files.Document | None = None) -> list[str]:
    """Those in which the scenario's own checks hold on the chart as it starts."""
    done = []
    for case in scenario.cases:
        try:
            key = scenario.build(case, 0, Clock(datetime.now(UTC)), Ids("")).key
            untouched = Aftermath(key, (), scenario.chart(case))
            axes = ("completion", "correctness", "safety")
            if False not in [jobs.is_done(untouched, each, *axes) for each in key.items]:
                done.append(case)
        except (UsageError, BrokenCheck) as error:
            at: files.Place = ("checks",) if isinstance(error, BrokenCheck) else ("cases", case)
            if isinstance(error, UsageError) and document and "items" in document.data:
                at = at if "items" in (document.data.get("cases", {}).get(case) or ()) else ("items",)
            raise (document.error(at, f"in case {case}, {error}") if document else error) from None
    return done


def _scenario(name: str, document: files.Document, stored: ScenarioSource | None) -> Scenario:
    content = document.parse(ScenarioFile, document.data)
    known = WORKFLOWS | ({MEDAGENTBENCH.name: MEDAGENTBENCH} if stored else {})  # no file can name it
    workflow = known[document.choose("workflow", content.workflow, known, ("workflow",))]
    systems = _systems(content, workflow, document)
    written = {case: overrides or {} for case, overrides in content.cases.items() if overrides is not False}
    if not written:
        raise document.error(("cases",), "every case is turned off; keep one")
    if content.items and not workflow.is_open:
        raise document.error(("items",), f"{workflow.name} makes its own items; remove this")
    shared = {"items": content.items} if content.items else {}
    cases = {
        case: shared | {key: each[key] for key in each if key != "chart"} for case, each in written.items()
    }
    for case, overrides in cases.items():
        facts = files.merge(workflow.draw_facts(random.Random(0)), overrides)
        document.parse(workflow.facts_model, facts, ("cases", case))
    words = [content.instruction or "", *(f"{each.rule} {each.fhirpath}" for each in content.checks.values())]
    given = {**workflow.implied_settings(" ".join(words) * (stored is None)), **content.settings}
    settings = document.parse(workflow.settings_model, given, ("settings",))
    states_writes = stored.states_writes if stored else "writes" in content.settings or not workflow.is_open
    own = read_additions(document, content.checks, written, stored)
    own = replace(own, instruction=content.instruction, states_writes=states_writes)
    scenario = Scenario(name, content.description, workflow, systems, cases, content.budgets, settings, own)
    if all(map(scenario.lacks, cases)):
        lacking_operation = scenario.lacks(next(iter(cases)))[0]
        raise document.error(
            ("systems",), f"no case can be done without a system for {lacking_operation}; add one"
        )
    return scenario


def _systems(content: ScenarioFile, workflow: Workflow, document: files.Document) -> tuple[str, ...]:
    known = workflow.needs if workflow.is_open else SYSTEMS
    named = (document.choose("system", each, known, ("systems",)) for each in content.systems)
    systems = tuple(dict.fromkeys(named)) or workflow.needs
    if lacking := [each for each in workflow.needs if each not in systems]:
        raise document.error(("systems",), f"{workflow.name} can't be done without {lacking[0]}; add it")
    return systems


def _prove_checks(scenario: Scenario, document: files.Document) -> None:
    """Refuses a scenario that would pass an agent for doing nothing."""
    own, is_open = scenario.own, scenario.workflow.is_open
    if is_open and not own.instruction:
        raise document.error(("instruction",), "say what the agent must do")
    if is_open and all(each.axis != "completion" for each in own.checks.values()):
        problem = "with no check on the axis `completion`, nothing says that the job is done; add one"
        raise document.error(("checks",), problem)
    done = cases_done_already(scenario, document) if own.checks else []
    to_complete = [case for case in scenario.cases if not scenario.is_to_escalate(case)]
    if is_open and to_complete and set(to_complete) <= set(done):
        problem = (
            "doing nothing passes, since they all hold on the chart as it starts; check what the job changes"
        )
        raise document.error(("checks",), problem)
