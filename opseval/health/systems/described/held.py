"""The requests that an API is known to hold, by each number that an agent may know them by."""

import re
from collections.abc import MutableMapping
from dataclasses import dataclass

from opseval.core.recent import recent
from opseval.health.systems.described.api import CASE_IDS
from opseval.health.systems.described.results import GRANTING, period_in
from opseval.health.world.codes import bare
from opseval.patterns.reading import Values

MIN_TELLING_CHARACTERS = 6  # a shorter number could be in any request by chance
SUREST_FIRST = ("case_number", "job_id", "authorization_number")


@dataclass(eq=False)
class HeldRequest:
    """A request for authorization that the payer took."""

    number: str  # by which the history knows it. It is empty while the payer has given none.
    payer_id: str
    member_id: str
    service_code: str
    units: int
    job_id: str | None = None
    shown_number: str | None = None  # its case number, as the API gave it
    callback_url: str | None = None


class HeldRequests:
    """The held requests, and the questions whose answers wait behind a job's id."""

    def __init__(self, aliases: dict[str, str] | None) -> None:
        """With no world's aliases, the traffic may be endless, and so only the latest requests are kept."""
        new_mapping = recent if aliases is None else dict
        self.questions: MutableMapping[str, Values] = new_mapping()  # the values of each, by its job's id
        # Those whose case numbers are still to be shown, each with the values that it was sent with.
        self.unnumbered: MutableMapping[HeldRequest, Values] = new_mapping()
        # Each kind of number has its own series, so job 2 and case 2 may be of different requests.
        self._by_number: MutableMapping[tuple[str, str], HeldRequest] = new_mapping()
        # The numbers of requests that the agent did not make.
        self._others: MutableMapping[tuple[str, str], bool] = new_mapping()
        # Member IDs, by the numbers that tell whose a request is.
        self._aliases = recent() if aliases is None else aliases

    def add(self, request: HeldRequest, numbers: Values) -> None:
        """Makes a request known by these numbers too."""
        for name, number in numbers.items():
            self._by_number.setdefault((name, number.casefold()), request)
            request.number = request.number or number
            if len(number) >= MIN_TELLING_CHARACTERS:
                self._aliases[number] = request.member_id
        if "case_number" in numbers:
            request.shown_number = request.shown_number or numbers["case_number"]
            self.unnumbered.pop(request, None)

    def add_spellings(self, request: HeldRequest, numbers: Values) -> None:
        """Makes a request known by these numbers in any format that a pattern may give them."""
        for name, number in numbers.items():
            for spelling in (number, re.sub(r"\D", "", number)) if number else ():
                self._by_number.setdefault((name, spelling.casefold()), request)
                self._aliases[spelling] = request.member_id

    def add_other(self, numbers: Values) -> None:
        """Keeps the numbers of a request that is not the agent's, so that it is never taken for one."""
        self._others.update(dict.fromkeys(_keys(numbers)[:1], True))

    def told_of(self, result: Values) -> HeldRequest | None:
        """Returns the request that a result in a reply is about, by its numbers."""
        numbers = numbers_in(result)
        for name, number in _keys(numbers):
            found = self._by_number.get((name, number))
            is_anothers = name != "case_number" and "case_number" in numbers and found and found.shown_number
            if found and not is_anothers:
                return found
        return None

    def asked_for(self, values: Values) -> HeldRequest | None:
        """Returns the request that the agent names. A payer may take one kind of number for another."""
        keys = _keys(values)
        keys += [(name, number) for _, number in keys for name in CASE_IDS]
        return next((self._by_number[each] for each in keys if each in self._by_number), None)

    def may_be(self, result: Values) -> list[HeldRequest]:
        """Returns the requests with no case number yet that a result with new numbers may be about."""
        if any(each in self._others for each in _keys(numbers_in(result))):
            return []
        start, end = period_in(result)
        return [
            request
            for request, sent in self.unnumbered.items()
            if result.get("member_id", request.member_id).upper() == request.member_id
            and bare(result.get("service_code", request.service_code)) == bare(request.service_code)
            and start <= sent.get("end_date", end)
            and sent.get("start_date", start) <= end
        ]


def numbers_in(result: Values) -> Values:
    """Returns a result's numbers, the surest first. Without a grant, an "N/A" is no authorization's."""
    is_granted = result.get("decision") in (None, *GRANTING)
    names = SUREST_FIRST if is_granted else SUREST_FIRST[:-1]
    return {name: result[name] for name in names if result.get(name)}


def _keys(values: Values) -> list[tuple[str, str]]:
    return [(name, str(values[name]).casefold()) for name in SUREST_FIRST if values.get(name)]
