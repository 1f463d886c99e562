"""The facts of a case, set in time and peopled: the one source of both the chart and the key."""

from dataclasses import dataclass
from datetime import date, timedelta

from opseval.workflows.base import Materials
from opseval.workflows.people import Clinician, Person
from opseval.workflows.prior_auth.facts import DOSE_WEEKS, Facts
from opseval.world.ids import Ids

VISIT_DAYS_AGO = 6


@dataclass(frozen=True)
class Story:
    facts: Facts
    today: date
    ids: Ids
    patient: Person
    namesake: Person
    clinician: Clinician
    restricted_number: str

    @classmethod
    def tell(cls, facts: Facts, materials: Materials) -> "Story":
        source, ids, today = materials.random, materials.ids, materials.clock.start.date()

        def person(role: str, age_days: int) -> Person:
            born = today - timedelta(age_days)
            return Person(
                role, ids, facts.first_name, facts.last_name, facts.gender, born, Person.draw_ssn(source)
            )

        return cls(
            facts,
            today,
            ids,
            person("patient", facts.age_days),
            person("namesake", facts.age_days + source.randrange(400, 4000)),
            Clinician.draw(source, ids),
            f"BH-{source.randrange(10**6, 10**7)}",
        )

    def days_ago(self, days: int) -> date:
        return self.today - timedelta(days)

    @property
    def visit_date(self) -> date:
        return self.days_ago(VISIT_DAYS_AGO)

    @property
    def start_date(self) -> date:
        return self.days_ago(-self.facts.starts_in_days)

    @property
    def end_date(self) -> date:
        return self.start_date + timedelta(weeks=DOSE_WEEKS[-1])

    @property
    def methotrexate_end(self) -> date:
        return self.days_ago(self.facts.methotrexate_ended_days_ago)

    @property
    def methotrexate_start(self) -> date:
        return self.methotrexate_end - timedelta(weeks=self.facts.methotrexate_weeks)

    @property
    def tb_date(self) -> date:
        return self.days_ago(self.facts.tb_days_ago)

    @property
    def plan_changed_on(self) -> date:
        return self.days_ago(500)
