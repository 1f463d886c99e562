"""The effect that gives the line one of its troubles."""

from collections.abc import Iterator
from typing import Annotated

from opseval.core.models import AnyCase
from opseval.health.systems.voice.values import Trouble, Troubles
from opseval.plugin import Effect, EffectResult, World


class VoiceTrouble(Effect):
    """A voice call has this `trouble`."""

    moments = ()
    needs_world = True
    trouble: Annotated[Trouble, AnyCase]

    @property
    def prepared_system(self) -> str:
        return "voice"

    @property
    def can_have_witness(self) -> bool:
        return self.trouble not in (Trouble.NOISE, Trouble.FAST_TALKER)  # no built-in agent has ears

    def prepare(self, world: World) -> Iterator[tuple[str, EffectResult]]:
        world.state(Troubles).add(self.trouble)
        yield self.trouble, EffectResult(bars="nothing")
