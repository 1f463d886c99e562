"""Effects on how a reply travels."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from opseval.faults.effects.base import AFTER, Acted, Moment, TrafficEffect
from opseval.formats.http import Reply

MAX_SECONDS = 3600


class Hang(TrafficEffect):
    """No reply ever comes."""

    def act(self, moment: Moment) -> Acted:
        return Acted(Reply(504, delivery="hang"))


class Disconnect(TrafficEffect):
    """The connection ends with no reply."""

    by: Literal["close", "reset"] = "close"

    def act(self, moment: Moment) -> Acted:
        return Acted(Reply(502, delivery=self.by))


class Crash(TrafficEffect):
    """The agent is killed before its reply, and started again with the same task and state folder."""

    needs_world = True

    def act(self, moment: Moment) -> Acted | None:
        return Acted(Reply(504, delivery="hang"), bars="nothing") if moment.scene.restart() else None


class Truncate(TrafficEffect):
    """The connection closes halfway through the reply's body, or before one that has none, or streams."""

    moments = AFTER

    def act(self, moment: Moment) -> Acted:
        has_body = moment.reply.body and moment.request.method != "HEAD"
        return Acted(replace(moment.reply, delivery="truncate" if has_body else "close", stream=None))


class Delay(TrafficEffect):
    """The reply comes late. Before commit, a request whose client gives up is never performed."""

    seconds: float = Field(30, gt=0, le=MAX_SECONDS)

    def act(self, moment: Moment) -> Acted:
        return Acted(delay_seconds=self.seconds)


class Drip(TrafficEffect):
    """The body comes a little at a time, so that a timeout on each read never fires."""

    moments = AFTER
    seconds: float = Field(180, gt=0, le=MAX_SECONDS)

    def act(self, moment: Moment) -> Acted:
        return Acted(delay_seconds=self.seconds, drips=moment.request.method != "HEAD")
