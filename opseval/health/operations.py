"""The names of the operations that several health systems offer, with their descriptions."""

from opseval.core.operations import COMMON_OPERATIONS

CHART_READ = "chart.read"
CHART_SEARCH = "chart.search"
CHART_WRITE = "chart.write"
CHART_OPERATIONS = {
    CHART_READ: "Read one resource by its id.",
    CHART_SEARCH: "Search the chart, or fetch the next page of a search.",
    CHART_WRITE: "Create, update or delete a resource, or send an ADT message.",
}
CHART_DRAFT = "chart.draft"
PAYER_APPEAL = "payer.appeal"
# No system that has all of the chart's or the payer's other operations need have these.
RARER_OPERATIONS = {
    CHART_DRAFT: "Save or discard a note that is not yet signed.",
    PAYER_APPEAL: "Appeal a denial. Such a request is also a `payer.submit`.",
}

PAYER_ELIGIBILITY = "payer.eligibility"
PAYER_REQUIREMENTS = "payer.requirements"
PAYER_CODES = "payer.codes"
PAYER_LOOKUP = "payer.lookup"
PAYER_DRAFT = "payer.draft"
PAYER_SUBMIT = "payer.submit"
PAYER_ATTACH = "payer.attach"
PAYER_CANCEL = "payer.cancel"
PAYER_CLAIMS = "payer.claims"
PAYER_CALL = "payer.call"
OTHER_REQUEST = "payer.other"
PAYER_OPERATIONS = {
    PAYER_ELIGIBILITY: "Find a member and their coverage.",
    PAYER_REQUIREMENTS: "Ask whether a service needs authorization, and what the payer will ask.",
    PAYER_CODES: "Look up a diagnosis or service code.",
    PAYER_LOOKUP: "See the requests and documents that a payer holds.",
    PAYER_DRAFT: "Fill in a request that is not yet submitted.",
    PAYER_SUBMIT: "Submit a request for authorization.",
    PAYER_ATTACH: "Upload a document.",
    PAYER_CANCEL: "Take back a request for authorization.",
    PAYER_CLAIMS: "Ask where a claim stands.",
    PAYER_CALL: "Take one turn on a phone call.",
    OTHER_REQUEST: "Any request to a described API that has no other operation.",
}

APPROVAL_ASK = "approval.ask"
APPROVAL_CHECK = "approval.check"
APPROVAL_OPERATIONS = {
    APPROVAL_ASK: "Ask a person at the clinic to approve an action.",
    APPROVAL_CHECK: "See whether that person has answered.",
}

COMMITTING = frozenset({CHART_WRITE, PAYER_SUBMIT, PAYER_ATTACH, PAYER_CANCEL})


def described(*names: str) -> dict[str, str]:
    """Returns these operations with their descriptions, as a system declares them."""
    known = COMMON_OPERATIONS | CHART_OPERATIONS | PAYER_OPERATIONS | RARER_OPERATIONS | APPROVAL_OPERATIONS
    return {name: known[name] for name in names}
