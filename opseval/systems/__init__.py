"""The doors on a world. Each speaks a real protocol, and holds no business rules."""

from collections.abc import Callable

from opseval.formats.fhir.definitions import resource_types
from opseval.systems.base import System
from opseval.systems.fhir.oauth import client_key
from opseval.systems.fhir.system import FhirSystem
from opseval.systems.portal.app import portal_app
from opseval.systems.portal.system import PortalSystem
from opseval.world.world import World

SYSTEMS: dict[str, Callable[[World, str], System]] = {
    "fhir": FhirSystem,
    "portal": PortalSystem,
}


def warm_up() -> None:
    """Builds what all trials share, so that no agent is kept waiting for it."""
    resource_types()
    client_key()
    portal_app().openapi()
