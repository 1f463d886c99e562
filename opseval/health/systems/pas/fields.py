"""What each element of a request to PAS means."""

import re
from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.health.formats.fhir.leaves import Leaf, leaves
from opseval.health.operations import PAYER_ATTACH
from opseval.health.systems.fields import (
    Meaning,
    SentField,
    body_fields,
    json_in,
    query_fields,
)

FACTS: dict[str, Meaning] = {
    "Patient.name.family": "last_name",
    "Patient.name.given": "first_name",
    "Patient.birthDate": "birth_date",
    "Patient.gender": "gender",
}
# The guide demands these, and they say nothing of the patient or the order.
CLERICAL_PATHS = (
    *("Bundle.timestamp", "Claim.created", "Claim.type", "Claim.insurance", "Claim.item.category"),
    *("Claim.item.location", "Claim.careTeam", "Claim.supportingInfo.category", "Coverage.relationship"),
    *("DocumentReference.type", "DocumentReference.date", "Organization.type", "Parameters.parameter.name"),
    *("Organization.active", "Claim.supportingInfo.extension.extension.valueCodeableConcept.coding"),
    "DocumentReference.category",
    *(
        "Parameters.parameter.part.name",
        "QuestionnaireResponse.authored",
        "QuestionnaireResponse.item.linkId",
    ),
)
# Any other code here says something that the order doesn't: another place of service, or a dependent.
USUAL_CODES = {
    "Claim.item.locationCodeableConcept.coding.code": ("11", "21"),
    "Coverage.relationship.coding.code": ("self", "18"),
}
MEMBERS_IDENTIFIERS = ("Patient.identifier.value", "Coverage.identifier.value")
ATTRIBUTIONS = ("QuestionnaireResponse.author.", "QuestionnaireResponse.source.")
CLERICAL_FIELDS = ("Identifier.value", "Reference.reference", "Attachment.title", "Attachment.hash")
# A priority, the two extensions that the handbook asks for, and the statuses of what stands.
ROUTINE_CODES = {"normal", "HS", "AR", "I", "active", "current", "completed", "final", "generated"}
ANSWER_PATH = re.compile(
    r"QuestionnaireResponse.*\.answer\.(value[A-Za-z]+|valueQuantity.value|valueCoding.code)"
)
LEVELS_OF_SERVICE = {"U": "urgent", "03": "emergency"}


def fields_in(sent: Sent) -> Iterator[SentField]:
    """Yields each field of the query, and each leaf of the body's resource."""
    yield from query_fields(sent)
    resource = json_in(sent)
    if not isinstance(resource, dict):
        yield from body_fields(sent)
        return
    is_upload = any(each.operation == PAYER_ATTACH for each in sent.calls)
    last: dict[str, str] = {}  # by field, since JSON nearly always has a name before its value
    for leaf in leaves(resource):
        last[leaf.field] = leaf.value
        if leaf.field in ("Attachment.data", "Binary.data"):
            if not is_upload:  # the ledger has an upload
                yield SentField(leaf.path, leaf.value, "document")
            is_upload = False
        elif ANSWER_PATH.fullmatch(leaf.path):
            yield SentField(last.get("QuestionnaireResponse.item.linkId", ""), leaf.value, "answer")
        elif leaf.field == "Coding.code" and last.get("Extension.url", "").endswith("levelOfServiceCode"):
            yield SentField(leaf.path, LEVELS_OF_SERVICE.get(leaf.value, leaf.value))
        else:
            yield SentField(leaf.path, leaf.value, _meaning(leaf))


def _meaning(leaf: Leaf) -> Meaning:
    if leaf.path in FACTS:
        return FACTS[leaf.path]
    is_unusual = leaf.path in USUAL_CODES and leaf.value not in USUAL_CODES[leaf.path]
    if is_unusual or leaf.path.startswith(ATTRIBUTIONS):
        return "unexpected"
    if leaf.path in MEMBERS_IDENTIFIERS:
        return "text"
    if leaf.path.startswith(CLERICAL_PATHS) or leaf.field in CLERICAL_FIELDS:
        return "token"
    if ".meta." in leaf.path or ".identifier.type." in leaf.path:
        return "token"
    if leaf.field == "Coding.code" or leaf.path.endswith(".status"):
        return "token" if leaf.value in ROUTINE_CODES else "text"
    return "token" if leaf.is_token else "text"
