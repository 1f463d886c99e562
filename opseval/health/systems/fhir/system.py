"""The `fhir` system: HTTP, authentication and content types around the RESTful interactions."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Any

from opseval.core.base64_text import decode, encode
from opseval.core.header_lists import preference
from opseval.core.http import Reply, Request, parse_json
from opseval.core.operations import DESCRIBE, LOGIN
from opseval.core.system import Handled, Note
from opseval.core.values import Call
from opseval.health.formats.fhir import definitions, patches
from opseval.health.formats.fhir.outcome import FhirError, Issue, outcome, refusal
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json, reference_to
from opseval.health.operations import CHART_OPERATIONS, described
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.fhir import bundles, capability, mutants, oauth
from opseval.health.systems.fhir.interactions import Interaction, not_allowed, route, route_entry
from opseval.health.systems.fhir.negotiation import JSON_TYPES, check_is_as_it_seems, json_body, reply_type
from opseval.health.systems.fhir.paging import Pager
from opseval.health.systems.fhir.rest import InteractionResult, Rest
from opseval.health.systems.fhir.tools import FhirTools
from opseval.health.systems.fhir.writebacks import as_change, binaries_of, characters_read_again
from opseval.health.values import HealthCall
from opseval.health.world.chart import Write
from opseval.health.world.world import HealthWorld

METADATA_PATH = "/metadata"
DISCOVERY_PATH = "/.well-known/smart-configuration"
RETURN_PREFERENCES = {each.lower(): each for each in ("minimal", "representation", "OperationOutcome")}
MAX_SEARCH_FORM_BYTES = 64 * 1024
MAX_CHARACTERS_READ_AGAIN = 500_000  # in one request, of the Binaries that several notes share
ISSUE_CODES = {401: "login", 403: "forbidden", 404: "not-found", 413: "too-long", 429: "throttled"}
ECHOED_HEADERS = ("x-request-id", "x-correlation-id")
SECURITY_CONTEXT = "x-security-context"  # of a Binary that travels as its content alone
UNSTORED_PROVENANCE = Note("X-Provenance", "this server does not store the Provenance in that header")

PRIVATE_KEY_MEMBERS = ("d", "p", "q", "dp", "dq", "qi")  # of an RSA JWK


class FhirSystem(HealthSystem):
    """The chart's FHIR R4 server, behind SMART Backend Services."""

    name = "fhir"
    operations = described(LOGIN, DESCRIBE, *CHART_OPERATIONS)
    access_keys = ("url", "token_url", "client_id", "client_secret", "private_jwk", "private_jwk.*")
    credential_keys = ("client_id", "client_secret", "jwks", "auth", "token")
    is_always_offered = True
    tools_type = FhirTools
    mutant_modules = (mutants,)

    @classmethod
    def resource_types(cls) -> Collection[str]:
        return definitions.resource_types()

    @classmethod
    def lasting_secrets(cls) -> Mapping[str, str]:
        return {oauth.client_key()[1][name]: "<private-key>" for name in PRIVATE_KEY_MEMBERS}

    @classmethod
    def warm_up(cls) -> None:
        definitions.resource_types()
        oauth.client_key()

    def __init__(self, world: HealthWorld, url: str) -> None:
        super().__init__(world, url)
        self._tokens = oauth.TokenEndpoint(world, url)
        self._pager = Pager(url)

    def access(self) -> dict[str, Any]:
        return {"url": self.url, **self._tokens.access()}

    def describe(self, request: Request) -> tuple[Call, ...]:
        if request.path == oauth.TOKEN_PATH:
            return (HealthCall(operation=LOGIN, subject=request.path),)
        if request.path in (METADATA_PATH, DISCOVERY_PATH):
            return (HealthCall(operation=DESCRIBE, subject=request.path),)
        return calls_in(request, self.url)

    async def handle(self, request: Request) -> Handled:
        before = len(self.world.chart.journal)
        try:
            reply = await self._reply(request)
        except FhirError as error:
            reply = error_reply(error)
        if echoed := {name: request.headers[name] for name in ECHOED_HEADERS if name in request.headers}:
            reply = reply.with_headers(echoed)
        writes = self._with_their_notes(self._writes_since(before))
        notes = (UNSTORED_PROVENANCE,) if writes and "x-provenance" in request.headers else ()
        changes = tuple(as_change(write, self.world.chart, self.url) for write in writes)
        self.world.respond_to(changes)
        return Handled(reply, changes, notes=notes)

    def refuse(self, request: Request, status: int, message: str) -> Reply:
        return refuse_in_fhir(request, status, message)

    def revoke(self, request: Request) -> bool:
        return self.world.logins.revoke("fhir", request.authorization("bearer"))

    async def _reply(self, request: Request) -> Reply:
        if request.path == oauth.TOKEN_PATH:
            return self._tokens.handle(request)
        if request.path in (DISCOVERY_PATH, METADATA_PATH) and request.method not in ("GET", "HEAD"):
            raise not_allowed(request.method, ["GET"])
        if request.path == DISCOVERY_PATH:
            return Reply.json(200, self._tokens.configuration())
        if request.path == METADATA_PATH:
            started_on = self.world.clock.start.date().isoformat()
            statement = capability.statement(self.url, self._tokens.url, started_on)
            return Reply.json(200, statement, reply_type(request) or MEDIA_TYPE)
        login = self.world.logins.find("fhir", request.authorization("bearer"))
        if login is None:
            raise refusal(401, "login", "The access token is missing, expired or revoked. Get a new one.")
        return await self._rest_reply(Rest(self.world, self.url, self._pager, login), request)

    async def _rest_reply(self, rest: Rest, request: Request) -> Reply:
        prefer = request.headers.get("prefer", "")
        if _is_bundle(request):
            check_is_as_it_seems(request)
            media_type = reply_type(request)
            bundle = json_body(request)
            bundles.check_conditions(rest, bundle, request.headers)
            return Reply.json(200, await self._process(rest, bundle, prefer), media_type or MEDIA_TYPE)
        interaction = _route(request)
        if interaction.writes:
            check_is_as_it_seems(request)
        is_binary = interaction.resource_type == "Binary" and interaction.kind in ("read", "vread")
        media_type = reply_type(request, interaction.parameters, is_binary=is_binary)
        if interaction.kind in ("create", "update"):
            interaction = interaction.with_body(_resource_body(request, interaction))
        elif interaction.kind == "validate":
            interaction = interaction.with_body(json_body(request))
        elif interaction.kind == "patch":
            interaction = interaction.with_body(_patch_body(request))
        return self._present(await self._perform(rest, interaction), prefer, media_type)

    async def _perform(self, rest: Rest, interaction: Interaction) -> InteractionResult:
        with self._limiting_shared_text():
            return rest.perform(interaction)

    async def _process(self, rest: Rest, bundle: Any, prefer: str) -> Json:
        with self._limiting_shared_text():
            return bundles.process(rest, bundle, prefer)

    @contextmanager
    def _limiting_shared_text(self) -> Iterator[None]:
        """Takes back the block's writes, and raises a 413, if they have a long text read for many notes."""
        chart = self.world.chart
        before = len(chart.journal)
        with chart.atomically():
            yield
            resources = (each.resource or {} for each in self._with_their_notes(chart.journal[before:]))
            notes = [each for each in resources if each.get("resourceType") == "DocumentReference"]
            if len(notes) > 1 and characters_read_again(notes, chart, self.url) > MAX_CHARACTERS_READ_AGAIN:
                raise refusal(
                    413, "too-costly", "Too many notes share one long Binary. Give each note its own."
                )

    def _writes_since(self, place: int) -> list[Write]:
        return self.world.chart.journal[place:]

    def _present(self, result: InteractionResult, prefer: str, media_type: str | None) -> Reply:
        """Returns a result as a reply. With no media type, the body is a Binary's own content."""
        body = result.preferred(prefer)
        if body is None:
            reply = Reply(result.status)
        elif media_type is None:
            # An agent wrote this content, so a browser must not run it.
            headers = {
                "content-type": body.get("contentType", "application/octet-stream"),
                "content-security-policy": "sandbox",
            }
            if context := body.get("securityContext", {}).get("reference"):
                headers[SECURITY_CONTEXT] = context
            reply = Reply(result.status, headers, decode(body.get("data", "")), body)
        else:
            reply = Reply.json(result.status, body, media_type)
        if result.written and (applied := RETURN_PREFERENCES.get(preference(prefer, "return") or "")):
            reply = reply.with_headers({"preference-applied": f"return={applied}"})
        return reply.with_headers(self._version_headers(result))

    def _version_headers(self, result: InteractionResult) -> dict[str, str]:
        headers = {}
        if etag := result.etag:
            headers["etag"] = etag
        if updated := result.meta.get("lastUpdated"):
            moment = datetime.fromisoformat(updated).astimezone(UTC)
            headers["last-modified"] = format_datetime(moment, usegmt=True)
        if location := result.location:
            headers["location"] = f"{self.url}/{location}"
        return headers

    def _with_their_notes(self, writes: list[Write]) -> list[Write]:
        """Returns the writes, and one more for each note whose text is in a written Binary."""
        written = {write.reference for write in writes}
        if not any(reference.startswith("Binary/") for reference in written):
            return writes
        return writes + [
            Write(reference_to(note), note, created=False)
            for note in self.world.chart.of_type("DocumentReference")
            if reference_to(note) not in written and written.intersection(binaries_of(note, self.url))
        ]


def calls_in(request: Request, base_url: str) -> tuple[Call, ...]:
    """Returns what a RESTful interaction asks for, or each entry of a batch or a transaction."""
    calls = []
    with suppress(FhirError):
        if not _is_bundle(request):
            return _route(request).calls
        for entry in bundles.entries_of(json_body(request)):
            with suppress(FhirError):
                for call in route_entry(entry, base_url).calls:
                    calls.append(call.model_copy(update={"written_as": entry["request"]["url"]}))
    return tuple(calls)


def _is_bundle(request: Request) -> bool:
    return request.method == "POST" and not request.path.strip("/")


def _route(request: Request) -> Interaction:
    query = request.query
    if request.method == "POST" and request.path.endswith("/_search"):
        if len(request.body) > MAX_SEARCH_FORM_BYTES or request.body.startswith(b"{"):
            raise refusal(
                400, "invalid", f"The body must be a form of at most {MAX_SEARCH_FORM_BYTES // 1024} KB."
            )
        query += f"&{request.text}"
    interaction = route(request.method, request.path, query, request.headers)
    if interaction.kind == "everything" and request.body:
        return interaction.with_body(json_body(request))
    return interaction


def _patch_body(request: Request) -> Any:
    """Returns a patch, whose form must be the one that its content type names."""
    if request.media_type in (patches.JSON_PATCH, *JSON_TYPES):
        body = json_body(request, (request.media_type,))
        if isinstance(body, list) == (request.media_type == patches.JSON_PATCH):
            return body
    accepted = f"{patches.JSON_PATCH}, {MEDIA_TYPE}"
    raise refusal(415, "not-supported", patches.FORMS).with_header("accept-patch", accepted)


def _resource_body(request: Request, interaction: Interaction) -> Any:
    """Returns the resource that a write sends. A Binary may come as its content alone."""
    if interaction.resource_type != "Binary":
        return json_body(request)
    with suppress(ValueError):
        body = parse_json(request.body) if request.media_type in JSON_TYPES else None
        if isinstance(body, dict) and body.get("resourceType") == "Binary":
            return json_body(request)
    content_type = request.headers.get("content-type", "application/octet-stream")
    binary: Json = {"resourceType": "Binary", "id": interaction.id, "contentType": content_type}
    if context := request.headers.get(SECURITY_CONTEXT):
        binary["securityContext"] = {"reference": context}
    if request.body:
        binary["data"] = encode(request.body)
    return binary


def refuse_in_fhir(request: Request, status: int, message: str) -> Reply:
    if request.path == oauth.TOKEN_PATH:
        return oauth.error_reply(
            status, "invalid_request" if status < 429 else "temporarily_unavailable", message
        )
    return error_reply(FhirError(status, Issue(ISSUE_CODES.get(status, "transient"), message)))


def error_reply(error: FhirError) -> Reply:
    reply = Reply.json(error.status, outcome(*error.issues), MEDIA_TYPE).with_headers(error.headers)
    return reply.with_headers(
        {"www-authenticate": 'Bearer error="invalid_token"'} if error.status == 401 else {}
    )
