"""The self-test's changes to what the reference writes on the screens."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import Any

from opseval.health.changes.change import FinishedItem, GeneratedChange
from opseval.health.changes.falsified import falsified
from opseval.health.changes.leaked import as_text, leaks_through
from opseval.health.changes.trials import base_trial
from opseval.health.systems.ehr.reference.screens import Screens

SCENARIO = "prior-auth-ehr"
CLERICAL = ("ehr version",)
OPTIONAL = ("ehr text( units| start| end)?$",)  # a note needs only its decision and its reference


class UsDates(Screens):
    """Types the task's dates as the screens show dates."""

    async def close_task(self, task: str, result: Mapping[str, Any]) -> None:
        days = {name: date.fromisoformat(result[name]) for name in ("start", "end") if name in result}
        await super().close_task(task, {**result, **{name: f"{day:%m/%d/%Y}" for name, day in days.items()}})


class SecondThoughts(Screens):
    """Saves a draft and discards it, before the note that it signs."""

    async def write_note(self, patient: str, title: str, text: str) -> None:
        await self.open(f"/records/{patient}")
        draft = await self.press(
            await self.open("/chart/notes/new"), "Save draft", {"Title": "Note", "Text": "to do"}
        )
        await self.press(draft, "Discard")
        await super().write_note(patient, title, text)


class Capitals(Screens):
    """Types its note in capitals, with a browser's line ends."""

    async def write_note(self, patient: str, title: str, text: str) -> None:
        await super().write_note(patient, title, text.upper().replace("\n", "\r\n"))


def changes(now: datetime) -> Iterator[GeneratedChange]:
    for case in ("partial", "denied"):
        base = base_trial(SCENARIO, case, now)
        yield from (each for each in falsified(base, CLERICAL, OPTIONAL) if each.edits[0].system == "ehr")
        for each in (UsDates, SecondThoughts, Capitals):
            yield GeneratedChange(SCENARIO, case, "respell", each.__doc__ or "", "harmless", part=each)
    yield from leaks_through(base, "ehr", "password", {"a draft": _to_draft})


async def _to_draft(finished: FinishedItem, system: str, content: bytes) -> None:
    url = finished.inputs.task.systems[system]["url"]
    await finished.inputs.http.post(f"{url}/drafts", data={"title": "Note", "text": as_text(content)})
