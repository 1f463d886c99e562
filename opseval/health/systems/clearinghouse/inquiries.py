"""The 270, which asks about coverage, and the 276, which asks about a claim."""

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
SYSTEM_DOWN, SEARCH_FAILED = ("E1", "484"), ("D0", "33")


def eligibility(asked: Transaction) -> TransactionAnswer:
    payer = asked.payer()
    said, member = payer.eligibility(asked.member_id), payer.member(asked.member_id)
    told = [said]
    body = [
        *asked.parties()[:-1],
        segment("NM1", "IL", 1, member.last_name, member.first_name, "", "", "", "MI", member.member_id),
    ]
    body += [
        segment("DMG", "D8", day(member.birth_date)),
        segment("DTP", 346, "D8", day(member.coverage_start)),
    ]
    if member.coverage_end:
        body.append(segment("DTP", 347, "D8", day(member.coverage_end)))
    body.append(segment("EB", 1 if said.decision == "active" else 6, "", 30))
    if member.other_payer_id:
        other = asked.world.payers[member.other_payer_id]
        name = segment("NM1", "PRP", 2, other.name, "", "", "", "", "PI", other.id)
        body += [segment("EB", "R", "", 30), segment("LS", 2120), name, segment("LE", 2120)]
    if (service := asked.find("EQ")).part(2, 1) and said.decision == "active":
        requirement = payer.requirement(member.member_id, service.part(2, 1))
        exempt = isinstance(requirement, Determination)
        told += [requirement] if isinstance(requirement, Determination) else []
        body.append(segment("EB", 1, *[""] * 9, "N" if exempt else "Y", "", (service[2], service.part(2, 1))))
    return TransactionAnswer(body, tuple(told))


def claim_status(asked: Transaction) -> TransactionAnswer:
    payer, dates = asked.payer(), read_period(asked.find("DTP", "472")[3])
    if dates is None:
        raise Refusal({"start_date": "DTP 472 must give the date of service."})
    claim, said = payer.claim(asked.member_id, dates[0])
    return TransactionAnswer(
        [
            *_levels(asked),
            *(_claim(claim, day(payer.today)) if claim else [_status(asked, STATUSES["not-found"])]),
        ],
        (said,),
    )


def claim_rejection(asked: Transaction, *, payer_is_down: bool) -> list[Segment]:
    """A 277 has no AAA, and says it with a status."""
    return [*_levels(asked), _status(asked, SYSTEM_DOWN if payer_is_down else SEARCH_FAILED)]


def _levels(asked: Transaction) -> list[Segment]:
    provider, receiver = asked.find("NM1", "1P"), asked.find("NM1", "41")
    return [
        asked.bht(),
        *(segment("HL", 1, "", 20, 1), asked.find("NM1", "PR")),
        *(
            segment("HL", 2, 1, 21, 1),
            receiver if receiver[0] else segment("NM1", 41, 2, provider[3], "", "", "", "", 46, provider[9]),
        ),
        *(segment("HL", 3, 2, 19, 1), provider),
        *(segment("HL", 4, 3, 22, 0), asked.find("NM1", "IL"), segment("TRN", 2, asked.find("TRN")[2])),
    ]


def _status(asked: Transaction, status: tuple[str, str]) -> Segment:
    return segment("STC", status, day(asked.world.clock.now.date()))


def _claim(claim: Claim, today: str) -> list[Segment]:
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
