"""Twilio's REST routes for calls: create, fetch, list and update."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from opseval.core.http import Reply, Request, parse_parameters
from opseval.core.system import Notice
from opseval.health.systems.voice import twiml
from opseval.health.systems.voice.twilio import API_VERSION, EVENTS, Account, StatusCallback, TwilioCall

PATH = re.compile(rf"/{API_VERSION}/Accounts/(?P<account>[^/]+)/Calls(?:/(?P<call>[^/]+))?\.json")
MAX_CALLS = 20
MAX_CALLS_AT_ONCE = 4
MAX_FORM_BYTES = 64 * 1024
MAX_WAITING_UPDATES = 20
MAX_TWIML_CHARACTERS = 4000
SEND_DIGITS = re.compile(r"[0-9*#wW]{0,32}")
NUMBER = re.compile(r"\+?[0-9() .-]{10,20}")


class TwilioError(Exception):
    """A refusal, with Twilio's code for it."""

    def __init__(self, status: int, code: int, message: str) -> None:
        super().__init__(message)
        self.reply = error_reply(status, code, message)


def error_reply(status: int, code: int, message: str) -> Reply:
    more_info = f"https://www.twilio.com/docs/errors/{code}"
    return Reply.json(status, {"code": code, "message": message, "more_info": more_info, "status": status})


@dataclass
class CallsApi:
    """One account's calls. `place` starts the audio of a new one."""

    account: Account
    place: Callable[[TwilioCall], None]
    notify: Callable[[Notice], None]
    calls: dict[str, TwilioCall] = field(default_factory=dict)

    def answer(self, request: Request) -> Reply:
        try:
            return self._route(request)
        except TwilioError as error:
            return error.reply
        except twiml.BadTwiml as error:
            return error_reply(400, 12100, f"Document parse failure: {error}.")

    def _route(self, request: Request) -> Reply:
        path = PATH.fullmatch(request.path)
        if not path or path["account"] != self.account.sid or path["call"] not in (None, *self.calls):
            raise TwilioError(404, 20404, "The requested resource was not found. opseval has only Calls.")
        if request.method not in ("GET", "POST"):
            raise TwilioError(405, 20004, "Method not allowed.")
        if len(request.body) > MAX_FORM_BYTES:
            raise TwilioError(413, 20001, f"A request may have at most {MAX_FORM_BYTES // 1024} KB.")
        call = self.calls.get(path["call"])
        if request.method == "GET":
            return Reply.json(
                200, call.as_json() if call else self._list(dict(parse_parameters(request.query)))
            )
        pairs = parse_parameters(request.text)
        if call is None:
            events = [
                event for name, each in pairs if name == "StatusCallbackEvent" for event in each.split()
            ]
            return self._create(dict(pairs), events)
        self._update(call, dict(pairs))
        return Reply.json(200, call.as_json())

    def _list(self, query: dict[str, str]) -> dict[str, object]:
        wanted = {name.lower(): query[name] for name in ("Status", "To", "From") if name in query}
        calls = (each.as_json() for each in reversed(self.calls.values()))
        found = [each for each in calls if all(each[name] == value for name, value in wanted.items())]
        return {"calls": found, "next_page_uri": None}

    def _create(self, form: dict[str, str], events: list[str]) -> Reply:
        for name, missing, invalid in (("To", 21201, 21211), ("From", 21213, 21212)):
            if not NUMBER.fullmatch(form.get(name, "")):
                raise TwilioError(
                    400, invalid if form.get(name) else missing, f"'{name}' must be a phone number."
                )
        verbs = _instructions(form)
        if verbs is None:
            raise TwilioError(400, 21205, "Either Url or Twiml is required.")
        if not SEND_DIGITS.fullmatch(form.get("SendDigits", "")):
            raise TwilioError(400, 21206, "SendDigits takes at most 32 of the digits, *, #, w and W.")
        if not set(events) <= set(EVENTS.values()):
            raise TwilioError(
                400, 21626, "A StatusCallbackEvent is initiated, ringing, answered or completed."
            )
        if (
            len(self.calls) >= MAX_CALLS
            or sum(not each.has_ended for each in self.calls.values()) >= MAX_CALLS_AT_ONCE
        ):
            raise TwilioError(
                429, 20429, f"A trial may have {MAX_CALLS} calls, and {MAX_CALLS_AT_ONCE} at once."
            )
        target = _target(form, "StatusCallback", "StatusCallbackMethod", 21609)
        callback = StatusCallback(target, events or ["completed"]) if target else None
        sid = self.account.new_sid("CA")
        call = TwilioCall(
            self.account, sid, form["To"], form["From"], form.get("SendDigits", ""), callback, self.notify
        )
        call.updates.put_nowait(verbs)
        reply = Reply.json(201, call.as_json())
        self.place(call)
        self.calls[sid] = call
        call.move_to("initiated")
        call.move_to("ringing")
        return reply

    def _update(self, call: TwilioCall, form: dict[str, str]) -> None:
        status = form.get("Status")
        if status not in (None, "completed", "canceled"):
            raise TwilioError(400, 20001, "Status must be completed or canceled.")
        if status == "completed" or (status == "canceled" and call.status != "in-progress"):
            call.hang_up()
        elif (verbs := _instructions(form)) is not None:
            if call.status != "in-progress":
                raise TwilioError(400, 21220, "Call is not in-progress. Cannot redirect.")
            if call.updates.qsize() >= MAX_WAITING_UPDATES:
                raise TwilioError(429, 20429, "Too many updates of one call.")
            call.updates.put_nowait(verbs)


def _instructions(form: dict[str, str]) -> twiml.Verbs | None:
    """Returns what a request tells its call to do. As on Twilio, a Url wins."""
    if target := _target(form, "Url", "Method", 21205):
        return [target]
    if len(form.get("Twiml", "")) > MAX_TWIML_CHARACTERS:
        raise TwilioError(400, 32018, f"Twiml may have at most {MAX_TWIML_CHARACTERS:,} characters.")
    return twiml.parse(form["Twiml"].encode(errors="replace")) if form.get("Twiml") else None


def _target(form: dict[str, str], url: str, method: str, code: int) -> twiml.Redirect | None:
    try:
        return twiml.redirect(form[url], form.get(method, "POST")) if form.get(url) else None
    except twiml.BadTwiml as error:
        raise TwilioError(400, code, f"{url}: {error}.") from None
