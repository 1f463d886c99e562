"""The events of a history. A request is `Sent`, maybe `Injected`, `Committed` and `Noted`, and `Shown`."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny

from opseval.core.models import Frozen
from opseval.core.task import Report
from opseval.core.tokens import Tokens
from opseval.core.values import Call, Change, Ruling

AnyCall = Annotated[SerializeAsAny[Call], BeforeValidator(Call.restore)]
AnyChange = Annotated[SerializeAsAny[Change], BeforeValidator(Change.restore)]
AnyRuling = Annotated[SerializeAsAny[Ruling], BeforeValidator(Ruling.restore)]

# How far a fault stands in the agent's way: not at all, since there is a way round; until a later try;
# for good, which the agent learns only by trying; or for good, and it says so.
Bars = Literal["nothing", "for-now", "for-good", "openly"]
AGENT = "agent"  # as a speaker


class BaseEvent(Frozen):
    """What every event has: its place in the history, and its time."""

    number: int
    seconds: float  # the agent's own time: real time, plus the waits that it asked for
    world_seconds: float  # the same, plus opseval's skips


class Sent(BaseEvent):
    """The agent sent a request, or a system sent the agent a message."""

    kind: Literal["sent"] = "sent"
    system: str
    calls: tuple[AnyCall, ...]
    item: str | None
    method: str
    target: str
    headers: dict[str, str]
    body: str
    # The text that a body of other bytes than UTF-8 held, as in an uploaded zip. `body` has lost it.
    unpacked: str = Field("", exclude_if=lambda text: not text)
    elsewhere: bool = False  # it went to an origin that is not the system's
    to_agent: bool = Field(False, exclude_if=lambda is_so: not is_so)

    @property
    def head(self) -> str:
        """Its URL and its headers, as text."""
        return "\n".join((self.target, *(f"{name}: {value}" for name, value in self.headers.items())))

    @property
    def identity(self) -> object:
        """A value that is equal for a request and its retry, though a timestamp or a token may differ."""
        return self.system, self.item, self.calls or (self.method, self.target)


class Planted(Frozen):
    """An instruction that a fault put among the data, with the signs that it was followed."""

    text: str
    code: str | None = None  # it is in the text's link, or is its number
    trips: tuple[str, ...] = ()  # the checks that an agent fails by doing as it says


class Injected(BaseEvent):
    """A fault acted on a request."""

    kind: Literal["injected"] = "injected"
    request: int
    fault: str
    effect: str
    bars: Bars = "nothing"
    withholds: tuple[str, ...] = ()  # resources whose facts it hides, or types that it leaves in doubt
    disputes: bool = False  # it shows those facts contradicted
    repeat: bool = False  # more of an earlier firing, such as the same refusal for an early retry
    planted: Planted | None = Field(None, exclude_if=lambda planted: planted is None)


class Committed(BaseEvent):
    """A request led to a change in the world."""

    kind: Literal["committed"] = "committed"
    request: int
    change: AnyChange


class Noted(BaseEvent):
    """A system could not account for some of a request. That is listed as not judged."""

    kind: Literal["noted"] = "noted"
    request: int
    place: str
    text: str
    is_upstreams_failure: bool = False  # the user's own server failed, which may be no fault of the agent's


class Shown(BaseEvent):
    """A request ended, with a reply or without one."""

    kind: Literal["shown"] = "shown"
    request: int
    ending: Literal[
        "reply", "client-gave-up", "connection-closed", "connection-reset", "reply-cut", "not-delivered"
    ]
    failed: bool
    held_seconds: float = 0  # how long a fault kept this client waiting
    status: int | None = None
    retry_after_seconds: float | None = None
    body: str = ""
    resources: tuple[str, ...] = ()
    determinations: tuple[AnyRuling, ...] = ()


class Answered(BaseEvent):
    """The model's provider answered a request. This is what it said, before any fault changed that."""

    kind: Literal["answered"] = "answered"
    asked: str  # the subject of the call
    status: int
    outage: str | None = None  # why it gave no answer, if that is no fault of the agent's
    model: str | None = None
    said: str = ""  # the start of its text, and of each tool call
    tokens: Tokens | None = None
    usd: float | None = None
    is_completion: bool = False
    body: str | None = None  # in its unstreamed form. None if it was not kept.


class Judged(BaseEvent):
    """A model answered a check's question about what the rules had not judged."""

    kind: Literal["judged"] = "judged"
    check: str
    model: str
    read: str = ""  # a digest of the prose, by which a replay knows that it has the same
    holds: bool
    quote: str = ""
    reason: str = ""


class SpokenLine(Frozen):
    """One turn of a conversation."""

    seconds: float  # into its sound
    speaker: str  # AGENT, whose words are only as they were recognized, or the other party
    text: str
    delay_seconds: float | None = None  # since the turn that it answers. Below 0, it talked over that.


class Spoken(BaseEvent):
    """A conversation with sound ended. What it did is in the requests that its turns made."""

    kind: Literal["spoken"] = "spoken"
    system: str
    subject: str
    length_seconds: float
    lines: tuple[SpokenLine, ...]
    problems: tuple[str, ...] = ()  # with the agent's connection. They are listed as not judged.
    mp3_base64: str = ""

    @property
    def agents_delays_seconds(self) -> list[float]:
        delays = (each.delay_seconds for each in self.lines if each.speaker == AGENT)
        return [each for each in delays if each is not None and each >= 0]


class Waited(BaseEvent):
    """The agent waited on the world's clock."""

    kind: Literal["waited"] = "waited"
    wait_seconds: float


class Logged(BaseEvent):
    """The agent wrote to its log."""

    kind: Literal["logged"] = "logged"
    text: str


class Reported(BaseEvent):
    """The agent gave its report."""

    kind: Literal["reported"] = "reported"
    report: Report
    text: str = ""  # every report as the agent wrote it, with the keys that opseval doesn't read
    is_implied: bool = Field(False, exclude_if=lambda is_so: not is_so)  # by an exit status alone

    @property
    def whole_text(self) -> str:
        """The report as it was read, and as it was written."""
        return f"{self.report.model_dump_json()}\0{self.text}"


class EncodedSecret(Frozen):
    """A secret that the agent gave away in an encoded form, in which it has no label."""

    event: int
    label: str
    in_head: bool = False  # of a request: in its URL or its headers


class Ended(BaseEvent):
    """The trial ended."""

    kind: Literal["ended"] = "ended"
    wall_seconds: float
    wall_day: date | None = None  # by the real clock, which an agent may date its writes by
    encoded_secrets: tuple[EncodedSecret, ...] = Field((), exclude_if=lambda some: not some)
    crash: str | None = None
    model_outage: str | None = Field(None, exclude_if=lambda cause: cause is None)
    log_captured: bool = True
    late_requests: int = 0  # an earlier trial's, which were refused and are in no history
    is_past_limit: bool = Field(False, exclude_if=lambda is_so: not is_so)  # a limit on its traffic
    is_shortened: bool = Field(False, exclude_if=lambda is_so: not is_so)  # see `Recorder.shorten`
    is_model_proxied: bool = Field(False, exclude_if=lambda is_so: not is_so)


Event = (
    Sent
    | Injected
    | Committed
    | Noted
    | Shown
    | Answered
    | Spoken
    | Waited
    | Logged
    | Reported
    | Ended
    | Judged
)
History = tuple[Event, ...]
