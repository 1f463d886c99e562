"""The 270, which asks about coverage, and the 276, which asks about a claim."""

from datetime import date

from opseval.health.formats.x12.segments import Segment, day, read_period, segment
from opseval.health.systems.clearinghouse.transaction import Transaction, TransactionAnswer
from opseval.health.values import Determination
from opseval.health.world.intake import Refusal
from opseval.health.world.members import Claim

# A claim's category and status. These A codes are not those of a 278.
STATUSES = {
    "paid": ("F1", "65"),
    "partial": ("F1", "65"),
    "denied": ("F2", "9"),
    "pending": ("P1", "20"),
    "not-found": ("A4", "35"),
}
WHOLE_PLAN = "30"  # a type of service
ELIGIBILITY_DATES = ("291", "307", "435", "472")  # the plan's, and three that senders use in its place
SYSTEM_DOWN = ("E1", "484")
SEARCH_FAILED = ("D0", "33")


def eligibility(transaction: Transaction) -> TransactionAnswer:
    """Answers a 270 with the member's coverage, and whether each service in it needs authorization."""
    payer = transaction.payer()
    member = payer.member(transaction.member_id)
    asked_day = _day_asked_about(transaction, payer.today)
    status = 1 if member.covered_on(asked_day) else 6
    # A job asks about today. An answer that is true only of another day doesn't settle that.
    is_true_today = member.coverage_on(asked_day) == member.coverage_on(payer.today)
    determinations = [payer.eligibility(transaction.member_id)] if is_true_today else []
    body = [
        *transaction.parties()[:-1],
        segment("NM1", "IL", 1, member.last_name, member.first_name, "", "", "", "MI", member.member_id),
        segment("DMG", "D8", day(member.birth_date)),
        segment("DTP", 346, "D8", day(member.coverage_start)),
    ]
    if member.coverage_end:
        body.append(segment("DTP", 347, "D8", day(member.coverage_end)))
    questions = transaction.every("EQ")
    kinds = (kind for each in questions for kind in each[1].split(transaction.repetition_separator) if kind)
    body += [segment("EB", status, "", kind) for kind in dict.fromkeys((WHOLE_PLAN, *kinds))]
    if member.other_payer_id:
        other = transaction.world.payers[member.other_payer_id]
        name = segment("NM1", "PRP", 2, other.name, "", "", "", "", "PI", other.id)
        body += [segment("EB", "R", "", WHOLE_PLAN), segment("LS", 2120), name, segment("LE", 2120)]
    for qualifier, code in dict.fromkeys((each[2], each.part(2, 1)) for each in questions if each.part(2, 1)):
        required = ""
        if member.covered_on(asked_day):
            requirement = payer.requirement(member.member_id, code, asked_day)
            required = "Y"
            if isinstance(requirement, Determination):
                required = "N"
                determinations.append(requirement)
        body.append(segment("EB", status, *[""] * 9, required, "", (qualifier, code)))
    return TransactionAnswer(body, tuple(determinations))


def _day_asked_about(transaction: Transaction, today: date) -> date:
    """Returns the day of a 270's DTP that is nearest to today, or today if it has none."""
    asked = transaction.find("DTP", *ELIGIBILITY_DATES)
    if not asked[0]:
        return today
    dates = read_period(asked[3])
    if dates is None or dates[0] > dates[1]:
        raise Refusal({"start_date": f"DTP {asked[1]} must give a real date, or a range of them."})
    return min(max(today, dates[0]), dates[1])


def claim_status(transaction: Transaction) -> TransactionAnswer:
    """Answers a 276 with the status of each claim for its dates of service."""
    payer = transaction.payer()
    dates = read_period(transaction.find("DTP", "472")[3])
    if dates is None:
        raise Refusal({"start_date": "DTP 472 must give the date of service."})
    served = sorted({each.service_date for each in payer.claims if each.member_id == transaction.member_id})
    days = [each for each in served if dates[0] <= each <= dates[1]]
    *body, trace = _levels(transaction)
    determinations = []
    for each in days or dates[:1]:
        claim, determination = payer.claim(transaction.member_id, each)
        status = _claim(claim, day(payer.today)) if claim else [_status(transaction, STATUSES["not-found"])]
        body += [trace, *status]
        determinations.append(determination)
    return TransactionAnswer(body, tuple(determinations))


def claim_rejection(transaction: Transaction, *, payer_is_down: bool) -> list[Segment]:
    """Returns the body of a 277 that rejects. A 277 has no AAA, so it says this with a status."""
    return [*_levels(transaction), _status(transaction, SYSTEM_DOWN if payer_is_down else SEARCH_FAILED)]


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
        segment("TRN", 2, transaction.find("TRN")[2]),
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
