"""The `voice` system: Twilio's API in front of the payers' lines.

A call's audio is a client of the line's text turns, which stay open to the built-in agents and the MCP tools.
"""

import asyncio
import importlib
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from pydantic import Field, ValidationError

from opseval.core.errors import UsageError
from opseval.core.http import Reply, Request
from opseval.core.models import Frozen
from opseval.core.system import Handled, Notice, TrialLink
from opseval.core.values import Call
from opseval.health.operations import PAYER_CALL
from opseval.health.systems.phone.script import MUSIC
from opseval.health.systems.phone.system import PhoneCall, PhoneSystem
from opseval.health.systems.posting import fetch
from opseval.health.systems.voice import mutants
from opseval.health.systems.voice.checks import VOICE_CHECKS
from opseval.health.systems.voice.fields import fields_in
from opseval.health.systems.voice.reference import VoiceLine
from opseval.health.systems.voice.rest import CallsApi, TwilioError, error_reply
from opseval.health.systems.voice.script import VoiceScript
from opseval.health.systems.voice.twilio import API_VERSION, Account, TwilioCall
from opseval.health.systems.voice.values import (
    MAX_WORDS_CHARACTERS,
    RecognizedInput,
    Sound,
    Trouble,
    Troubles,
)
from opseval.health.values import HealthCall
from opseval.health.world.world import HealthWorld

EXTRA_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "piper", "soundfile", "soxr")
AUDIO = "opseval.health.systems.voice.audio"
ACCOUNT_SID = "AC" + "0" * 32
CALLER_ID = "+12025550143"
TURN = re.compile(r"/calls/([^/]+)/(say|overhear)")
# All that a menu takes by ear. Any other word could be a key that was misheard.
DEPARTMENT = re.compile(r"(?i)authori[sz]ation|claims? status")
# How long each stretch of a hold really lasts, after its words.
FAST_MUSIC_SECONDS = 2
FAST_SILENCE_SECONDS = 8
REAL_STRETCH_SECONDS = 60


# Speech, as a call's audio recognized it.
class _Recognized(Frozen):
    recognized: str = Field(max_length=MAX_WORDS_CHARACTERS)
    confidence: float | None = None
    with_earlier: str = ""


class VoiceSystem(PhoneSystem):
    """The payers' phone lines, with real audio."""

    name = "voice"
    access_keys = ("url", "username", "password", "from_number")
    credential_keys = ("username", "password")
    stands_in_for = ("phone",)
    wants_own_origin = True
    checks = VOICE_CHECKS
    script_type = VoiceScript
    reference_type = VoiceLine
    mutant_modules = (mutants,)
    fields_in = staticmethod(fields_in)

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        sid = world.accounts.of(self.name).name or ACCOUNT_SID
        self._account = Account(sid, world.accounts.secret(self.name, "password"), world.ids)
        self._basic = world.accounts.basic(self.name, sid, self._account.token)
        self._api = CallsApi(self._account, self._place, self._notify)
        self._link: TrialLink | None = None
        self._carry: Callable[[TwilioCall], Coroutine[None, None, None]] | None = None
        self._carried: list[asyncio.Task[None]] = []

    def access(self) -> dict[str, Any]:
        account = self._account
        return {"url": self.url, "username": account.sid, "password": account.token, "from_number": CALLER_ID}

    @asynccontextmanager
    async def running(self, link: TrialLink) -> AsyncIterator[None]:
        self._link = link
        if link.is_on_sockets and not all(map(find_spec, EXTRA_MODULES)):
            raise UsageError("audio needs the extra `voice`; in opseval's clone, run: pip install '.[voice]'")
        if not link.is_agent_built_in:
            speech = await asyncio.to_thread(lambda: importlib.import_module(f"{AUDIO}.speech").load_speech())
            audio = await asyncio.to_thread(importlib.import_module, f"{AUDIO}.call")
            self._carry = lambda call: audio.AudioCall(call, link, speech).run()
        try:
            yield
        finally:
            self._carry = None
            for call in self._api.calls.values():
                call.hang_up()
            await asyncio.gather(*self._carried)

    def describe(self, request: Request) -> tuple[Call, ...]:
        if request.path.startswith(f"/{API_VERSION}/"):
            return (HealthCall(operation=PAYER_CALL, subject=f"{request.method} {request.path}"),)
        return super().describe(request)

    async def handle(self, request: Request) -> Handled:
        if request.path.startswith(f"/{API_VERSION}/"):
            if request.authorization("basic") != self._basic:
                refusal = error_reply(401, 20003, "Authenticate")
                return Handled(refusal.with_headers({"www-authenticate": 'Basic realm="Twilio API"'}))
            return Handled(self._api.answer(request))
        route = TURN.fullmatch(request.path)
        call = self._calls.get(route[1]) if route and request.method == "POST" else None
        if call and route and route[2] == "overhear":  # which is only for the record
            return Handled(Reply.json(200, {}))
        if call and (caller := _recognized_in(request)):
            self._hear(call, caller)
            return self._reply(call, 200)
        return await super().handle(request)

    async def deliver(self, notice: Notice) -> int | None:
        reply = await fetch(notice.request)
        return reply.status if reply else None

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return error_reply(status, 20000 + status, message)

    def _hear(self, call: PhoneCall, caller: RecognizedInput) -> None:
        if call.turn.state != "menu" or not caller.words:
            self._take_turn(call, "say", caller)
            return
        department = DEPARTMENT.search(caller.words)
        self._take_turn(call, "say", replace(caller, words=department[0] if department else ""))
        if not department and call.turn.state == "menu" and not call.turn.determinations:
            question = call.turn.heard.partition(". ")[2]  # after its complaint
            call.turn = replace(call.turn, heard=f"Please use your keypad. {question}")

    def _reply(self, call: PhoneCall, status: int) -> Handled:
        """Returns the line's reply, with how the turn sounds, and what its script has kept."""
        handled = super()._reply(call, status)
        script = call.script
        noise = (Trouble.NOISE,) if Trouble.NOISE in self.world.state(Troubles) else ()
        sound = script.sound if isinstance(script, VoiceScript) else Sound()
        sound = sound.model_copy(update={"is_noisy": bool(noise), **self._hold_sound(call, sound)})
        reply = handled.reply.with_data(
            handled.reply.data | {"sound": sound.model_dump(exclude_defaults=True)}
        )
        handled = replace(handled, reply=reply, quirks=(*handled.quirks, *noise))
        if isinstance(script, VoiceScript):
            handled = replace(handled, changes=tuple(script.messages), notes=tuple(script.notes))
            script.messages.clear()
            script.notes.clear()
        return handled

    def _hold_sound(self, call: PhoneCall, sound: Sound) -> dict[str, Any]:
        if call.turn.state != "hold":
            return {}
        goes_on = call.turn.heard == MUSIC and not call.turn.hold_seconds
        if self.world.pace == "fast":
            seconds = FAST_MUSIC_SECONDS if sound.has_music else FAST_SILENCE_SECONDS
            return {"wait_seconds": seconds, "is_unspoken": goes_on}
        left_seconds = call.hold_ends_at_seconds - self.world.clock.world_seconds
        return {
            "wait_seconds": max(0, min(REAL_STRETCH_SECONDS, left_seconds)),
            "speaker": "menu" if goes_on else sound.speaker,
        }

    def _place(self, call: TwilioCall) -> None:
        if self._carry is None:
            raise TwilioError(503, 20503, "This trial has no audio.")
        self._carried.append(asyncio.create_task(self._carry(call)))

    def _notify(self, notice: Notice) -> None:
        if self._link:
            self._link.notify(notice)


def _recognized_in(request: Request) -> RecognizedInput | None:
    try:
        given = _Recognized.model_validate_json(request.body[: 32 * MAX_WORDS_CHARACTERS])
    except ValidationError:
        return None
    return RecognizedInput(words=given.recognized, confidence=given.confidence)
