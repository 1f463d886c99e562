from pydantic import Field

from opseval.faults.effects.base import Acted, Moment, TrafficEffect


class RateLimit(TrafficEffect):
    """A 429 with Retry-After. The same request gets another until that time has passed."""

    moments = ("before-commit",)

    seconds: int = Field(30, ge=1, le=3600)

    def act(self, moment: Moment) -> Acted:
        # The agent really waits, so it is asked for 1 or 2 seconds and the world clock skips the rest.
        asked_seconds = min(self.seconds, 1 + round(moment.chance))
        reply = moment.system.refuse(
            moment.request, 429, f"Too many requests. Try again in {asked_seconds} s."
        )
        return Acted(reply.with_headers({"retry-after": str(asked_seconds)}), self.seconds - asked_seconds)
