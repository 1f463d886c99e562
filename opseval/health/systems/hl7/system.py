"""The `hl7` system. A request's body is one message, and the reply's is its acknowledgments."""

import re
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from opseval.core.config import Listen
from opseval.core.http import Reply, Request
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.formats.hl7v2 import Message, UnreadableMessage
from opseval.health.operations import CHART_WRITE, described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.hl7 import adt, mllp
from opseval.health.systems.hl7.acknowledgments import Acknowledger, allows_commit_ack
from opseval.health.systems.hl7.fields import fields_in
from opseval.health.systems.hl7.tools import Hl7Tools
from opseval.health.values import HealthCall
from opseval.health.world.quirks import Quirk
from opseval.health.world.world import HealthWorld
from opseval.proxy.wire import OwnListener

TIME = re.compile(r"(?<![0-9])(?:19|20)[0-9]{10,12}(?:\.[0-9]+)?(?:[+-][0-9]{4})?(?![0-9])")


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
        # Each applied message's content and its AA's text, by its sender and its control ID.
        self._accepted: dict[tuple[str, ...], tuple[list[str], str]] = {}
        self._acknowledger = Acknowledger(world.clock)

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
            key = tuple(message.get("MSH", field) for field in (3, 4, 10))
            if key in self._accepted:
                content, text = self._accepted[key]
                if content != _content(message):
                    cause = "MSH-10 has been used for another message."
                    raise adt.Nack("AR", adt.DUPLICATE_KEY, cause, "MSH", 10)
                return self._answer(message, text)
            change = adt.apply(message, self.world)
        except UnreadableMessage as error:
            return self._answer(None, adt.Nack("AR", adt.SEGMENT_MISSING, str(error)))
        except adt.Nack as nack:
            return self._answer(message, nack)
        text = f"MRN {change.mrn}"
        self._accepted[key] = _content(message), text
        return replace(self._answer(message, text), changes=(change,))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        sent = None
        with suppress(UnreadableMessage):
            sent = Message(request.body)
        return replace(self._answer(sent, adt.Nack("AR", adt.INTERNAL, message)).reply, status=status)

    def _answer(self, message: Message | None, result: str | adt.Nack) -> Handled:
        quirks = tuple(self.world.quirks & {Quirk.COMMIT_ACK}) if allows_commit_ack(message) else ()
        body = self._acknowledger.answer(message, result, commits_unasked=bool(quirks))
        return Handled(Reply(200 if isinstance(result, str) else 422, body=body), quirks=quirks)


def _content(message: Message) -> list[str]:
    """Returns what is the same in a message and its resend, whose times may differ."""
    segments = (each for each in message.segments() if not each.startswith("EVN"))
    timeless = (each if each.startswith(("PID", "MRG")) else TIME.sub("", each) for each in segments)
    return [message.get("MSH", 9, 2), *timeless]


def _key_fields(message: Message) -> tuple[str, ...]:
    """Returns the fields by which a history knows a message's retry."""
    return (
        message.get("MSH", 9, 2),
        *(message.get("PID", field) for field in (3, 5, 7, 11)),
        message.get("MRG", 1),
    )
