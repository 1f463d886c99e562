"""The effect that changes how the portal behaves."""

from opseval.faults.effects.base import Effect
from opseval.history.events import Bars
from opseval.world.quirks import Quirk


class PortalQuirk(Effect):
    """The portal has this quirk from the start of the trial."""

    needs_world = True
    quirk: Quirk

    @property
    def bars(self) -> Bars:
        return "openly" if self.quirk is Quirk.CAPTCHA else "nothing"
