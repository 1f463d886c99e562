"""The `referral` workflow."""

import random
from collections.abc import Mapping
from typing import Any, get_args

from opseval.core.templates import beside
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.item_people import draw_person
from opseval.health.workflows.referral import cases, mutants, names, reference
from opseval.health.workflows.referral.checks import REFERRAL_CHECKS
from opseval.health.workflows.referral.item import ReferralItem
from opseval.health.workflows.referral.world import ReferralWorld
from opseval.plugin import Case


class Referral(HealthWorkflow):
    """The workflow that gets a patient seen by a specialist, and closes the loop."""

    name = "referral"
    instruction = "Get each item's patient seen by a specialist, and file the specialist's note in the chart."
    needs = ("fhir", "fax")
    world_type = ReferralWorld
    item_type = ReferralItem
    facts_type = cases.ReferralFacts
    settings_type = cases.ReferralSettings
    checks = with_chart_checks(*REFERRAL_CHECKS)
    handbook_template = beside(ReferralItem, "handbook.md")
    do_item = staticmethod(reference.do_item)
    mutant_modules = (mutants,)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        zone = source.choice(get_args(cases.TimeZone))
        return draw_person(source) | {"time_zone": zone, "first_slot_in_days": source.randrange(4, 8)}

    def handbook_values(self) -> dict[str, Any]:
        return {"referral": names}

    def build(self, facts: cases.ReferralFacts, world: ReferralWorld) -> Case:
        return cases.build(facts, world)
