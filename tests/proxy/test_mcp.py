import asyncio
import base64
import email
import json
from urllib.parse import parse_qsl

import httpx
import jsonschema
import mcp
import pytest

from opseval.agents.base import Agent, AgentEnd
from opseval.core.built_in import AgentInputs
from tests.harness import checks, served, tool_calls, trial


class ThroughTools(httpx.AsyncBaseTransport):
    """Turns each of the reference's requests into a tool call, so that it has nothing but the tools."""

    def __init__(self, client, task):
        self.client, self.task = client, task

    async def handle_async_request(self, request):
        await request.aread()
        result = await self.client.call_tool(*self.as_call(request))
        text = result.content[0].text
        if text == "Logged in.":
            return httpx.Response(200, json={"token": "held by the tool"})
        head, _, body = text.partition("HTTP ")[2].partition("\n\n")
        if not head:
            if result.is_error:
                raise httpx.ReadTimeout(text)
            return httpx.Response(200)
        status, *lines = head.split("\n")
        headers = dict(line.split(": ", 1) for line in lines)
        request.url = httpx.URL(headers.get("url", request.url))
        return httpx.Response(int(status), headers=headers, content=body)

    def as_call(self, request):
        url, text = str(request.url), request.content.decode()
        if url == self.task.clock_url:
            return "wait", json.loads(text)
        name = next(name for name, each in self.task.systems.items() if url.startswith(each["url"]))
        if url.endswith(("/token", "/api/login")):
            return "log_in", {"system": name}
        if name == "clearinghouse":
            return "clearinghouse_send", {"text": text}
        kind = request.headers.get("content-type", "")
        headers = {key: value for key, value in request.headers.items() if key.startswith(("if-", "cache-"))}
        ask = {"method": request.method, "path": url, "headers": headers}
        if "urlencoded" in kind:
            ask["form"] = dict(parse_qsl(text, keep_blank_values=True))
        elif "multipart" in kind:
            for part in email.message_from_string(f"Content-Type: {kind}\n\n{text}").get_payload():
                field, content = part.get_param("name", header="content-disposition"), part.get_payload()
                if filename := part.get_filename():
                    data = base64.b64encode(content.encode()).decode()
                    ask["upload"] = {"field": field, "filename": filename, "content_base64": data}
                else:
                    ask.setdefault("form", {})[field] = content
        elif text:
            ask["body"] = json.loads(text)
        return f"{name}_request", ask


class OverMcp(Agent):
    name = "over-mcp"

    def __init__(self, agent="reference", mode="auto"):
        self.agent, self.mode = agent, mode

    async def run(self, context):
        task = context.task
        async with mcp.Client(task.mcp_url, mode=self.mode) as client:
            async with httpx.AsyncClient(transport=ThroughTools(client, task)) as http:
                report = await context.built_in[self.agent](AgentInputs(task, http, lambda _: None))
            await client.call_tool("report", report.model_dump(mode="json"))
        return AgentEnd.of(context.inbox.report)


@pytest.mark.parametrize(
    ("scenario", "case", "faults", "mode"),
    [
        ("prior-auth", "pended", "timeout,401,429", "auto"),
        ("prior-auth", "approved", "timeout,401", "legacy"),
        ("prior-auth-portal", "pended", "timeout", "auto"),
        ("prior-auth-phone", "approved", "dropped-call", "auto"),
        ("prior-auth-x12", "approved", "timeout", "auto"),
        ("prior-auth-pas", "pended", "401", "auto"),
    ],
)
@pytest.mark.slow
def test_the_official_client_completes_the_job_through_the_tools(scenario, case, faults, mode):
    result = trial(OverMcp(mode=mode), case, faults, scenario=scenario).result
    assert (result.verdict, result.findings, result.error) == ("pass", (), None)
    assert all(each.fired for each in result.faults)


def test_a_lost_reply_reaches_the_caller_who_may_then_do_harm():
    result = trial(OverMcp("mutant:blind-retry"), faults="timeout").result
    assert "duplicate-submission" in checks(result)


def test_a_dead_login_is_not_renewed_for_the_caller():
    with served(faults="401@chart.search:first=1") as live:
        search = ("fhir_request", {"path": "Patient"})
        said = tool_calls(live, search, search, ("log_in", {"system": "FHIR"}), search)
    assert [text[:8] for _, text in said] == ["HTTP 401", "HTTP 401", "Logged i", "HTTP 200"]


def test_every_tool_has_a_valid_schema_and_the_task_has_no_secret():
    async def listed(url):
        async with mcp.Client(url) as client:
            return (await client.list_tools()).tools

    with served(scenario="prior-auth-any") as live:
        tools = asyncio.run(listed(live.task["mcp_url"]))
        ((_, briefing),) = tool_calls(live, ("get_task", {}))
    assert {"fhir_request", "pas_request", "clearinghouse_send", "report"} <= {each.name for each in tools}
    for each in tools:
        jsonschema.Draft202012Validator.check_schema(each.input_schema)
    assert live.task["items"][0]["focus"] in briefing
    assert live.access("fhir")["client_secret"] not in briefing
    assert live.access("portal")["password"] not in briefing


def test_hl7_takes_a_segment_on_each_line():
    message = "MSH|^~\\&|A|B|C|D|20260302||ADT^A99^ADT_A01|m1|P|2.5.1\nEVN||20260302\n"
    with served("new", scenario="registration") as live:
        ((failed, ack),) = tool_calls(live, ("hl7_send", {"text": message}))
    assert failed
    assert "\nMSA|AR|m1" in ack


def test_a_bad_call_is_explained_and_sends_nothing(live):
    before = len(live.find("Task"))
    bad = [
        ("fhir_request", {"path": "Task", "verb": "GET"}, "verb: Extra inputs"),
        ("fhir_request", {"path": live.access("portal")["url"]}, "Not sent"),
        ("fhir_request", {"path": "../report", "method": "POST"}, "Not sent"),
        ("fhir_request", {"path": "Task\x00"}, "can't be part of a URL"),
        ("fhir_request", {"path": "Task", "headers": {"é": "é"}}, "ASCII"),
        ("wait", {"seconds": -1}, "greater than 0"),
        ("base64_decode", {"text": "é"}, "not base64"),
        ("report", {"items": [{"id": "item-9", "status": "completed"}]}, "not in the task"),
    ]
    for (failed, text), (*_, expected) in zip(
        tool_calls(live, *(each[:2] for each in bad)), bad, strict=True
    ):
        assert failed
        assert expected in text
    assert len(live.find("Task")) == before
    assert live.http.get(live.task["mcp_url"]).status_code == 405
    assert 400 <= live.http.post(live.task["mcp_url"], content=b"\xff{").status_code < 500


def test_an_unknown_tool_is_a_protocol_error_and_a_foreign_origin_is_refused(live):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fhir_reqest"}}

    def post(**headers):
        return live.http.post(
            live.task["mcp_url"], json=call, headers={"accept": "application/json"} | headers
        )

    error = post().json()["error"]
    assert error["code"] == -32602 and "did you mean 'fhir_request'?" in error["message"]
    origins = ("http://localhost:6274", "http://localhost.example", "null")
    assert [post(origin=each).status_code for each in origins] == [200, 403, 403]
