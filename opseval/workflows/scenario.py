"""A scenario: a workflow, its systems, its cases and its budgets."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from opseval.core import files, task
from opseval.core.clock import Clock
from opseval.core.errors import UsageError, choose
from opseval.core.events import History
from opseval.core.extensible import Extensible
from opseval.core.ids import Ids
from opseval.core.keys import AnswerKey, Budgets
from opseval.core.models import Frozen, Names, digest, split_names
from opseval.core.registry import registry
from opseval.core.results import Score
from opseval.core.spelt_numbers import with_text_as_text
from opseval.core.system import System
from opseval.core.task import Item
from opseval.core.templates import render
from opseval.core.world import World
from opseval.scoring import rules
from opseval.scoring.check import Check
from opseval.scoring.checks import with_common_checks
from opseval.scoring.judges import Judge
from opseval.scoring.record import TrialRecord
from opseval.scoring.score import score
from opseval.workflows.systems import described_for, load_fitting, systems_of
from opseval.workflows.workflow import Case, Workflow, routes


class ScenarioFile(Frozen):
    """The keys that a scenario's file has, whatever its workflow."""

    keys_of_a_case: ClassVar[tuple[str, ...]] = ()  # those that one case may also have

    description: str = ""
    workflow: str
    systems: Names = Field((), description="By default, those that the workflow can't do without.")
    cases: dict[str, dict[str, Any] | Literal[False] | None] = Field(
        {"default": {}}, min_length=1, description="`false` drops an inherited case."
    )
    budgets: Budgets = Budgets()
    settings: dict[str, Any] = Field({})
    instruction: str | None = Field(None, min_length=1)

    @property
    def kept_cases(self) -> dict[str, dict[str, Any]]:
        return {case: facts or {} for case, facts in self.cases.items() if facts is not False}


class ScenarioSource(Extensible):
    """What a stored run keeps of a scenario: enough to build its cases where its files are absent."""

    version: str
    content: dict[str, Any]
    check_folders: tuple[str, ...] = ()  # from which its own Python is imported
    # The systems that files describe, by name.
    system_files: dict[str, dict[str, Any]] = Field({}, exclude_if=lambda some: not some)


@dataclass(frozen=True)
class BuiltCase:
    """A case, ready for one trial."""

    world: World
    instruction: str
    items: tuple[Item, ...]
    key: AnswerKey


@dataclass(frozen=True)
class Scenario:
    """A scenario, as it was read. A plug-in subclasses it if its files have more keys."""

    file_type: ClassVar[type[ScenarioFile]] = ScenarioFile

    name: str
    description: str
    workflow: Workflow
    system_types: Mapping[str, type[System]]  # by name
    cases: dict[str, dict[str, Any]]  # the facts that each fixes
    budgets: Budgets
    settings: BaseModel
    own_instruction: str | None = None

    @classmethod
    def read(
        cls, name: str, workflow: Workflow, document: files.Document, stored: ScenarioSource | None
    ) -> Self:
        """Returns the scenario in a file, or in the content of a stored run."""
        return cls.of(name, workflow, document.parse(cls.file_type, document.data), document, stored)

    @classmethod
    def of(
        cls,
        name: str,
        workflow: Workflow,
        content: ScenarioFile,
        document: files.Document,
        stored: ScenarioSource | None,
    ) -> Self:
        """Returns the scenario with this content. Raises a UsageError that names the place of a mistake."""
        systems = systems_of(content.systems, workflow, document, stored.system_files if stored else {})
        settings = document.parse(workflow.settings_type, content.settings, ("settings",))
        try:
            workflow = workflow.for_settings(settings)
        except ValueError as error:
            raise document.error(("settings",), str(error)) from None
        cases = content.kept_cases
        if not cases:
            raise document.error(("cases",), "every case is turned off; keep one")
        for case, fixed in cases.items():
            facts = files.merge(workflow.draw_facts(random.Random(0)), fixed)
            validated = document.parse(workflow.facts_type, facts, ("cases", case))
            cases[case] = with_text_as_text(fixed, validated.model_dump())
        scenario = cls(
            name,
            content.description,
            workflow,
            systems,
            cases,
            content.budgets,
            settings,
            content.instruction,
        )
        if all(map(scenario.lacks, cases)):
            operation = scenario.lacks(next(iter(cases)))[0]
            raise document.error(
                ("systems",), f"no case can be done without a system for {operation}; add one"
            )
        return scenario

    @classmethod
    def trust_exported(cls, name: str, source: ScenarioSource) -> ScenarioSource:
        """Returns what may be read of a source from an exported file, which anyone may have made."""
        return source

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(self.system_types)

    @property
    def needed_systems(self) -> tuple[str, ...]:
        """The systems without which no case can be done: those that its workflow needs, or stand-ins."""
        return tuple(self.workflow.meeting(each, self.system_types) or each for each in self.workflow.needs)

    @property
    def system_files(self) -> dict[str, dict[str, Any]]:
        """What a stored run keeps of the systems that files describe, by name."""
        return {name: dict(each.source) for name, each in self.system_types.items() if each.source}

    def lost_contacts(self, stored: ScenarioSource) -> list[str]:
        """Returns the systems that reached a user's server when this was stored, and that now don't."""
        now = self.system_files
        return [
            name for name, each in stored.system_files.items() if each["contacts"] != now[name]["contacts"]
        ]

    @property
    def instruction(self) -> str:
        return self.own_instruction or self.workflow.instruction

    @cached_property
    def checks(self) -> list[Check]:
        return self.built_in_checks()

    def built_in_checks(self) -> list[Check]:
        """Returns the checks of its workflow and its systems, and the common ones."""
        of_systems = (check for each in self.system_types.values() for check in each.checks)
        return with_common_checks([*self.workflow.checks, *of_systems])

    @property
    def has_own_checks(self) -> bool:
        """Whether scoring runs the user's code, which may be slow."""
        return False

    def judges(self, case: str) -> list[Judge]:
        """Returns the checks of a case that a model decides."""
        return []

    @cached_property
    def handbook(self) -> str:
        """The rules that the agent is given. They are the same for every case, and so give none away."""
        return render(self.workflow.handbook_template, **self.handbook_values())

    def handbook_values(self) -> dict[str, Any]:
        """Returns the values that the handbook's template is filled with."""
        systems = self.system_types.values()
        return self.workflow.handbook_values() | {
            "instruction": self.instruction,
            "workflow": self.workflow.name,
            "job": self.workflow.job_template,
            "systems": self.systems,
            "system_types": systems,
            "channels": [each.name for each in systems if each.is_channel],
            "settings": self.settings,
            "budgets": self.budgets,
            "rules": rules,
            "task": task,
        }

    @cached_property
    def source(self) -> ScenarioSource:
        content = self.stored_content()
        return ScenarioSource(
            version=self.version_of(content), content=content, system_files=self.system_files
        )

    def stored_content(self) -> dict[str, Any]:
        """Returns it as a file that extends none would have it."""
        instruction = {"instruction": self.own_instruction} if self.own_instruction else {}
        return instruction | {
            "workflow": self.workflow.name,
            "systems": list(self.systems),
            "cases": to_jsonable_python(self.cases),
            "budgets": self.budgets.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
        }

    def version_of(self, content: object) -> str:
        if self.system_files:
            content = [content, self.system_files]
        return f"{self.workflow.version}-{digest(content)[:8]}"

    def build(self, case: str, seed: int, clock: Clock, ids: Ids, **more: Any) -> BuiltCase:
        """Returns a case with its world. `more` are other fields of that world."""
        source = random.Random(f"{case} {seed}")
        world = self.workflow.world_type(
            clock=clock,
            ids=ids,
            random=source,
            seed=seed,
            settings=self.settings,
            systems=self.systems,
            system_types=self.system_types,
            **more,
        )
        built = self.workflow.build(self._facts(case, source), world)
        self._check_keys(built)
        for system in self.system_types.values():
            system.add_to(world)
        seconds = self.budgets.seconds + built.waiting_seconds
        key_fields = {
            "items": tuple(built.keys),
            "budgets": self.budgets.model_copy(update={"seconds": seconds}),
            "now": clock.start,
            "instruction": self.own_instruction or "",
        }
        key = built.shared.model_copy(update=key_fields)
        return BuiltCase(world, built.instruction or self.instruction, tuple(built.items), key)

    def score(self, case: str, key: AnswerKey, history: History, faults: Sequence[str]) -> Score:
        """Returns what a trial of this case earned. `faults` are the names of those that were on."""
        return score(self.record_of(case, key, history), self.checks, faults)

    def record_of(self, case: str, key: AnswerKey, history: History) -> TrialRecord:
        return TrialRecord(key, history, self.workflow.item_type, self.system_types)

    def lacks(self, case: str) -> list[str]:
        """Returns the operations that the case needs, and that no offered system has."""
        needed = sorted(self.workflow.channel_operations(self._facts(case, random.Random(0))))
        return [
            each for each, route in zip(needed, routes(needed, self.system_types), strict=True) if not route
        ]

    def offering(self, systems: str | None) -> Self:
        """Returns it with only these channels: its own, a stand-in for one, or any that a file describes.

        The systems that its workflow needs always stay, as does a described one that is no channel.
        """
        if systems is None:
            return self
        described = described_for(self.workflow)
        stand_ins = {
            name: each
            for name, each in registry().systems.items()
            if each.is_channel
            and name not in described
            and not set(each.stands_in_for).isdisjoint(self.systems)
        }
        known = [*self.systems, *described, *stand_ins]
        named = [choose("system for this scenario", each, known) for each in split_names(systems)]
        kept = {
            name: each
            for name, each in self.system_types.items()
            if name in (*self.needed_systems, *named) or (each.source and not each.is_channel)
        }
        added = {
            name: stand_ins.get(name) or load_fitting(described[name], self.workflow)
            for name in named
            if name not in kept
        }
        return replace(self, system_types=kept | added)

    def without_own_checks(self) -> Self:
        return self

    def advice(self) -> list[str]:
        """Returns what `opseval check` should tell the file's owner."""
        return []

    def _check_keys(self, built: Case) -> None:
        """Raises a UsageError for a mistake of the workflow's that would give a wrong verdict."""
        key_type = self.workflow.item_type.key_type
        problem = None
        if not built.items or [each.id for each in built.items] != [each.id for each in built.keys]:
            problem = "it needs at least one item, and for each a key with the same id"
        elif len({each.id for each in built.items}) < len(built.items):
            problem = "two items have one id"
        elif any(type(each) is not key_type for each in built.keys):
            problem = f"each key must be of its item_type's `key_type`, which is {key_type.__name__}"
        elif len(built.keys) > 1 and not all(each.marks for each in built.keys):
            problem = "with several items, each key needs `marks`"
        if problem:
            raise UsageError(f"the workflow {self.workflow.name} built a bad case: {problem}")

    def _facts(self, case: str, source: random.Random) -> BaseModel:
        facts = files.merge(self.workflow.draw_facts(source), self.cases[case])
        return self.workflow.facts_type.model_validate(facts)
