"""Effects on a write to the chart."""

from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from opseval.core.errors import suggestion
from opseval.core.http import parse_json
from opseval.core.models import Names
from opseval.faults.effects.base import BEFORE, Effect, EffectContext, EffectResult, ReshapingEffect
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.patches import without_elements
from opseval.health.values import Edited
from opseval.health.world.world import HealthWorld


class ColleagueEdit(Effect):
    """A colleague adds a note to a resource just before the agent's update of it arrives.

    A user's own server is never written to: there, an update with If-Match gets a 412.
    """

    moments = BEFORE
    note: str = "Patient asks for morning appointments."

    def act(self, context: EffectContext) -> EffectResult | None:
        call = context.call
        world = context.environment.world
        if not (call.subject.startswith(("update", "patch")) and call.reference and call.resource_type):
            return None
        if not isinstance(world, HealthWorld):
            stale = context.refuse(412, "The resource has changed since it was read. Read it again.")
            is_conditional = "if-match" in context.request.headers or b'"ifMatch"' in context.request.body
            return EffectResult(stale) if is_conditional else None
        resource = world.chart.get(call.reference)
        element = definitions.elements(call.resource_type).get("note")
        if not (resource and element and element.type == "Annotation"):
            return None
        annotation = {"authorString": "Front desk", "time": world.clock.timestamp, "text": self.note}
        world.chart.put(resource | {"note": [*resource.get("note", ()), annotation]}, world.clock.timestamp)
        return EffectResult(change=Edited(reference=call.reference, annotation=self.note))


class DropFields(ReshapingEffect):
    """A write succeeds, but these elements of its resource are not stored."""

    moments = BEFORE
    fields: Names

    def unknown_name(self) -> str | None:
        known = definitions.element_names()
        for name in self.fields:
            if name.removeprefix("_") not in known:
                return f"no resource has the element {name!r}; {suggestion(name, sorted(known))}"
        return None

    def act(self, context: EffectContext) -> EffectResult | None:
        def dropped(node: Any) -> Any:
            if not isinstance(node, dict):
                return node
            if node.get("resourceType") == context.call.resource_type:
                return {key: value for key, value in node.items() if key not in self.fields}
            if node.get("resourceType") == "Bundle" and isinstance(node.get("entry"), list):
                return node | {"entry": [dropped(each) for each in node["entry"]]}
            if isinstance(node.get("request"), dict) and node["request"].get("method") == "PATCH":
                is_chosen = node["request"].get("url") == context.call.written_as
                return (
                    node | {"resource": without_elements(node.get("resource"), self.fields)}
                    if is_chosen
                    else node
                )
            return node | {"resource": dropped(node["resource"])} if "resource" in node else node

        try:
            sent = parse_json(context.request.body)
        except ValueError:
            return None
        kept = without_elements(sent, self.fields) if context.request.method == "PATCH" else dropped(sent)
        return EffectResult(request=replace(context.request, body=to_json(kept))) if kept != sent else None
