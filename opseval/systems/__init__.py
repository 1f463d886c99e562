"""The doors on a world. Each speaks a real protocol, and holds no business rules."""

from collections.abc import Callable, Iterator

from opseval.formats.fhir.definitions import resource_types
from opseval.history.events import Sent
from opseval.systems.base import System
from opseval.systems.clearinghouse import fields as clearinghouse_fields
from opseval.systems.clearinghouse.system import ClearinghouseSystem
from opseval.systems.fhir.oauth import client_key
from opseval.systems.fhir.system import FhirSystem
from opseval.systems.fields import SentField
from opseval.systems.hl7 import fields as hl7_fields
from opseval.systems.hl7.system import Hl7System
from opseval.systems.pas import fields as pas_fields
from opseval.systems.pas.system import PasSystem
from opseval.systems.phone import fields as phone_fields
from opseval.systems.phone.system import PhoneSystem
from opseval.systems.portal import fields as portal_fields
from opseval.systems.portal.app import portal_app
from opseval.systems.portal.system import PortalSystem
from opseval.world.world import World

SYSTEMS: dict[str, Callable[[World, str], System]] = {
    "fhir": FhirSystem,
    "portal": PortalSystem,
    "pas": PasSystem,
    "clearinghouse": ClearinghouseSystem,
    "phone": PhoneSystem,
    "hl7": Hl7System,
}
# For each system but the chart, whose writes are accounted for as they were stored.
FIELD_READERS: dict[str, Callable[[Sent], Iterator[SentField]]] = {
    "portal": portal_fields.fields_in,
    "pas": pas_fields.fields_in,
    "clearinghouse": clearinghouse_fields.fields_in,
    "phone": phone_fields.fields_in,
    "hl7": hl7_fields.fields_in,
}


def warm_up() -> None:
    """Builds what all trials share, so that no agent is kept waiting for it."""
    resource_types()
    client_key()
    portal_app().openapi()
