"""What each field of a request to the portal means."""

import re
from collections.abc import Iterator

from opseval.core.events import Sent
from opseval.health.systems.fields import SentField, body_fields, query_fields
from opseval.health.systems.portal.layouts import REDESIGN
from opseval.health.systems.portal.schemas import NewAuthorization

NAMES_BY_ALIAS = {each.id: each.name for step in REDESIGN.fields.values() for each in step}
QUESTION_ALIAS = re.compile(r"q\d+")
# The portal checks these itself, or its ledger has them to be compared.
READ_BY_THE_PORTAL = {
    *(NewAuthorization.model_fields.keys() - {"contact_name"}),
    *REDESIGN.api_names.values(),
    *("filename", "content_type", "attest", "captcha", "csrf", "done", "held", "position", "query"),
    *("kept", "replaced", "revision", "upload_id"),
}
SEARCH_TERMS = {"birth_date", "case_number", "last_name", "q", "service_date"}


def fields_in(sent: Sent) -> Iterator[SentField]:
    for field in (*query_fields(sent), *body_fields(sent)):
        name = NAMES_BY_ALIAS.get(field.name, field.name).removeprefix("documents.")
        if name.startswith("answers."):
            yield SentField(name.removeprefix("answers."), field.text, "answer")
        elif name in READ_BY_THE_PORTAL or QUESTION_ALIAS.fullmatch(name):
            yield SentField(name, field.text, "token")
        elif name != "content_base64" and not (name in SEARCH_TERMS and sent.method == "GET"):
            yield SentField(name, field.text)
