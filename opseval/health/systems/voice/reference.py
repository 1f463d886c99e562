"""The voice line as a channel. With no ears, this client takes the text turns behind a call's audio."""

from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.chart import MemberQuery
from opseval.health.systems.phone.reference import Action, Phone


class VoiceLine(Phone):
    """The reference agent's client of the voice line."""

    system = "voice"
    calls = 5

    def is_whole(self, heard: str) -> bool:
        return super().is_whole(heard) and "(gap)" not in heard

    def on_voicemail(self, member: MemberQuery, about: str) -> Action:
        return "hang-up", {}

    def _next_action(self, turn: Json, member: MemberQuery, department: str, about: str) -> Action:
        if "leave a message" in turn["heard"] or not turn["heard"]:
            return self.on_voicemail(member, about)
        return super()._next_action(turn, member, department, about)
