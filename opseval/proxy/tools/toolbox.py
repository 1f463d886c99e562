"""The tools of one job. Each call that reaches a system passes through the proxy, and is tried once."""

import json
from collections.abc import Iterator, Mapping
from math import inf

from pydantic import ValidationError

from opseval.core.base64_text import decode, encode
from opseval.core.clock import Clock
from opseval.core.errors import UsageError, choose
from opseval.core.http import Request
from opseval.core.models import Frozen, first_problem
from opseval.core.operations import MODEL
from opseval.core.system import System
from opseval.core.task import MalformedReport, Report, WaitRequest, parse_report
from opseval.proxy.inbox import ReportInbox
from opseval.proxy.memory import VirtualClient
from opseval.proxy.tools.base import Tool, ToolMisuse, ToolResult
from opseval.proxy.tools.system_tools import HttpTools, NoArguments, TextArguments
from opseval.proxy.wire import Handler

GUIDE = """\
## Your tools

Where the handbook names a URL, use that system's tool. It holds the credentials, and logs in before its
first request. When a login dies, call `log_in`. Each call is one attempt, and nothing is retried for you.
Back off with `wait`, and finish by calling `report`.
"""


# The arguments of `log_in`.
class _Login(Frozen):
    system: str


class Toolbox:
    """The tools for one task: those of its systems, and opseval's own."""

    def __init__(
        self, inbox: ReportInbox, systems: Mapping[str, System], handler: Handler, clock: Clock
    ) -> None:
        self._inbox = inbox
        self._handler = handler
        self._clock = clock
        self._systems = {
            name: (systems[name].tools_type or HttpTools)(name, access, handler, clock)
            for name, access in inbox.task.systems.items()
            if name != MODEL
        }
        self.tools = {each.name: each for each in self._offered()}

    @property
    def briefing(self) -> str:
        """The task, with only those credentials that the tools can't use for the caller."""
        task = self._inbox.task
        systems = {name: each.shown_access for name, each in self._systems.items()}
        facts = task.model_dump(mode="json", include={"now", "instruction", "items"}) | {"systems": systems}
        return f"{task.handbook}\n{GUIDE}\n## Your task\n\n{json.dumps(facts, ensure_ascii=False)}"

    async def call(self, name: str, arguments: str) -> ToolResult:
        """Runs a tool with arguments in JSON, and returns its result. A wrong call is a failed result."""
        try:
            tool = self.tools[choose("tool", name[:100], self.tools)]
            return await tool.run(tool.arguments.model_validate_json(arguments.strip() or "{}"))
        except ValidationError as error:
            return ToolResult(
                f"Nothing was done, since the arguments are wrong: {first_problem(error)}", failed=True
            )
        except (ToolMisuse, UsageError) as error:
            return ToolResult(str(error), failed=True)

    def _offered(self) -> Iterator[Tool]:
        yield Tool(
            "get_task", "The work to do, and the handbook of its rules. Start here.", NoArguments, self._task
        )
        for system in self._systems.values():
            yield from system.tools()
        if self._systems_with_login:
            description = f"Logs in again, to {' or '.join(self._systems_with_login)}."
            yield Tool("log_in", description, _Login, self._log_in)
        yield Tool("wait", "Waits on the world's clock, and returns the time.", WaitRequest, self._wait)
        yield Tool("base64_encode", "Encodes text, as for an attachment.", TextArguments, _encode)
        yield Tool("base64_decode", "Decodes base64 to text.", TextArguments, _decode)
        yield Tool("report", "Gives the result of every item, and ends the work.", Report, self._report)

    @property
    def _systems_with_login(self) -> list[str]:
        return [name for name, each in self._systems.items() if each.can_log_in]

    async def _task(self, _: NoArguments) -> ToolResult:
        return ToolResult(self.briefing)

    async def _log_in(self, login: _Login) -> ToolResult:
        return await self._systems[choose("system", login.system[:100], self._systems_with_login)].log_in()

    async def _wait(self, wait: WaitRequest) -> ToolResult:
        request = Request("POST", "/clock", body=wait.model_dump_json().encode())
        reply = await self._handler(request, VirtualClient(self._clock, inf, inf))
        assert reply
        return ToolResult(reply.body.decode(), reply.failed)

    async def _report(self, report: Report) -> ToolResult:
        taken = self._inbox.take(report.model_dump_json(exclude_unset=True).encode(), parse_report)
        if isinstance(taken, MalformedReport):
            raise ToolMisuse(f"The report is malformed: {taken}")
        return ToolResult("The report is received.")


async def _encode(given: TextArguments) -> ToolResult:
    return ToolResult(encode(given.text.encode()))


async def _decode(given: TextArguments) -> ToolResult:
    try:
        return ToolResult(decode(given.text).decode(errors="replace"))
    except ValueError:
        raise ToolMisuse("That is not base64.") from None
