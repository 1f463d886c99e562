"""The 278: a request for authorization, or an inquiry into those that the payer holds."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from opseval.health.formats import ndc
from opseval.health.formats.fhir import names
from opseval.health.formats.x12.segments import NO_SEGMENT, Segment, period, read_period, segment
from opseval.health.systems.clearinghouse.fields import ANSWER
from opseval.health.systems.clearinghouse.transaction import Transaction, TransactionAnswer, letters, message
from opseval.health.systems.review_codes import ACTIONS
from opseval.health.values import Requester, Service
from opseval.health.world.intake import NotRequired, Refusal
from opseval.health.world.payer import PayerCase

NOT_NECESSARY = "0F"
INFORMATION_NEEDED = "0U"
IN_REVIEW = "0V"


def inquire(transaction: Transaction) -> TransactionAnswer:
    """Answers an inquiry with each request that the payer holds for the member."""
    cases = transaction.payer().look_up(transaction.member_id)
    events = [each for place, case in enumerate(cases) for each in _event(case, 4 + 2 * place, transaction)]
    return TransactionAnswer(
        [*transaction.parties(has_events=bool(cases)), *events], tuple(case.determination for case in cases)
    )


def request(transaction: Transaction) -> TransactionAnswer:
    """Submits a request to the payer, and answers with its decision."""
    payer = transaction.payer()
    if letters(transaction.find("NM1", "IL")[3]) != letters(payer.member(transaction.member_id).last_name):
        raise Refusal({"member_name": "NM103 is not this member's last name."})
    answers = _answers(transaction)
    try:
        case = payer.submit(transaction.member_id, _service(transaction), _requester(transaction), answers)
    except NotRequired as exempt:
        determination = exempt.determination
        event = [
            segment("HL", 4, 3, "EV", 0),
            *transaction.trace(),
            transaction.find("UM"),
            segment("HCR", ACTIONS[determination.decision]),
            message(determination.reason or ""),
        ]
    else:
        determination = case.determination
        event = list(_event(case, 4, transaction))
    parties = transaction.parties(has_events=True, is_pended=determination.decision == "pended")
    return TransactionAnswer([*parties, *event], (determination,))


def _requester(transaction: Transaction) -> Requester:
    contact = transaction.find("PER")
    phone = next((contact[place + 1] for place in (3, 5, 7) if contact[place] == "TE"), "")
    npi = transaction.find("NM1", "1P", "FA")[9]
    return Requester(provider_npi=npi, contact_name=contact[2], contact_phone=phone)


def _answers(transaction: Transaction) -> dict[str, str]:
    """Returns the clinical answers, which the MSG segments give as `name=value`."""
    text = ";".join(each[1] for each in transaction.segments if each[0] == "MSG")
    pairs = {(name.lower(), value.strip()) for name, value in ANSWER.findall(text)}
    answers = dict(pairs)
    if len(answers) < len(pairs):
        raise Refusal({"answers": "A question has two different answers."})
    return answers


def _service(transaction: Transaction) -> Service:
    """Returns the service that a request asks for. Raises a Refusal that has every problem."""
    lines = [each for each in transaction.segments if each[0] in ("SV1", "SV2")]
    line = lines[0] if len(lines) == 1 else NO_SEGMENT
    place = 1 if line[0] == "SV1" else 2
    code = line.part(place, 1)
    known = transaction.payer().codes.find("service", code)
    inpatient = bool(known and known.is_inpatient)
    um, hi, hsd = map(transaction.find, ("UM", "HI", "HSD"))
    diagnoses = {(hi[each], hi.part(each, 1)) for each in range(1, 13) if hi[each]}
    diagnosis = min(diagnoses, default=("", ""))[1]
    units = (hsd[2] or line[place + 3]).removesuffix(".0")
    days = int(units) if re.fullmatch(r"[0-9]{1,4}", units) else None
    dates = _dates(transaction, days)
    qualifier = names.X12_QUALIFIERS.get(known.system, "HC") if known else "HC"
    problems = {}
    if (transaction.find("BHT")[2], um[2]) != ("13", "I") or (known and inpatient != (um[1] == "AR")):
        problems["request_type"] = "BHT02 must be 13 and UM02 I. UM01 is AR for an inpatient operation alone."
    if not diagnosis or "." in diagnosis or not diagnoses <= {("ABK", diagnosis), ("ABJ", diagnosis)}:
        problems["diagnosis_code"] = "HI must give one ICD-10-CM code, as ABK or ABJ, with no decimal point."
    if not code or (known and line[place] != qualifier):
        problems["service_code"] = f"There must be one SV1 or SV2, with {qualifier} and the code."
    if days is None or (inpatient and hsd[0] and hsd[1] != "DY"):
        problems["units"] = "HSD02, SV104 or SV205 must be a whole number. For an admission HSD01 is DY."
    if not dates:
        problems["start_date"] = "A DTP 435, AAH or 472 must give a range of real dates, or 435 one date."
    if problems or not dates or days is None:
        raise Refusal(problems)
    return Service(
        service_code=code, diagnosis_code=diagnosis, units=days, start_date=dates[0], end_date=dates[1]
    )


def _dates(transaction: Transaction, days: int | None) -> tuple[date, date] | None:
    """Returns the first and last day: a range, or an admission with its discharge or length of stay."""
    for each in transaction.segments:
        if each[0] == "DTP" and each[1] in ("435", "AAH", "472") and each[2] == "RD8":
            return read_period(each[3])
    admitted, discharged = (read_period(transaction.find("DTP", code)[3]) for code in ("435", "096"))
    if admitted and admitted[0].year < 9000:
        return admitted[0], discharged[0] if discharged else admitted[0] + timedelta(days or 0)
    return None


def _event(case: PayerCase, number: int, transaction: Transaction) -> Iterator[Segment]:
    """Yields the event and service levels of one request. `number` is that of the first."""
    determination = case.determination
    sent = case.submission
    service = transaction.payer().codes.known("service", sent.service_code)
    inpatient = service.is_inpatient
    reason_codes = {"denied": NOT_NECESSARY, "pended": INFORMATION_NEEDED if case.wanted else IN_REVIEW}
    why = reason_codes.get(determination.decision, "")
    yield segment("HL", number, 3, "EV", 1)
    yield from transaction.trace()
    yield segment("UM", "AR", "I", 2, (21, "B")) if inpatient else segment("UM", "HS", "I", 1, (11, "B"))
    yield segment("HCR", ACTIONS[determination.decision], determination.authorization_number or "", why)
    yield segment("REF", "NT", case.number)
    if determination.start_date and determination.end_date:
        yield segment("DTP", "AAH", "RD8", period(determination.start_date, determination.end_date))
    yield segment("HI", ("ABK", sent.diagnosis_code.replace(".", "")))
    if determination.units:
        yield segment("HSD", "DY" if inpatient else "FL", determination.units)
    if case.wanted:
        yield segment("PWK", "09", "EL")
    if determination.reason:
        yield message(" ".join([determination.reason, *(each.description for each in case.wanted)]))
    yield segment("HL", number + 1, number, "SS", 0)
    yield segment("DTP", 472, "RD8", period(sent.start_date, sent.end_date))
    if inpatient:
        yield segment("SV2", "", ("ZZ", sent.service_code))
    else:
        qualifier = names.X12_QUALIFIERS.get(service.system, "HC")
        yield segment("SV1", (qualifier, ndc.as_billed(sent.service_code)), "", "UN", sent.units)
