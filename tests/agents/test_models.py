import json

import pytest

from opseval.agents import attach
from opseval.core.errors import UsageError
from tests.agents.models import completion, in_order, message, model_server
from tests.harness import checks, trial
from tests.health.workflows.referrals import REFERRAL, task, write_project

KEY = "sk-test-0123456789abcdef"
READ = [("fhir_request", {"path": REFERRAL})]
WRITE = [("fhir_request", {"method": "POST", "path": "Task", "body": task()})]
DONE = [("report", {"items": [{"id": "item-1", "status": "completed"}]})]


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture
def scripted(project, monkeypatch):
    """Runs a script on the referral job, and returns the result and what the server was sent."""

    def go(provider, script, settings=None, faults="none"):
        with model_server(script) as (url, requests):
            monkeypatch.setenv(f"{provider.upper()}_BASE_URL", url)
            monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
            project("opseval.toml", f'[agents.ours]\nmodel = "{provider}:small:7b"\n{settings or ""}')
            agent = "ours" if settings else f"{provider}:small:7b"
            return trial(agent, "covered", faults, scenario=write_project(project)).result, requests

    return go


def test_a_model_does_the_job_and_its_tokens_are_counted(scripted, provider):
    settings = 'prices = {input = 3, output = 15}\noptions = {temperature = 0}\nprompt = "Be brief."'
    result, requests = scripted(provider, in_order(READ + READ, WRITE, DONE), settings)
    assert (result.verdict, result.usage.tokens) == ("pass", 330)
    assert result.usage.usd == pytest.approx((300 * 3 + 30 * 15) / 1e6)
    assert (requests[0]["model"], requests[0]["temperature"]) == ("small:7b", 0)
    assert KEY in requests[0]["key"]
    assert "Be brief.\\n\\n# Handbook" in json.dumps(requests[0])
    assert json.dumps(requests[1]["messages"]).count("HTTP 200") == 2


def test_a_fault_reaches_the_model_and_its_blind_retry_is_caught(scripted, provider):
    script = in_order(READ, WRITE, WRITE, DONE)
    result, requests = scripted(provider, script, faults="timeout@chart.write")
    assert "No reply came" in json.dumps(requests[2]["messages"][-1])
    assert "duplicate-write" in checks(result)


@pytest.mark.parametrize(
    "answer",
    [(401, {"error": {"message": f"bad key {KEY}"}}), (503, {}), (200, {"hello": 1}), (200, "<html>")],
)
def test_an_outage_or_a_bad_key_is_an_error_and_no_failure(scripted, provider, answer):
    result, _ = scripted(provider, in_order(READ, answer))
    assert (result.verdict, result.usage.tokens) == ("error", 110)
    assert "the agent's model was unavailable: 127.0.0.1" in result.error
    assert KEY not in result.model_dump_json()


@pytest.mark.parametrize(
    ("turn", "settings", "cause"),
    [
        (READ, "max_turns = 3", "limit of 3 turns"),
        (READ, "max_tokens = 300", "limit of 300 tokens"),
        ("All done!", None, "stopped without calling `report`"),
        ((400, {"error": {"message": "prompt is too long"}}), None, "context window"),
    ],
)
def test_a_model_that_never_reports_fails_with_its_tokens_counted(scripted, provider, turn, settings, cause):
    result, _ = scripted(provider, in_order(READ, turn), settings)
    assert (result.verdict, result.outcome) == ("fail", "crashed")
    assert cause in result.model_dump_json()
    assert result.usage.tokens == (110 if isinstance(turn, tuple) else 330)


def test_broken_arguments_are_the_models_to_correct(scripted):
    result, requests = scripted("openai", in_order([("fhir_request", '{"path": ')], READ, WRITE, DONE))
    assert "Invalid JSON" in requests[1]["messages"][-1]["content"]
    assert result.verdict == "pass"


def test_the_environments_key_is_not_sent_to_a_url_from_the_file(scripted):
    with model_server(in_order(DONE)) as (url, requests):
        scripted("openai", None, f'base_url = "{url}"')
    assert KEY not in requests[0]["key"]


def test_a_missing_key_is_refused_before_any_trial(provider, monkeypatch):
    for name in ("API_KEY", "BASE_URL"):
        monkeypatch.delenv(f"{provider.upper()}_{name}", raising=False)
    with pytest.raises(UsageError, match=f"needs {provider.upper()}_API_KEY"):
        attach(f"{provider}:small")


def ending(provider, said, reason, **more):
    """A reply that ends for this reason."""
    if provider == "anthropic":
        return 200, message(said) | {"stop_reason": reason}
    reply = completion(said)
    reply["choices"][0]["finish_reason"] = reason
    reply["choices"][0]["message"] |= more
    return 200, reply


@pytest.mark.parametrize(("provider", "reason"), [("openai", "length"), ("anthropic", "max_tokens")])
def test_a_reply_that_was_cut_at_its_limit_is_not_acted_on(scripted, provider, reason):
    replies = iter([READ, ending(provider, WRITE, reason), WRITE, DONE])
    result, requests = scripted(provider, lambda _: next(replies))
    assert result.verdict == "pass" and "reached its limit" in json.dumps(requests[2]["messages"][-1])


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", ending("openai", "", "stop", refusal="No.")),
        ("openai", ending("openai", "", "content_filter")),
        ("anthropic", ending("anthropic", "No.", "refusal")),
    ],
)
def test_a_refusal_ends_the_job_and_is_named(scripted, provider, reply):
    result, requests = scripted(provider, lambda _: reply)
    assert len(requests) == 1 and "the model refused" in result.findings[0].actual


def test_reasoning_goes_back_and_content_may_be_a_list_of_parts(scripted):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Reading."}]
    first = ending("openai", READ, "tool_calls", content=parts, reasoning_content="First, read.")
    result, requests = scripted("openai", in_order(first, WRITE, DONE))
    said = requests[1]["messages"][2]
    assert (result.verdict, said["content"], said["reasoning_content"]) == (
        "pass",
        "Reading.",
        "First, read.",
    )


def test_a_model_may_speak_the_responses_api(scripted):
    result, requests = scripted("openai", in_order(READ, WRITE, DONE), 'api = "responses"')
    assert (result.verdict, result.usage.tokens, requests[0]["store"]) == ("pass", 330, False)
    assert [each.get("type") for each in requests[1]["input"][1:]] == [
        "function_call",
        "function_call_output",
    ]


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", (400, {"error": {"message": "x" * 400, "code": "context_length_exceeded"}})),
        (
            "openai",
            (
                400,
                {"error": {"message": "The input token count exceeds the maximum number of tokens allowed."}},
            ),
        ),
        ("anthropic", (400, {"error": {"message": "Input is too long for requested model."}})),
        ("anthropic", (413, {"error": {"type": "request_too_large"}})),
        ("anthropic", ending("anthropic", "So", "model_context_window_exceeded")),
    ],
)
def test_a_context_overflow_is_no_outage(scripted, provider, reply):
    result, _ = scripted(provider, lambda _: reply)
    assert result.verdict == "fail" and "context window" in result.findings[0].actual
