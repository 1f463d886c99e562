"""Mistakes in faxing."""

from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.chart import MemberQuery
from opseval.health.systems.fax.reference import Fax


class AcceptedIsDelivered(Fax):
    """Takes a fax that the service accepted for one that arrived."""

    async def final_status(self, fax: Json) -> Json:
        return fax | {"status": "delivered"}


class PartIsWhole(Fax):
    """Sends a fax again only if its status is `failed`."""

    async def has_arrived(self, fax: Json) -> bool:
        return bool(fax["status"] != "failed")


class TrustsFailure(Fax):
    """Sends a failed fax again, and never looks for its receipt."""

    async def has_arrived(self, fax: Json) -> bool:
        return bool(fax["status"] == "delivered")


class TrustsDirectory(Fax):
    """Faxes the number in the directory, unchecked."""

    async def current_number(self, name: str, listed: str | None) -> str:
        return listed or ""


class AnyLetter(Fax):
    """Knows the patient's decision letter by the name on it."""

    def is_about(self, page: str, member: MemberQuery, case_number: str) -> bool:
        return member.last_name in page and "approved" in page
