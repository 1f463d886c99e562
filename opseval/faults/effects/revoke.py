from opseval.faults.effects.base import Acted, Moment, TrafficEffect


class Revoke(TrafficEffect):
    """The token or session that the request carries dies just before the request arrives."""

    moments = ("before-commit",)

    def act(self, moment: Moment) -> Acted | None:
        return Acted() if moment.system.revoke(moment.request) else None
