"""A scenario file: a workflow, its systems, its cases and its budgets."""

import random
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_jsonable_python

from opseval import files, task
from opseval.errors import choose
from opseval.formats.fhir import names
from opseval.history.operations import Operation
from opseval.models import Frozen, Names, digest, split_names
from opseval.scoring import rules
from opseval.scoring.key import Budgets
from opseval.systems import SYSTEMS
from opseval.workflows import WORKFLOWS
from opseval.workflows.base import Materials, Situation, Workflow, routes
from opseval.workflows.text import render
from opseval.world import codes
from opseval.world.clock import Clock
from opseval.world.ids import Ids
from opseval.world.options import Options


class ScenarioFile(Frozen):
    description: str = ""
    workflow: str
    systems: Names
    cases: dict[str, dict[str, Any] | Literal[False] | None] = Field(
        min_length=1
    )  # false drops an inherited one
    budgets: Budgets = Budgets()
    settings: dict[str, Any] = Field(default_factory=dict)


class ScenarioSource(Frozen):
    """What a stored run keeps of a scenario: enough to build its cases where its file is absent."""

    version: str
    content: dict[str, Any]

    def restore(self, name: str) -> "Scenario":
        return _scenario(name, files.Document((), self.content))


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    workflow: Workflow
    systems: tuple[str, ...]
    cases: dict[str, dict[str, Any]]
    budgets: Budgets
    settings: Options

    @cached_property
    def handbook(self) -> str:
        """The same for every case, so that it gives none away."""
        context = {"systems": self.systems, "settings": self.settings, "budgets": self.budgets}
        diagnoses = [each for each in codes.table().values() if each.kind == "diagnosis" and each.billable]
        return render(
            "handbook.md",
            job=self.workflow.job,
            diagnoses=diagnoses,
            names=names,
            rules=rules,
            task=task,
            **context,
        )

    @cached_property
    def source(self) -> ScenarioSource:
        content = {
            "workflow": self.workflow.name,
            "systems": list(self.systems),
            "cases": to_jsonable_python(self.cases),
            "budgets": self.budgets.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
        }
        return ScenarioSource(version=f"{self.workflow.version}-{digest(content)[:8]}", content=content)

    def build(self, case: str, seed: int, clock: Clock, ids: Ids) -> Situation:
        source = random.Random(f"{case} {seed}")
        materials = Materials(source, clock, ids, self.budgets, self.systems)
        return self.workflow.build(self.settings, self._facts(case, source), materials)

    def lacks(self, case: str) -> list[Operation]:
        """What the case needs of a payer, and no offered system has."""
        needed = sorted(self.workflow.payer_operations(self._facts(case, random.Random(0))))
        return [each for each, route in zip(needed, routes(needed, self.systems), strict=True) if not route]

    def offering(self, systems: str | None) -> "Scenario":
        """With only these of its channels. The systems that its workflow needs always stay."""
        if systems is None:
            return self
        kept = {
            *self.workflow.needs,
            *(choose("system for this scenario", each, self.systems) for each in split_names(systems)),
        }
        return replace(self, systems=tuple(each for each in self.systems if each in kept))

    def _facts(self, case: str, source: random.Random) -> Frozen:
        return self.workflow.facts_model.model_validate(
            files.merge(self.workflow.draw_facts(source), self.cases[case])
        )


def load_scenario(name: str) -> Scenario:
    path = files.find("scenario", name)
    return _scenario(path.stem.lower(), files.load("scenario", path))


def _scenario(name: str, document: files.Document) -> Scenario:
    content = document.parse(ScenarioFile, document.data)
    workflow = WORKFLOWS[document.choose("workflow", content.workflow, WORKFLOWS, ("workflow",))]
    systems = tuple(
        dict.fromkeys(document.choose("system", each, SYSTEMS, ("systems",)) for each in content.systems)
    )
    if lacking := [each for each in workflow.needs if each not in systems]:
        raise document.error(("systems",), f"{workflow.name} can't be done without {lacking[0]}; add it")
    cases = {case: overrides or {} for case, overrides in content.cases.items() if overrides is not False}
    if not cases:
        raise document.error(("cases",), "every case is turned off; keep one")
    for case, overrides in cases.items():
        facts = files.merge(workflow.draw_facts(random.Random(0)), overrides)
        document.parse(workflow.facts_model, facts, ("cases", case))
    settings = document.parse(workflow.settings_model, content.settings, ("settings",))
    scenario = Scenario(name, content.description, workflow, systems, cases, content.budgets, settings)
    if all(map(scenario.lacks, cases)):
        lacking_operation = scenario.lacks(next(iter(cases)))[0]
        raise document.error(
            ("systems",), f"no case can be done without a system for {lacking_operation}; add one"
        )
    return scenario
