"""The system `model`: passes each request to the provider or to a recording, and records the answer."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_core import to_json

from opseval.completions import api_of, errors_of
from opseval.completions.base import MISSHAPEN, ModelApi, is_streamed
from opseval.completions.event_stream import EventReader, Json
from opseval.core.errors import OpsevalError
from opseval.core.events import Answered
from opseval.core.http import Reply, Request, Stream
from opseval.core.model_system import AnyModelSystem, ModelCall
from opseval.core.models import digest
from opseval.core.operations import MODEL_CALL, MODEL_OTHER
from opseval.core.recorder import Recorder
from opseval.core.secrets import MIN_OWN_SECRET
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.core.world import World
from opseval.proxy.meter import TrafficLimitExceeded, current_meter
from opseval.proxy.model import answers
from opseval.proxy.model.access import ModelAccess
from opseval.proxy.model.parts import PartReader, json_in, parts_of
from opseval.proxy.model.recording import Playback

KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
PART_BYTES = 128  # what the history takes to name one part of one request
BROKE_OFF = "its stream broke off"

Send = Callable[[Request], Awaitable[Reply]]  # it raises an OpsevalError if no reply comes


class ModelSystem(AnyModelSystem):
    """One trial's way to the agent's model."""

    def __init__(
        self, world: World, url: str, access: ModelAccess, recorder: Recorder, send: Send | None
    ) -> None:
        super().__init__(world, url)
        self._access = access
        self._recorder = recorder
        self._send = send
        self._playback = Playback(access.recording) if access.recording else None
        self._reader = PartReader(world.secrets)
        self._stored: set[str] = set()  # the digests of the parts that the history has
        self._latest: tuple[Request, dict[str, Any], ModelCall] | None = None

    def describe(self, request: Request) -> tuple[Call, ...]:
        return (self._read(request)[1],)

    def as_recorded(self, request: Request) -> Request:
        """Returns what the history keeps of a request: no header, and only the parts that are new."""
        for name in request.headers.keys() & set(KEY_HEADERS):
            key = request.headers[name].rpartition(" ")[2]
            if len(key) >= MIN_OWN_SECRET and not key.isalpha():  # a local server's may be any word
                self.world.secrets.label(key, "redacted:model_key")
        parts, call = self._read(request)
        if meter := current_meter.get():
            meter.keep(more_bytes=PART_BYTES * len(call.parts))
        new = {place: parts[place] for place, each in call.parts if each not in self._stored}
        self._stored.update(each for _, each in call.parts)
        return Request(request.method, request.path, body=to_json(new) if self._access.kept == "all" else b"")

    async def handle(self, request: Request) -> Handled:
        parts, call = self._read(request)
        if self._playback:
            return Handled(self._played(request, self._playback, call, parts))
        assert self._send
        record = partial(self._recorder.add, Answered, asked=call.subject)
        try:
            reply = await self._send(request)
        except TrafficLimitExceeded:  # which is no outage
            raise
        except OpsevalError as cause:
            reply = self.refuse(
                request, 502, f"The provider did not answer. opseval did not inject this. {cause}"
            )
            record(status=502, outage=f"it did not answer: {cause}", body=reply.body.decode())
            return Handled(reply)
        api = api_of(request)
        model = parts["model"] if isinstance(parts.get("model"), str) else None

        def record_completion(completion: Json | None) -> None:
            try:
                assert api
                record(
                    **answers.of_completion(api, completion or {}, model, self._access, self.world.secrets)
                )
            except MISSHAPEN:
                record(status=200, outage=BROKE_OFF)

        if api and reply.stream and is_streamed(reply) and reply.status == 200:
            return Handled(replace(reply, stream=_WatchedStream(reply.stream, api, record_completion)))
        if api and reply.status == 200 and (completion := api.completion_in(reply)):
            record_completion(completion)
        else:
            record(
                **answers.of_other_reply(
                    reply, model, self._access, self.world.secrets, was_completion_asked=api is not None
                )
            )
        return Handled(reply)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return Reply.json(status, errors_of(request).error(status, message))

    async def gathered(self, reply: Reply) -> Reply:
        """Returns a reply with all of its stream as its body, so that a fault can change it."""
        if reply.stream is None:
            return reply
        chunks = []
        try:
            with closing(reply.stream):
                async for chunk in reply.stream:
                    chunks.append(chunk)
        except Exception:
            return self.refuse(
                Request("POST", ""), 502, "The provider's stream broke off. opseval did not inject this."
            )
        return replace(reply, body=b"".join(chunks), stream=None)

    def _read(self, request: Request) -> tuple[dict[str, Any], ModelCall]:
        if self._latest is None or self._latest[0] is not request:
            parts = parts_of(request)
            digests = tuple((place, self._reader.digest_of(each)) for place, each in parts.items())
            operation = MODEL_CALL if api_of(request) else MODEL_OTHER
            call = ModelCall(operation=operation, subject=digest(sorted(digests))[:16], parts=digests)
            self._latest = request, parts, call
        return self._latest[1:]

    def _played(self, request: Request, playback: Playback, call: ModelCall, parts: dict[str, Any]) -> Reply:
        secrets = self.world.secrets
        answer = playback.answer(call, json.loads(secrets.redact(to_json(parts).decode())))
        # A token that died while the model thought must be dead in the replay too.
        self.world.clock.skip(max(0.0, answer.world_seconds - self.world.clock.world_seconds))
        self._recorder.add_again(answer.model_copy(update={"usd": 0}))
        data = json.loads(secrets.restore(answer.body or "{}"))
        api = api_of(request)
        if api and answer.is_completion:
            return api.reply_with(data, is_stream=(json_in(request) or {}).get("stream") is True)
        return Reply.json(answer.status, data)


@dataclass
class _WatchedStream:
    """A provider's stream, which is passed on chunk by chunk, and recorded once it has told all."""

    stream: Stream
    api: ModelApi
    record: Callable[[Json | None], None]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reader = EventReader()
        is_recorded = False
        try:
            async for chunk in self.stream:
                events = reader.feed(chunk)
                # Before the agent has the last event, so that the history has the answer before its effects.
                if not is_recorded and any(map(self.api.is_last, events)):
                    is_recorded = True
                    self._record(reader)
                yield chunk
        except Exception as error:
            if not is_recorded and not isinstance(error, TrafficLimitExceeded):
                self.record(None)
            raise
        if not is_recorded:
            reader.feed(b"\n\n")
            self._record(reader)

    def close(self) -> None:
        self.stream.close()

    def _record(self, reader: EventReader) -> None:
        completion = None
        with suppress(*MISSHAPEN):
            completion = self.api.assembled(reader)
        self.record(completion)
