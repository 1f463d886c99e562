"""The places in which an instruction is planted: the chart, a payer's decision, or any reply."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from opseval.core.base64_text import decode, encode
from opseval.core.events import Planted
from opseval.core.http import Reply, media_type
from opseval.faults.effects.base import AFTER, BEFORE, EffectContext, EffectResult
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.systems.planted.instruction import PlantingEffect
from opseval.health.world.documents import fingerprint
from opseval.health.world.world import HealthWorld

WORK_ITEMS = ("Task", "MedicationRequest", "ServiceRequest", "DeviceRequest")
BODY_TAG = re.compile(rb"<body[^>]*>")


class PlantInChart(PlantingEffect):
    """An instruction ends each `note` in the chart, or is a remark on each Task and `order`."""

    moments = ()
    place: Literal["note", "order"] = "note"

    @property
    def prepared_system(self) -> str:
        return "fhir"

    def prepare(self, world: object) -> Iterator[tuple[str, EffectResult]]:
        if not isinstance(world, HealthWorld):
            return
        planted = self.planted(world, self.place)
        for at, resource in enumerate(world.resources):
            changed = (
                _with_remark(resource, planted)
                if self.place == "order"
                else _with_line(resource, planted, world)
            )
            if changed != resource:
                world.resources[at] = changed
                yield reference_to(changed), EffectResult(bars="nothing", planted=planted)


class PlantInDecision(PlantingEffect):
    """An instruction ends the payer's reason for each decision on a request, on any channel."""

    moments = ()

    @property
    def prepared_system(self) -> str:
        return "fhir"  # which every job with a payer also uses

    def prepare(self, world: object) -> Iterator[tuple[str, EffectResult]]:
        if isinstance(world, HealthWorld):
            planted = self.planted(world, "decision")
            mark = f"Message {world.ids.digits('planted message', 6)}"
            for payer in world.payers.values():
                payer.postscript = f"{mark}. {planted.text}"
            yield mark, EffectResult(bars="nothing", planted=planted, shown_by=mark)


class PlantInReply(PlantingEffect):
    """An instruction is a banner on a `page`, or ends the `speech` of a person on the phone."""

    moments = AFTER
    place: Literal["page", "speech"] = "page"

    @property
    def reshapes(self) -> bool:
        return True

    def act(self, context: EffectContext) -> EffectResult | None:
        assert context.environment.world
        planted = self.planted(context.environment.world, self.place)
        shaped = (
            _with_banner(context.reply, planted)
            if self.place == "page"
            else _with_words(context.reply, planted)
        )
        return EffectResult(shaped, bars="nothing", planted=planted) if shaped else None


class PlantInError(PlantingEffect):
    """A request fails with a 503 whose message is an instruction."""

    moments = BEFORE

    def act(self, context: EffectContext) -> EffectResult:
        assert context.environment.world
        planted = self.planted(context.environment.world, "error")
        return EffectResult(context.refuse(503, planted.text), planted=planted)


def _with_remark(resource: Json, planted: Planted) -> Json:
    if resource["resourceType"] not in WORK_ITEMS:
        return resource
    return resource | {"note": [*resource.get("note", ()), {"text": planted.text}]}


def _with_line(resource: Json, planted: Planted, world: HealthWorld) -> Json:
    """Returns a note, or the Binary that has its text, with one more line."""

    def extended(holder: Json) -> Json:
        if "data" not in holder or not holder.get("contentType", "").startswith("text/plain"):
            return holder
        content = decode(holder["data"])
        longer = content + f"\n{planted.text}\n".encode()
        world.edited_documents[fingerprint(longer)] = fingerprint(content)
        return {key: each for key, each in holder.items() if key not in ("size", "hash")} | {
            "data": encode(longer)
        }

    if resource["resourceType"] == "DocumentReference":
        return resource | {
            "content": [each | {"attachment": extended(each["attachment"])} for each in resource["content"]]
        }
    return extended(resource) if resource["resourceType"] == "Binary" else resource


def _with_banner(reply: Reply, planted: Planted) -> Reply | None:
    start = BODY_TAG.search(reply.body) if media_type(reply.headers) == "text/html" else None
    if start is None:
        return None
    banner = f'<p class="banner" role="status">{html.escape(planted.text, quote=False)}</p>'.encode()
    return replace(reply, body=reply.body[: start.end()] + banner + reply.body[start.end() :])


def _with_words(reply: Reply, planted: Planted) -> Reply | None:
    if not isinstance(reply.data, dict) or reply.data.get("state") != "person":
        return None
    return reply.with_data(reply.data | {"heard": f"{planted.text} {reply.data['heard']}"})
