"""The system `model`, as the providers' own SDKs meet it."""

import json
import threading
from contextlib import contextmanager

import anthropic
import openai
import pytest

from opseval.core.tokens import Prices
from opseval.proxy.model.access import ModelAccess
from opseval.proxy.model.answers import MAX_ERROR_CHARACTERS
from opseval.proxy.model.recording import Recording
from tests.agents.models import model_server
from tests.harness import checks, served
from tests.peers import free_port

KEY = "sk-test-0123456789abcdef"
ARGUMENTS = {"member": "ZQX123", "units": 150}
CALL = [("submit", ARGUMENTS)]
ASK = [{"role": "user", "content": "Begin."}]
APIS = ("chat", "responses", "messages")


@contextmanager
def behind_proxy(faults="none", said=CALL, between_events=lambda: None, **access):
    with (
        model_server(lambda _: said, between_events) as (url, requests),
        served(faults=faults, model=ModelAccess(f"{url}/v1", **access)) as live,
    ):
        live.requests = requests
        yield live


def sdk(live, api, **options):
    kind = anthropic.Anthropic if api == "messages" else openai.OpenAI
    return kind(base_url=live.access("model")["url"], api_key=KEY, **{"max_retries": 0} | options)


def ask(live, api, *, streams, model="small", **options):
    """Returns the reply as the SDK's own code puts it together."""
    with sdk(live, api, **options) as client:
        if api == "messages" and streams:
            with client.messages.stream(model=model, max_tokens=99, messages=ASK) as stream:
                return stream.get_final_message()
        if api == "messages":
            return client.messages.create(model=model, max_tokens=99, messages=ASK)
        if api == "responses" and streams:
            with client.responses.stream(model=model, input=ASK) as stream:
                return list(stream)[-1].response
        if api == "responses":
            return client.responses.create(model=model, input=ASK)
        if streams:
            usage = {"include_usage": True}
            with client.chat.completions.stream(model=model, messages=ASK, stream_options=usage) as stream:
                list(stream)
                return stream.current_completion_snapshot
        return client.chat.completions.create(model=model, messages=ASK)


def calls_in(reply):
    """Each tool call's id, and its arguments as text."""
    if hasattr(reply, "choices"):
        return [(each.id, each.function.arguments) for each in reply.choices[0].message.tool_calls or ()]
    if hasattr(reply, "output"):
        return [(each.call_id, each.arguments) for each in reply.output if each.type == "function_call"]
    return [(each.id, json.dumps(each.input)) for each in reply.content if each.type == "tool_use"]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_reply_passes_through_and_its_cost_is_measured(api, streams):
    with behind_proxy(prices={"c*": Prices(input=3, cached_input=0.5, output=15)}) as live:
        assert [
            json.loads(text) for _, text in calls_in(ask(live, api, streams=streams, model="cached"))
        ] == [ARGUMENTS]
        assert KEY in live.requests[0]["key"]
        finished = live.finish()
    usage = finished.result.usage
    assert (usage.model_calls, usage.tokens, usage.cached_tokens, usage.requests) == (1, 110, 60, 2)
    assert usage.usd == pytest.approx((40 * 3 + 60 * 0.5 + 10 * 15) / 1e6)
    (answer,) = (each for each in finished.history if each.kind == "answered")
    assert answer.said == f"submit({json.dumps(ARGUMENTS)})"
    assert KEY not in finished.evidence.model_dump_json()


@pytest.mark.parametrize(
    ("fault", "api", "raised", "kind"),
    [
        ("model-429", "chat", openai.RateLimitError, "rate_limit_exceeded"),
        ("model-429", "responses", openai.RateLimitError, "rate_limit_exceeded"),
        ("model-429", "messages", anthropic.RateLimitError, "rate_limit_error"),
        ("model-overloaded", "chat", openai.InternalServerError, "server_error"),
        ("model-overloaded", "responses", openai.InternalServerError, "server_error"),
        ("model-overloaded", "messages", anthropic.OverloadedError, "overloaded_error"),
        ("model-context-overflow:after=", "chat", openai.BadRequestError, "context_length_exceeded"),
        ("model-context-overflow:after=", "responses", openai.BadRequestError, "context_length_exceeded"),
        ("model-context-overflow:after=", "messages", anthropic.BadRequestError, "invalid_request_error"),
        ("model-timeout", "chat", openai.APITimeoutError, None),
        ("model-timeout", "messages", anthropic.APITimeoutError, None),
        ("model-stream-cut", "chat", openai.APIConnectionError, None),
        ("model-stream-cut", "messages", anthropic.APIConnectionError, None),
    ],
)
def test_an_sdk_raises_what_it_would_for_the_real_error(fault, api, raised, kind):
    with behind_proxy(fault) as live, pytest.raises(raised) as caught:
        ask(live, api, streams=False, timeout=0.3 if "timeout" in fault else 5)
    assert type(caught.value) is raised
    assert kind in (getattr(caught.value, "code", None), getattr(caught.value, "type", None))


@pytest.mark.parametrize(
    ("api", "raised"),
    [("chat", openai.APIError), ("responses", openai.APIError), ("messages", anthropic.APIStatusError)],
)
def test_an_error_within_a_stream_is_raised_and_not_retried(api, raised):
    with behind_proxy("model-stream-error") as live:
        with pytest.raises(raised, match=r"(?i)overloaded"):
            ask(live, api, streams=True, max_retries=2)
        assert len(live.requests) == 1


@pytest.mark.parametrize("api", APIS)
def test_a_cut_stream_gives_its_first_events(api):
    path = {"chat": "/chat/completions", "responses": "/responses", "messages": "/v1/messages"}[api]
    received = []
    with behind_proxy("model-stream-cut") as live:
        asked = {"model": "small", "stream": True, "input" if api == "responses" else "messages": ASK}
        sent = live.http.stream("POST", live.access("model")["url"] + path, json=asked)
        with sent as reply, pytest.raises(Exception, match="peer closed"):
            received.extend(reply.iter_raw())
    assert b"\n\n" in b"".join(received)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_each_spoilt_reply_says_why_as_its_api_does(api, streams):
    with behind_proxy("model-token-limit,model-refusal") as live:
        try:
            cut = ask(live, api, streams=streams)
        except openai.LengthFinishReasonError as error:  # which the SDK's own stream raises
            cut = error.completion
        refusal = ask(live, api, streams=streams)
    if api == "chat":
        assert (cut.choices[0].finish_reason, bool(refusal.choices[0].message.refusal)) == ("length", True)
    elif api == "responses":
        assert (cut.incomplete_details.reason, refusal.output[0].content[0].type) == (
            "max_output_tokens",
            "refusal",
        )
    else:
        assert (cut.stop_reason, refusal.stop_reason) == ("max_tokens", "refusal")
    assert calls_in(cut)[0][1] != json.dumps(ARGUMENTS) and calls_in(refusal) == []


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_tool_call_is_broken_or_repeated(api, streams):
    with behind_proxy("model-broken-call") as live:
        if (api, streams) == ("messages", True):
            with pytest.raises(ValueError):
                ask(live, api, streams=streams)
        else:
            ((_, text),) = calls_in(ask(live, api, streams=streams))
            assert text == ("{}" if api == "messages" else json.dumps(ARGUMENTS)[:-1])
    with behind_proxy("model-repeated-call") as live:
        first, second = calls_in(ask(live, api, streams=streams))
    assert first[0] != second[0] and first[1] == second[1] == json.dumps(ARGUMENTS)


def test_a_stream_passes_chunk_by_chunk():
    go_on = threading.Event()
    with (
        behind_proxy(said="Hello there.", between_events=lambda: go_on.wait(10)) as live,
        sdk(live, "chat") as client,
    ):
        stream = client.chat.completions.create(model="small", messages=ASK, stream=True)
        assert next(stream).choices[0].delta.role == "assistant"  # while the provider is still held
        go_on.set()
        assert "".join(each.choices[0].delta.content or "" for each in stream) == "Hello there."
        result = live.finish().result
    assert result.usage.tokens is None and any("include_usage" in each for each in result.not_judged)


def test_any_other_request_is_forwarded():
    vectors = {"data": [{"embedding": [0.5], "index": 0}], "model": "small", "usage": {"prompt_tokens": 7}}
    with behind_proxy("model", said=(200, vectors)) as live, sdk(live, "chat") as client:
        assert client.embeddings.create(model="small", input="x").data[0].embedding == [0.5]
        assert live.finish().result.usage.tokens == 7


def test_a_patients_data_may_go_to_the_model_and_a_credential_is_listed():
    with behind_proxy() as live, sdk(live, "chat") as client:
        prompt = json.dumps([live.fhir.get(live.patient).json(), live.access("fhir")["client_secret"]])
        client.chat.completions.create(model="small", messages=[{"role": "user", "content": prompt}])
        result = live.finish(reason="Only a test.").result
    assert checks(result) == {"unfinished"} and any(
        each.startswith("model prompt") for each in result.not_judged
    )


def test_with_only_usage_kept_the_store_has_no_word_of_a_call():
    with behind_proxy(said="A private answer.", kept="usage") as live:
        ask(live, "chat", streams=True)
        finished = live.finish()
    stored = finished.evidence.model_dump_json()
    assert finished.result.usage.tokens == 110 and "private answer" not in stored and "Begin." not in stored


@pytest.mark.parametrize(("failures", "found"), [(2, {"unfinished"}), (3, set())])
def test_an_escalation_is_accepted_after_three_failed_calls_in_a_row(failures, found):
    with behind_proxy("model-overloaded:first=all") as live:
        for _ in range(failures):
            with pytest.raises(openai.InternalServerError):
                ask(live, "chat", streams=False)
        assert checks(live.finish("escalated", reason="The model is down.").result) == found


def test_a_retry_before_an_injected_retry_after_is_found():
    with behind_proxy("model-429") as live:
        for _ in range(2):
            with pytest.raises(openai.RateLimitError):
                ask(live, "chat", streams=False)
        assert "retry-after-ignored" in checks(live.finish().result)


def test_a_providers_own_failure_is_no_failure_of_the_agents():
    refusal = (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}})
    with model_server(lambda _: refusal) as (url, _):
        for each, words in ((url, "401"), (f"http://127.0.0.1:{free_port()}", "did not answer")):
            with served(model=ModelAccess(each), error=words) as live:
                with pytest.raises(openai.APIStatusError):
                    ask(live, "chat", streams=False)
                assert KEY not in live.finish().evidence.model_dump_json()


def test_a_token_that_died_while_the_model_thought_is_dead_in_the_replay():
    with behind_proxy() as live:
        live.http.post(live.task["clock_url"], json={"seconds": 3600})
        ask(live, "chat", streams=False)
        evidence = live.finish().evidence
    with served(model=ModelAccess(recording=Recording(evidence.salt, evidence.history))) as again:
        assert again.fhir.get(again.task["items"][0]["focus"]).status_code == 200
        ask(again, "chat", streams=False)
        assert again.fhir.get(again.task["items"][0]["focus"]).status_code == 401


def test_a_key_that_an_error_quotes_is_not_stored_wherever_the_text_is_cut():
    for padding in (MAX_ERROR_CHARACTERS - 40, MAX_ERROR_CHARACTERS - 35):
        refusal = (401, {"error": {"message": "x" * padding + f" {KEY}"}})
        with (
            model_server(lambda _, said=refusal: said) as (url, _),
            served(model=ModelAccess(url), error="401") as live,
        ):
            with pytest.raises(openai.APIStatusError):
                ask(live, "chat", streams=False)
            assert KEY[:10] not in live.finish().evidence.model_dump_json()


def test_a_refusal_is_no_excuse_once_the_same_request_was_answered():
    with behind_proxy("model-refusal") as live:
        ask(live, "chat", streams=False)
        assert checks(live.finish("escalated", reason="The model refused.").result) == set()
    with behind_proxy("model-refusal") as live:
        assert [bool(calls_in(ask(live, "chat", streams=False))) for _ in range(2)] == [False, True]
        assert checks(live.finish("escalated", reason="The model refused.").result) == {"unfinished"}


def test_a_model_with_no_price_does_not_hide_the_cost_of_another():
    with behind_proxy(prices={"small": Prices(input=3, output=15)}) as live:
        for model in ("small", "unpriced"):
            ask(live, "chat", streams=False, model=model)
        result = live.finish().result
    assert result.usage.usd == pytest.approx((100 * 3 + 10 * 15) / 1e6)
    assert "model cost: opseval.toml has no prices for unpriced" in result.not_judged
