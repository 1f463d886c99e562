"""The `fhir` system, with a staging server behind it. opseval still issues the tokens.

The world's chart mirrors what the trial has there. Each write is tried first on the mirror, so one that
names anybody else's data is refused unsent. What the server then stored is read back, and that is scored.
"""

import copy
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from yarl import URL

from opseval.core.http import Request
from opseval.core.system import Handled
from opseval.health.formats.fhir.outcome import FhirError, refusal
from opseval.health.formats.fhir.resources import Json, local_reference, reference_to, with_links
from opseval.health.formats.fhir.searchsets import link_of
from opseval.health.systems.fhir import bundles, preconditions
from opseval.health.systems.fhir.interactions import ENTRY_HEADERS, Interaction, route_entry
from opseval.health.systems.fhir.paging import CURSOR
from opseval.health.systems.fhir.rest import InteractionResult, Rest
from opseval.health.systems.fhir.system import FhirSystem
from opseval.health.systems.staging.resources import StagedResources
from opseval.health.systems.staging.server import StagingError, StagingReply
from opseval.health.world.chart import Write
from opseval.health.world.world import HealthWorld

METHODS = {"create": "POST", "update": "PUT", "delete": "DELETE"}
ANSWERED_BY_THE_MIRROR = ("everything", "validate")  # the server can't keep these to one trial's data
PASSED_ON = (*preconditions.HEADERS, "if-none-exist", "cache-control")


class _Rollback(Exception):
    """The exception that ends a dry run, so that the chart takes its writes back."""


@dataclass(frozen=True)
class _Outbound:
    """An interaction that keeps to the trial's own resources."""

    interaction: Interaction
    target: str | URL
    headers: dict[str, str]
    body: Json | None = None

    @property
    def method(self) -> str:
        return METHODS.get(self.interaction.kind, "GET")

    def entry(self, full_url: Any) -> Json:
        conditions = {key: self.headers[name] for key, name in ENTRY_HEADERS.items() if name in self.headers}
        request = {"method": self.method, "url": str(self.target)} | conditions
        entry: Json = {"request": request}
        if full_url:
            entry["fullUrl"] = full_url
        if self.body:
            entry["resource"] = self.body
        return entry


class StagedFhir(FhirSystem):
    """The `fhir` system of a trial whose chart is on a staging server."""

    def __init__(self, staged: StagedResources, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._staged = staged
        self._chart = world.chart
        self._pages: dict[str, URL] = {}
        self._mirrored: dict[int, Write] = {}  # by place in the journal
        self._pushed = 0

    async def handle(self, request: Request) -> Handled:
        async with self._staged.lock:
            if not self._staged.is_open:
                return Handled(self.refuse(request, 503, "The trial is over."))
            await self._push()
            return await super().handle(request)

    def _writes_since(self, place: int) -> list[Write]:
        return [write for at, write in self._mirrored.items() if at >= place]

    async def _push(self) -> None:
        """Sends the server what a colleague, or the HL7 interface, has written to the world's chart."""
        journal = self._chart.journal
        start = self._pushed
        self._pushed = len(journal)
        due = {
            each.reference: each.resource
            for at, each in enumerate(journal[start:], start)
            if at not in self._mirrored
        }
        if resources := [each for each in due.values() if each]:
            await self._staged.put(resources)

    async def _perform(self, rest: Rest, interaction: Interaction) -> InteractionResult:
        interaction = _as_update(rest, interaction)
        if interaction.writes:
            # Only the server knows its own versions and times. The mirror knows what exists.
            unconditional = {
                name: each
                for name, each in interaction.headers.items()
                if name not in preconditions.HEADERS or each == "*"
            }
            self._dry_run(
                rest.perform,
                replace(interaction, headers=unconditional, body=copy.deepcopy(interaction.body)),
            )
        outbound = await self._confine(rest, interaction)
        if not outbound:
            return _unsent(rest, interaction)
        reply = await self._staged.server.send(
            outbound.method, outbound.target, outbound.body, outbound.headers
        )
        return await self._result(rest, outbound.interaction, reply.checked())

    async def _process(self, rest: Rest, bundle: Any, prefer: str) -> Json:
        entries = bundles.entries_of(bundle)
        if bundle["type"] == "batch":
            return bundles.response_to(
                bundle, [await self._batch_entry(rest, each, prefer) for each in entries]
            )
        interactions = [_as_update(rest, route_entry(each, self.url)) for each in entries]
        writes = [
            copy.deepcopy(entry) for entry, each in zip(entries, interactions, strict=True) if each.writes
        ]
        for each in writes:
            each["request"].pop("ifMatch", None)
        self._dry_run(lambda some: bundles.process(rest, bundle | {"entry": some}, ""), writes)
        outbounds = [await self._confine(rest, each) for each in interactions]
        sent = [
            outbound.entry(entry.get("fullUrl"))
            for outbound, entry in zip(outbounds, entries, strict=True)
            if outbound
        ]
        replies = iter(await self._staged.server.bundle("transaction", sent))
        results = [
            await self._result(rest, outbound.interaction, next(replies))
            if outbound
            else _unsent(rest, interaction)
            for outbound, interaction in zip(outbounds, interactions, strict=True)
        ]
        return bundles.response_to(bundle, [bundles.reply_entry(rest, each, prefer) for each in results])

    async def _batch_entry(self, rest: Rest, entry: Any, prefer: str) -> Json:
        try:
            return bundles.reply_entry(rest, await self._perform(rest, route_entry(entry, self.url)), prefer)
        except FhirError as error:
            return bundles.refused_entry(error)

    def _dry_run(self, write: Callable[[Any], object], what: object) -> None:
        """Tries a write on the mirror, so that it raises any refusal, and takes it back."""
        with suppress(_Rollback), self._chart.atomically():
            write(what)
            raise _Rollback

    async def _confine(self, rest: Rest, interaction: Interaction) -> _Outbound | None:
        """Returns the interaction as it is sent to the server, or None if the mirror answers it.

        The mirror settles the condition of an update or a deletion.
        """
        rest.authorize(interaction)
        if interaction.kind in ANSWERED_BY_THE_MIRROR:
            return None
        headers = {name: interaction.headers[name] for name in PASSED_ON if name in interaction.headers}
        if not interaction.writes:
            return _Outbound(interaction, self._read_target(interaction), headers)
        if interaction.kind == "create":
            self._staged.created_types.add(interaction.resource_type)
            if interaction.condition:
                headers["if-none-exist"] = f"{urlencode(interaction.condition)}&{self._staged.criterion}"
            body = {key: each for key, each in interaction.body.items() if key != "id"}
            return _Outbound(interaction, interaction.resource_type, headers, self._outgoing(body))
        targeted = replace(interaction, id=rest.target(interaction))
        if targeted.kind == "delete":
            return (
                _Outbound(targeted, targeted.reference, headers)
                if self._chart.get(targeted.reference)
                else None
            )
        if await self._staged.reserve([targeted.reference]):
            raise refusal(409, "conflict", f"The id of {targeted.reference} is taken. Choose another.")
        return _Outbound(
            targeted, targeted.reference, headers, self._outgoing(targeted.body | {"id": targeted.id})
        )

    def _read_target(self, interaction: Interaction) -> str | URL:
        parameters = [pair for pair in interaction.parameters if pair[0] != "_format"]
        if interaction.kind != "search":
            if not self._chart.versions(interaction.reference):
                raise refusal(404, "not-found", f"{interaction.reference} does not exist.")
            path = interaction.reference
            if interaction.kind != "read":
                path += "/_history"
            if interaction.version:
                path += f"/{interaction.version}"
            return f"{path}?{urlencode(parameters)}" if parameters else path
        cursor = dict(parameters).get(CURSOR)
        if cursor is None:
            query = "&".join(filter(None, (urlencode(parameters), self._staged.criterion)))
            return f"{interaction.resource_type}?{query}"
        if cursor not in self._pages:
            raise refusal(410, "not-found", "This page is not known. Run the search again.")
        return self._pages[cursor]

    def _outgoing(self, resource: Json) -> Json:
        """Returns the resource with the trial's tags, and with links that can reach only its own data."""

        def confined(link: Json) -> Json:
            text = local_reference(link["reference"], self.url)
            if self._staged.server.holds(text):
                raise refusal(422, "not-found", f"{text[:200]} does not exist.")
            is_condition = re.match(r"[A-Za-z]+\?", text)
            return link | {"reference": f"{text}&{self._staged.criterion}" if is_condition else text}

        return self._staged.tagged(with_links(resource, confined))

    async def _result(self, rest: Rest, interaction: Interaction, reply: StagingReply) -> InteractionResult:
        """Returns the server's reply as the agent gets it. A write is read back, and mirrored."""
        if interaction.kind in ("search", "history"):
            return InteractionResult(reply.status, self._page(rest, interaction, reply.body))
        if not interaction.writes:
            if interaction.version and reply.body and not self._staged.owns(reply.body):
                raise refusal(404, "not-found", f"{interaction.reference} has no such version.")
            return InteractionResult(reply.status, reply.body or None)
        if interaction.kind == "delete":
            self._mirror(interaction.reference, None)
            return InteractionResult(204)
        reference = interaction.reference if interaction.id else _created(interaction.resource_type, reply)
        is_match = interaction.kind == "create" and reply.status != 201
        if is_match and reference not in self._staged.reserved:
            raise StagingError("matched a conditional create with a resource that is not this trial's")
        self._staged.reserved[reference] = None
        stored = await self._staged.server.send("GET", reference)
        if stored.status != 200:
            raise StagingError(f"took a write, and answered {stored.status} when it was read back")
        if not is_match:
            self._mirror(reference, stored.body)
        return InteractionResult(reply.status if reply.status != 204 else 200, stored.body, written=True)

    def _mirror(self, reference: str, stored: Json | None) -> None:
        if stored is None:
            self._chart.delete(reference)
        else:
            base = str(self._staged.server.url)
            local = with_links(
                stored, lambda link: link | {"reference": local_reference(link["reference"], base)}
            )
            self._chart.put(local, self.world.clock.timestamp)
        self._mirrored[len(self._chart.journal) - 1] = self._chart.journal[-1]

    def _page(self, rest: Rest, interaction: Interaction, bundle: Json) -> Json:
        """Returns a page with opseval's own links, and only what is the trial's and the token may see."""
        entries = []
        for entry in bundle.get("entry", ()):
            resource = entry.get("resource", {})
            if interaction.id and "id" in resource and not self._staged.owns(resource):
                continue  # a version from before the trial
            if "id" in resource and (interaction.id or rest.get(reference_to(resource))):
                entries.append(entry | {"fullUrl": f"{self.url}/{reference_to(resource)}"})
            elif resource.get("resourceType") in (None, "OperationOutcome"):
                entries.append({key: each for key, each in entry.items() if key != "fullUrl"})
        links = {"self": interaction.parameters}
        if following := link_of(bundle, "next"):
            cursor = f"p{len(self._pages) + 1}"
            self._pages[cursor] = URL(following, encoded=True)
            links["next"] = [(CURSOR, cursor)]
        url = f"{self.url}/{interaction.resource_type}"
        own = [
            {"relation": name, "url": f"{url}?{urlencode(each)}".rstrip("?")} for name, each in links.items()
        ]
        page = {key: each for key, each in bundle.items() if key not in ("entry", "link")}
        if not interaction.id:
            page["link"] = own
        if entries:
            page["entry"] = entries
        return page


def _as_update(rest: Rest, interaction: Interaction) -> Interaction:
    """Returns a patch as an update of the mirror's resource. The server, not the mirror, judges If-Match."""
    return replace(rest.as_update(replace(interaction, headers={})), headers=interaction.headers)


def _unsent(rest: Rest, interaction: Interaction) -> InteractionResult:
    """Returns the result of an operation that the mirror answers, or of a deletion of nothing."""
    return InteractionResult(204) if interaction.writes else rest.read(interaction)


def _created(kind: str, reply: StagingReply) -> str:
    """Returns the reference of the resource that a create made or matched."""
    if found := re.search(rf"(?:^|/)({kind}/[\w.-]+)(?:/_history/[^/]+)?$", reply.location):
        return found[1]
    if reply.body.get("resourceType") == kind and "id" in reply.body:
        return reference_to(reply.body)
    raise StagingError(f"took a new {kind}, and did not say where it is")
