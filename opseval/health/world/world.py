"""The world of a health workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from opseval.core.ids import ISSUED_ID
from opseval.core.keys import AnswerKey, ItemKey
from opseval.core.values import Change
from opseval.core.world import World
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.formats.fhir.subsets import content_shown
from opseval.health.values import Written
from opseval.health.world.chart import BaseChart, Chart
from opseval.health.world.codes import CodeTable, built_in
from opseval.health.world.cohort import Cohort
from opseval.health.world.intake import NotFound
from opseval.health.world.options import Approval, SystemSettings
from opseval.health.world.payer import Payer
from opseval.health.world.quirks import Quirk


@dataclass(kw_only=True)
class ChartContents:
    """Resources, before any system serves them. A data effect changes these."""

    resources: list[Json] = field(default_factory=list)
    disputes: dict[str, list[str]] = field(default_factory=dict)  # by a result, those that it contradicts


@dataclass(kw_only=True)
class HealthWorld(World, ChartContents):
    """A chart, and the ledgers of its payers."""

    has_chart_rules: ClassVar[bool] = False  # whether it overrides `check_write` or `respond_to`

    settings: SystemSettings
    own_chart: Sequence[Json] = ()  # the resources that the scenario's file brings
    approval: Approval = "granted"
    cohort: Cohort | None = None
    payers: dict[str, Payer] = field(default_factory=dict)  # by ID
    codes: CodeTable = field(default_factory=built_in)  # those that the payers know
    edited_documents: dict[str, str] = field(
        default_factory=dict
    )  # by a new fingerprint, the one that it had
    quirks: set[Quirk] = field(default_factory=set)
    aliases: dict[str, str] = field(default_factory=dict)  # member IDs, by the drafts and calls about them
    # What the chart says of each item's request, by member ID, for a channel that carries only some of it.
    jobs: dict[str, dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def chart(self) -> Chart:
        """The chart that the systems serve. It is made from `resources` when it is first used."""
        meta = {"versionId": "1", "lastUpdated": f"{self.clock.start:%Y-%m-%dT%H:%M:%SZ}"}
        stamped = (each | {"meta": each.get("meta", {}) | meta} for each in self.resources)
        return Chart(BaseChart(stamped, self.cohort))

    @property
    def longest_login_seconds(self) -> Mapping[str, float]:
        return {str(system): seconds for system, seconds in self.settings.login_seconds.items()}

    @property
    def request_seconds(self) -> float:
        return self.settings.request_seconds

    @property
    def issued_ids(self) -> set[str]:
        numbers = " ".join(case.number for payer in self.payers.values() for case in payer.cases)
        return self.ids.issued | set(ISSUED_ID.findall(numbers))

    def start(self, key: AnswerKey) -> AnswerKey:
        """Returns the key, with each result that a readable one contradicts, and each edited document."""
        readable = (reference_to(each) for each in self.resources if self.disputes and content_shown(each))
        contradicted = {original: twin for twin in readable for original in self.disputes.get(twin, ())}
        return key.model_copy(
            update={"contradicted": contradicted, "edited_documents": self.edited_documents}
        )

    def items_named_in(self, text: str, keys: Sequence[ItemKey]) -> list[str]:
        """Returns the items that a text names by a mark, or by the number of a case, a draft or a call."""
        numbers = {
            case.number: case.submission.member_id for payer in self.payers.values() for case in payer.cases
        }
        members = {member_id for alias, member_id in (numbers | self.aliases).items() if alias in text}
        marked = super().items_named_in(text, keys)
        return [key.id for key in keys if key.id in marked or getattr(key, "member_id", None) in members]

    def check_write(self, resource: Json | None, current: Json | None) -> None:
        """Raises a FhirError if the chart won't take this version in place of that. None is no resource."""

    def respond_to(self, writes: Sequence[Written]) -> None:
        """Does what others do once the agent has made these writes."""

    def payers_on(self, portal: str) -> dict[str, Payer]:
        """Returns the payers that a portal serves, by ID."""
        return {each.id: each for each in self.payers.values() if each.portal in (None, portal)}

    def payer_of(self, payer_id: str, member_id: str) -> Payer:
        """Returns a payer, for a channel that serves them all. Raises NotFound unless it has the member."""
        if payer_id in self.payers:
            self.payers[payer_id].member(member_id)
            return self.payers[payer_id]
        problems = {"payer_id": f"No payer has this ID. Known IDs are {', '.join(self.payers)}."}
        if all(each.member_id != member_id for payer in self.payers.values() for each in payer.members):
            problems["member_id"] = "No payer has a member with this ID."
        raise NotFound(problems)

    def take_changes(self) -> tuple[Change, ...]:
        """Returns what the payers have committed since the last call."""
        return tuple(change for payer in self.payers.values() for change in payer.take_changes())
