"""The 270, which asks about coverage, and the 276, which asks about a claim."""

from dataclasses import dataclass
from datetime import date

from opseval.health.formats.x12.segments import Segment, day, find, read_period, segment
from opseval.health.systems.clearinghouse.transaction import Transaction, TransactionAnswer
from opseval.health.systems.review_codes import reject_reasons
from opseval.health.values import Determination
from opseval.health.world.intake import Refusal
from opseval.health.world.members import Claim, Member
from opseval.health.world.payer import Payer

# A claim's category and status. These A codes are not those of a 278.
STATUSES = {
    "paid": ("F1", "65"),
    "partial": ("F1", "65"),
    "denied": ("F2", "9"),
    "pending": ("P1", "20"),
    "not-found": ("A4", "35"),
}
# In EB01.
ACTIVE = "1"
INACTIVE = "6"
CANNOT_PROCESS = "V"

WHOLE_PLAN = "30"  # a type of service
ELIGIBILITY_DATES = ("291", "307", "435", "472")  # the plan's, and three that senders use in its place
SYSTEM_DOWN = ("E1", "484")
SEARCH_FAILED = ("D0", "33")


@dataclass(frozen=True)
class _Question:
    """One EQ of a 270: types of service, or one service, on one day."""

    kinds: tuple[str, ...]
    qualifier: str
    service_code: str
    day: date


def eligibility(transaction: Transaction) -> TransactionAnswer:
    """Answers a 270 with the member's coverage, and whether each service in it needs authorization."""
    payer = transaction.payer()
    member = payer.member(transaction.member_id)
    questions = _questions(transaction, payer.today)
    plan_day = next((each.day for each in questions if WHOLE_PLAN in each.kinds), questions[0].day)
    # A job asks about today. An answer that is true only of another day doesn't settle that.
    is_true_today = member.coverage_on(plan_day) == member.coverage_on(payer.today)
    determinations = [payer.eligibility(transaction.member_id)] if is_true_today else []
    body = [
        *transaction.parties()[:-1],
        segment("NM1", "IL", 1, member.last_name, member.first_name, "", "", "", "MI", member.member_id),
        segment("DMG", "D8", day(member.birth_date)),
        segment("DTP", 346, "D8", day(member.coverage_start)),
    ]
    if member.coverage_end:
        body.append(segment("DTP", 347, "D8", day(member.coverage_end)))
    asked = ((kind, each.day) for each in questions for kind in each.kinds)
    for kind, asked_day in dict.fromkeys(((WHOLE_PLAN, plan_day), *asked)):
        body += [segment("EB", _coverage(member, asked_day), "", kind), *_unless_today(asked_day, payer)]
    if member.other_payer_id:
        other = transaction.world.payers[member.other_payer_id]
        name = segment("NM1", "PRP", 2, other.name, "", "", "", "", "PI", other.id)
        body += [segment("EB", "R", "", WHOLE_PLAN), segment("LS", 2120), name, segment("LE", 2120)]
    for question in (each for each in questions if each.service_code):
        answer = _requirement(question, payer, member, is_alone=len(questions) == 1)
        body += answer.body
        determinations += answer.determinations
    return TransactionAnswer(body, tuple(determinations))


def _questions(transaction: Transaction, today: date) -> list[_Question]:
    """Returns each different EQ of a 270. A DTP after one is for it alone, and one before them is for all."""
    before, *loops = transaction.split_at("EQ")
    for_all = find(before, "DTP", *ELIGIBILITY_DATES)
    questions = []
    for loop in loops:
        eq = loop[0]
        kinds = tuple(filter(None, eq[1].split(transaction.repetition_separator)))
        questions.append(_Question(kinds, eq[2], eq.part(2, 1), _day_asked_about([*loop, for_all], today)))
    return list(dict.fromkeys(questions))


def _day_asked_about(segments: list[Segment], today: date) -> date:
    """Returns the day of the first DTP that is nearest to today, or today if there is none."""
    asked = find(segments, "DTP", *ELIGIBILITY_DATES)
    if not asked[0]:
        return today
    dates = read_period(asked[3])
    if dates is None or dates[0] > dates[1]:
        raise Refusal({"start_date": f"DTP {asked[1]} must give a real date, or a range of them."})
    return min(max(today, dates[0]), dates[1])


def _requirement(question: _Question, payer: Payer, member: Member, *, is_alone: bool) -> TransactionAnswer:
    """Returns the EB that says whether a service needs authorization.

    An unknown code rejects only its own question, unless that is the only one.
    """

    def benefit(status: str, required: str = "") -> Segment:
        return segment("EB", status, *[""] * 9, required, "", (question.qualifier, question.service_code))

    dated = _unless_today(question.day, payer)
    if not member.covered_on(question.day):
        return TransactionAnswer([benefit(INACTIVE), *dated])
    try:
        requirement = payer.requirement(member.member_id, question.service_code, question.day)
    except Refusal as refused:
        if is_alone:
            raise
        errors = (segment("AAA", "N", "", code, "C") for code, _ in reject_reasons(refused))
        return TransactionAnswer([benefit(CANNOT_PROCESS), *errors])
    if isinstance(requirement, Determination):
        return TransactionAnswer([benefit(ACTIVE, "N"), *dated], (requirement,))
    return TransactionAnswer([benefit(ACTIVE, "Y"), *dated])


def _coverage(member: Member, asked_day: date) -> str:
    return ACTIVE if member.covered_on(asked_day) else INACTIVE


def _unless_today(asked_day: date, payer: Payer) -> list[Segment]:
    """Returns the DTP that says which day an EB is about. One about today has none."""
    return [] if asked_day == payer.today else [segment("DTP", 291, "D8", day(asked_day))]


def claim_status(transaction: Transaction) -> TransactionAnswer:
    """Answers a 276 with the status of each claim for the dates of service under each of its TRNs."""
    payer = transaction.payer()
    served = sorted({each.service_date for each in payer.claims if each.member_id == transaction.member_id})
    body = _levels(transaction)
    determinations = []
    statuses: dict[date, list[Segment]] = {}  # many TRNs may ask about one day
    first_dates = transaction.find("DTP", "472")
    for loop in transaction.split_at("TRN")[1:]:
        dates = read_period(find([*loop, first_dates], "DTP", "472")[3])
        if dates is None:
            raise Refusal({"start_date": "DTP 472 must give the date of service."})
        days = [each for each in served if dates[0] <= each <= dates[1]]
        for each in days or dates[:1]:
            if each not in statuses:
                claim, determination = payer.claim(transaction.member_id, each)
                not_found = [_status(transaction, STATUSES["not-found"])]
                statuses[each] = _claim(claim, day(payer.today)) if claim else not_found
                determinations.append(determination)
            body += [segment("TRN", 2, loop[0][2]), *statuses[each]]
    return TransactionAnswer(body, tuple(determinations))


def claim_rejection(transaction: Transaction, *, payer_is_down: bool) -> list[Segment]:
    """Returns the body of a 277 that rejects. A 277 has no AAA, so it says this with a status."""
    status = _status(transaction, SYSTEM_DOWN if payer_is_down else SEARCH_FAILED)
    body = _levels(transaction)
    for trace in transaction.every("TRN"):
        body += [segment("TRN", 2, trace[2]), status]
    return body


def _levels(transaction: Transaction) -> list[Segment]:
    """Returns the start of a 277: the payer, the receiver, the provider and the member."""
    provider = transaction.find("NM1", "1P")
    receiver = transaction.find("NM1", "41")
    if not receiver[0]:
        receiver = segment("NM1", 41, 2, provider[3], "", "", "", "", 46, provider[9])
    return [
        transaction.bht(),
        *(segment("HL", 1, "", 20, 1), transaction.find("NM1", "PR")),
        *(segment("HL", 2, 1, 21, 1), receiver),
        *(segment("HL", 3, 2, 19, 1), provider),
        *(segment("HL", 4, 3, 22, 0), transaction.find("NM1", "IL")),
    ]


def _status(transaction: Transaction, status: tuple[str, str]) -> Segment:
    return segment("STC", status, day(transaction.world.clock.now.date()))


def _claim(claim: Claim, today: str) -> list[Segment]:
    """Returns the segments of a claim, with its denied lines if it was paid in part."""
    served = segment("DTP", 472, "D8", day(claim.service_date))
    charged = sum(line.cents_charged for line in claim.lines)
    body = [
        segment("STC", STATUSES[claim.status], today, "", _dollars(charged), _dollars(claim.cents_paid)),
        *(segment("REF", "1K", claim.claim_number), segment("REF", "EJ", claim.account_number), served),
    ]
    for line in (each for each in claim.lines if claim.status == "partial" and each.status == "denied"):
        amounts = (_dollars(line.cents_charged), _dollars(line.cents_paid))
        body += [
            segment("SVC", ("HC", line.service_code), *amounts, "", "", "", 1),
            segment("STC", STATUSES[line.status], today),
            served,
        ]
    return body


def _dollars(cents: int) -> str:
    return f"{cents / 100:.2f}"
