"""What every health system shares."""

from collections.abc import Collection, Iterable, Sequence
from types import ModuleType
from typing import Any, ClassVar

from opseval.core.events import Sent
from opseval.core.http import Reply, Request
from opseval.core.system import ShownRecord, System
from opseval.health.formats.fhir.resources import reference_to, resources_in
from opseval.health.formats.fhir.subsets import content_shown
from opseval.health.needs import ON_PORTAL
from opseval.health.operations import COMMITTING, PAYER_CALL, PAYER_DRAFT
from opseval.health.reference.channel import Channel
from opseval.health.systems.fields import SentField, body_fields, header_fields, query_fields
from opseval.health.world.world import HealthWorld

PAYER_IS_DOWN = "The payer is not answering. Try again."


class HealthSystem(System):
    """A system of a health world."""

    world: HealthWorld
    world_type = HealthWorld
    committing = COMMITTING
    keeping: ClassVar[Collection[str]] = (PAYER_DRAFT, PAYER_CALL)

    recipient: ClassVar[str] = "the payer"  # how a finding names whoever is behind a channel
    is_portal: ClassVar[bool] = False  # whether a payer may be on it, and on no other portal
    reference_type: ClassVar[type[Channel] | None] = None  # the reference agent's client, for a channel
    chart_parts: ClassVar[tuple[type, ...]] = ()  # the reference's parts, if it stands in for `fhir`
    mutant_modules: ClassVar[Sequence[ModuleType]] = ()  # with the mutants of its clients

    @classmethod
    def offers(cls, need: str) -> bool:
        is_on_another = cls.is_portal and need.startswith(ON_PORTAL) and need != ON_PORTAL + cls.name
        return not is_on_another and super().offers(need)

    @classmethod
    def problem_with(cls, settings: Any, systems: Collection[str]) -> str | None:
        """Returns why it can't serve a scenario with these settings and systems, or None if it can."""
        return None

    @staticmethod
    def fields_in(sent: Sent) -> Iterable[SentField]:
        """Returns the fields that the agent filled in, so that each can be accounted for."""
        return (*query_fields(sent), *body_fields(sent))

    @classmethod
    def all_fields_in(cls, sent: Sent) -> Iterable[SentField]:
        """Returns those fields, after the headers that tell of more than the client."""
        return (*header_fields(sent), *cls.fields_in(sent))

    def payer_down(self, request: Request) -> Reply:
        """Returns how the system says that it is up, but the payer behind it is not."""
        return self.refuse(request, 503, PAYER_IS_DOWN)

    def records_in(self, reply: Reply) -> Iterable[ShownRecord]:
        return [ShownRecord(reference_to(each), content_shown(each)) for each in resources_in(reply.data)]
