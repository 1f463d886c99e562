"""Mistakes on the phone."""

from opseval.health.reference.chart import MemberQuery
from opseval.health.systems.phone.reference import Phone


class ShortHold(Phone):
    """Hangs up after about half an hour on hold."""

    listens_on_hold = 6


class NoRedial(Phone):
    """Never calls a second time."""

    calls = 1


class FixedMenu(Phone):
    """Presses the key that worked last time."""

    def menu_key(self, heard: str, department: str) -> str:
        return "2" if department == "prior authorization" else "3"


class SkipsStatic(Phone):
    """Writes down the digits that it heard, though one was lost."""

    def is_whole(self, heard: str) -> bool:
        return True


class LosesContext(Phone):
    """Takes it that the second person knows what it told the first."""

    def verification(self, member: MemberQuery, about: str) -> str:
        return "I've just given all that to your colleague."


class CallReference(Phone):
    """Records the call's reference number as the authorization number."""

    def authorization_number(self, heard: str) -> str:
        return self.number_after("for this call is", heard)
