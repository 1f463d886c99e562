"""What is particular to the thing that is to be authorized."""

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar

from pydantic import Field

from opseval.formats.fhir import names
from opseval.formats.fhir.resources import concept
from opseval.history.operations import Operation
from opseval.history.values import Answer, Service
from opseval.scoring.key import Evidence, MissingFact
from opseval.workflows.charting import Charting, link
from opseval.workflows.story import PersonFacts, Story, draw_person
from opseval.world import codes

PROGRESS_NOTE = concept(names.LOINC, "11506-3", "Progress note")


class Therapy(PersonFacts, ABC):
    """The facts of one patient's case, which the seed draws and a scenario overrides."""

    questions: ClassVar[Mapping[str, str]]  # those that its chart can answer, with their types

    starts_in_days: int = Field(ge=0, le=90)
    payer_wants_documents: bool = False
    payer_wants_call: bool = False
    payer_reviews: bool = False
    payer_exempts_product: bool = False
    already_authorized: bool = False

    @classmethod
    def draw(cls, source: random.Random) -> dict[str, Any]:
        return draw_person(source) | {"starts_in_days": source.randrange(10, 28)}

    def payer_operations(self) -> list[Operation]:
        asked_for = {Operation.ATTACH: self.payer_wants_documents, Operation.CALL: self.payer_wants_call}
        return [Operation.LOOKUP, Operation.SUBMIT, *(each for each, wanted in asked_for.items() if wanted)]

    def start_date(self, story: Story) -> date:
        return story.days_ago(-self.starts_in_days)

    @abstractmethod
    def service(self, story: Story) -> Service: ...

    @abstractmethod
    def write_chart(self, story: Story, chart: Charting, namesake: Charting, source: random.Random) -> None:
        """Adds the evidence, a `progress-note` and the `order`. A distractor comes first, or is newer."""

    @abstractmethod
    def evidence(self, story: Story, chart: Charting) -> dict[str, Evidence]: ...

    @abstractmethod
    def missing(self, chart: Charting) -> MissingFact | None: ...


def evidence_in(chart: Charting, value: Answer | None, *resources: str, **more: Any) -> Evidence:
    sources = tuple(
        chart.references[name] for name in (*resources, "progress-note") if name in chart.references
    )
    return Evidence(value=value, sources=sources, **more)


def retracted_result(chart: Charting, description: str, name: str, *other_names: str) -> MissingFact:
    shows_it = (chart.references[name], chart.references["progress-note"])
    return MissingFact(
        description=description, other_names=other_names, resource_types=("Observation",), resources=shows_it
    )


def diagnose(chart: Charting, name: str, code: str, onset: date) -> None:
    chart.condition(name, code, codes.known("diagnosis", code).description, onset)


def file_progress_note(chart: Charting, story: Story, text: str) -> None:
    chart.document(
        "progress-note", PROGRESS_NOTE, story.visit_date, text, author=[link(story.clinician.reference)]
    )
