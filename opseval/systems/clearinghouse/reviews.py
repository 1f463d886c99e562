"""The 278: a request for authorization, or an inquiry into those that the payer holds."""

import re
from collections.abc import Iterator

from opseval.formats.x12.segments import Segment, period, read_period, segment
from opseval.history.values import Requester, Service
from opseval.systems.clearinghouse.transaction import Answer, Transaction, message
from opseval.systems.review_codes import ACTIONS
from opseval.world import codes
from opseval.world.intake import NotRequired, Refusal
from opseval.world.payer import Case

NOT_NECESSARY, INFORMATION_NEEDED, IN_REVIEW = "0F", "0U", "0V"


def inquire(asked: Transaction) -> Answer:
    cases = asked.payer().look_up(asked.member_id)
    events = [each for place, case in enumerate(cases) for each in _event(case, 4 + 2 * place, asked.trace())]
    return Answer(
        [*asked.parties(has_events=bool(cases)), *events], tuple(case.determination for case in cases)
    )


def request(asked: Transaction) -> Answer:
    payer, contact = asked.payer(), asked.find("PER")
    requester = Requester(
        provider_npi=asked.find("NM1", "1P", "FA")[9], contact_name=contact[2], contact_phone=contact[4]
    )
    text = ";".join(each[1] for each in asked.segments if each[0] == "MSG")
    answers = {name.lower(): value.strip() for name, value in re.findall(r"(\w{1,80})\s?=([^;]*)", text)}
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
        return Answer([*asked.parties(has_events=True), *event, message(said.reason or "")], (said,))
    return Answer([*asked.parties(has_events=True), *_event(case, 4, asked.trace())], (case.determination,))


def _service(asked: Transaction) -> Service:
    diagnosis, professional, institutional = asked.find("HI"), asked.find("SV1"), asked.find("SV2")
    line, place = (professional, 1) if professional[0] else (institutional, 2)
    code, known = line.part(place, 1), codes.find("service", line.part(place, 1))
    units = (asked.find("HSD")[2] or line[place + 3]).removesuffix(".0")
    ranges = (
        read_period(each[3])
        for each in asked.segments
        if each[0] == "DTP" and each[1] in ("435", "AAH", "472") and each[2] == "RD8"
    )
    dates = next(ranges, None)
    qualifier = "ZZ" if known and known.is_inpatient else "HC"
    problems = {
        "request_type": asked.find("UM")[2] != "I"
        and "A UM segment with UM02 I is needed. Only new requests are taken.",
        "diagnosis_code": (diagnosis[1] != "ABK" or "." in diagnosis.part(1, 1))
        and "HI01 must be ABK and an ICD-10-CM code with no decimal point.",
        "service_code": (not code or (known and line[place] != qualifier))
        and f"SV101 or SV202 must be {qualifier} and the code.",
        "units": not re.fullmatch(r"[0-9]{1,6}", units) and "HSD02, SV104 or SV205 must be a whole number.",
        "start_date": not dates and "A DTP 435, AAH or 472 must give an RD8 range of real dates.",
    }
    if not dates or any(problems.values()):
        raise Refusal({field: problem for field, problem in problems.items() if problem})
    return Service(
        service_code=code,
        diagnosis_code=diagnosis.part(1, 1),
        units=int(units),
        start_date=dates[0],
        end_date=dates[1],
    )


def _event(case: Case, number: int, trace: list[Segment]) -> Iterator[Segment]:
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
