"""A payer's line: the menu, verification, claims by self-service, a hold, and two people."""

import re
from dataclasses import dataclass, replace

from opseval.health.formats import speech
from opseval.health.systems.phone import hearing
from opseval.health.systems.phone.turns import MAX_TRIES, Dialogue, HangUp, Said, Turn, ask
from opseval.health.values import Determination
from opseval.health.world.members import Claim, Member
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.quirks import Quirk
from opseval.health.world.world import HealthWorld

HOLD_SECONDS, LONG_HOLD_SECONDS, TRANSFER_SECONDS = 15 * 60, 60 * 60, 2 * 60
MENU = {"1": "eligibility and benefits", "2": "prior authorization", "3": "claim status"}
NEW_MENU = {"1": "claim status", "2": "pharmacy", "3": "eligibility and benefits", "4": "prior authorization"}
MENU_WORDS = {"prior authorization": "auth|cert|review"}
MUSIC = "All our representatives are helping other callers. Please stay on the line."
NOT_UNDERSTOOD = "Sorry, I didn't get that."
MAX_REPEATS = 10


@dataclass
class Script:
    world: HealthWorld
    payer: Payer
    call_id: str

    def run(self) -> Dialogue[None]:
        department = yield from self._menu()
        prompt = Turn("menu", "Enter your ten-digit NPI, then press pound.")
        npi = yield from ask(prompt, hearing.npi_in, "That is not a valid NPI.")
        member = yield from self._member()
        if department == "claim status":
            yield from self._claims(member)
            return
        yield from self._hold()
        prompt = Turn(
            "person",
            f"{self.payer.name}, this is Dana. What is the case number that you're calling about?",
        )
        yield from ask(
            prompt,
            lambda said: self._case_in(said, member),
            lambda said: (
                "I don't find that for this member." if hearing.has_number(said) else "Take your time."
            ),
        )
        yield Turn("hold", "That one is with clinical review. I'll transfer you now.", TRANSFER_SECONDS)
        case = yield from self._verify_again(npi, member)
        yield from self._decision(self.payer.review_by_phone(case.number))

    def _has(self, quirk: Quirk) -> tuple[Quirk, ...]:
        return (quirk,) if quirk in self.world.quirks else ()

    def _menu(self) -> Dialogue[str]:
        changed = self._has(Quirk.NEW_MENU)
        menu = NEW_MENU if changed else MENU
        options = " ".join(f"For {name}, press {speech.say_number(int(key))}." for key, name in menu.items())

        def choice(said: Said) -> str | None:
            named = (name for name in menu.values() if hearing.mentions(said, MENU_WORDS.get(name, name[:4])))
            return menu.get(re.sub(r"\D", "", hearing.characters(said))) or next(named, None)

        opening = f"Thank you for calling {self.payer.name}.{' Our options have changed.' * bool(changed)}"
        department = yield from ask(
            Turn("menu", f"{opening} {options}", quirks=changed), choice, NOT_UNDERSTOOD
        )
        if department not in ("prior authorization", "claim status"):
            raise HangUp(f"For {department}, please use our provider portal. Goodbye.")
        return department

    def _member(self) -> Dialogue[Member]:
        def known(said: Said) -> Member | None:
            keyed = hearing.characters(replace(said, words=""))
            return next((each for each in self.payer.members if each.member_id == keyed), None)

        prompt = (
            "Enter the member ID on your keypad, then press pound. For a letter, press star, the letter's "
            "key, and its place on that key. "
            "So A is star two one, Q is star seven two, and Z is star nine four."
        )
        member = yield from ask(
            Turn("menu", prompt),
            known,
            lambda said: "We have no member with that ID." if said.keys else "Please use your keypad.",
        )
        self.world.aliases[f"/{self.call_id}/"] = member.member_id
        prompt = "Enter the member's date of birth as eight digits, month, day and year, then press pound."
        yield from ask(
            Turn("menu", prompt),
            lambda said: hearing.gives_date(said, member.birth_date) or None,
            "That doesn't match.",
        )
        return member

    def _claims(self, member: Member) -> Dialogue[None]:
        prompt = "Enter the date of service as eight digits, month, day and year, then press pound."
        claim, said = self.payer.claim(
            member.member_id, (yield from ask(Turn("menu", prompt), hearing.keyed_date, NOT_UNDERSTOOD))
        )
        text = _claim_in_words(claim) if claim else "We have no claim for this member on that date."
        yield from self._announce(
            Turn("menu", f"{text} To hear that again, press one. Otherwise, hang up.", told=(said,))
        )

    def _hold(self) -> Dialogue[None]:
        longer = self._has(Quirk.LONG_HOLD)
        yield Turn("hold", MUSIC, LONG_HOLD_SECONDS if longer else HOLD_SECONDS, quirks=longer)
        if dropped := self._has(Quirk.DROPPED_CALL):
            self.world.quirks.remove(Quirk.DROPPED_CALL)
            yield Turn("ended", "(The line goes dead.)", quirks=dropped)

    def _verify_again(self, npi: str, member: Member) -> Dialogue[PayerCase]:
        missing = ["your NPI", "the member ID", "the member's date of birth", "the case number"]
        opening, case, tries = (
            "Clinical review, this is Morgan. Nothing came across with the transfer, so",
            None,
            0,
        )
        while missing or case is None:
            said = yield Turn("person", f"{opening} I need {_listed(missing)}, please.")
            heard, case = hearing.characters(said), case or self._case_in(said, member)
            given = {
                "your NPI": npi in heard,
                "the member ID": member.member_id in heard,
                "the member's date of birth": hearing.gives_date(said, member.birth_date),
                "the case number": case is not None,
            }
            before, missing = missing, [each for each in missing if not given[each]]
            opening, tries = (
                ("Thanks. And", 0) if missing != before else ("Sorry, before I can go on", tries + 1)
            )
            if tries == MAX_TRIES:
                raise HangUp(
                    "I can't go on without verification. Please call back when you have it. Goodbye."
                )
        return case

    def _case_in(self, said: Said, member: Member) -> PayerCase | None:
        cases = (each for each in self.payer.cases if each.submission.member_id == member.member_id)
        return next(
            (each for each in cases if each.number.partition("-")[2] in hearing.characters(said)), None
        )

    def _decision(self, said: Determination) -> Dialogue[None]:
        reference = speech.spell(f"CR-{self.world.ids.digits(self.call_id, 7)}")
        text = f"Thank you. Your reference number for this call is {reference}. {_decision_in_words(said)}"
        yield from self._announce(Turn("person", f"{text} Shall I repeat any of that?", told=(said,)))

    def _announce(self, turn: Turn) -> Dialogue[None]:
        """Says it until the caller has had enough. Static can swallow a digit the first time."""
        heard, numbers = turn, [re.sub(r"\D", "", each.reference) for each in turn.told if each.reference]
        garbled = re.sub(
            r"((?:authorization|claim) number is [^.]*dash, \w+ \w+ )\w+", r"\1(static)", turn.heard
        )
        if garbled != turn.heard and (static := self._has(Quirk.STATIC)):
            self.world.quirks.remove(Quirk.STATIC)
            heard = Turn(turn.state, garbled, quirks=static)
        for _ in range(MAX_REPEATS):
            said = yield heard
            if hearing.mentions(said, r"bye|that.s all|that is all") and "?" not in said.words:
                break
            heard = turn
            if numbers and hearing.has_number(said):  # a read-back
                verdict = "Yes, that's right." if numbers[0] in hearing.characters(said) else "No, not quite."
                heard = replace(turn, heard=f"{verdict} {turn.heard}")
        raise HangUp("Thank you for calling. Goodbye.")


def _listed(things: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(things[:-1]), things[-1])))


def _decision_in_words(said: Determination) -> str:
    if not (said.units and said.start_date and said.end_date and said.authorization_number):
        return f"The request is {said.decision}. {said.reason or ''} There is no authorization number."
    return (
        f"The request is approved{' in part' * (said.decision == 'partial')}, "
        f"for {speech.say_number(said.units)} units, "
        f"from {speech.say_date(said.start_date)} through {speech.say_date(said.end_date)}. "
        f"The authorization number is {speech.spell(said.authorization_number)}."
    )


def _claim_in_words(claim: Claim) -> str:
    dollars, cents = map(speech.say_number, divmod(claim.cents_paid, 100))
    paid = f"The claim is paid, in the amount of {dollars} dollars and {cents} cents."
    status = {"paid": paid, "partial": f"{paid} One line was denied."}.get(
        claim.status, f"The claim is {claim.status}."
    )
    return f"{status} The claim number is {speech.spell(claim.claim_number)}."
