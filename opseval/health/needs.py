"""What a case needs of a channel beyond an operation. Each starts with the operation that it narrows.

A built-in channel meets nearly all whose operation it has. A described API may not.
"""

from opseval.health.operations import PAYER_CLAIMS, PAYER_ELIGIBILITY, PAYER_LOOKUP, PAYER_SUBMIT

ANSWER_TO = f"{PAYER_SUBMIT} with the answer to "  # a question's id follows
ANY_CODE_SYSTEM = f"{PAYER_SUBMIT} of a code in a system that X12 lacks"
ASKING_FOR_A_CALL = f"{PAYER_SUBMIT} with a reason that can ask for a call"
EARLIER_APPROVAL = f"{PAYER_LOOKUP} by member, of an approval from before the trial"
LATER_DECISION = f"{PAYER_SUBMIT} that can be pended, and decided later"
NOT_REQUIRED = f"{PAYER_SUBMIT} that can say not-required"
ON_PORTAL = f"{PAYER_SUBMIT} to a payer whose only portal is "  # a system's name follows
UNKNOWN_CLAIM = f"{PAYER_CLAIMS} of a claim that the payer is made to lack"
UNKNOWN_MEMBER = f"{PAYER_ELIGIBILITY} of a member that the payer is made to lack"
