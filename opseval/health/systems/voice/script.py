"""The payer's line as a voice call has it: with values that are taken by ear, and its own troubles."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any

from opseval.core.system import Note
from opseval.health.formats import speech
from opseval.health.systems.phone import hearing
from opseval.health.systems.phone.script import MAX_REPEATS, MUSIC, Script, without_a_digit
from opseval.health.systems.phone.turns import CallerInput, Dialogue, HangUp, Turn
from opseval.health.systems.voice.transcripts import digits_in
from opseval.health.systems.voice.values import (
    BEEP,
    DEAD_LINE,
    GAP,
    MessageLeft,
    RecognizedInput,
    Sound,
    Trouble,
    Troubles,
)
from opseval.health.systems.voice.verification import Detail, ask
from opseval.health.world.members import Member
from opseval.health.world.payer import PayerCase

ANNOUNCEMENT = (
    "Hi there, and thanks for waiting! How can we help you today? Most answers are on our provider portal."
)
ANNOUNCEMENT_SECONDS = 60
SILENCE_SECONDS = 45
SECOND_GREETING = (
    "Clinical review, this is Morgan. Nothing came across with the transfer. "
    "I need your NPI, the member ID, the member's date of birth and the case number, please."
)
VOICEMAIL = f"You have reached extension four, one, seven. Please leave a message after the tone. {BEEP}"
GOODBYE = "Thank you for calling. Goodbye."
FAST_SPEED = 1.6
REPEAT_SPEEDS = (0.9, 1, 0.8)  # so that a word which was hard to catch sounds different the next time
MAX_MESSAGE_PARTS = 10
CASE_NUMBER = "the case number"


@dataclass
class VoiceScript(Script):
    """One call's script. `sound` is that of its latest turn, and the system empties the two lists."""

    sound: Sound = field(default_factory=lambda: Sound(takes_one_key=True))
    notes: list[Note] = field(default_factory=list)
    messages: list[MessageLeft] = field(default_factory=list)

    def _sounds(self, **changes: Any) -> None:
        self.sound = self.sound.model_copy(update=changes)

    def _trouble(self, trouble: Trouble, *, once: bool = True) -> tuple[Trouble, ...]:
        """Returns the trouble in a tuple if the line has it, as `Turn.quirks` takes it, or else ()."""
        troubles = self.world.state(Troubles)
        if trouble not in troubles:
            return ()
        if once:
            troubles.remove(trouble)
        return (trouble,)

    def _menu(self) -> Dialogue[str]:
        department = yield from super()._menu()
        self._sounds(takes_one_key=False)
        return department

    def _hold(self) -> Dialogue[None]:
        if announcements := self._trouble(Trouble.ANNOUNCEMENTS, once=False):
            yield Turn("hold", MUSIC, ANNOUNCEMENT_SECONDS)
            self._sounds(speaker="first")
            yield Turn("hold", ANNOUNCEMENT, ANNOUNCEMENT_SECONDS, quirks=announcements)
            self._sounds(speaker="menu")
        yield from super()._hold()

    def _ask_for_case(self, member: Member) -> Dialogue[str]:
        self._sounds(speaker="first")
        case = yield from self._take_case(member, self.greeting)
        if silence := self._trouble(Trouble.LONG_SILENCE):
            self._sounds(has_music=False)
            yield Turn("hold", "One moment, while I pull that up.", SILENCE_SECONDS, quirks=silence)
            self._sounds(has_music=True)
        return f"Thanks. I have case {speech.spell(digits_in(case.number))}. "

    def _take_case(self, member: Member, question: str) -> Dialogue[PayerCase]:
        """Returns the member's case that the caller names. In doubt, that is the newest."""
        cases = [each for each in self.payer.cases if each.submission.member_id == member.member_id]
        newest = digits_in(cases[-1].number) if cases else ""
        detail = Detail(CASE_NUMBER, newest, lambda caller: self._case_in(caller, member) is not None)
        caller = yield from ask(detail, question, self.notes)
        case = self._case_in(caller, member) if caller else next(reversed(cases), None)
        if case is None:
            raise HangUp("I find no request for this member. Goodbye.")
        return case

    def _verify_again(self, npi: str, member: Member) -> Dialogue[PayerCase]:
        if voicemail := self._trouble(Trouble.VOICEMAIL):
            yield from self._voicemail(voicemail)
        fast = self._trouble(Trouble.FAST_TALKER, once=False)
        interruption = self._trouble(Trouble.INTERRUPTION)
        self._sounds(speaker="second", speed=FAST_SPEED if fast else 1, cuts_in=bool(interruption))
        born = member.birth_date
        details = [
            Detail.number("your NPI", npi),
            Detail.number("the member ID", member.member_id),
            Detail(
                "the member's date of birth",
                f"{born:%m%d%Y}",
                lambda each: hearing.gives_date(each, born),
                "as eight digits, month, day and year",
            ),
        ]
        caller = yield Turn("person", SECOND_GREETING, quirks=fast)
        self._sounds(cuts_in=False)
        if interruption:
            caller = yield Turn(
                "person", f"Sorry to cut in! First, I need {CASE_NUMBER}.", quirks=interruption
            )
        case = self._case_in(caller, member)
        for detail in (each for each in details if not each.is_in(caller)):
            yield from ask(detail, f"Thanks. I need {detail.name}, please.", self.notes)
        return case or (yield from self._take_case(member, f"Thanks. I need {CASE_NUMBER}, please."))

    def _voicemail(self, quirks: tuple[Trouble, ...]) -> Dialogue[None]:
        self._sounds(speaker="menu")
        turn = Turn("person", VOICEMAIL, quirks=quirks)
        for _ in range(MAX_MESSAGE_PARTS):
            caller = yield turn
            if not (caller.words or caller.keys):
                break
            self.messages.append(MessageLeft(text=caller.words or caller.keys))
            turn = Turn("person", "")
        raise HangUp("Goodbye.")

    def _announce(self, turn: Turn) -> Dialogue[None]:
        """Says a result until the caller is done. She stays on after a goodbye, in case she misheard."""
        if turn.state == "person" and (drop := self._trouble(Trouble.LATE_DROP)):
            said = re.match(r".*?The request is [\w ]+", turn.heard)
            yield replace(turn, state="ended", heard=f"{said[0] if said else ''}. {DEAD_LINE}", quirks=drop)
        again = turn.heard[turn.heard.find("The request is") :] if turn.state == "person" else turn.heard
        numbers = [digits_in(each.reference) for each in turn.determinations if each.reference]
        heard = self._first_time(turn)
        for speed in islice(cycle(REPEAT_SPEEDS), MAX_REPEATS):
            caller = yield heard
            self._sounds(speed=speed)
            is_done = hearing.is_done(caller) or _is_silence(caller)
            if is_done and (heard.heard == GOODBYE or not isinstance(caller, RecognizedInput)):
                raise HangUp("" if heard.heard == GOODBYE else GOODBYE)
            if is_done:
                heard = Turn(turn.state, GOODBYE)
            else:
                heard = replace(turn, heard=f"{_verdict_on(caller, numbers)} {again}".strip())
        raise HangUp(GOODBYE)

    def _first_time(self, turn: Turn) -> Turn:
        with_gap = without_a_digit(turn.heard, GAP)
        if with_gap != turn.heard and (lost := self._trouble(Trouble.LOST_PACKETS)):
            return Turn(turn.state, with_gap, quirks=lost)
        return super()._first_time(turn)


def _is_silence(caller: CallerInput) -> bool:
    return isinstance(caller, RecognizedInput) and caller.confidence is None


def _verdict_on(caller: CallerInput, numbers: Collection[str]) -> str:
    """Returns her answer to a number that is read back. She says no only if she can't have misheard it."""
    if not (numbers and hearing.has_number(caller)):
        return "Of course."
    # In words, the units may follow the number at once. One digit more is a wrong number.
    after = "" if caller.keys else r"(?:[0-9]{2,})?"
    if any(re.search(rf"(?<![0-9]){each}{after}(?![0-9])", hearing.characters(caller)) for each in numbers):
        return "Yes, that's right."
    if isinstance(caller, RecognizedInput):
        return "Sorry. I didn't hear the same number. You can also key in its digits, then press pound."
    return "No, not quite."
