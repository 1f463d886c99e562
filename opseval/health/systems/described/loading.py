"""Makes a system from its file, or from what a stored run keeps of it."""

from collections.abc import Mapping
from typing import Any

from opseval.core import files
from opseval.core.operations import DESCRIBE, LOGIN, NOTIFY
from opseval.core.variables import VARIABLE
from opseval.health.operations import OTHER_REQUEST, described
from opseval.health.systems.described.api import Api
from opseval.health.systems.described.contacts import Contacts
from opseval.health.systems.described.file_format import ApiFile
from opseval.health.systems.described.login import access_keys, credential_keys
from opseval.health.systems.described.soundness import check_soundness
from opseval.health.systems.described.system import DescribedSystem
from opseval.patterns.vocabulary import PatternError
from opseval.proxy.profile import UPSTREAM_URL


def read_system(name: str, document: files.Document) -> type[DescribedSystem]:
    """Returns the system in a file. Raises a UsageError that names the line of a mistake."""
    parsed = document.parse(ApiFile, _without_anchors(document.data))
    contacts = _contacts_in(parsed)
    if parsed.upstream and not (VARIABLE.search(parsed.upstream) or UPSTREAM_URL.fullmatch(parsed.upstream)):
        raise document.error(("upstream",), "write it like http://127.0.0.1:8080/api, with no login or query")
    if contacts.webhook_url and not contacts.webhook_url.startswith(("http://", "https://", "${")):
        raise document.error(("webhook", "url"), "write it like http://127.0.0.1:8080/webhooks")
    private: dict[str, Any] = {"upstream": True, "login": {"client_id", "secret"}, "webhook": {"url"}}
    content = parsed.model_dump(mode="json", exclude_defaults=True, exclude=private)
    try:
        api = Api(content)
        check_soundness(api, content)
    except PatternError as error:
        raise document.error(error.at, str(error)) from None
    if parsed.upstream and api.is_for_approvals:
        raise document.error(
            ("upstream",), "each case scripts the person's answer, so opseval plays this API"
        )
    return _system(name, api, content, contacts)


def restore_system(
    name: str, source: Mapping[str, Any], in_project: Mapping[str, Any]
) -> type[DescribedSystem]:
    """Returns a stored system, with those of its contacts that the project's own file still has."""
    contacts = Contacts()
    if in_project:
        own = files.Document((), {}).parse(ApiFile, _without_anchors(in_project))
        contacts = _contacts_in(own).only(source["contacts"])
    return _system(name, Api(source["api"]), source["api"], contacts)


def _without_anchors(data: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a file's data without its `x-` keys, which only hold examples for aliases to repeat."""
    return {key: each for key, each in data.items() if not str(key).startswith("x-")}


def _contacts_in(parsed: ApiFile) -> Contacts:
    webhook_url = parsed.webhook.url if parsed.webhook else None
    return Contacts(parsed.upstream, webhook_url, parsed.login.client_id, parsed.login.secret)


def _system(name: str, api: Api, content: Mapping[str, Any], contacts: Contacts) -> type[DescribedSystem]:
    operations = [DESCRIBE, OTHER_REQUEST, *(each.operation for each in api.routes if each.operation)]
    if "oauth" in api.login:
        operations.append(LOGIN)
    if api.webhook:
        operations.append(NOTIFY)
    attributes = {
        "name": name,
        "description": content.get("description") or "A described API.",
        "api": api,
        "operations": described(*operations),
        "access_keys": ("url", *access_keys(api.login), *(("webhook_secret",) if api.webhook else ())),
        "credential_keys": credential_keys(api.login),
        "credential_fields": tuple(api.login[each] for each in ("header", "query") if each in api.login),
        **contacts.as_attributes(content),
    }
    if api.is_for_approvals:
        attributes |= {"is_channel": False, "stands_in_for": ()}
    return type(f"DescribedSystem[{name}]", (DescribedSystem,), attributes)
