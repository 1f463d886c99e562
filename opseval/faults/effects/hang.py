from opseval.faults.effects.base import Acted, Moment, TrafficEffect
from opseval.formats.http import Reply


class Hang(TrafficEffect):
    """No reply ever comes."""

    def act(self, moment: Moment) -> Acted:
        return Acted(Reply(504, delivery="hang"))
