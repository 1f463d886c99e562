"""The self-test's changes to the reference's appeals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from opseval.health.changes.change import GeneratedChange
from opseval.health.changes.falsified import falsified
from opseval.health.changes.harmless import harmless
from opseval.health.changes.trials import base_trial
from opseval.health.reference.channel import Channel
from opseval.health.reference.chart import MemberQuery
from opseval.health.systems.fax import changes as fax
from opseval.health.workflows.appeal.reference import AppealJob, Denial

CASES = (
    ("appeal", "overturned"),
    ("appeal", "upheld"),
    ("appeal", "unanswered"),
    ("appeal-fax", "overturned"),
)


class WithLetter(AppealJob):
    """Encloses the denial letter too."""

    async def file(
        self, channel: Channel, member: MemberQuery, denial: Denial, documents: dict[str, bytes]
    ) -> None:
        await super().file(
            channel, member, denial, documents | {"letter.txt": await self.document_about(self.order)}
        )


class OneChannel(AppealJob):
    """Keeps to its first channel, so that a request which that refuses is not put right by fax."""

    def channels(self) -> Sequence[Channel]:
        return super().channels()[:1]


def changes(now: datetime) -> Iterator[GeneratedChange]:
    for scenario, case in CASES:
        base = base_trial(scenario, case, now)
        yield from (replace(each, part=OneChannel) for each in falsified(base, fax.CLERICAL, fax.OPTIONAL))
        yield from harmless(base)
        yield GeneratedChange(scenario, case, "reword", WithLetter.__doc__ or "", "harmless", part=WithLetter)
    yield from fax.other_layouts("appeal-fax", "overturned")
