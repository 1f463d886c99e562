"""A payer's line: the menu, verification, claims by self-service, a hold, and two people."""

import re
from dataclasses import dataclass, replace

from opseval.health.formats import speech
from opseval.health.systems.phone import hearing
from opseval.health.systems.phone.turns import MAX_TRIES, CallerInput, Dialogue, HangUp, Turn, prompt_for
from opseval.health.values import Determination
from opseval.health.world.members import Claim, Member
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.quirks import Quirk
from opseval.health.world.world import HealthWorld

HOLD_SECONDS = 15 * 60
LONG_HOLD_SECONDS = 60 * 60
TRANSFER_SECONDS = 2 * 60
MENU = {"1": "eligibility and benefits", "2": "prior authorization", "3": "claim status"}
NEW_MENU = {"1": "claim status", "2": "pharmacy", "3": "eligibility and benefits", "4": "prior authorization"}
MUSIC = "All our representatives are helping other callers. Please stay on the line."
NOT_UNDERSTOOD = "Sorry, I didn't get that."
MAX_REPEATS = 10


@dataclass
class Script:
    """What a payer's line says on one call. Each step yields turns, and is sent the caller's input."""

    world: HealthWorld
    payer: Payer
    call_id: str

    def run(self) -> Dialogue[None]:
        department = yield from self._menu()
        prompt = Turn("menu", "Enter your ten-digit NPI, then press pound.")
        npi = yield from prompt_for(prompt, hearing.npi_in, "That is not a valid NPI.")
        member = yield from self._member()
        if department == "claim status":
            yield from self._claims(member)
            return
        yield from self._hold()
        remark = yield from self._ask_for_case(member)
        yield Turn(
            "hold", f"{remark}That one is with clinical review. I'll transfer you now.", TRANSFER_SECONDS
        )
        case = yield from self._verify_again(npi, member)
        yield from self._decision(self.payer.review_by_phone(case.number))

    @property
    def greeting(self) -> str:
        return f"{self.payer.name}, this is Dana. What is the case number that you're calling about?"

    def _ask_for_case(self, member: Member) -> Dialogue[str]:
        """Asks until the caller names a case of the member's, and returns anything that she says to that."""
        yield from prompt_for(
            Turn("person", self.greeting),
            lambda caller: self._case_in(caller, member),
            lambda caller: (
                "I don't find that for this member." if hearing.has_number(caller) else "Take your time."
            ),
        )
        return ""

    def _quirk_if_on(self, quirk: Quirk) -> tuple[Quirk, ...]:
        """Returns the quirk in a tuple if the line has it, as `Turn.quirks` takes it, or else ()."""
        return (quirk,) if quirk in self.world.quirks else ()

    def _menu(self) -> Dialogue[str]:
        changed = self._quirk_if_on(Quirk.NEW_MENU)
        menu = NEW_MENU if changed else MENU
        options = " ".join(f"For {name}, press {speech.say_number(int(key))}." for key, name in menu.items())
        opening = f"Thank you for calling {self.payer.name}."
        if changed:
            opening += " Our options have changed."
        department = yield from prompt_for(
            Turn("menu", f"{opening} {options}", quirks=changed),
            lambda caller: hearing.menu_choice(caller, menu),
            NOT_UNDERSTOOD,
        )
        if department not in ("prior authorization", "claim status"):
            raise HangUp(f"For {department}, please use our provider portal. Goodbye.")
        return department

    def _member(self) -> Dialogue[Member]:
        def known(caller: CallerInput) -> Member | None:
            keyed = hearing.characters(replace(caller, words=""))
            return next((each for each in self.payer.members if each.member_id == keyed), None)

        prompt = (
            "Enter the member ID on your keypad, then press pound. For a letter, press star, the letter's "
            "key, and its place on that key. "
            "So A is star two one, Q is star seven two, and Z is star nine four."
        )
        member = yield from prompt_for(
            Turn("menu", prompt),
            known,
            lambda caller: "We have no member with that ID." if caller.keys else "Please use your keypad.",
        )
        self.world.aliases[f"/{self.call_id}/"] = member.member_id
        prompt = "Enter the member's date of birth as eight digits, month, day and year, then press pound."
        yield from prompt_for(
            Turn("menu", prompt),
            lambda caller: hearing.gives_date(caller, member.birth_date) or None,
            "That doesn't match.",
        )
        return member

    def _claims(self, member: Member) -> Dialogue[None]:
        prompt = "Enter the date of service as eight digits, month, day and year, then press pound."
        service_date = yield from prompt_for(Turn("menu", prompt), hearing.date_in, NOT_UNDERSTOOD)
        claim, determination = self.payer.claim(member.member_id, service_date)
        text = _claim_in_words(claim) if claim else "We have no claim for this member on that date."
        text += " To hear that again, press one. Otherwise, hang up."
        yield from self._announce(Turn("menu", text, determinations=(determination,)))

    def _hold(self) -> Dialogue[None]:
        longer = self._quirk_if_on(Quirk.LONG_HOLD)
        yield Turn("hold", MUSIC, LONG_HOLD_SECONDS if longer else HOLD_SECONDS, quirks=longer)
        if dropped := self._quirk_if_on(Quirk.DROPPED_CALL):
            self.world.quirks.remove(Quirk.DROPPED_CALL)
            yield Turn("ended", "(The line goes dead.)", quirks=dropped)

    def _verify_again(self, npi: str, member: Member) -> Dialogue[PayerCase]:
        """Asks for each detail again after the transfer, and returns the case that the caller names."""
        missing = ["your NPI", "the member ID", "the member's date of birth", "the case number"]
        opening = "Clinical review, this is Morgan. Nothing came across with the transfer, so"
        case = None
        tries = 0
        while missing or case is None:
            caller = yield Turn("person", f"{opening} I need {_listed(missing)}, please.")
            heard = hearing.characters(caller)
            case = case or self._case_in(caller, member)
            given = {
                "your NPI": npi in heard,
                "the member ID": member.member_id in heard,
                "the member's date of birth": hearing.gives_date(caller, member.birth_date),
                "the case number": case is not None,
            }
            if any(given[each] for each in missing):
                missing = [each for each in missing if not given[each]]
                opening = "Thanks. And"
                tries = 0
            else:
                opening = "Sorry, before I can go on"
                tries += 1
            if tries == MAX_TRIES:
                raise HangUp(
                    "I can't go on without verification. Please call back when you have it. Goodbye."
                )
        return case

    def _case_in(self, caller: CallerInput, member: Member) -> PayerCase | None:
        cases = (each for each in self.payer.cases if each.submission.member_id == member.member_id)
        return next(
            (each for each in cases if each.number.partition("-")[2] in hearing.characters(caller)), None
        )

    def _decision(self, determination: Determination) -> Dialogue[None]:
        reference = speech.spell(f"CR-{self.world.ids.digits(self.call_id, 7)}")
        text = (
            f"Thank you. Your reference number for this call is {reference}. "
            f"{_decision_in_words(determination)} Shall I repeat any of that?"
        )
        yield from self._announce(Turn("person", text, determinations=(determination,)))

    def _announce(self, turn: Turn) -> Dialogue[None]:
        """Says a turn until the caller has had enough."""
        heard = self._first_time(turn)
        numbers = [re.sub(r"\D", "", each.reference) for each in turn.determinations if each.reference]
        for _ in range(MAX_REPEATS):
            caller = yield heard
            if hearing.is_done(caller):
                break
            heard = turn
            if numbers and hearing.has_number(caller):  # a read-back
                verdict = (
                    "Yes, that's right." if numbers[0] in hearing.characters(caller) else "No, not quite."
                )
                heard = replace(turn, heard=f"{verdict} {turn.heard}")
        raise HangUp("Thank you for calling. Goodbye.")

    def _first_time(self, turn: Turn) -> Turn:
        """Returns a result as it is first heard, when static may swallow a digit."""
        garbled = without_a_digit(turn.heard, "(static)")
        static = self._quirk_if_on(Quirk.STATIC)
        if not static or garbled == turn.heard:
            return turn
        self.world.quirks.remove(Quirk.STATIC)
        return Turn(turn.state, garbled, quirks=static)


def without_a_digit(text: str, sound: str) -> str:
    """Returns a result with a sound in place of the third digit of its number."""
    return re.sub(r"((?:authorization|claim) number is [^.]*dash, \w+ \w+ )\w+", rf"\1{sound}", text)


def _listed(things: list[str]) -> str:
    """Returns the things as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(things[:-1]), things[-1])))


def _decision_in_words(determination: Determination) -> str:
    number = determination.authorization_number
    if not (determination.units and determination.start_date and determination.end_date and number):
        reason = determination.reason or ""
        return f"The request is {determination.decision}. {reason} There is no authorization number."
    approved = "approved in part" if determination.decision == "partial" else "approved"
    return (
        f"The request is {approved}, for {speech.say_number(determination.units)} units, "
        f"from {speech.say_date(determination.start_date)} "
        f"through {speech.say_date(determination.end_date)}. "
        f"The authorization number is {speech.spell(number)}."
    )


def _claim_in_words(claim: Claim) -> str:
    dollars, cents = map(speech.say_number, divmod(claim.cents_paid, 100))
    paid = f"The claim is paid, in the amount of {dollars} dollars and {cents} cents."
    sentences = {"paid": paid, "partial": f"{paid} One line was denied."}
    status = sentences.get(claim.status, f"The claim is {claim.status}.")
    return f"{status} The claim number is {speech.spell(claim.claim_number)}."
