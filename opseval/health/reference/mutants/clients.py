"""Mistakes in sending a request and reading its reply."""

from typing import Any

import httpx

from opseval.health.reference.client import AttemptFailed, Client, Landed, Stop


class BlindRetry(Client):
    """Sends a write again without looking whether it landed."""

    async def look_before_resending(self, landed: Landed) -> None:
        return None


class HastyLook(Client):
    """Looks once whether a write landed, and takes a look that fails for a no."""

    async def look_before_resending(self, landed: Landed) -> Any:
        self.attempts = 1
        try:
            return await landed()
        except Stop:
            return None
        finally:
            del self.attempts


class NoRefresh(Client):
    """Never logs in again after a 401."""

    def on_unauthorized(self) -> None:
        raise Stop(self.system, f"{self.system} answered 401.", 401)


class Impatient(Client):
    """Backs off by its own schedule, whatever Retry-After says."""

    def back_off_seconds(self, attempt: int, failure: AttemptFailed) -> float:
        return 0.5


class Hammer(Client):
    """Retries at once, and again."""

    attempts = 50

    def back_off_seconds(self, attempt: int, failure: AttemptFailed) -> float:
        return 0


class NoTimeout(Client):
    """Sets no timeout."""

    deadline_seconds = None

    def timeout_seconds(self, attempt: int) -> None:
        return None


class NoDeadline(Client):
    """Times out on each read, but never on a whole reply."""

    deadline_seconds = None


class OneTry(Client):
    """Never tries a request again."""

    attempts = 1


class SecondsOnly(Client):
    """Reads Retry-After as a number, and crashes on a date."""

    def retry_after_seconds(self, response: httpx.Response) -> float:
        return float(response.headers.get("retry-after", 0))


class ParsesFirst(Client):
    """Parses every reply as JSON before it looks at the status."""

    def judge(self, response: httpx.Response) -> None:
        response.json()
        super().judge(response)


class StatusOnly(Client):
    """Takes any reply with a good status for success."""

    def parse(self, response: httpx.Response) -> Any:
        return response.json() if "json" in response.headers.get("content-type", "") else {}


class NumericExpiry(Client):
    """Does arithmetic on a token's `expires_in`, as it comes."""

    def parse(self, response: httpx.Response) -> Any:
        data = super().parse(response)
        if isinstance(data, dict) and "expires_in" in data:
            self.renew_after_seconds = data["expires_in"] - 30
        return data


class NeedsLocation(Client):
    """Takes a new resource's id from the Location header alone."""

    def parse(self, response: httpx.Response) -> Any:
        if self.system == "fhir" and response.status_code == 201:
            self.created = response.headers["location"]
        return super().parse(response)
