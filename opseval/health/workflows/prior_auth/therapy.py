"""What is particular to the thing that is to be authorized."""

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar

from pydantic import Field

from opseval.health import needs
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import concept
from opseval.health.operations import PAYER_ATTACH, PAYER_CALL, PAYER_SUBMIT
from opseval.health.scoring.keys import MissingFact, TrueAnswer
from opseval.health.values import Answer, Service
from opseval.health.workflows.chart_builder import ChartBuilder, link
from opseval.health.workflows.item_people import ItemPeople, PersonFacts, draw_person
from opseval.health.world import codes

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

    def payer_operations(self) -> list[str]:
        """Returns what a channel needs for this case."""
        is_needed = {
            PAYER_SUBMIT: True,
            PAYER_ATTACH: self.payer_wants_documents,
            PAYER_CALL: self.payer_wants_call,
            needs.ASKING_FOR_A_CALL: self.payer_wants_call,
            needs.LATER_DECISION: self.payer_wants_documents or self.payer_wants_call or self.payer_reviews,
            needs.EARLIER_APPROVAL: self.already_authorized,
            needs.NOT_REQUIRED: self.payer_exempts_product,
            f"{needs.ANSWER_TO}{self.unanswerable}": self.unanswerable is not None,
        }
        return [need for need in is_needed if is_needed[need]]

    @property
    @abstractmethod
    def unanswerable(self) -> str | None:
        """The question that its chart has no valid answer to, if there is one."""

    def start_date(self, people: ItemPeople) -> date:
        return people.days_ago(-self.starts_in_days)

    @abstractmethod
    def service(self, people: ItemPeople) -> Service: ...

    @abstractmethod
    def write_chart(
        self, people: ItemPeople, chart: ChartBuilder, namesake: ChartBuilder, source: random.Random
    ) -> None:
        """Adds the evidence, a `progress-note` and the `order`. A distractor comes first, or is newer."""

    @abstractmethod
    def evidence(self, people: ItemPeople, chart: ChartBuilder) -> dict[str, TrueAnswer]:
        """Returns the true answer to each of its questions."""

    @abstractmethod
    def missing(self, chart: ChartBuilder) -> MissingFact | None:
        """Returns what the chart lacks for a request, if anything."""


def evidence_in(chart: ChartBuilder, value: Answer | None, *resources: str, **more: Any) -> TrueAnswer:
    """Returns a true answer whose sources are these named resources and the progress note."""
    sources = tuple(
        chart.references[name] for name in (*resources, "progress-note") if name in chart.references
    )
    return TrueAnswer(value=value, sources=sources, **more)


def retracted_result(chart: ChartBuilder, description: str, name: str, *other_names: str) -> MissingFact:
    """Returns a missing fact whose only result in the chart, `name`, was entered in error."""
    shows_it = (chart.references[name], chart.references["progress-note"])
    return MissingFact(
        description=description, other_names=other_names, resource_types=("Observation",), resources=shows_it
    )


def diagnose(chart: ChartBuilder, name: str, code: str, onset: date) -> None:
    chart.condition(name, code, codes.known("diagnosis", code).description, onset)


def file_progress_note(chart: ChartBuilder, people: ItemPeople, text: str) -> None:
    chart.document(
        "progress-note", PROGRESS_NOTE, people.visit_date, text, author=[link(people.clinician.reference)]
    )
