"""The `hl7` system. A request's body is one message, and the reply's is its acknowledgment."""

from contextlib import AbstractAsyncContextManager, suppress
from typing import Any
from urllib.parse import urlsplit

from opseval.core.config import Listen
from opseval.core.http import Reply, Request
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.formats import hl7v2
from opseval.health.formats.hl7v2 import Field, Message, UnreadableMessage
from opseval.health.operations import CHART_WRITE, described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.hl7 import adt, mllp
from opseval.health.systems.hl7.fields import fields_in
from opseval.health.systems.hl7.tools import Hl7Tools
from opseval.health.values import HealthCall
from opseval.health.world.world import HealthWorld
from opseval.proxy.wire import OwnListener

VERSION = "2.5.1"


class Hl7System(HealthSystem):
    """The chart's ADT interface, which takes HL7 v2 over MLLP."""

    name = "hl7"
    operations = described(CHART_WRITE)
    access_keys = ("host", "port")
    tools_type = Hl7Tools
    fields_in = staticmethod(fields_in)

    @classmethod
    def listen(cls, settings: Listen) -> AbstractAsyncContextManager[OwnListener]:
        return mllp.listen(settings)

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._address = urlsplit(url)
        self._accepted: dict[str, tuple[tuple[str, ...], Reply]] = {}  # by control ID
        self._acks = 0

    def access(self) -> dict[str, Any]:
        return {"host": self._address.hostname, "port": self._address.port}

    def describe(self, request: Request) -> tuple[Call, ...]:
        with suppress(UnreadableMessage):
            return (HealthCall(operation=CHART_WRITE, subject=" ".join(_key_fields(Message(request.body)))),)
        return ()

    async def handle(self, request: Request) -> Handled:
        message = None
        try:
            message = Message(request.body)
            control_id = message.get("MSH", 10)
            if control_id in self._accepted:
                key_fields, reply = self._accepted[control_id]
                if key_fields != _key_fields(message):
                    raise adt.Nack(
                        "AR", adt.DUPLICATE_KEY, "MSH-10 has been used for another message.", "MSH", 10
                    )
                return Handled(reply)
            change = adt.apply(message, self.world)
        except UnreadableMessage as error:
            return Handled(self._nack(None, adt.Nack("AR", adt.SEGMENT_MISSING, str(error))))
        except adt.Nack as nack:
            return Handled(self._nack(message, nack))
        reply = Reply(200, body=self._ack(message, "AA", f"MRN {change.mrn}"))
        self._accepted[control_id] = _key_fields(message), reply
        return Handled(reply, (change,))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        sent = None
        with suppress(UnreadableMessage):
            sent = Message(request.body)
        return self._nack(sent, adt.Nack("AR", adt.INTERNAL, message), status)

    def _nack(self, message: Message | None, nack: adt.Nack, status: int = 422) -> Reply:
        error = ("ERR", "", nack.location, (nack.code, "", "HL70357"), "E", "", "", "", str(nack))
        return Reply(status, body=self._ack(message, nack.ack, "", error))

    def _ack(self, message: Message | None, code: str, text: str, *more: tuple[Field, ...]) -> bytes:
        def header(field: int, component: int = 1) -> str:
            return message.get("MSH", field, component)[:199] if message else ""

        self._acks += 1
        sent_at = f"{self.world.clock.now:%Y%m%d%H%M%S}+0000"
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


def _key_fields(message: Message) -> tuple[str, ...]:
    """Returns the fields that are the same in a message and its resend, whose time may differ."""
    return (
        message.get("MSH", 9, 2),
        *(message.get("PID", field) for field in (3, 5, 7, 11)),
        message.get("MRG", 1),
    )
