"""The acknowledgments of a message, in the original mode or the enhanced one."""

from opseval.core.clock import Clock
from opseval.health.formats import hl7v2
from opseval.health.formats.hl7v2 import Field, Message
from opseval.health.systems.hl7 import adt

VERSION = "2.5.1"
MAX_ECHOED_CHARACTERS = 199
# For each value of MSH-15 or MSH-16: whether it asks to hear of a success, and of a failure.
CONDITIONS = {"AL": (True, True), "NE": (False, False), "SU": (True, False), "ER": (False, True)}
HEADER_ERRORS = (adt.BAD_MESSAGE, adt.BAD_EVENT)


class Acknowledger:
    """The writer of one interface's acknowledgments, each with a new control ID."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._count = 0

    def answer(self, message: Message | None, result: str | adt.Nack, *, commits_unasked: bool) -> bytes:
        """Returns the acknowledgments that a message asks for, with the bounds of frames between them.

        `result` is a success's text, or the failure.
        """
        nack = result if isinstance(result, adt.Nack) else None
        on_commit, on_refusal = _commit_conditions(message, commits_unasked=commits_unasked)
        on_success, on_error = CONDITIONS.get(_header(message, 16).upper(), CONDITIONS["AL"])
        # A wrong content is the application's to report, unless the sender wants no word from that.
        if nack and on_refusal and (nack.ack == "AR" or not on_error):
            return self._write(message, "CR" if nack.code in HEADER_ERRORS else "CE", nack)
        acks = []
        if on_commit and not (nack and nack.ack == "AR"):
            acks.append(self._write(message, "CA", ""))
        if on_error if nack else on_success:
            acks.append(self._write(message, nack.ack if nack else "AA", result))
        return (hl7v2.END + hl7v2.START).join(acks)

    def _write(self, message: Message | None, code: str, result: str | adt.Nack) -> bytes:
        self._count += 1
        sender = (_echo(message, 5) or "CHART", _echo(message, 6) or "CLINIC")
        receiver = (_echo(message, 3), _echo(message, 4))
        sent_at = f"{self._clock.now:%Y%m%d%H%M%S}+0000"
        kind = ("ACK", _header(message, 9, 2)[:3], "ACK")
        processing_id = _echo(message, 11) or "T"
        segments: list[tuple[Field, ...]] = [
            ("MSH", *sender, *receiver, sent_at, "", kind, str(self._count), processing_id, VERSION),
            ("MSA", code, _header(message, 10), result if isinstance(result, str) else ""),
        ]
        if isinstance(result, adt.Nack):
            segments.append(
                ("ERR", "", result.location, (result.code, "", "HL70357"), "E", "", "", "", str(result))
            )
        return hl7v2.write(segments)


def allows_commit_ack(message: Message | None) -> bool:
    """Whether an interface in enhanced mode may answer a message with a CA."""
    return _commit_conditions(message, commits_unasked=True)[0]


def _commit_conditions(message: Message | None, *, commits_unasked: bool) -> tuple[bool, bool]:
    """Returns the conditions that MSH-15 names, or else the interface's own."""
    return CONDITIONS.get(_header(message, 15).upper(), CONDITIONS["AL" if commits_unasked else "NE"])


def _echo(message: Message | None, field: int) -> tuple[str, ...]:
    """Returns the components of a header's field, up to the last that has a value."""
    components = [_header(message, field, each) for each in (1, 2, 3)]
    while components and not components[-1]:
        components.pop()
    return tuple(components)


def _header(message: Message | None, field: int, component: int = 1) -> str:
    return message.get("MSH", field, component)[:MAX_ECHOED_CHARACTERS] if message else ""
