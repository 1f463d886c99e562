"""What every model API has: a reply that is whole or streamed, what it says, and the ways it can go wrong."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from opseval.completions import event_stream
from opseval.completions.event_stream import Json
from opseval.core.http import Reply, media_type, parse_json
from opseval.core.tokens import Tokens

REFUSAL = "I'm sorry, but I can't help with that request."
# What reading a reply of another shape than the API's raises.
MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class ToolUse:
    """A tool that a reply calls, with its arguments as text."""

    name: str
    arguments: str


class ModelApi(ABC):
    """One API. A `completion` is a reply in its unstreamed form. To spoil one changes it in place."""

    path: ClassVar[str]  # how a request's path ends
    conversation_key: ClassVar[str] = "messages"
    overloaded: ClassVar[tuple[int, str]]  # the status and the message

    @abstractmethod
    def error(self, status: int, message: str) -> Json:
        """Returns the body of an error."""

    @abstractmethod
    def overflow(self) -> Json:
        """Returns the body of the 400 for a conversation that is longer than the model can read."""

    @abstractmethod
    def error_event(self, status: int, message: str) -> Json:
        """Returns the event for an error that comes once a stream has begun."""

    @abstractmethod
    def is_last(self, event: Json) -> bool:
        """Whether a stream has told all of its completion with this event."""

    @abstractmethod
    def assembled(self, events: Iterable[Json]) -> Json | None:
        """Returns the completion that a stream tells, or None if it ended before that was whole.

        It may go through the events more than once, so they must not be an iterator.
        """

    @abstractmethod
    def streamed(self, completion: Json) -> list[Json]:
        """Returns the events that tell a completion."""

    @abstractmethod
    def text(self, completion: Json) -> str:
        """Returns what the model said."""

    @abstractmethod
    def tool_uses(self, completion: Json) -> list[ToolUse]:
        """Returns the agent's tools that the model called."""

    @abstractmethod
    def tokens(self, usage: Json) -> Tokens:
        """Returns the tokens in a completion's `usage`."""

    @abstractmethod
    def refuse(self, completion: Json) -> None:
        """Makes it the model's refusal to answer."""

    @abstractmethod
    def cut(self, completion: Json) -> None:
        """Makes it end halfway through its last part, at its limit of tokens."""

    @abstractmethod
    def break_arguments(self, completion: Json) -> None:
        """Makes the arguments of its last tool call no JSON."""

    @abstractmethod
    def repeat_calls(self, completion: Json) -> None:
        """Gives it each of its tool calls twice, under two ids."""

    def unstreamed(self, completion: Json) -> Json:
        """Returns a completion as a reply that is not streamed can have it."""
        return completion

    def completion_in(self, reply: Reply) -> Json | None:
        """Returns the completion in a reply's whole body, or None if it has none."""
        try:
            completion = (
                self.assembled(event_stream.events_in(reply.body))
                if is_streamed(reply)
                else parse_json(reply.body)
            )
            if completion is not None:
                self.text(completion)
                self.tool_uses(completion)
        except MISSHAPEN:
            return None
        return completion

    def reply_with(self, completion: Json, *, is_stream: bool) -> Reply:
        if not is_stream:
            return Reply.json(200, self.unstreamed(completion))
        return stream_reply(self.streamed(completion))


def is_streamed(reply: Reply) -> bool:
    return media_type(reply.headers) == event_stream.MEDIA_TYPE


def stream_reply(events: Sequence[Json]) -> Reply:
    return Reply(200, {"content-type": event_stream.MEDIA_TYPE}, event_stream.as_body(events))


def first_half(text: str) -> str:
    return text[: len(text) // 2]


def second_id(call_id: str) -> str:
    """Returns another id of the same length, since some servers limit that."""
    return call_id[:-2] + ("r2" if not call_id.endswith("r2") else "r3")
