"""Mistakes in an ADT message."""

from opseval.core.task import Item
from opseval.health.formats.hl7v2 import Field, Message
from opseval.health.workflows.registration.reference import RegistrationJob


class NewControlId(RegistrationJob):
    """Gives a message a new control ID each time that it sends it."""

    def control_id(self, item: Item, event: str, attempt: int) -> str:
        return f"{item.id}-{attempt}"


class WrongMsh9(RegistrationJob):
    """Leaves the message code out of MSH-9."""

    def message_type(self, event: str) -> Field:
        return event


class FirstAckOnly(RegistrationJob):
    """Reads one acknowledgment, even if it says only that the message arrived."""

    def is_final(self, ack: Message) -> bool:
        return True
