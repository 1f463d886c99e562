"""The parts of one trial's truth, together."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from opseval.history.secrets import Secrets
from opseval.history.values import Change
from opseval.world.accounts import Accounts, FixedAccount
from opseval.world.chart import Chart
from opseval.world.clock import Clock, Pace
from opseval.world.ids import Ids
from opseval.world.intake import NotFound
from opseval.world.logins import Logins
from opseval.world.options import Options
from opseval.world.payer import Payer
from opseval.world.quirks import Quirk


@dataclass
class World:
    clock: Clock
    ids: Ids
    chart: Chart
    payers: dict[str, Payer]
    options: Options = field(default_factory=Options)
    pace: Pace = "fast"
    quirks: set[Quirk] = field(default_factory=set)
    secrets: Secrets = field(default_factory=Secrets)
    aliases: dict[str, str] = field(default_factory=dict)  # member IDs, by the drafts and calls about them
    registered: Mapping[str, FixedAccount] = field(default_factory=dict)
    accounts: Accounts = field(init=False)
    logins: Logins = field(init=False)

    def __post_init__(self) -> None:
        self.accounts = Accounts(self.secrets, self.registered)
        self.logins = Logins(
            self.clock, self.secrets, {str(name): each for name, each in self.options.login_seconds.items()}
        )

    def payer_of(self, payer_id: str, member_id: str) -> Payer:
        """For a channel that serves every payer. Raises NotFound unless it has the member."""
        if payer_id in self.payers:
            self.payers[payer_id].member(member_id)
            return self.payers[payer_id]
        problems = {"payer_id": f"No payer has this ID. Known IDs are {', '.join(self.payers)}."}
        if all(each.member_id != member_id for payer in self.payers.values() for each in payer.members):
            problems["member_id"] = "No payer has a member with this ID."
        raise NotFound(problems)

    def take_changes(self) -> tuple[Change, ...]:
        """What the payers have committed since the last call."""
        return tuple(change for payer in self.payers.values() for change in payer.take_changes())
