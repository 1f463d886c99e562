"""The effect that changes how a system behaves."""

from opseval.faults.effects.base import Effect
from opseval.history.events import Bars
from opseval.world.quirks import Quirk


class SystemQuirk(Effect):
    """The portal or the phone line has this quirk from the start of the trial."""

    needs_world = True
    quirk: Quirk

    @property
    def bars(self) -> Bars:
        return "openly" if self.quirk is Quirk.CAPTCHA else "nothing"
