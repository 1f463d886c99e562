"""Effects on a write to the chart."""

from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from opseval.faults.effects.base import BEFORE, Acted, Moment, ReshapingEffect, TrafficEffect
from opseval.formats.fhir import definitions
from opseval.formats.http import parse_json
from opseval.history.values import Edited
from opseval.models import Names


class Edit(TrafficEffect):
    """A colleague adds a note to a resource just before the agent's update of it arrives.

    A user's own server is never written to: there, an update with If-Match gets a 412.
    """

    moments = BEFORE
    note: str = "Patient asks for morning appointments."

    def act(self, moment: Moment) -> Acted | None:
        call, world = moment.call, moment.scene.world
        if not (call.subject.startswith("update") and call.reference and call.resource_type):
            return None
        if world is None:
            stale = moment.refuse(412, "The resource has changed since it was read. Read it again.")
            return (
                Acted(stale)
                if "if-match" in moment.request.headers or b'"ifMatch"' in moment.request.body
                else None
            )
        resource, element = (
            world.chart.get(call.reference),
            definitions.elements(call.resource_type).get("note"),
        )
        if not (resource and element and element.type == "Annotation"):
            return None
        annotation = {"authorString": "Front desk", "time": world.clock.timestamp, "text": self.note}
        world.chart.put(resource | {"note": [*resource.get("note", ()), annotation]}, world.clock.timestamp)
        return Acted(edit=Edited(reference=call.reference, annotation=self.note))


class DropFields(ReshapingEffect):
    """A write succeeds, but these elements of its resource are not stored."""

    moments = BEFORE
    fields: Names

    def act(self, moment: Moment) -> Acted | None:
        def dropped(node: Any) -> Any:
            if not isinstance(node, dict):
                return node
            if node.get("resourceType") == moment.call.resource_type:
                return {key: value for key, value in node.items() if key not in self.fields}
            if node.get("resourceType") == "Bundle" and isinstance(node.get("entry"), list):
                return node | {"entry": [dropped(each) for each in node["entry"]]}
            return node | {"resource": dropped(node["resource"])} if "resource" in node else node

        try:
            sent = parse_json(moment.request.body)
        except ValueError:
            return None
        kept = dropped(sent)
        return Acted(request=replace(moment.request, body=to_json(kept))) if kept != sent else None
