"""The doors on a world. Each speaks a real protocol, and holds no business rules."""

from collections.abc import Callable

from opseval.formats.fhir.definitions import resource_types
from opseval.systems.base import System
from opseval.systems.clearinghouse.system import ClearinghouseSystem
from opseval.systems.fhir.oauth import client_key
from opseval.systems.fhir.system import FhirSystem
from opseval.systems.hl7.system import Hl7System
from opseval.systems.pas.system import PasSystem
from opseval.systems.phone.system import PhoneSystem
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


def warm_up() -> None:
    """Builds what all trials share, so that no agent is kept waiting for it."""
    resource_types()
    client_key()
    portal_app().openapi()
