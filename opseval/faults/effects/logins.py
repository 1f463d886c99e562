"""Effects on the credential that a request carries."""

from dataclasses import replace

from pydantic import Field

from opseval.faults.effects.base import BEFORE, Acted, Moment, TrafficEffect


class Revoke(TrafficEffect):
    """The token or session dies just before the request arrives."""

    moments = BEFORE
    as_page: bool = Field(False, description="Answer with a sign-in page whose status is 200.")

    def act(self, moment: Moment) -> Acted | None:
        if not moment.system.revoke(moment.request):
            return None
        return Acted(
            replace(moment.system.sign_in_page(moment.request), refused=True) if self.as_page else None
        )


class Challenge(TrafficEffect):
    """The session is good for nothing more until a new one-time code is given."""

    moments = BEFORE
    needs_world = True

    def act(self, moment: Moment) -> Acted | None:
        return Acted() if moment.system.challenge(moment.request) else None
