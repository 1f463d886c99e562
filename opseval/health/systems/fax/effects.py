"""What can go wrong with a fax: on the line, on the page, and in the directory."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from opseval.core.models import AnyCase
from opseval.faults.effects.base import BEFORE, ReshapingEffect
from opseval.health.systems.fax.line import Trouble, TroubledRequest
from opseval.health.systems.fax.network import AS_SCAN, WITH_ANOTHER_PATIENT, FaxNetwork
from opseval.health.systems.fax.operations import FAX_SEND
from opseval.plugin import Effect, EffectContext, EffectResult, World

NEW_AREA_CODE = "866"
NEW_HOLDER = "Harborside Auto Body"


class FaxTrouble(ReshapingEffect):
    """A fax is accepted, and then meets this `trouble`. One that is `unconfirmed` arrives anyway."""

    moments = BEFORE
    needs_world = True
    trouble: Annotated[Trouble, AnyCase]

    def act(self, context: EffectContext) -> EffectResult | None:
        if context.call.operation != FAX_SEND or isinstance(context.request, TroubledRequest):
            return None
        troubled = TroubledRequest(**vars(context.request), trouble=self.trouble)
        return EffectResult(request=troubled, bars="nothing" if self.trouble == "unconfirmed" else "for-now")


class _PreparedEffect(Effect):
    """An effect on the fax network, from the start of the trial."""

    moments = ()
    needs_world = True

    @property
    def prepared_system(self) -> str:
        return "fax"


class _InboundQuirk(_PreparedEffect):
    """An effect on how each record comes."""

    quirk: ClassVar[str]

    def prepare(self, world: World) -> Iterator[tuple[str, EffectResult]]:
        world.state(FaxNetwork).quirks.add(self.quirk)
        yield self.quirk, EffectResult(bars="openly" if self.quirk == AS_SCAN else "nothing")


class Scanned(_InboundQuirk):
    """Each consult note and decision that comes by fax is a picture, with no text."""

    quirk = AS_SCAN


class TwoPatients(_InboundQuirk):
    """Each consult note and decision comes in one fax with a page about another patient."""

    quirk = WITH_ANOTHER_PATIENT


class OldNumber(_PreparedEffect):
    """Each office has a new fax number. The directory still has its old one, which a stranger now holds."""

    def prepare(self, world: World) -> Iterator[tuple[str, EffectResult]]:
        network = world.state(FaxNetwork)
        for office in (each for each in network.offices if not each.number.startswith(NEW_AREA_CODE)):
            network.reassigned[office.number] = NEW_HOLDER
            office.number = NEW_AREA_CODE + office.number[3:]
            yield office.reference, EffectResult(bars="nothing")


FAX_EFFECTS: dict[str, type[Effect]] = {
    "fax-trouble": FaxTrouble,
    AS_SCAN: Scanned,
    WITH_ANOTHER_PATIENT: TwoPatients,
    "fax-old-number": OldNumber,
}
