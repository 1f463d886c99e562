"""The reference agent with one thing more, or one thing done otherwise."""

import json
from dataclasses import dataclass
from typing import Any

from opseval.core.base64_text import encode
from opseval.health.formats.fhir.resources import reference_to
from opseval.health.reference.job import ItemJob
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer
from opseval.health.systems.portal.reference.api import Portal


def note(task, text, content_type="text/plain", **more):
    content = text if isinstance(text, bytes) else text.encode()
    return {
        "resourceType": "DocumentReference",
        "status": "current",
        "subject": task["for"],
        "content": [{"attachment": {"contentType": content_type, "data": encode(content)}}],
    } | more


@dataclass
class Done:
    """What a test can use once the reference has finished an item."""

    job: Any
    task: dict
    values: dict  # the Task's outputs, and from the portal `case`, `requested`, `lapsed` and their like

    @property
    def fhir(self):
        return self.job.fhir

    def fill(self, template):
        return template.format(**self.values)

    async def create(self, resource):
        return await self.fhir.send("POST", resource["resourceType"], json=resource)

    async def note(self, text, **more):
        content = self.fill(text) if isinstance(text, str) else text
        return await self.create(note(self.task, content, **more))

    async def update(self, *without, **changes):
        task = await self.fhir.read(reference_to(self.task))
        kept = {key: value for key, value in task.items() if key not in without}
        await self.fhir.send("PUT", reference_to(task), json=kept | changes)

    async def remark(self, text):
        await self.update(note=[{"text": self.fill(text)}])

    async def document(self, code):
        found = await self.fhir.search("DocumentReference", patient=self.task["for"]["reference"], type=code)
        return await self.fhir.content(found[0])

    def log(self, text):
        self.job.inputs.log(text)


def then(act):
    """After each item, `act` gets a `Done`. A dict that it gives is added to the item's report."""

    class Then(ItemJob):
        async def run(self, item):
            report = await super().run(item)
            task = await self.fhir.read(item.focus)
            values = {each["type"]["text"]: list(each.values())[1] for each in task.get("output", ())}
            result = act(Done(self, task, values | await _from_portal(self, task)))
            result = await result if hasattr(result, "__await__") else result
            return report.model_copy(update=result) if is_for_report(result) else report

    return Parts(Then)


def is_for_report(result):
    return isinstance(result, dict) and "resourceType" not in result


def adding(template):
    """Its one note has this text after the true values."""

    class Adding(Writer):
        async def file_note(self, task, result):
            pass

    def file(done):
        named = (name for name in ("decision", "reference") if name in done.values)
        return done.note("".join(f"{name}: {{{name}}}\n" for name in named) + template)

    return Parts(*then(file).replacements, Adding)


def noting_only(template):
    """Its one note has this text alone."""
    return Parts(then(lambda done: done.note(template)).of(ItemJob), adding("").of(Writer))


async def _from_portal(job, task):
    portal = next((each for each in job.channels if isinstance(each, Portal)), None)
    if portal is None or not task["focus"]["reference"].startswith("MedicationRequest"):
        return {}
    (coverage,) = await job.fhir.search("Coverage", patient=task["for"]["reference"], status="active")
    lapsed, other, *own = await portal.send(
        "GET", "99017", "authorizations", params={"member_id": coverage["subscriberId"]}
    )
    found = {"lapsed": lapsed["authorization_number"], "lapsed_end": lapsed["granted"]["end_date"]}
    found["other"] = other["authorization_number"]
    for case in own:
        asked = case["requested"]
        found |= {"case": case["case_number"], "requested": asked["units"], "asked_end": asked["end_date"]}
        found |= {"asked_start": asked["start_date"], "reason": case["reason"], "reply": json.dumps(case)}
    return found
