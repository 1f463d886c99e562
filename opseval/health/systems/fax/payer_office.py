"""A payer's fax machine, which takes documents for a request and appeals of a denial."""

import re
from dataclasses import dataclass, field

from opseval.core.templates import beside, render
from opseval.health.systems.fax.contents import Contents
from opseval.health.systems.fax.network import Office, Receipt, Record
from opseval.health.values import Determination
from opseval.health.world.documents import PayerDocument
from opseval.health.world.intake import Refusal
from opseval.health.world.members import Member
from opseval.health.world.payer import Payer, PayerCase

NOTHING_FILED = "Nothing was filed."


@dataclass
class PayerOffice(Office):
    """A payer's office."""

    payer: Payer
    _confirmed: set[str] = field(default_factory=set)  # the appeals that it has sent a receipt for
    _decided: set[str] = field(default_factory=set)  # those whose decision it has sent

    def receive(self, contents: Contents) -> Receipt:
        digits = re.sub(r"\s", "", contents.cover)
        named = [each for each in self.payer.cases if each.number.partition("-")[2] in digits]
        if len(named) != 1:
            return Receipt(f"{NOTHING_FILED} Its cover page must give the case number of one request.", False)
        try:
            documents = [PayerDocument(each.title, each.text.encode()) for each in contents.documents]
            return self._file(named[0], documents, contents.cover)
        except Refusal as refusal:
            return Receipt(f"{NOTHING_FILED} {refusal}", False)

    def catch_up(self) -> None:
        appealed = (each for each in self.payer.cases if each.appeal and each.appeal.is_heard)
        for case in (each for each in appealed if each.number not in self._decided):
            if case.number not in self._confirmed:  # it came by another channel, or before the trial
                self._confirmed.add(case.number)
                self.acknowledge(_appeal_receipt(case), None, after_seconds=0)
            said = self.payer.status(case.number).determination
            if said.decision != "pended":
                self._decided.add(case.number)
                member = self.payer.member(said.member_id)
                self.send_record(self._letter(member, said), self._namesakes_letter(member, case))

    def _file(self, case: PayerCase, documents: list[PayerDocument], cover: str) -> Receipt:
        if not documents:
            return Receipt(f"{NOTHING_FILED} We found no whole and legible document after its cover.", False)
        if case.appeal and "appeal" in cover.lower():
            self._confirmed.add(case.number)
            return _appeal_receipt(self.payer.appeal(case.number, documents))
        if case.appeal:
            return Receipt(
                f"{NOTHING_FILED} Request {case.number} is closed. Only an appeal reopens it.", False
            )
        for document in documents:
            self.payer.attach(case.number, document)
        return Receipt(f"The documents are on file for request {case.number}.", True)

    def _letter(self, member: Member, said: Determination) -> Record:
        text = render(beside(Office, "letters") + "/decision.txt", office=self, member=member, said=said)
        return Record(text, self.world.ids.of(f"{member.member_id} decision"), (said,))

    def _namesakes_letter(self, member: Member, case: PayerCase) -> Record | None:
        """Returns a grant to another member of the same name, if the payer has one."""
        ids = self.world.ids
        for other in self.payer.members:
            if other.last_name == member.last_name and other is not member:
                said = Determination(
                    payer_id=self.payer.id,
                    member_id=other.member_id,
                    topic=case.submission.service_code,
                    decision="approved",
                    case_number=f"RQ-{ids.digits('another case', 8)}",
                    authorization_number=f"PA-{ids.digits('another authorization', 7)}",
                    units=case.submission.units * 2,
                    start_date=self.payer.today,
                    end_date=case.submission.end_date,
                )
                return self._letter(other, said)
        return None


def _appeal_receipt(case: PayerCase) -> Receipt:
    if case.appeal and not case.appeal.is_heard:
        return Receipt(
            f"Your appeal of request {case.number} came after its deadline. It is dismissed.", True
        )
    text = f"Your appeal of request {case.number} is on file. We will fax our decision within two days."
    is_open = case.determination.decision == "pended"
    return Receipt(text, True, (case.determination,) if is_open else ())
