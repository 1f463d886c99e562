"""The `hl7` system. A request's body is one message, and the reply's is its acknowledgment."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from opseval.formats import hl7v2
from opseval.formats.hl7v2 import Field, Message, Unreadable
from opseval.formats.http import Reply, Request
from opseval.history.operations import Call, Operation
from opseval.systems.base import Handled, System
from opseval.systems.hl7 import adt
from opseval.world.world import World

VERSION = "2.5.1"


class Hl7System(System):
    def __init__(self, world: World, url: str) -> None:
        self._world = world
        self._address = urlsplit(url)
        self._accepted: dict[str, tuple[tuple[str, ...], Reply]] = {}  # by control ID
        self._acks = 0

    def access(self) -> dict[str, Any]:
        return {"host": self._address.hostname, "port": self._address.port}

    def describe(self, request: Request) -> tuple[Call, ...]:
        with suppress(Unreadable):
            return (Call(operation=Operation.WRITE, subject=" ".join(_gist(Message(request.body)))),)
        return ()

    async def handle(self, request: Request) -> Handled:
        message = None
        try:
            message = Message(request.body)
            control_id = message.get("MSH", 10)
            if control_id in self._accepted:
                gist, reply = self._accepted[control_id]
                if gist != _gist(message):
                    raise adt.Nack("AR", "205", "MSH-10 has been used for another message.", "MSH", 10)
                return Handled(reply)
            change = adt.apply(message, self._world)
        except Unreadable as error:
            return Handled(self._nack(None, adt.Nack("AR", adt.SEGMENT_MISSING, str(error))))
        except adt.Nack as nack:
            return Handled(self._nack(message, nack))
        reply = Reply(200, body=self._ack(message, "AA", f"MRN {change.mrn}"))
        self._accepted[control_id] = _gist(message), reply
        return Handled(reply, (change,))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        sent = None
        with suppress(Unreadable):
            sent = Message(request.body)
        return self._nack(sent, adt.Nack("AR", adt.INTERNAL, message), status)

    def _nack(self, message: Message | None, nack: adt.Nack, status: int = 422) -> Reply:
        error = ("ERR", "", nack.location, (nack.code, "", "HL70357"), "E", "", "", "", str(nack))
        return Reply(status, body=self._ack(message, nack.ack, "", error))

    def _ack(self, message: Message | None, code: str, text: str, *more: tuple[Field, ...]) -> bytes:
        def header(field: int, component: int = 1) -> str:
            return message.get("MSH", field, component)[:199] if message else ""

        self._acks += 1
        sent_at = f"{self._world.clock.now:%Y%m%d%H%M%S}+0000"
        msh = (
            "MSH",
            "CHART",
            "CLINIC",
            header(3),
            header(4),
            sent_at,
            "",
            ("ACK", header(9, 2)[:3], "ACK"),
            str(self._acks),
            "T",
            VERSION,
        )
        return hl7v2.write([msh, ("MSA", code, header(10), text), *more])


def _gist(message: Message) -> tuple[str, ...]:
    """The same for a message and its resend, though the time may differ."""
    return (
        message.get("MSH", 9, 2),
        *(message.get("PID", field) for field in (3, 5, 7, 11)),
        message.get("MRG", 1),
    )
