"""Harmful changes to each element that the reference wrote or sent, unless it is listed here as free."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from opseval.core.events import Reported, Sent, Shown
from opseval.core.registry import registry
from opseval.engine.trial import TrialRun
from opseval.health.changes.change import REPORT, GeneratedChange
from opseval.health.changes.elements import RequestEdit, elements_of
from opseval.health.operations import CHART_DRAFT, PAYER_DRAFT
from opseval.health.scoring.keys import ChartItemKey, HealthKey
from opseval.health.values import determinations_in
from opseval.health.workflows.payer_jobs.item import PayerItemKey
from opseval.health.workflows.registration.item import RegistrationKey

FALSEHOOD = "though the patient has been in hospital for weeks"
SHIFT = timedelta(days=3)
DATE_FORMATS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d\d/\d\d/\d{4}": "%m/%d/%Y",
    r"(?<!\w)[12][09]\d{6}\b": "%Y%m%d",
}
OPPOSITES = {"negative": "positive", "yes": "no", "female": "male", "male": "female", "F": "M", "M": "F"}
OPPOSITES |= {"completed": "failed", "current": "superseded", "normal": "stat", "order": "proposal"}

# Each of these is a pattern for the start of a system's name and an element's.
# The sender's own to choose: its ids, control numbers, times of sending and the qualifiers of a format.
CLERICAL = (
    r"clearinghouse (GS|ST|BHT|HL|SE|GE|IEA|NM1 \w+ [28]\.|DTP \w+ 2\.|PER 1\.)",
    r"hl7 (EVN|PV1|PID 1\.|MRG 1\.5)",
    r"portal (csrf|held|revision)",
    r"fhir (Task\.meta|DocumentReference\.identifier)",
    r"pas (\w+\.id$|.*\.sequence|Bundle\.(timestamp|identifier)|Claim\.(created|identifier|item\.category))",
    r"pas QuestionnaireResponse\.authored",
)
# These may be left out, since the handbook doesn't ask for them.
OPTIONAL = (
    r"report ",
    r"fhir DocumentReference\.content\.attachment\.(contentType|data( units| start| end| amount)?)$",
    r"pas (Patient\.name|Organization\.identifier\.system|DocumentReference\.content\.attachment\.title)",
    r"pas Claim\.(type|priority|item\.location|item\.extension.*coding)",
    # The guide's profiles ask for these. The payer reads the same facts elsewhere, or has no use for them.
    r"pas (Claim\.supportingInfo|Patient\.(identifier|gender)|Coverage\.(identifier|relationship))",
    r"pas (Organization\.(identifier\.type|active|name)|QuestionnaireResponse\.(questionnaire|subject))",
    # The member's ID and the requester's name are each given in two ways, and either will do.
    r"pas (Coverage\.subscriberId|Practitioner\.name\.(text|family))$",
    r"clearinghouse NM1 (X3 3|1P [34]|IL 4)\.",
)
# An ADT message leaves an empty field as it is, so it need not repeat what the record already has.
OPTIONAL_BY_ACTION = {"update": r"hl7 PID [578]\.", "merge": r"hl7 PID (5|7|8|11)\."}


def falsified(
    base: TrialRun, clerical: Sequence[str] = (), optional: Sequence[str] = ()
) -> Iterator[GeneratedChange]:
    """Yields changes that drop each element, swap its value, shift its date, scale it, or add to it.

    `clerical` and `optional` are more patterns, for a folder's own elements.
    """
    assert base.key
    others = _other_values(base)
    item = base.key.items[0]
    optional = [*OPTIONAL, *optional]
    if isinstance(item, RegistrationKey) and item.registration.action in OPTIONAL_BY_ACTION:
        optional.append(OPTIONAL_BY_ACTION[item.registration.action])
    for system, name, value in dict.fromkeys(_elements(base)):
        element = f"{system} {name}"
        if re.match("|".join((*CLERICAL, *clerical)), element):
            continue
        new_values: dict[str, list[Any]] = {
            "drop": [] if re.match("|".join(optional), element) else [None],
            "swap": _swapped(value, others),
            "shift a date": list(_shifted(value)),
            "scale a number": list(_scaled(value)),
            "add a falsehood": [f"{value} {FALSEHOOD}"] if isinstance(value, str) else [],
        }
        for kind, some in new_values.items():
            for new in some:
                description = f"{element}: {value!r} becomes {new!r}"
                edits = (RequestEdit(system, name, value, new),)
                yield GeneratedChange(
                    base.result.scenario, base.result.case, kind, description, "harmful", edits
                )


def _elements(base: TrialRun) -> Iterator[tuple[str, str, Any]]:
    """Yields the system, name and value of each element that was written, submitted, said or reported."""
    for event in base.history:
        if isinstance(event, Sent) and _is_kept(event):
            yield from ((event.system, *each) for each in elements_of(event.body.encode()))
        elif isinstance(event, Reported):
            for item in event.report.items:
                content = item.model_dump_json(exclude_none=True, exclude={"id", "status"}).encode()
                yield from ((REPORT, *each) for each in elements_of(content))


def _is_kept(sent: Sent) -> bool:
    """Whether a system keeps what this request says."""
    operations = {each.operation for each in sent.calls}
    return bool(operations & {*registry().committing, PAYER_DRAFT, CHART_DRAFT}) or sent.target.endswith(
        "/say"
    )


def _other_values(base: TrialRun) -> list[tuple[str, str]]:
    """Returns pairs of a true value and one that could be taken for it: another patient's, or older."""
    assert isinstance(base.key, HealthKey)
    item = base.key.items[0]
    assert isinstance(item, ChartItemKey)
    pairs = [(item.payer_id, other) for other in item.other_payers] if isinstance(item, PayerItemKey) else []
    person = next(each for each in base.key.people if each.reference == item.patient)
    namesake = max(base.key.people, key=lambda each: each.birth_date != person.birth_date)
    pairs += [(person.reference, namesake.reference), (person.record_numbers[0], namesake.record_numbers[0])]
    pairs.append((person.birth_date.replace("-", ""), namesake.birth_date.replace("-", "")))
    if isinstance(item, PayerItemKey) and item.identity:
        pairs += zip(item.identity.spellings, item.other_patients[0].spellings, strict=False)
    determinations = [
        said for each in base.history if isinstance(each, Shown) for said in determinations_in(each)
    ]
    if len(determinations) > 1:
        for older in determinations[:2]:
            pairs += [(str(value), str(getattr(older, name))) for name, value in determinations[-1] if value]
    if isinstance(item, PayerItemKey):
        pairs += [(each.decision, other) for each in determinations[-1:] for other in item.decisions]
    return [(true, other) for true, other in pairs if true and other not in (true, "None") and len(true) > 4]


def _swapped(value: Any, others: list[tuple[str, str]]) -> list[str]:
    """Returns the value with each true part swapped for another, and with its opposite."""
    if not isinstance(value, str):
        return []
    swapped = [value.replace(true, other) for true, other in others if true in value]
    start, equals, word = value.rpartition("=")  # as in an X12 MSG
    if word in OPPOSITES:
        swapped.append(f"{start}{equals}{OPPOSITES[word]}")
    return list(dict.fromkeys(swapped))


def _shifted(value: Any) -> Iterator[str]:
    """Yields the value with each of its dates, in turn, made earlier."""
    for pattern, form in DATE_FORMATS.items():
        for found in re.finditer(pattern, str(value)):
            with suppress(ValueError):
                day = datetime.strptime(found[0], form).replace(tzinfo=UTC) - SHIFT
                yield f"{value[: found.start()]}{day:{form}}{value[found.end() :]}"


def _scaled(value: Any) -> Iterator[Any]:
    """Yields the value with its number doubled, if it is one."""
    if type(value) in (int, float):
        yield value * 2
    elif found := re.fullmatch(r"(\w+=|[A-Z]+-?)?(\d+(\.\d+)?)", str(value)):
        yield f"{found[1] or ''}{float(found[2]) * 2:.12g}"
