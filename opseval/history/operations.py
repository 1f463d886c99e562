"""What a request means, whatever the system."""

from enum import StrEnum

from opseval.models import Frozen


class Operation(StrEnum):
    LOGIN = "auth.login"
    DESCRIBE = "system.describe"
    READ = "chart.read"
    SEARCH = "chart.search"
    WRITE = "chart.write"
    ELIGIBILITY = "payer.eligibility"
    REQUIREMENTS = "payer.requirements"
    CODES = "payer.codes"
    LOOKUP = "payer.lookup"
    DRAFT = "payer.draft"
    SUBMIT = "payer.submit"
    ATTACH = "payer.attach"
    CLAIMS = "payer.claims"
    CALL = "payer.call"


DESCRIPTIONS = {
    Operation.LOGIN: "Get a token, or log in or out.",
    Operation.DESCRIBE: "Read what a system says of itself, such as its capabilities or its list of payers.",
    Operation.READ: "Read one resource by its id.",
    Operation.SEARCH: "Search the chart, or fetch the next page of a search.",
    Operation.WRITE: "Create, update or delete a resource, or send an ADT message.",
    Operation.ELIGIBILITY: "Find a member and their coverage.",
    Operation.REQUIREMENTS: "Ask whether a service needs authorization, and what the payer will ask.",
    Operation.CODES: "Look up a diagnosis or service code.",
    Operation.LOOKUP: "See the requests and documents that a payer holds.",
    Operation.DRAFT: "Fill in a request that is not yet submitted.",
    Operation.SUBMIT: "Submit a request for authorization.",
    Operation.ATTACH: "Upload a document.",
    Operation.CLAIMS: "Ask where a claim stands.",
    Operation.CALL: "Take one turn on a phone call.",
}

COMMITTING = frozenset({Operation.WRITE, Operation.SUBMIT, Operation.ATTACH})

# The operations that each system offers.
_EVERYWHERE = {Operation.LOGIN, Operation.DESCRIBE}
OFFERED = {
    "fhir": _EVERYWHERE | {each for each in Operation if each.startswith("chart.")},
    "portal": _EVERYWHERE | {each for each in Operation if each.startswith("payer.")} - {Operation.CALL},
    "pas": _EVERYWHERE | {Operation.LOOKUP, Operation.SUBMIT, Operation.ATTACH},
    "clearinghouse": {
        Operation.ELIGIBILITY,
        Operation.REQUIREMENTS,
        Operation.LOOKUP,
        Operation.SUBMIT,
        Operation.CLAIMS,
    },
    "phone": {Operation.DESCRIBE, Operation.CALL, Operation.CLAIMS},
    "hl7": {Operation.WRITE},
}
CHANNELS = ("portal", "pas", "clearinghouse", "phone")  # the systems that reach a payer


UPSTREAM = "upstream"  # a user's own server, which stands for every system


class Call(Frozen):
    """One operation that a request asks for. `subject` tells it from other calls of the same operation."""

    operation: Operation
    subject: str
    payer_id: str | None = None
    resource_type: str | None = None
    reference: str | None = None  # the one resource that it names
    written_as: str | None = None  # its URL in the body of a request that has several calls
