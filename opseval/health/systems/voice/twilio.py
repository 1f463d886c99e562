"""A call as Twilio's API has it: its resource, its status callbacks, and the signature on each request."""

import asyncio
import hashlib
import hmac
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Any
from urllib.parse import urlencode

from opseval.core.base64_text import encode
from opseval.core.errors import OpsevalError
from opseval.core.http import Request
from opseval.core.ids import Ids
from opseval.core.system import Notice, Undelivered
from opseval.health.systems.posting import fetch
from opseval.health.systems.voice import twiml

API_VERSION = "2010-04-01"
# The status callback's event for each status.
EVENTS = {
    "initiated": "initiated",
    "ringing": "ringing",
    "in-progress": "answered",
    "completed": "completed",
    "canceled": "completed",
}
MAX_WARNINGS = 10


class CallFailed(OpsevalError):
    """The error that ends a call before either side hangs up."""


@dataclass(frozen=True)
class Account:
    """The agent's account."""

    sid: str
    token: str
    ids: Ids

    def new_sid(self, prefix: str) -> str:
        return prefix + hashlib.sha256(self.ids.next("sid").encode()).hexdigest()[:32]


@dataclass(frozen=True)
class StatusCallback:
    """Where a call's progress is reported, and which events of it."""

    target: twiml.Redirect
    events: Collection[str]


@dataclass
class TwilioCall:
    """A call that the agent has placed. The API changes it, and its audio follows."""

    account: Account
    sid: str
    number: str
    caller_id: str
    digits: str  # to press once it is answered
    callback: StatusCallback | None
    notify: Callable[[Notice], None]
    status: str = "queued"
    updates: asyncio.Queue[twiml.Verbs] = field(default_factory=asyncio.Queue)
    hung_up: asyncio.Event = field(default_factory=asyncio.Event)
    warnings: list[str] = field(default_factory=list)
    excess_bytes: int = 0  # that its streams have had, beyond what their length allows
    _times: dict[str, datetime] = field(default_factory=lambda: {"queued": datetime.now(UTC)})
    _callbacks: int = 0

    @property
    def has_ended(self) -> bool:
        return self.status in ("completed", "canceled")

    def move_to(self, status: str) -> None:
        """Sets its status, unless it has ended, and calls back if the agent asked for that."""
        if self.has_ended:
            return
        self.status = status
        self._times[status] = datetime.now(UTC)
        if self.callback is None or EVENTS[status] not in self.callback.events:
            return
        progress = {
            "CallbackSource": "call-progress-events",
            "SequenceNumber": str(self._callbacks),
            "Timestamp": format_datetime(self._times[status]),
        }
        if self.has_ended:
            progress["CallDuration"] = str(self._seconds)
        self._callbacks += 1
        self.notify(Notice(self._request(self.callback.target, progress), f"{self.sid} {status}"))

    def hang_up(self) -> None:
        self.move_to("completed" if self.status == "in-progress" else "canceled")
        self.hung_up.set()

    def warn(self, text: str) -> None:
        if text not in self.warnings and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(text)

    async def fetch(self, target: twiml.Redirect) -> twiml.Verbs:
        """Returns the TwiML that the agent serves for this call. Raises CallFailed."""
        try:
            reply = await fetch(self._request(target, {}))
            if reply and "location" in reply.headers and 300 <= reply.status < 400:
                method = target.method if reply.status in (307, 308) else "GET"
                return [twiml.redirect(reply.headers["location"], method, target.url)]
            if reply is None or reply.status >= 300:
                raise CallFailed(
                    f"{target.url} answered {reply.status if reply else 'nothing'}, and no TwiML"
                )
            return twiml.parse(reply.body, target.url)
        except (Undelivered, twiml.BadTwiml) as error:
            raise CallFailed(f"{target.url} gave no TwiML to follow: {error}") from None

    def signature(self, url: str, form: Mapping[str, str]) -> str:
        signed = url + "".join(name + value for name, value in sorted(form.items()))
        return encode(hmac.digest(self.account.token.encode(), signed.encode(), hashlib.sha1))

    def as_json(self) -> dict[str, Any]:
        times = {name: format_datetime(each) for name, each in self._times.items()}
        return {
            "sid": self.sid,
            "account_sid": self.account.sid,
            "api_version": API_VERSION,
            "to": self.number,
            "from": self.caller_id,
            "direction": "outbound-api",
            "status": self.status,
            "date_created": times["queued"],
            "date_updated": times[self.status],
            "start_time": times.get("in-progress"),
            "end_time": times[self.status] if self.has_ended else None,
            "duration": str(self._seconds) if self.has_ended else None,
            "uri": f"/{API_VERSION}/Accounts/{self.account.sid}/Calls/{self.sid}.json",
        }

    @property
    def _seconds(self) -> int:
        ended = self._times[self.status]
        return round((ended - self._times.get("in-progress", ended)).total_seconds())

    def _request(self, target: twiml.Redirect, more: Mapping[str, str]) -> Request:
        """Returns a signed request to the agent, with the call's parameters."""
        from yarl import URL  # only a call needs it. The URL is signed as the client will spell it.

        form = {
            "AccountSid": self.account.sid,
            "ApiVersion": API_VERSION,
            "CallSid": self.sid,
            "CallStatus": self.status,
            "Called": self.number,
            "Caller": self.caller_id,
            "Direction": "outbound-api",
            "From": self.caller_id,
            "To": self.number,
            **more,
        }
        if target.method == "GET":
            url = str(URL(target.url).extend_query(form))
            return Request("GET", url, headers={"x-twilio-signature": self.signature(url, {})})
        url = str(URL(target.url))
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "x-twilio-signature": self.signature(url, form),
        }
        return Request("POST", url, headers=headers, body=urlencode(form).encode())
