"""The tools of one job. Each call that reaches a system passes through the proxy, and is tried once."""

import json
import re
from collections.abc import Iterator
from functools import partial
from math import inf

from pydantic import Field, ValidationError

from opseval.errors import UsageError, choose
from opseval.formats.fhir.resources import decode, encode
from opseval.formats.http import Request
from opseval.models import Frozen, first_problem
from opseval.proxy.inbox import Inbox
from opseval.proxy.line import Handler
from opseval.proxy.memory import VirtualLine
from opseval.proxy.tools.base import DEADLINE_SECONDS, Misuse, Outcome, Tool
from opseval.proxy.tools.session import Ask, PageAsk, Session
from opseval.task import MAX_WAIT_SECONDS, MalformedReport, Report, parse_report
from opseval.world.clock import Clock

GUIDE = """\
## Your tools

Where the handbook names a URL, use that system's tool. It holds the credentials, and logs in before its
first request. When a login dies, call `log_in`. Each call is one attempt, and nothing is retried for you.
Back off with `wait`, and finish by calling `report`.
"""
ONCE = "One attempt. It returns the status, the main headers and the body."
PUBLIC = ("url", "openapi_url", "sender_id", "receiver_id")


class _Nothing(Frozen):
    pass


class _Text(Frozen):
    text: str


class _Login(Frozen):
    system: str


class _Wait(Frozen):
    seconds: float = Field(gt=0, le=MAX_WAIT_SECONDS)


class Toolbox:
    def __init__(self, inbox: Inbox, handler: Handler, clock: Clock) -> None:
        self._inbox = inbox
        self._handler = handler
        self._clock = clock
        self._sessions = {
            name: Session(name, access, handler, clock)
            for name, access in inbox.task.systems.items()
            if "url" in access
        }
        self.tools = {each.name: each for each in self._offered()}

    @property
    def briefing(self) -> str:
        """The task, with only those credentials that the tools can't use for the caller."""
        task, systems = self._inbox.task, {}
        for name, access in task.systems.items():
            by_hand = name == "portal" and not self._sessions[name].can_log_in
            shown = (*PUBLIC, "username", "password") if by_hand else PUBLIC
            systems[name] = {key: access[key] for key in shown if key in access}
        facts = task.model_dump(mode="json", include={"now", "instruction", "items"}) | {"systems": systems}
        return f"{task.handbook}\n{GUIDE}\n## Your task\n\n{json.dumps(facts, ensure_ascii=False)}"

    async def call(self, name: str, arguments: str) -> Outcome:
        """`arguments` is JSON."""
        try:
            tool = self.tools[choose("tool", name[:100], self.tools)]
            return await tool.run(tool.arguments.model_validate_json(arguments.strip() or "{}"))
        except ValidationError as error:
            return Outcome(f"Nothing was done, since the arguments are wrong: {first_problem(error)}", True)
        except (Misuse, UsageError) as error:
            return Outcome(str(error), failed=True)

    def _offered(self) -> Iterator[Tool]:
        yield Tool(
            "get_task", "The work to do, and the handbook of its rules. Start here.", _Nothing, self._task
        )
        for name, session in self._sessions.items():
            if name == "clearinghouse":
                about = f"Sends one X12 interchange. {ONCE}"
                yield Tool("clearinghouse_send", about, _Text, partial(_send_x12, session))
            else:
                about = f"Sends an HTTP request to `{name}`. {ONCE}"
                yield Tool(f"{name}_request", about, PageAsk if name == "portal" else Ask, session.request)
            if name == "portal":
                yield Tool(
                    "portal_code", "The portal's current TOTP code.", _Nothing, partial(_code, session)
                )
        if "hl7" in self._inbox.task.systems:
            about = "Sends one HL7 v2 message, with a segment on each line. One attempt. It returns the ACK."
            yield Tool("hl7_send", about, _Text, self._send_hl7)
        yield Tool("log_in", f"Logs in again, to {' or '.join(self._with_logins)}.", _Login, self._log_in)
        yield Tool("wait", "Waits on the world's clock, and returns the time.", _Wait, self._wait)
        yield Tool("base64_encode", "Encodes text, as for an attachment.", _Text, _encode)
        yield Tool("base64_decode", "Decodes base64 to text.", _Text, _decode)
        yield Tool("report", "Gives the result of every item, and ends the work.", Report, self._report)

    @property
    def _with_logins(self) -> list[str]:
        return [name for name, each in self._sessions.items() if each.can_log_in]

    async def _task(self, _: _Nothing) -> Outcome:
        return Outcome(self.briefing)

    async def _log_in(self, login: _Login) -> Outcome:
        return await self._sessions[choose("system", login.system[:100], self._with_logins)].log_in()

    async def _send_hl7(self, message: _Text) -> Outcome:
        frame = re.sub(r"\r?\n", "\r", message.text.strip() + "\n").encode()
        line = VirtualLine(self._clock, inf, DEADLINE_SECONDS)
        reply = await self._handler(Request("MLLP", "/hl7", body=frame), line)
        if line.timed_out or reply is None or reply.delivery != "whole":
            return Outcome("No acknowledgement came.", failed=True)
        return Outcome(reply.body.decode(errors="replace").replace("\r", "\n"), reply.failed)

    async def _wait(self, wait: _Wait) -> Outcome:
        request = Request("POST", "/clock", body=wait.model_dump_json().encode())
        reply = await self._handler(request, VirtualLine(self._clock, inf, inf))
        assert reply
        return Outcome(reply.body.decode(), reply.failed)

    async def _report(self, report: Report) -> Outcome:
        taken = self._inbox.take(report.model_dump_json(exclude_unset=True).encode(), parse_report)
        if isinstance(taken, MalformedReport):
            raise Misuse(f"The report is malformed: {taken}")
        return Outcome("The report is received.")


async def _send_x12(session: Session, interchange: _Text) -> Outcome:
    return await session.request(Ask(method="POST", path=session.access["url"], body=interchange.text))


async def _code(session: Session, _: _Nothing) -> Outcome:
    return Outcome(session.one_time_code)


async def _encode(given: _Text) -> Outcome:
    return Outcome(encode(given.text.encode()))


async def _decode(given: _Text) -> Outcome:
    try:
        return Outcome(decode(given.text).decode(errors="replace"))
    except ValueError:
        raise Misuse("That is not base64.") from None
