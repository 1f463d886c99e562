"""A scenario: a workflow, its systems, its cases and its budgets."""

import random
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import Field
from pydantic_core import to_jsonable_python

from opseval import files, task
from opseval.errors import choose
from opseval.formats.fhir import names
from opseval.formats.fhir.resources import Json
from opseval.history.operations import Operation
from opseval.models import Frozen, digest, split_names
from opseval.scoring import rules
from opseval.scoring.key import Budgets, OwnCheck
from opseval.workflows import charts
from opseval.workflows.base import Materials, Situation, Workflow, routes
from opseval.workflows.text import render
from opseval.world import codes
from opseval.world.clock import Clock
from opseval.world.ids import Ids
from opseval.world.options import Options


class ScenarioSource(Frozen):
    """What a stored run keeps of a scenario: enough to build its cases where its files are absent."""

    version: str
    content: dict[str, Any]
    charts: dict[str, list[Json]] = Field(default_factory=dict)
    check_folders: tuple[str, ...] = ()  # from which its Python checks were imported
    states_writes: bool = True  # if not, the `writes` in its content are only what its words mention


@dataclass(frozen=True)
class Additions:
    """What a user's scenario adds to its workflow."""

    instruction: str | None = None
    checks: dict[str, OwnCheck] = field(default_factory=dict)
    check_folders: tuple[str, ...] = ()
    check_code: tuple[str, ...] = ()  # a digest of each Python check's module
    charts: dict[str, list[Json]] = field(default_factory=dict)  # each file's resources, by their digest
    charts_by_case: dict[str, tuple[str, ...]] = field(default_factory=dict)
    states_writes: bool = True


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    workflow: Workflow
    systems: tuple[str, ...]
    cases: dict[str, dict[str, Any]]
    budgets: Budgets
    settings: Options
    own: Additions = Additions()
    _charts: dict[str, list[Json]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def instruction(self) -> str:
        return self.own.instruction or self.workflow.instruction

    @cached_property
    def handbook(self) -> str:
        """The same for every case, so that it gives none away."""
        context = {"systems": self.systems, "settings": self.settings, "budgets": self.budgets}
        diagnoses = [each for each in codes.table().values() if each.kind == "diagnosis" and each.billable]
        return render(
            self.workflow.handbook,
            instruction=self.instruction,
            checks=self.own.checks,
            states_writes=self.own.states_writes,
            job=self.workflow.job,
            diagnoses=diagnoses,
            names=names,
            rules=rules,
            task=task,
            **context,
        )

    @cached_property
    def source(self) -> ScenarioSource:
        own = self.own
        cases = {
            name: facts | ({"chart": list(some)} if (some := own.charts_by_case.get(name)) else {})
            for name, facts in self.cases.items()
        }
        added = {"instruction": own.instruction, "checks": to_jsonable_python(own.checks, exclude_none=True)}
        content = {key: value for key, value in added.items() if value} | {
            "workflow": self.workflow.name,
            "systems": list(self.systems),
            "cases": to_jsonable_python(cases),
            "budgets": self.budgets.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
        }
        version = (
            f"{self.workflow.version}-{digest([content, *own.check_code] if own.check_code else content)[:8]}"
        )
        return ScenarioSource(
            version=version,
            content=content,
            charts=own.charts,
            check_folders=own.check_folders,
            states_writes=own.states_writes,
        )

    def chart(self, case: str) -> list[Json]:
        """The user's own resources."""
        if case not in self._charts:
            self._charts[case] = charts.joined(
                map(self.own.charts.__getitem__, self.own.charts_by_case.get(case, ()))
            )
        return self._charts[case]

    def build(self, case: str, seed: int, clock: Clock, ids: Ids) -> Situation:
        source = random.Random(f"{case} {seed}")
        materials = Materials(source, clock, ids, self.budgets, self.systems, self.chart(case))
        built = self.workflow.build(self.settings, self._facts(case, source), materials)
        added = {
            "now": clock.start,
            "instruction": self.own.instruction or "",
            "states_writes": self.own.states_writes,
            "checks": self.own.checks,
            "generated": tuple(built.resources) if self.own.checks else (),
        }
        key = built.key.model_copy(update=added)
        return replace(built, key=key, resources=[*built.resources, *materials.chart])

    def lacks(self, case: str) -> list[Operation]:
        """What the case needs of a payer, and no offered system has."""
        needed = sorted(self.workflow.payer_operations(self._facts(case, random.Random(0))))
        return [each for each, route in zip(needed, routes(needed, self.systems), strict=True) if not route]

    def is_to_escalate(self, case: str) -> bool:
        """Whether the scenario's own file says so."""
        return str(self.cases[case].get("expect")).strip().lower() == "escalate"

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
