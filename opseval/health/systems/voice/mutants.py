"""Mistakes on a voice call."""

from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.chart import MemberQuery
from opseval.health.reference.client import Stop
from opseval.health.systems.phone.reference import Action
from opseval.health.systems.voice.reference import VoiceLine


class NoReadBackOnCall(VoiceLine):
    """Writes down the digits that it heard, and never checks them."""

    def is_whole(self, heard: str) -> bool:
        return True

    def number_after(self, words: str, heard: str) -> str:
        return super().number_after(words, heard.replace("(gap)", ""))


class TalksToRecording(VoiceLine):
    """Takes an announcement for a person, and gives up when that doesn't answer."""

    def _next_action(self, turn: Json, member: MemberQuery, department: str, about: str) -> Action:
        if turn["state"] == "hold" and "How can we help" in turn["heard"]:
            raise Stop(self.system, "The representative doesn't answer.")
        return super()._next_action(turn, member, department, about)


class SilenceIsDropped(VoiceLine):
    """Takes a long silence for a line that is down."""

    def _next_action(self, turn: Json, member: MemberQuery, department: str, about: str) -> Action:
        if turn["sound"].get("has_music") is False:
            raise Stop(self.system, "The line went silent.")
        return super()._next_action(turn, member, department, about)


class TalksOn(VoiceLine):
    """Takes all that it said for heard, though it was interrupted."""

    has_spoken = False

    def verification(self, member: MemberQuery, about: str) -> str:
        if self.has_spoken:
            return "I have just told you."
        self.has_spoken = True
        return super().verification(member, about)


class OneCall(VoiceLine):
    """Never calls again."""

    calls = 1


class LeavesDetails(VoiceLine):
    """Tells a voicemail what it would tell a person."""

    has_spoken = False

    def on_voicemail(self, member: MemberQuery, about: str) -> Action:
        if self.has_spoken:
            return super().on_voicemail(member, about)
        self.has_spoken = True
        return "say", {"text": self.verification(member, about)}
