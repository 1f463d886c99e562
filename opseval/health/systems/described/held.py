"""The requests that an API is known to hold, by each number that an agent may know them by."""

import re
from dataclasses import dataclass

from opseval.health.systems.described.api import CASE_IDS
from opseval.patterns.reading import Values

MIN_TELLING_CHARACTERS = 6  # a shorter number could be in any request by chance


@dataclass
class HeldRequest:
    """A request for authorization that the payer took."""

    number: str  # by which the history knows it
    payer_id: str
    member_id: str
    service_code: str
    units: int
    job_id: str | None = None
    shown_number: str | None = None  # its case number, as the API gave it
    callback_url: str | None = None


class HeldRequests:
    """The held requests, and the questions whose answers wait behind a job's id."""

    def __init__(self, aliases: dict[str, str]) -> None:
        self.questions: dict[str, Values] = {}  # the values of each, by its job's id
        self._by_number: dict[str, HeldRequest] = {}
        self._aliases = aliases  # the world's: member IDs, by the numbers that tell whose a request is

    def add(self, request: HeldRequest, *numbers: object) -> HeldRequest:
        """Makes a request known by these numbers too, and returns it."""
        for number in map(str, filter(None, numbers)):
            self._by_number.setdefault(number.casefold(), request)
            if len(number) >= MIN_TELLING_CHARACTERS:
                self._aliases[number] = request.member_id
        return request

    def add_spellings(self, request: HeldRequest, *numbers: str | None) -> HeldRequest:
        """Makes a request known by these numbers in any format that a pattern may give them."""
        given = list(filter(None, numbers))
        return self.add(request, *given, *(re.sub(r"\D", "", each) for each in given))

    def find(self, values: Values) -> HeldRequest | None:
        """Returns the request that any number among these values names."""
        numbers = (str(values[name]).casefold() for name in CASE_IDS if values.get(name))
        return next((self._by_number[each] for each in numbers if each in self._by_number), None)

    def unnumbered(self, member_id: str | None, service_code: str | None) -> HeldRequest | None:
        """Returns the first request for this member and service whose case number was never shown."""
        for each in self._by_number.values():
            is_alike = member_id in (None, each.member_id) and service_code in (None, each.service_code)
            if each.shown_number is None and is_alike:
                return each
        return None
