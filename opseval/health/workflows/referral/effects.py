"""An effect on a booking."""

import re

from opseval.faults.effects.base import BEFORE
from opseval.health.workflows.referral.item import SlotTaken
from opseval.health.workflows.referral.world import ReferralWorld
from opseval.plugin import Effect, EffectContext, EffectResult


class TakeSlot(Effect):
    """Another patient gets the free Slot that a request names, just before that request arrives."""

    moments = BEFORE
    needs_world = True

    def act(self, context: EffectContext) -> EffectResult | None:
        world = context.environment.world
        found = re.search(r"Slot\\?/([\w.-]+)", context.request.text)
        if not (found and isinstance(world, ReferralWorld) and world.take_slot(f"Slot/{found[1]}")):
            return None
        return EffectResult(change=SlotTaken(slot=f"Slot/{found[1]}"), bars="nothing")
