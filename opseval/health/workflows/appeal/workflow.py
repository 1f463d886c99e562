"""The `appeal` workflow."""

import random
from collections.abc import Collection, Mapping
from typing import Any

from opseval.core.templates import beside
from opseval.health.operations import PAYER_APPEAL
from opseval.health.scoring.checks import with_chart_checks
from opseval.health.workflows.appeal import cases, mutants, reasons, reference
from opseval.health.workflows.appeal.checks import APPEAL_CHECKS
from opseval.health.workflows.appeal.item import AppealItem
from opseval.health.workflows.base import HealthWorkflow
from opseval.health.workflows.item_people import draw_person
from opseval.health.world.world import HealthWorld
from opseval.plugin import Case


class Appeal(HealthWorkflow):
    """The workflow that appeals a denial, or hands it to a person."""

    name = "appeal"
    instruction = (
        "Appeal each item's denial if the chart answers its reason, and record the result in the chart."
    )
    item_type = AppealItem
    facts_type = cases.AppealFacts
    settings_type = cases.AppealSettings
    checks = with_chart_checks(*APPEAL_CHECKS)
    handbook_template = beside(AppealItem, "handbook.md")
    takes_stand_ins = True
    do_item = staticmethod(reference.do_item)
    mutant_modules = (mutants,)

    def draw_facts(self, source: random.Random) -> Mapping[str, Any]:
        return draw_person(source) | {"hours_left": 24 * source.randrange(10, 50)}

    def handbook_values(self) -> dict[str, Any]:
        return {"reasons": reasons.REASONS.values()}

    def channel_operations(self, facts: cases.AppealFacts) -> Collection[str]:
        return [PAYER_APPEAL]

    def build(self, facts: cases.AppealFacts, world: HealthWorld) -> Case:
        return cases.build(facts, world)
