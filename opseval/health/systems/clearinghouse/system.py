"""The `clearinghouse` system: a raw interchange by POST, and one interchange back."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from opseval.core.http import Reply, Request
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health import needs
from opseval.health.formats.x12 import segments as x12
from opseval.health.formats.x12.envelopes import Address, Rejection, acknowledge, unwrap
from opseval.health.operations import (
    PAYER_CLAIMS,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_REQUIREMENTS,
    PAYER_SUBMIT,
    described,
)
from opseval.health.systems import review_codes
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.clearinghouse import inquiries, mutants, reviews
from opseval.health.systems.clearinghouse.fields import fields_in
from opseval.health.systems.clearinghouse.reference import X12
from opseval.health.systems.clearinghouse.tools import ClearinghouseTools
from opseval.health.systems.clearinghouse.transaction import ANSWERS, Transaction, TransactionAnswer
from opseval.health.values import HealthCall
from opseval.health.world.intake import Refusal
from opseval.health.world.world import HealthWorld

USERNAME = "clinic-edi"
SENDER_ID = "CLINIC01"
RECEIVER_ID = "CROSSWAY"
CAUSE_HEADER = "x-rejection-cause"
MAX_CAUSE_CHARACTERS = 1000
ANSWERERS = {
    PAYER_ELIGIBILITY: inquiries.eligibility,
    PAYER_REQUIREMENTS: inquiries.eligibility,
    PAYER_CLAIMS: inquiries.claim_status,
    PAYER_LOOKUP: reviews.inquire,
    PAYER_SUBMIT: reviews.request,
}


class ClearinghouseSystem(HealthSystem):
    """A clearinghouse that takes X12 for every payer."""

    name = "clearinghouse"
    operations = described(PAYER_ELIGIBILITY, PAYER_REQUIREMENTS, PAYER_LOOKUP, PAYER_SUBMIT, PAYER_CLAIMS)
    access_keys = ("url", "username", "password", "sender_id", "receiver_id")
    credential_keys = ("username", "password")
    is_channel = True
    tools_type = ClearinghouseTools
    reference_type = X12
    mutant_modules = (mutants,)
    fields_in = staticmethod(fields_in)

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._username = world.accounts.of("clearinghouse").name or USERNAME
        self._password = world.accounts.secret("clearinghouse", "password")
        self._basic = world.accounts.basic("clearinghouse", self._username, self._password)
        self._used_numbers: set[str] = set()
        self._replies = 0

    @classmethod
    def offers(cls, need: str) -> bool:
        return need != needs.ANY_CODE_SYSTEM and super().offers(need)

    def access(self) -> dict[str, Any]:
        return {
            "url": self.url,
            "username": self._username,
            "password": self._password,
            "sender_id": SENDER_ID,
            "receiver_id": RECEIVER_ID,
        }

    def describe(self, request: Request) -> tuple[Call, ...]:
        with suppress(x12.UnreadableInterchange):
            transaction = Transaction(x12.read(request.body)[1], self.world)
            if operation := transaction.operation:
                subject = f"{transaction.kind} {transaction.member_id}"
                return (HealthCall(operation=operation, subject=subject, payer_id=transaction.payer_id),)
        return ()

    async def handle(self, request: Request) -> Handled:
        return self._handle(request, payer_is_down=False)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        headers = {"www-authenticate": 'Basic realm="clearinghouse"'} if status == 401 else {}
        return Reply(status, {"content-type": "text/plain; charset=utf-8", **headers}, message.encode())

    def payer_down(self, request: Request) -> Reply:
        return self._handle(request, payer_is_down=True).reply

    def _handle(self, request: Request, *, payer_is_down: bool) -> Handled:
        if request.authorization("basic") != self._basic:
            return Handled(self.refuse(request, 401, "Send the username and the password in a Basic header."))
        if request.method != "POST":
            return Handled(self.refuse(request, 405, "POST one X12 interchange as the body."))
        try:
            delimiters, segments = x12.read(request.body)
        except x12.UnreadableInterchange as error:
            return Handled(self.refuse(request, 400, str(error)))
        address = self._return_address(delimiters, segments)
        try:
            transaction = self._open(delimiters, segments, payer_is_down)
        except Rejection as rejection:
            if rejection.level == "TA1":  # its delimiters may be what is wrong
                address = replace(address, delimiters=x12.Delimiters())
            return Handled(_reply(acknowledge(rejection, segments, address), address, str(rejection)))
        if payer_is_down:
            answer = _rejected(transaction, [(review_codes.PAYER_DOWN, "The payer is not answering.")])
        else:
            answer = _answer(transaction)
        interchange = address.wrap(ANSWERS[transaction.kind], answer.body, transaction.guide)
        reply = _reply(interchange, address, answer.cause)
        return Handled(reply, self.world.take_changes(), answer.determinations)

    def _return_address(self, delimiters: x12.Delimiters, segments: list[x12.Segment]) -> Address:
        self._replies += 1
        isa = segments[0]
        return Address(
            RECEIVER_ID,
            isa[6] or SENDER_ID,
            self._replies,
            self.world.clock.now,
            delimiters,
            usage=isa[15] if isa[15] in ("P", "T", "I") else "T",
            receiver_qualifier=isa[5] if isa[5].isascii() and isa[5].isalnum() else "ZZ",
            receiver_application=x12.find(segments, "GS")[2],
        )

    def _open(
        self, delimiters: x12.Delimiters, segments: list[x12.Segment], payer_is_down: bool
    ) -> Transaction:
        """Returns the interchange's transaction, and uses up its control number. Raises a Rejection."""
        demanded = self.world.settings.x12_terminator
        if demanded not in (None, delimiters.terminator):
            raise Rejection("TA1", "004", f"The segment terminator must be {demanded!r}.")
        transaction = Transaction(unwrap(delimiters, segments), self.world, delimiters.repetition)
        number = segments[0][13]
        transaction.check(segments[1])
        if number in self._used_numbers:
            raise Rejection(
                "TA1", "025", f"The control number {number} has been used. Each interchange needs a new one."
            )
        if not payer_is_down:
            self._used_numbers.add(number)
        return transaction


def _answer(transaction: Transaction) -> TransactionAnswer:
    try:
        return ANSWERERS[transaction.operation or PAYER_SUBMIT](transaction)
    except Refusal as refusal:
        reasons = list(review_codes.reject_reasons(refusal))
    payer = transaction.world.payers.get(transaction.payer_id)
    if payer and transaction.kind == "270" and reasons[0][0] == review_codes.UNKNOWN_MEMBER:
        return replace(
            _rejected(transaction, reasons), determinations=(payer.eligibility(transaction.member_id),)
        )
    return _rejected(transaction, reasons)


def _rejected(transaction: Transaction, reasons: list[tuple[str, str]]) -> TransactionAnswer:
    if transaction.kind == "276":
        body = inquiries.claim_rejection(transaction, payer_is_down=reasons[0][0] == review_codes.PAYER_DOWN)
    else:
        body = transaction.parties(reasons)
    return TransactionAnswer(body, cause=" ".join(text for _, text in reasons))


def _reply(segments: list[x12.Segment], address: Address, cause: str | None) -> Reply:
    headers = {"content-type": "application/edi-x12"}
    if cause:
        headers[CAUSE_HEADER] = cause[:MAX_CAUSE_CHARACTERS]
    return Reply(200, headers, x12.write(segments, address.delimiters), refused=cause is not None)
