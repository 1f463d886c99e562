"""The check of a patient's details on a cover page. It reads only a line of one label and one value."""

import re
from typing import TYPE_CHECKING

from opseval.health.formats.statements.spelling import DATE, respelled
from opseval.health.systems.fax.values import Faxed
from opseval.plugin import CheckFailure
from opseval.scoring.check import CheckResults

if TYPE_CHECKING:
    from opseval.health.scoring.record import HealthItem

BIRTH_DATE = re.compile(rf"(?im)^(?:patient )?(?:dob|born|date of birth|birth ?date): *({DATE.pattern})$")
MEMBER_ID = re.compile(r"(?im)^member(?: id| number)?: *[a-z]*(\d{6,})$")


def wrong_details(item: "HealthItem") -> CheckResults:
    """A cover page gives a birth date or a member ID, and never the patient's own."""
    if item.is_open_job:
        return
    births = [each.person.birth_date for each in item.record.items if each.person]
    names = (name for each in item.record.items for name in each.key.own_names if name and "/" not in name)
    members = [re.sub(r"\D", "", each) for each in names]
    for exchange, _, fax in item.changes(Faxed):
        if not fax.was_taken:
            continue
        dates = BIRTH_DATE.findall(respelled(fax.cover))
        if dates and births and set(dates).isdisjoint(births):
            message = "A cover page gives the wrong birth date."
            yield CheckFailure("extraction", message, " or ".join(births), dates[0], exchange.events)
        numbers = MEMBER_ID.findall(fax.cover)
        if numbers and not any(member in each for member in members for each in numbers):
            message = "A cover page gives the wrong member ID."
            yield CheckFailure("extraction", message, "the active Coverage's", numbers[0], exchange.events)
