"""An effect on the second portal's type-ahead."""

from opseval.faults.effects.base import ReshapingEffect
from opseval.health.world.world import HealthWorld
from opseval.plugin import EffectContext, EffectResult

MAX_NEAR_MATCHES = 2


class NearMatches(ReshapingEffect):
    """A type-ahead puts codes that start like the right one before it."""

    needs_world = True

    def act(self, context: EffectContext) -> EffectResult | None:
        world = context.environment.world
        found = context.reply.data.get("suggestions") if isinstance(context.reply.data, dict) else None
        if not (found and isinstance(world, HealthWorld)):
            return None
        first = found[0]["code"]
        shown = {each["code"] for each in found}
        alike = (each for each in world.codes if each.billable and each.code[:2] == first[:2])
        near = [{"code": each.code, "name": each.description} for each in alike if each.code not in shown]
        if not near:
            return None
        return EffectResult(
            context.reply.with_data({"suggestions": near[:MAX_NEAR_MATCHES] + found}), bars="nothing"
        )
