"""The parts of one trial's truth, together."""

from dataclasses import dataclass, field

from opseval.history.secrets import Secrets
from opseval.world.chart import Chart
from opseval.world.clock import Clock
from opseval.world.ids import Ids
from opseval.world.logins import Logins
from opseval.world.payer import Payer
from opseval.world.quirks import Quirk


@dataclass
class World:
    clock: Clock
    ids: Ids
    chart: Chart
    payers: dict[str, Payer]
    portal_api: bool = True
    quirks: set[Quirk] = field(default_factory=set)
    secrets: Secrets = field(default_factory=Secrets)
    logins: Logins = field(init=False)

    def __post_init__(self) -> None:
        self.logins = Logins(self.clock, self.secrets)
