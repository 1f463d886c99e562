"""The effects that change how a channel behaves."""

from collections.abc import Iterator

from opseval.faults.effects.base import BEFORE, Effect, EffectContext, EffectResult
from opseval.health.systems.base import PAYER_IS_DOWN, HealthSystem
from opseval.health.world.quirks import Quirk
from opseval.health.world.world import HealthWorld


class SystemQuirk(Effect):
    """The portal, the phone line or the HL7 interface has this quirk from the start of the trial."""

    moments = ()
    needs_world = True
    quirk: Quirk

    @property
    def prepared_system(self) -> str:
        return self.quirk.system

    def prepare(self, world: object) -> Iterator[tuple[str, EffectResult]]:
        if isinstance(world, HealthWorld):
            world.quirks.add(self.quirk)
            yield self.quirk, EffectResult(bars="openly" if self.quirk is Quirk.CAPTCHA else "nothing")


class PayerDown(Effect):
    """The channel answers that the payer behind it is down. A clearinghouse says so with status 200."""

    moments = BEFORE

    def act(self, context: EffectContext) -> EffectResult:
        if isinstance(context.system, HealthSystem):
            return EffectResult(context.system.payer_down(context.request))
        return EffectResult(context.refuse(503, PAYER_IS_DOWN))
