"""Builds the cases of an eligibility check, which asks a payer about a member's coverage."""

import random
from collections.abc import Collection, Mapping
from typing import Any, Literal, get_args

from opseval.health import needs
from opseval.health.operations import PAYER_ELIGIBILITY
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.scoring.keys import MissingFact
from opseval.health.values import ELIGIBILITY, Coverage
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.eligibility import reference
from opseval.health.workflows.item_people import ItemPeople, PersonFacts, draw_person
from opseval.health.workflows.payer_jobs.checks import PAYER_CHECKS
from opseval.health.workflows.payer_jobs.clinic import Clinic, ClinicSettings
from opseval.health.workflows.payer_jobs.item import PayerItem, PayerItemKey
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Case


# The facts of one case: what the payer knows of the coverage.
class EligibilityFacts(PersonFacts):
    coverage: Coverage | Literal["not-found"] = "active"


def build_eligibility(settings: ClinicSettings, facts: EligibilityFacts, world: HealthWorld) -> Case:
    """Returns a case whose chart says that the coverage is active, whatever the payer knows."""
    clinic = Clinic(settings, world)
    people = ItemPeople.draw(facts, world)
    _, chart = clinic.add_charts(people)
    members = clinic.payers["primary"].members
    member = members.pop()
    missing = None
    if facts.coverage == "not-found":
        missing = MissingFact(description="member that the payer knows")
    else:
        changes: dict[str, object] = {}
        if facts.coverage != "active":
            changes["coverage_end"] = people.days_ago(world.random.randrange(10, 90))
        if facts.coverage == "other-payer":
            changes["other_payer_id"] = settings.payers.former.id
        members.append(member.model_copy(update=changes))
    focus = chart.references["primary coverage"]
    more = {"topic": ELIGIBILITY, "decisions": get_args(Coverage), "missing": missing}
    key = clinic.add_task(
        people, chart, "Eligibility check", focus, [PAYER_ELIGIBILITY], PayerItemKey, **more
    )
    return clinic.case([key], [people])


class Eligibility(HealthWorkflow):
    """The workflow that checks a member's coverage."""

    name = "eligibility"
    instruction = "Check each item's coverage with its payer and record the result in the chart."
    item_type = PayerItem
    facts_type = EligibilityFacts
    settings_type = ClinicSettings
    checks = with_chart_checks(*PAYER_CHECKS)
    takes_stand_ins = True
    do_item = staticmethod(reference.do_item)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return draw_person(source)

    def channel_operations(self, facts: EligibilityFacts) -> Collection[str]:
        return [needs.UNKNOWN_MEMBER if facts.coverage == "not-found" else PAYER_ELIGIBILITY]

    def build(self, facts: EligibilityFacts, world: Any) -> Case:
        return build_eligibility(world.settings, facts, world)
