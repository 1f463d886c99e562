"""MedAgentBench's own way to talk to a model: GET, POST or FINISH, in eight turns."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from opseval.agents.base import AgentContext
from opseval.agents.providers import Model
from opseval.agents.providers.base import Spending
from opseval.agents.tool_loop import Stalled, ToolLoop
from opseval.benchmarks.inputs import read_cases, wording
from opseval.benchmarks.medagentbench.original import NO_LIST, UNCOUNTED
from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.http import parse_json
from opseval.core.models import digest
from opseval.core.task import ItemReport, Report
from opseval.core.templates import render
from opseval.proxy.tools.toolbox import Toolbox

TURNS = 8
MAX_ANSWER_CHARACTERS = 10_000
# Only words in the prompt, as in the original. Nothing is sent there.
API_BASE = "http://localhost:8080/fhir/"
FIELD = re.compile(r"\{(api_base|functions|context|question)\}")


@dataclass(frozen=True)
class Wording:
    """The protocol's prompt, and the list of functions that goes into it."""

    prompt: str
    functions: str

    @classmethod
    def read(cls, prompt: Path | None, functions: Path | None) -> "Wording":
        own = wording("medagentbench")["protocol"]
        try:
            text = (
                files.read_bytes(prompt).decode("utf-8-sig").replace("\r\n", "\n")
                if prompt
                else own["prompt"]
            )
        except UnicodeDecodeError:
            raise UsageError(f"{prompt}: not UTF-8 text; save it as UTF-8") from None
        if "{question}" not in text:
            raise UsageError(f"{prompt}: it has no {{question}}; give the template, before it is filled in")
        if functions:
            return cls(text, json.dumps(read_cases(functions, dict)))
        return cls(text, f"{own['functions']}\n{render('benchmarks/medagentbench/writes.md')}")

    @property
    def note(self) -> str:
        return (
            f"The model used the original protocol, in the wording {digest([self.prompt, self.functions])}."
        )


class OriginalProtocol(ToolLoop):
    """An agent that drives a model by the original protocol, in place of tools."""

    def __init__(self, name: str, model: Model, words: Wording) -> None:
        super().__init__(name, model)
        self._wording = words

    async def work(self, context: AgentContext, spending: Spending) -> Report:
        (item,) = context.task.items
        toolbox = context.endpoint.toolbox(context.inbox)
        values = item.input | {"api_base": API_BASE, "functions": self._wording.functions}
        async with self.model.conversation("", spending) as conversation:
            conversation.add(FIELD.sub(lambda found: values[found[1]], self._wording.prompt))
            for _ in range(TURNS):
                raw = (await conversation.turn()).text.strip()
                reply = raw.replace("```tool_code", "").replace("```", "").strip()
                if reply.startswith("FINISH("):
                    return Report(items=(_final_report(item.id, reply),))
                if not reply.startswith(("GET", "POST")):
                    raise Stalled(f"its reply is no GET, POST or FINISH: {reply[:200]!r}")
                conversation.add(await _request(toolbox, reply, is_fenced=reply != raw))
        raise Stalled(f"it reached the limit of {TURNS} turns")


def _final_report(item: str, reply: str) -> ItemReport:
    """Returns the report that a FINISH stands for.

    What is no list may still mean the right thing, and some tasks ask for no answer.
    """
    answer: object = reply[len("FINISH(") : -1].strip()[:MAX_ANSWER_CHARACTERS] or None
    with suppress(ValueError):
        answer = parse_json(str(answer).encode())
    return ItemReport(
        id=item, status="completed", answer=answer, reason=None if isinstance(answer, list) else NO_LIST
    )


async def _request(toolbox: Toolbox, reply: str, *, is_fenced: bool) -> str:
    """Sends a model's GET or POST, and returns what the original would answer."""
    replies = wording("medagentbench")["protocol"]
    if reply.startswith("GET"):
        arguments: dict[str, object] = {"path": reply.removeprefix("GET").strip().removeprefix(API_BASE)}
    else:
        url, _, body = reply.removeprefix("POST").partition("\n")
        headers = {UNCOUNTED: "true"} if is_fenced or not url.strip().startswith(API_BASE) else {}
        if API_BASE in body:  # which to the model is this server
            headers = {UNCOUNTED: "true"}
            body = body.replace(API_BASE, "")
        arguments = {
            "method": "POST",
            "path": url.strip().removeprefix(API_BASE),
            "body": body,
            "headers": headers,
        }
    outcome = await toolbox.call("fhir_request", json.dumps(arguments))
    head, _, content = outcome.text.partition("\n\n")
    if head.startswith("HTTP 401"):  # the protocol has no way to log in
        await toolbox.call("log_in", '{"system": "fhir"}')
    if "The body is not valid JSON" in content:
        return str(replies["not_json"])
    if outcome.failed:  # as in the original, without the server's explanation
        return str(replies["failed"].format(cause=head))
    return str(replies["posted"] if "body" in arguments else replies["got"].format(body=content))
