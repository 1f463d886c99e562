"""A described API as a system. Each file makes a subclass of its own."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from opseval.core.events import Sent
from opseval.core.http import Reply, Request
from opseval.core.models import digest
from opseval.core.operations import DESCRIBE, LOGIN, NOTIFY
from opseval.core.system import Handled, Notice, System
from opseval.core.templates import beside
from opseval.core.values import Call
from opseval.health.operations import OTHER_REQUEST, PAYER_LOOKUP
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.described import abilities, fields, mutants
from opseval.health.systems.described.api import CASE_IDS, INBOX_PATH, RELAY_PATH, Api, Match
from opseval.health.systems.described.backend import Backend
from opseval.health.systems.described.contacts import Contacts
from opseval.health.systems.described.forwarded import ForwardedApi
from opseval.health.systems.described.login import Account, is_token_request
from opseval.health.systems.described.names import PAGE_ASKED_FOR
from opseval.health.systems.described.played import PlayedApi
from opseval.health.systems.described.requests import uploads_in
from opseval.health.systems.described.webhooks import Webhooks
from opseval.health.systems.fields import SentField
from opseval.health.values import HealthCall
from opseval.health.world.documents import fingerprint
from opseval.health.world.world import HealthWorld
from opseval.proxy.upstream.next_links import notes_of_links_past

if TYPE_CHECKING:
    from opseval.proxy.upstream.forwarder import Forwarding

# The values that tell one call of a route from another.
SUBJECT_NAMES = (
    "member_id",
    *CASE_IDS,
    "service_code",
    "service_date",
    "query",
    "approval_id",
    "text",
    *PAGE_ASKED_FOR,
)


class RoutedSystem(System):
    """A system that finds each request's route, and has its backend answer."""

    backend: Backend
    _matched: tuple[Request | None, Match] = (None, Match(None))  # the latest is asked for again

    def describe(self, request: Request) -> tuple[Call, ...]:
        if self._is_login(request):
            return (HealthCall(operation=LOGIN, subject=request.path),)
        match = self._match(request)
        if match.route is None or match.operation is None:
            subject = f"{request.method} {request.path} {digest(request.query + request.text)}"
            return (HealthCall(operation=OTHER_REQUEST, subject=subject),)
        values = self.backend.values_in(match)
        held = self.backend.held.asked_for(values)
        about = [str(values[name]) for name in SUBJECT_NAMES if name in values]
        about += (fingerprint(content)[:12] for _, content in uploads_in(values))
        payer_id = values.get("payer_id") or (held.payer_id if held else None)
        return (
            HealthCall(
                operation=match.operation, subject=" ".join((match.route.key, *about)), payer_id=payer_id
            ),
        )

    async def handle(self, request: Request) -> Handled:
        if self._is_login(request):
            return await self.backend.log_in(request, self._match(request))
        if self.backend.revocations.refuses(request):
            return Handled(self.backend.error(401, "The credential has expired."))
        return await self.backend.answer(request, self._match(request))

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return self.backend.error(status, message, self._match(request).reading.values, keeps_status=True)

    def revoke(self, request: Request) -> bool:
        return self.backend.revocations.revoke(request)

    def sign_in_page(self, request: Request) -> Reply:
        self.backend.revocations.refuses(request)  # this page is the one refusal that a key gets
        return super().sign_in_page(request)

    def _is_login(self, request: Request) -> bool:
        return is_token_request(self.backend.api.login, request) or self._match(request).operation == LOGIN

    def _match(self, request: Request) -> Match:
        if self._matched[0] is not request:
            self._matched = request, self.backend.api.match(request)
        return self._matched[1]


class DescribedSystem(RoutedSystem, HealthSystem):
    """An API that a file describes: a payer's, or the clinic's own for approvals."""

    api: ClassVar[Api]
    contacts: ClassVar[Contacts]
    source: ClassVar[Mapping[str, Any]]
    is_channel = True
    stands_in_for = ("portal", "clearinghouse")
    wants_own_origin = True
    mutant_modules = (mutants,)

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        contacts = self.contacts.expanded(self.name)
        self._account = Account(self.name, self.api.login, contacts, world, url)
        self._webhooks = Webhooks(self.api, url, self._account.secret, contacts.webhook_url)
        if contacts.webhook_url:  # which may hold a token
            world.secrets.replace(contacts.webhook_url, "<webhook.url>")
        if contacts.upstream:
            from opseval.health.systems.described.upstream import Upstream  # it is slow to import

            send = Upstream(self.name, contacts.upstream, url).send_in_trial
            self.backend = ForwardedApi(self.name, self.api, url, send, world, self._webhooks)
        else:
            self.backend = PlayedApi(self.name, self.api, url, world, self._account, self._webhooks)

    def access(self) -> dict[str, Any]:
        signing = {"webhook_secret": self._account.secret} if self.api.webhook else {}
        return {"url": self.url} | self._account.access() | signing

    def describe(self, request: Request) -> tuple[Call, ...]:
        if self._is_for_inbox(request):
            return (HealthCall(operation=DESCRIBE, subject=INBOX_PATH),)
        return super().describe(request)

    async def handle(self, request: Request) -> Handled:
        return self._webhooks.read_inbox() if self._is_for_inbox(request) else await super().handle(request)

    def notice_in(self, request: Request) -> Notice | None:
        if isinstance(self.backend, ForwardedApi) and (request.method, request.path) == ("POST", RELAY_PATH):
            return self.backend.relayed(request)
        return None

    async def deliver(self, notice: Notice) -> int | None:
        return await self._webhooks.deliver(notice)

    def _is_for_inbox(self, request: Request) -> bool:
        return self.api.webhook is not None and (request.method, request.path) == ("GET", INBOX_PATH)

    @classmethod
    def all_fields_in(cls, sent: Sent) -> Iterable[SentField]:
        return fields.fields_in(cls.api, sent)

    @classmethod
    def offers(cls, need: str) -> bool:
        return abilities.meets(cls.api, need, is_forwarded=cls.upstream is not None)

    @classmethod
    def can_confirm(cls, operation: str) -> bool:
        if operation == NOTIFY:
            return any(each.replies.gives_decisions for each in cls.api.routes_for(PAYER_LOOKUP))
        return cls.api.can_confirm(operation)

    @classmethod
    def played(cls) -> type[System]:
        return type(cls.__name__, (cls,), Contacts().as_attributes(cls.source["api"]))

    @classmethod
    def in_front_of(cls, forwarding: "Forwarding") -> System:
        return _StandaloneSystem(cls.name, cls.api, forwarding)

    @classmethod
    def handbook_template(cls) -> str:
        return beside(DescribedSystem, "approvals.md" if cls.api.is_for_approvals else "handbook.md")

    @classmethod
    def handbook_json(cls) -> str:
        """Returns its description, with one line for each route."""
        content = cls.source["api"]

        def line(key: str, value: object) -> str:
            return f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"

        routes = ",\n".join(f"  {line(key, each)}" for key, each in content["routes"].items())
        others = (line(key, each) for key, each in content.items() if key not in ("routes", "description"))
        return "{" + ",\n ".join((*others, f'"routes": {{\n{routes}}}')) + "}"


class _StandaloneSystem(RoutedSystem):
    """A described API under `opseval proxy`, where it has no world."""

    def __init__(self, name: str, api: Api, forwarding: "Forwarding") -> None:
        from opseval.health.systems.described.upstream import Upstream
        from opseval.proxy.upstream.client import UpstreamError

        self._base_path = forwarding.base_path
        self._own_url = forwarding.own_url
        upstream = Upstream(name, forwarding.upstream_url, forwarding.own_url)

        async def send(request: Request) -> Reply:
            try:
                return await upstream.send(forwarding.client, request)
            except UpstreamError as cause:
                message = f"The upstream did not answer. opseval did not inject this. {cause}"
                return self.refuse(request, 502, message).with_headers({"x-opseval-injected": "false"})

        self.backend = ForwardedApi(name, api, forwarding.own_url, send, None, None)

    def describe(self, request: Request) -> tuple[Call, ...]:
        return super().describe(self._below_base(request))

    async def handle(self, request: Request) -> Handled:
        handled = await super().handle(self._below_base(request))
        return replace(handled, notes=(*handled.notes, *notes_of_links_past(self._own_url, handled.reply)))

    def _below_base(self, request: Request) -> Request:
        return (
            replace(request, path=request.path.removeprefix(self._base_path)) if self._base_path else request
        )
