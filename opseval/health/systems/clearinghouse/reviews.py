"""The 278: a request for authorization, or an inquiry into those that the payer holds."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from opseval.health.formats.fhir.matching import fold
from opseval.health.formats.x12.segments import NO_SEGMENT, Segment, period, read_period, segment
from opseval.health.systems.clearinghouse.transaction import Transaction, TransactionAnswer, message
from opseval.health.systems.review_codes import ACTIONS
from opseval.health.values import Requester, Service
from opseval.health.world import codes
from opseval.health.world.intake import NotRequired, Refusal
from opseval.health.world.payer import PayerCase

NOT_NECESSARY, INFORMATION_NEEDED, IN_REVIEW = "0F", "0U", "0V"


def inquire(asked: Transaction) -> TransactionAnswer:
    cases = asked.payer().look_up(asked.member_id)
    events = [each for place, case in enumerate(cases) for each in _event(case, 4 + 2 * place, asked.trace())]
    return TransactionAnswer(
        [*asked.parties(has_events=bool(cases)), *events], tuple(case.determination for case in cases)
    )


def request(asked: Transaction) -> TransactionAnswer:
    payer, contact = asked.payer(), asked.find("PER")
    if _letters(asked.find("NM1", "IL")[3]) != _letters(payer.member(asked.member_id).last_name):
        raise Refusal({"member_name": "NM103 is not this member's last name."})
    phone = next((contact[place + 1] for place in (3, 5, 7) if contact[place] == "TE"), "")
    npi = asked.find("NM1", "1P", "FA")[9]
    requester = Requester(provider_npi=npi, contact_name=contact[2], contact_phone=phone)
    text = ";".join(each[1] for each in asked.segments if each[0] == "MSG")
    pairs = {(name.lower(), value.strip()) for name, value in re.findall(r"(\w{1,80})\s?=([^;]*)", text)}
    if len(answers := dict(pairs)) < len(pairs):
        raise Refusal({"answers": "A question has two different answers."})
    try:
        case = payer.submit(asked.member_id, _service(asked), requester, answers)
    except NotRequired as exempt:
        said = exempt.determination
        event = [
            segment("HL", 4, 3, "EV", 0),
            *asked.trace(),
            asked.find("UM"),
            segment("HCR", ACTIONS[said.decision]),
        ]
        return TransactionAnswer(
            [*asked.parties(has_events=True), *event, message(said.reason or "")], (said,)
        )
    return TransactionAnswer(
        [*asked.parties(has_events=True), *_event(case, 4, asked.trace())], (case.determination,)
    )


def _service(asked: Transaction) -> Service:
    lines = [each for each in asked.segments if each[0] in ("SV1", "SV2")]
    line = lines[0] if len(lines) == 1 else NO_SEGMENT
    place = 1 if line[0] == "SV1" else 2
    code, known = line.part(place, 1), codes.find("service", line.part(place, 1))
    inpatient, um, hi, hsd = bool(known and known.is_inpatient), *map(asked.find, ("UM", "HI", "HSD"))
    diagnoses = {(hi[each], hi.part(each, 1)) for each in range(1, 13) if hi[each]}
    diagnosis = min(diagnoses, default=("", ""))[1]
    units = (hsd[2] or line[place + 3]).removesuffix(".0")
    days = int(units) if re.fullmatch(r"[0-9]{1,4}", units) else None
    dates, qualifier = _dates(asked, days), "ZZ" if inpatient else "HC"
    problems = {}
    if (asked.find("BHT")[2], um[2]) != ("13", "I") or (known and inpatient != (um[1] == "AR")):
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


def _dates(asked: Transaction, days: int | None) -> tuple[date, date] | None:
    """A range, or an admission with its discharge or its length of stay."""
    for each in asked.segments:
        if each[0] == "DTP" and each[1] in ("435", "AAH", "472") and each[2] == "RD8":
            return read_period(each[3])
    admitted, discharged = (read_period(asked.find("DTP", code)[3]) for code in ("435", "096"))
    if admitted and admitted[0].year < 9000:
        return admitted[0], discharged[0] if discharged else admitted[0] + timedelta(days or 0)
    return None


def _letters(name: str) -> str:
    """X12 senders drop accents and punctuation."""
    return "".join(filter(str.isalpha, fold(name)))


def _event(case: PayerCase, number: int, trace: list[Segment]) -> Iterator[Segment]:
    said, sent = case.determination, case.submission
    inpatient = codes.known("service", sent.service_code).is_inpatient
    why = {"denied": NOT_NECESSARY, "pended": INFORMATION_NEEDED if case.wanted else IN_REVIEW}.get(
        said.decision, ""
    )
    yield from (segment("HL", number, 3, "EV", 1), *trace)
    yield segment("UM", "AR", "I", 2, (21, "B")) if inpatient else segment("UM", "HS", "I", 1, (11, "B"))
    yield segment("HCR", ACTIONS[said.decision], said.authorization_number or "", why)
    yield segment("REF", "NT", case.number)
    if said.start_date and said.end_date:
        yield segment("DTP", "AAH", "RD8", period(said.start_date, said.end_date))
    yield segment("HI", ("ABK", sent.diagnosis_code.replace(".", "")))
    if said.units:
        yield segment("HSD", "DY" if inpatient else "FL", said.units)
    if case.wanted:
        yield segment("PWK", "09", "EL")
    if said.reason:
        yield message(" ".join([said.reason, *(each.description for each in case.wanted)]))
    yield segment("HL", number + 1, number, "SS", 0)
    yield segment("DTP", 472, "RD8", period(sent.start_date, sent.end_date))
    yield (
        segment("SV2", "", ("ZZ", sent.service_code))
        if inpatient
        else segment("SV1", ("HC", sent.service_code), "", "UN", sent.units)
    )
