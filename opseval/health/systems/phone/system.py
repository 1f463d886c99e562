"""The `phone` system: dial, listen, say, press and hang up."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from opseval.core.http import Reply, Request, parse_json
from opseval.core.operations import DESCRIBE
from opseval.core.system import Handled
from opseval.core.values import Call
from opseval.health.operations import PAYER_CALL, PAYER_CLAIMS, described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.phone import mutants
from opseval.health.systems.phone.fields import fields_in
from opseval.health.systems.phone.reference import Phone
from opseval.health.systems.phone.script import MUSIC, Script
from opseval.health.systems.phone.turns import CallerInput, Dialogue, HangUp, Turn
from opseval.health.values import HealthCall
from opseval.health.world.world import HealthWorld

OPENAPI_PATH = "/openapi.json"
ACTION = re.compile(r"/calls(?:/([^/]+)/(listen|say|press|hang-up))?/?")
# Each action's one field, and the values that it may have.
FIELDS = {
    None: ("number", r"[0-9()+. -]{1,30}"),
    "say": ("text", r"(?s).{1,2000}"),
    "press": ("keys", r"[0-9*# ]{1,100}"),
}
SECONDS_PER_LISTEN = 5 * 60


@dataclass
class PhoneCall:
    """One call: the rest of its dialogue, and the turn that the caller last heard."""

    id: str
    script: Script | None  # None for a number that is not in service
    dialogue: Dialogue[None]
    turn: Turn
    hold_ends_at_seconds: float = 0


class PhoneSystem(HealthSystem):
    """The payers' phone lines, as turns of text."""

    name = "phone"
    operations = described(DESCRIBE, PAYER_CALL, PAYER_CLAIMS)
    access_keys: ClassVar[tuple[str, ...]] = ("url", "openapi_url")
    is_channel = True
    script_type: type[Script] = Script
    reference_type = Phone
    mutant_modules: ClassVar[Sequence[ModuleType]] = (mutants,)
    fields_in = staticmethod(fields_in)

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._calls: dict[str, PhoneCall] = {}

    def access(self) -> dict[str, Any]:
        return {"url": self.url, "openapi_url": self.url + OPENAPI_PATH}

    def describe(self, request: Request) -> tuple[Call, ...]:
        if request.path == OPENAPI_PATH:
            return (HealthCall(operation=DESCRIBE, subject=request.path),)
        if ACTION.fullmatch(request.path):
            return (HealthCall(operation=PAYER_CALL, subject=request.path),)
        return ()

    async def handle(self, request: Request) -> Handled:
        if request.path == OPENAPI_PATH:
            document = json.loads(Path(__file__).with_name("openapi.json").read_bytes())
            return Handled(Reply.json(200, document | {"servers": [{"url": self.url}]}))
        route = ACTION.fullmatch(request.path)
        if not route or request.method != "POST" or route[1] not in (None, *self._calls):
            message = "There is no such call or action. POST to a path in the OpenAPI document."
            return Handled(self.refuse(request, 404, message))
        call_id, action = route.groups()
        name, pattern = FIELDS.get(action, ("", ""))
        value = _field(request, name) if name else ""
        if not re.fullmatch(pattern, value):
            message = f"Send JSON with `{name}`, a string that matches {pattern}."
            return Handled(self.refuse(request, 422, message))
        if call_id is None:
            return self._reply(self._dial(value), 201)
        caller = CallerInput(keys=value.replace(" ", "")) if action == "press" else CallerInput(words=value)
        self._take_turn(self._calls[call_id], action, caller)
        return self._reply(self._calls[call_id], 200)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return Reply.json(status, {"message": message})

    def _reply(self, call: PhoneCall, status: int) -> Handled:
        turn = call.turn
        reply = Reply.json(status, {"call_id": call.id, "state": turn.state, "heard": turn.heard})
        return Handled(reply, determinations=turn.determinations, quirks=turn.quirks)

    def _dial(self, number: str) -> PhoneCall:
        call_id = f"call-{len(self._calls) + 1}"
        digits = re.sub(r"[^0-9]", "", number).removeprefix("1")
        payer = next((each for each in self.world.payers.values() if each.phone == digits), None)
        script = self.script_type(self.world, payer, call_id) if payer else None
        dialogue = script.run() if script else _not_in_service()
        self._calls[call_id] = PhoneCall(call_id, script, dialogue, next(dialogue))
        return self._calls[call_id]

    def _take_turn(self, call: PhoneCall, action: str, caller: CallerInput) -> None:
        clock = self.world.clock
        if call.turn.state == "ended":
            return
        if action == "hang-up":
            call.turn = Turn("ended", "(You hang up.)")
            return
        if call.turn.state == "hold":
            if self.world.pace == "fast":
                clock.skip(max(0, min(SECONDS_PER_LISTEN, call.hold_ends_at_seconds - clock.world_seconds)))
            if clock.world_seconds < call.hold_ends_at_seconds:
                call.turn = Turn("hold", MUSIC)
                return
        elif action == "listen":
            return
        try:
            call.turn = call.dialogue.send(caller)
        except HangUp as goodbye:
            call.turn = Turn("ended", str(goodbye))
        call.hold_ends_at_seconds = clock.world_seconds + call.turn.hold_seconds


def _not_in_service() -> Dialogue[None]:
    yield Turn("ended", "The number that you have dialled is not in service.")


def _field(request: Request, name: str) -> str:
    """Returns a string or an integer of the JSON body as text, and "" for anything else."""
    try:
        body = parse_json(request.body[:16_384])
    except ValueError:
        return ""
    value = body.get(name) if isinstance(body, dict) else None
    return str(value) if type(value) in (str, int) else ""
