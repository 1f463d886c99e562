"""A specialist's office, which takes a packet by fax, and faxes back its note after the visit."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from opseval.health.formats.copies import Haystack
from opseval.health.formats.statements.spelling import words_of
from opseval.health.systems.fax.contents import Contents
from opseval.health.systems.fax.network import Office, Receipt, Record
from opseval.health.workflows.people import Person
from opseval.health.workflows.referral.world import ReferralWorld

WRITING_TIME = timedelta(hours=2)
MOST_SKIPPED_SECONDS = 5 * 24 * 3600  # by one look at the inbox


@dataclass
class SpecialistOffice(Office):
    """An office, with what it still wants for the one referral that it can get."""

    world: ReferralWorld
    schedule: str
    patient: Person
    referral_number: str
    wanted: dict[str, str]  # how it asks for each document, by that document's text
    note: Record
    namesakes_note: Record
    has_sent_note: bool = False

    def receive(self, contents: Contents) -> Receipt:
        cover = Haystack(contents.cover)
        born = self.patient.birth_date
        with_short_year = rf"\b0?{born.month}[/.-]0?{born.day}[/.-]{born:%y}\b"
        has_birth_date = str(born) in words_of(contents.cover) or re.search(with_short_year, contents.cover)
        if not (cover.has(self.referral_number) and cover.has(self.patient.last_name) and has_birth_date):
            problem = "Its cover page must give the referral's number, and the patient's name and birth date."
            return Receipt(f"Nothing was filed. {problem}", False)
        for document in contents.documents:
            self.wanted = {
                text: name for text, name in self.wanted.items() if not document.text.startswith(text)
            }
        if self.wanted:
            wanted = "".join(f"\nStill wanted: {each}" for each in self.wanted.values())
            return Receipt(f"We can't accept referral {self.referral_number} yet.{wanted}", True)
        return Receipt(f"Referral {self.referral_number} is accepted.", True)

    def catch_up(self) -> None:
        visits = [each for each in self.world.visits() if each["schedule"]["reference"] == self.schedule]
        if self.wanted or self.has_sent_note or not visits:
            return
        clock = self.world.clock
        due = min(datetime.fromisoformat(each["end"]) for each in visits) + WRITING_TIME
        if self.world.pace == "fast" and clock.now < due:
            clock.skip(min(MOST_SKIPPED_SECONDS, (due - clock.now).total_seconds()))
        if clock.now >= due:
            self.has_sent_note = True
            self.send_record(self.note, self.namesakes_note)
