"""A scenario file: a workflow, its systems, its cases and its budgets."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import Field

from opseval import files, task
from opseval.models import Frozen, Names
from opseval.scoring import rules
from opseval.scoring.key import Budgets
from opseval.systems import SYSTEMS
from opseval.workflows import WORKFLOWS
from opseval.workflows.base import Materials, Situation, Workflow
from opseval.workflows.text import render
from opseval.world.clock import Clock
from opseval.world.ids import Ids


class ScenarioFile(Frozen):
    description: str = ""
    workflow: str
    systems: Names
    cases: dict[str, dict[str, Any] | None] = Field(min_length=1)
    budgets: Budgets = Budgets()
    settings: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    workflow: Workflow
    systems: tuple[str, ...]
    cases: dict[str, dict[str, Any]]
    budgets: Budgets
    settings: Frozen

    @cached_property
    def handbook(self) -> str:
        """The same for every case, so that it gives none away."""
        context = {"systems": self.systems, "settings": self.settings, "budgets": self.budgets}
        return render("handbook.md", workflow=self.workflow.name, rules=rules, task=task, **context)

    def build(self, case: str, seed: int, clock: Clock, ids: Ids) -> Situation:
        source = random.Random(f"{case} {seed}")
        facts = self.workflow.facts_model.model_validate(
            files.merge(self.workflow.draw_facts(source), self.cases[case])
        )
        return self.workflow.build(self.settings, facts, Materials(source, clock, ids, self.budgets))


def load_scenario(name: str) -> Scenario:
    path = files.find("scenario", name)
    document = files.load("scenario", path)
    content = document.parse(ScenarioFile, document.data)
    workflow = WORKFLOWS[document.choose("workflow", content.workflow, WORKFLOWS, ("workflow",))]
    systems = tuple(
        dict.fromkeys(document.choose("system", each, SYSTEMS, ("systems",)) for each in content.systems)
    )
    if lacking := [each for each in workflow.needs if each not in systems]:
        raise document.error(("systems",), f"{workflow.name} can't be done without {lacking[0]}; add it")
    cases = {case: overrides or {} for case, overrides in content.cases.items()}
    for case, overrides in cases.items():
        facts = files.merge(workflow.draw_facts(random.Random(0)), overrides)
        document.parse(workflow.facts_model, facts, ("cases", case))
    settings = document.parse(workflow.settings_model, content.settings, ("settings",))
    return Scenario(
        path.stem.lower(), content.description, workflow, systems, cases, content.budgets, settings
    )
