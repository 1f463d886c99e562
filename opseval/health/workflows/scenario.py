"""A health scenario, whose file may bring its own chart and its own checks."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from pydantic import Field
from pydantic_core import to_jsonable_python

from opseval.core import files
from opseval.core.clock import Clock
from opseval.core.errors import UsageError
from opseval.core.events import History
from opseval.core.ids import Ids
from opseval.core.keys import AnswerKey
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json
from opseval.health.operations import APPROVAL_ASK, PAYER_REQUIREMENTS
from opseval.health.scoring import permissions
from opseval.health.scoring.checks.own import own_checks
from opseval.health.scoring.keys import ChartItemKey, HealthKey, OwnCheck
from opseval.health.scoring.own_checks import BrokenCheck, FinalChart
from opseval.health.scoring.record import HealthRecord
from opseval.health.systems.base import HealthSystem
from opseval.health.workflows import charts
from opseval.health.workflows.additions import (
    Additions,
    ApprovalWord,
    ChartPaths,
    HealthSource,
    read_additions,
)
from opseval.health.world.world import HealthWorld
from opseval.scoring.check import Check
from opseval.scoring.judges import Judge
from opseval.workflows.scenario import BuiltCase, Scenario, ScenarioFile, ScenarioSource
from opseval.workflows.scenario_file import load_scenario
from opseval.workflows.workflow import Workflow


class HealthScenarioFile(ScenarioFile):
    """The keys of a health scenario's file."""

    keys_of_a_case = ("chart", "checks", "approval")

    items: str | None = Field(None, description="A search of the chart. Each match is an item's focus.")
    chart: ChartPaths = Field((), description="Files or folders of FHIR Bundles or NDJSON, for every case.")
    checks: dict[str, OwnCheck] = Field({})
    approval: ApprovalWord = Field("granted", description="How a person answers a question for approval.")


@dataclass(frozen=True)
class HealthScenario(Scenario):
    """A scenario with what its file adds."""

    file_type = HealthScenarioFile

    own: Additions = field(default_factory=Additions)
    _charts: dict[str, list[Json]] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def read(
        cls, name: str, workflow: Workflow, document: files.Document, stored: ScenarioSource | None
    ) -> Self:
        content = document.parse(HealthScenarioFile, document.data)
        source = HealthSource.model_validate(dict(stored)) if stored else None
        written = content.kept_cases
        cases = {
            case: {key: each[key] for key in each if key not in content.keys_of_a_case}
            for case, each in written.items()
        }
        plain = cls.completed(content.model_copy(update={"cases": cases}), document, is_stored=bool(stored))
        scenario = cls.of(name, workflow, plain, document, stored)
        own = read_additions(document, content.checks, written, source)
        states_writes = (
            source.states_writes if source else "writes" in content.settings or bool(workflow.instruction)
        )
        scenario = replace(scenario, own=replace(own, states_writes=states_writes))
        if stored is None:
            scenario.check_systems(document)
            scenario.check_approvals(document)
            scenario.prove_checks(document)
        return scenario

    @classmethod
    def completed(
        cls, content: HealthScenarioFile, document: files.Document, *, is_stored: bool
    ) -> HealthScenarioFile:
        """Returns a file's content with what it only implies spelt out."""
        if content.items:
            raise document.error(("items",), f"{content.workflow} makes its own items; remove this")
        return content

    @classmethod
    def trust_exported(cls, name: str, source: ScenarioSource) -> ScenarioSource:
        """Returns the source, with its Python checks taken from the project. An export can't choose code."""
        holders = (source.content, *source.content.get("cases", {}).values())
        checks = (each for holder in holders if holder for each in (holder.get("checks") or {}).values())
        named = {each.get("python") or each.get("model") for each in checks} - {None}
        if not named:
            return source
        in_project = load_scenario(name) if name in files.catalogue("scenario") else None
        own = in_project.own if isinstance(in_project, HealthScenario) else Additions()
        if foreign := named - {each.python or each.model for _, each in own.every_check}:
            raise UsageError(
                f"opseval imports and calls nothing that only an exported file names; to run the check "
                f"{min(foreign)}, use a project whose scenarios/{name}.yaml names it too"
            )
        return source.model_copy(update={"check_folders": own.check_folders})

    @cached_property
    def checks(self) -> list[Check]:
        return [*own_checks(dict(self.own.every_check)), *self.built_in_checks()]

    @property
    def has_own_checks(self) -> bool:
        return bool(self.own.every_check)

    def judges(self, case: str) -> list[Judge]:
        return self.own.judges_of(case)

    def without_own_checks(self) -> Self:
        return replace(self, own=replace(self.own, checks={}, checks_by_case={}))

    def handbook_values(self) -> dict[str, Any]:
        return super().handbook_values() | {
            "checks": self.own.checks,
            "states_writes": self.own.states_writes,
            "has_payer": hasattr(self.settings, "payers"),
            "is_authorization": hasattr(self.settings, "policy"),
            "can_ask_if_required": any(
                each.offers(PAYER_REQUIREMENTS) for each in self.system_types.values()
            ),
            "needs_tables": bool(self.system_files or {"clearinghouse", "pas"}.intersection(self.systems)),
            "names": names,
            "permissions": permissions,
        }

    @cached_property
    def source(self) -> HealthSource:
        own = self.own
        content = self.stored_content()
        if own.checks:
            content["checks"] = to_jsonable_python(own.checks, exclude_none=True)
        for case, checks in own.checks_by_case.items():
            content["cases"][case]["checks"] = to_jsonable_python(checks, exclude_none=True)
        for case, approval in own.approvals_by_case.items():
            content["cases"][case]["approval"] = approval
        for case, digests in own.charts_by_case.items():
            if digests:
                content["cases"][case]["chart"] = list(digests)
        return HealthSource(
            version=self.version_of([content, *own.check_code] if own.check_code else content),
            content=content,
            system_files=self.system_files,
            check_folders=own.check_folders,
            charts=own.charts,
            states_writes=own.states_writes,
        )

    def chart(self, case: str) -> list[Json]:
        """Returns the user's own resources."""
        if case not in self._charts:
            digests = self.own.charts_by_case.get(case, ())
            self._charts[case] = charts.joined(self.own.charts[each] for each in digests)
        return self._charts[case]

    def build(self, case: str, seed: int, clock: Clock, ids: Ids, **more: Any) -> BuiltCase:
        approval = self.own.approvals_by_case.get(case, "granted")
        built = super().build(case, seed, clock, ids, own_chart=self.chart(case), approval=approval, **more)
        assert isinstance(built.world, HealthWorld)
        added = {
            "states_writes": self.own.states_writes,
            "needs_approval": self.needs_approval,
            "checks": self.own.checks_of(case),
            "generated": tuple(built.world.resources) if self.own.checks_of(case) else (),
        }
        built.world.resources += built.world.own_chart
        return replace(built, key=built.key.model_copy(update=added))

    def record_of(self, case: str, key: AnswerKey, history: History) -> HealthRecord:
        assert isinstance(key, HealthKey)
        return HealthRecord(key, history, self.workflow.item_type, self.system_types, self.chart(case))

    @property
    def needs_approval(self) -> tuple[str, ...]:
        return tuple(getattr(self.settings, "needs_approval", ()))

    def check_systems(self, document: files.Document) -> None:
        """Raises a UsageError if one of its systems can't serve it."""
        for system in self.system_types.values():
            if issubclass(system, HealthSystem) and (
                problem := system.problem_with(self.settings, self.systems)
            ):
                raise document.error(("systems",), problem)

    def check_approvals(self, document: files.Document) -> None:
        """Raises a UsageError if no agent could get an approval that it needs, or none would be judged."""
        if self.needs_approval and not any(
            APPROVAL_ASK in each.operations for each in self.system_types.values()
        ):
            problem = "the agent has no way to ask; add `approvals`, or a system of your own, to `systems`"
            raise document.error(("settings", "needs_approval"), problem)
        for case in self.own.approvals_by_case if not self.needs_approval else ():
            problem = "nothing needs this approval; say what does in settings.needs_approval"
            raise document.error(("cases", case, "approval"), problem)

    def prove_checks(self, document: files.Document) -> None:
        """Raises a UsageError if one of its own checks is broken."""
        if self.has_own_checks:
            self.cases_done_already(document)

    def cases_done_already(self, document: files.Document | None = None) -> list[str]:
        """Returns the cases in which its own checks hold on the chart as it starts."""
        done = []
        for case in self.cases:
            try:
                if self._is_done_already(case):
                    done.append(case)
            except (UsageError, BrokenCheck) as error:
                if document is None:
                    raise
                raise document.error(_place_of(error, case, document), f"in case {case}, {error}") from None
        return done

    def _is_done_already(self, case: str) -> bool:
        key = self.build(case, 0, Clock(datetime.now(UTC)), Ids("")).key
        assert isinstance(key, HealthKey)
        untouched = FinalChart(key, (), self.chart(case))
        items = (each for each in key.items if isinstance(each, ChartItemKey))
        # Every item is tried, to find a broken check.
        results = [untouched.is_done(each, "completion", "correctness", "safety") for each in items]
        return all(results)


def _place_of(error: Exception, case: str, document: files.Document) -> files.Place:
    """Returns the place in the file that an error in building a case is about."""
    if isinstance(error, BrokenCheck):
        return ("checks",) if "checks" in document.data else ("cases", case, "checks")
    has_own_items = "items" in (document.data.get("cases", {}).get(case) or ())
    return ("items",) if "items" in document.data and not has_own_items else ("cases", case)
