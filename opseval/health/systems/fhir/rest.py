"""Executes RESTful interactions on the chart, for one request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from opseval.core.header_lists import preference
from opseval.core.http import Parameters, parse_parameters
from opseval.core.logins import Login
from opseval.health.formats.fhir.matching import SearchContext
from opseval.health.formats.fhir.mending import mended
from opseval.health.formats.fhir.outcome import FhirError, Issue, SearchBudget, outcome, refusal
from opseval.health.formats.fhir.patches import patched
from opseval.health.formats.fhir.resources import (
    Json,
    links_in,
    local_reference,
    reference_to,
    with_local_links,
)
from opseval.health.formats.fhir.search import Search, Source, UnknownParameter
from opseval.health.formats.fhir.subsets import subset
from opseval.health.formats.fhir.validation import Link, is_id, validate
from opseval.health.systems.fhir import preconditions, scopes
from opseval.health.systems.fhir.everything import everything
from opseval.health.systems.fhir.history import history
from opseval.health.systems.fhir.interactions import MEANINGS, Interaction, none_exist_in
from opseval.health.systems.fhir.paging import Pager, criteria_of
from opseval.health.world.world import HealthWorld


@dataclass(frozen=True)
class InteractionResult:
    """The status of an interaction, and the resource that it read or wrote."""

    status: int
    resource: Json | None = None
    written: bool = False

    @property
    def meta(self) -> Json:
        return (self.resource or {}).get("meta", {})  # type: ignore[no-any-return]

    @property
    def etag(self) -> str | None:
        return f'W/"{self.meta["versionId"]}"' if "versionId" in self.meta else None

    @property
    def location(self) -> str | None:
        if self.resource and self.written:
            version = f"/_history/{self.meta['versionId']}" if "versionId" in self.meta else ""
            return reference_to(self.resource) + version
        return None

    def preferred(self, prefer: str) -> Json | None:
        """Returns the body that a `Prefer` header asks for."""
        wanted = preference(prefer, "return") if self.written else None
        if wanted == "minimal":
            return None
        if wanted == "operationoutcome":
            return outcome(Issue("informational", f"Stored as {self.location}.", severity="information"))
        return None if self.status == 304 else self.resource


class Rest:
    """The RESTful interactions on the chart, as one request's token may perform them."""

    def __init__(self, world: HealthWorld, base_url: str, pager: Pager, login: Login) -> None:
        self.base_url = base_url
        self.effort = SearchBudget()
        self._world = world
        self._chart = world.chart
        self._pager = pager
        self._scopes = (scopes.EVERYTHING,) if login.is_standing else login.scopes
        self._unchecked: list[Link] = []
        self._scope_search = self._search(self._chart)

    @contextmanager
    def unit_of_work(self) -> Iterator[None]:
        """Keeps all of the block's writes, or none."""
        self._unchecked = []
        with self._chart.atomically():
            yield
            self.check_links()

    def check_links(self) -> None:
        """Checks the references that were written. That comes last, so that they may point at each other."""
        for link in self._unchecked:
            self._resolve_condition(link)
            self._check_target(link)
        self._unchecked = []

    def as_update(self, interaction: Interaction) -> Interaction:
        """Returns a patch as the update that it amounts to, and any other interaction as it is."""
        if interaction.kind != "patch":
            return interaction
        self.authorize(interaction)
        found = interaction.id or self._one_match(interaction.resource_type, interaction.parameters)
        if not found:
            raise refusal(404, "not-found", "Nothing matches the condition.")
        targeted = replace(interaction, id=found, parameters=[])
        current = self._existing(targeted.reference)
        preconditions.check_write(interaction.headers, current)
        return replace(targeted, kind="update", body=patched(current, interaction.body, self.effort))

    def target(self, interaction: Interaction) -> str | None:
        """Returns the id that a write acts on: given, found by its condition, or new."""
        self.authorize(interaction)
        if interaction.kind == "create":
            condition = interaction.condition
            found = None if condition is None else self._one_match(interaction.resource_type, condition)
            return found or self._world.ids.next("resource")
        found = interaction.id or self._one_match(interaction.resource_type, interaction.parameters)
        own_id = interaction.body.get("id") if isinstance(interaction.body, dict) else None
        if found and not interaction.id and own_id not in (None, found):
            raise refusal(
                400, "invalid", "The resource's id is not that of the one that the condition matches."
            )
        if found or interaction.kind == "delete":
            return found
        if not isinstance(own_id, str) or not is_id(own_id):
            return self._world.ids.next("resource")
        if self._chart.get(f"{interaction.resource_type}/{own_id}"):
            raise refusal(409, "conflict", "Nothing matches the condition, and another resource has this id.")
        return own_id

    def write(self, interaction: Interaction, target: str | None) -> InteractionResult:
        reference = f"{interaction.resource_type}/{target}"
        current = self._chart.get(reference) if target else None
        self._check_scope(interaction, current)
        if interaction.kind == "create":
            preconditions.check_unchanged(interaction.headers, current)
            if current:
                return InteractionResult(200, current, written=True)
        else:
            preconditions.check_write(interaction.headers, current)
            if "if-none-exist" in interaction.headers and not _has_content(current, interaction.body):
                self.check_none_exist(interaction.headers, interaction.resource_type)
        if interaction.kind == "delete":
            if current:
                self._world.check_write(None, current)
                self._chart.delete(reference)
            return InteractionResult(204)
        resource = _body(interaction) | {"id": target}
        if self._world.settings.mends_payloads:
            resource = mended(resource)
        links = validate(resource, self.effort)
        for link in links:
            self._resolve_condition(link, may_wait=True)
        self._check_scope(interaction, resource)
        if self._world.has_chart_rules:
            self._world.check_write(with_local_links(resource, self.base_url), current)
        # A link that the chart came with may dangle, through no fault of whoever updates its resource.
        had = set(links_in(current))
        self._unchecked += [link for link in links if link.node["reference"] not in had]
        stored = self._chart.put(resource, self._world.clock.timestamp)
        return InteractionResult(200 if current else 201, stored, written=True)

    def read(self, interaction: Interaction) -> InteractionResult:
        self.authorize(interaction)
        if interaction.kind == "search":
            visible = self._visible(searched_type=interaction.resource_type)
            return InteractionResult(200, self._pager.page(interaction, self._search(visible), visible.has))
        if interaction.kind == "everything":
            return InteractionResult(200, self._everything(interaction))
        if interaction.kind == "validate":
            return InteractionResult(200, self._validation(interaction))
        versions = self._chart.versions(interaction.reference)
        if not versions:
            raise refusal(404, "not-found", f"{interaction.reference} does not exist.")
        if interaction.kind == "history":
            for each in versions:
                self._check_scope(interaction, each)
            bundle = history(interaction, versions, self._search(self._chart), self.base_url)
            return InteractionResult(200, bundle)
        numbered = {str(number): each for number, each in enumerate(versions, 1)}
        if interaction.version and interaction.version not in numbered:
            raise refusal(404, "not-found", f"{interaction.reference} has no version {interaction.version}.")
        resource = numbered[interaction.version or str(len(versions))]
        if resource is None:
            raise refusal(410, "deleted", f"{interaction.reference} has been deleted.")
        self._check_scope(interaction, resource)
        unchanged = preconditions.is_not_modified(interaction.headers, resource)
        options = dict(interaction.parameters)
        return InteractionResult(
            304 if unchanged else 200, subset(resource, options.get("_summary"), options.get("_elements"))
        )

    def perform(self, interaction: Interaction) -> InteractionResult:
        if not interaction.writes:
            return self.read(interaction)
        with self.unit_of_work():
            update = self.as_update(interaction)
            return self.write(update, self.target(update))

    def get(self, reference: str) -> Json | None:
        """Returns a resource, if this token may see it."""
        return self._visible().get(reference)

    def check_none_exist(self, headers: Mapping[str, str], resource_type: str) -> None:
        """Raises a 412 if an If-None-Exist that came with anything but a create matches a resource."""
        criteria = criteria_of(none_exist_in(headers) or [])
        with suppress(UnknownParameter):
            if criteria and self._search(self._chart).matches(resource_type, criteria):
                raise refusal(
                    412,
                    "duplicate",
                    f"If-None-Exist matches a {resource_type}, so nothing was written. "
                    "It is for a create alone; in a Bundle, give it as the entry's ifNoneExist.",
                )

    def version_after(self, write: Interaction, target: str | None) -> int:
        """Returns the version that a write's target will have. A create that finds a match adds none."""
        versions = self._chart.versions(f"{write.resource_type}/{target}")
        return len(versions) if write.kind == "create" and versions else len(versions) + 1

    def authorize(self, interaction: Interaction) -> None:
        """Raises a 403 unless the token allows an interaction on its type, and on the resource it names."""
        letter = MEANINGS[interaction.kind][1]
        if letter and not scopes.grants(self._scopes, interaction.resource_type, letter):
            raise _forbidden(f"This token lacks the scope system/{interaction.resource_type}.{letter}.")
        if letter and interaction.id:
            self._check_scope(interaction, self._chart.get(interaction.reference))

    def _check_scope(self, interaction: Interaction, resource: Json | None) -> None:
        letter = MEANINGS[interaction.kind][1]
        if resource and not scopes.allows(self._scopes, resource, letter, self._scope_search):
            raise _forbidden(f"This {interaction.resource_type} is outside the token's scopes.")

    def _visible(self, searched_type: str | None = None) -> scopes.VisibleChart:
        return scopes.VisibleChart(self._chart, self._scopes, self._scope_search, searched_type)

    def _existing(self, reference: str) -> Json:
        if current := self._chart.get(reference):
            return current
        if self._chart.versions(reference):
            raise refusal(410, "deleted", f"{reference} has been deleted.")
        raise refusal(404, "not-found", f"{reference} does not exist.")

    def _everything(self, interaction: Interaction) -> Json:
        if interaction.id:
            self._existing(interaction.reference)
        visible = self._visible()
        search = self._search(visible)
        find = partial(everything, interaction, visible, search, self.base_url)
        return self._pager.page(interaction, search, visible.has, find)

    def _validation(self, interaction: Interaction) -> Json:
        """Returns the OperationOutcome that says what a write of the resource would be refused for."""
        resource = _to_validate(interaction)
        if self._world.settings.mends_payloads:
            resource = mended(resource)
        try:
            for link in validate(resource, self.effort):
                self._resolve_condition(link)
                self._check_target(link)
        except FhirError as error:
            if error.status != 422:
                raise
            return outcome(*error.issues)
        return outcome(Issue("informational", "The resource is valid.", severity="information"))

    def _search(self, source: Source) -> Search:
        return Search(source, SearchContext(self.base_url, self._world.clock.now), self.effort)

    def _one_match(self, resource_type: str, parameters: Parameters) -> str | None:
        """Returns the id of the resource that a condition matches, if any. Refuses if several do."""
        if not (criteria := criteria_of(parameters)):
            raise refusal(400, "required", "Give an id, or search parameters as the condition.")
        matches = self._search(self._chart).matches(resource_type, criteria)
        if len(matches) > 1:
            raise refusal(
                412, "multiple-matches", f"The condition matches {len(matches)} resources, not one."
            )
        return matches[0]["id"] if matches else None

    def _resolve_condition(self, link: Link, *, may_wait: bool = False) -> None:
        """Replaces a conditional reference, in place, with the resource that it matches.

        With `may_wait`, one that matches nothing is left, since a later entry may write its match.
        """
        resource_type, conditional, query = link.node["reference"].partition("?")
        if conditional and resource_type.isalpha():
            found = self._one_match(resource_type, parse_parameters(query))
            if not found and may_wait:
                return
            if not found:
                raise refusal(
                    422, "not-found", f"{link.expression}: nothing matches this condition.", link.expression
                )
            link.node["reference"] = f"{resource_type}/{found}"

    def _check_target(self, link: Link) -> None:
        """Refuses a local reference to a resource that doesn't exist, or is of the wrong type."""
        reference = local_reference(link.node["reference"], self.base_url)
        if reference.startswith(("http://", "https://")):
            return
        if not self._chart.get(reference):
            raise refusal(
                422, "not-found", f"{link.expression}: {reference[:200]} does not exist.", link.expression
            )
        if link.targets and reference.partition("/")[0] not in link.targets:
            raise refusal(
                422,
                "value",
                f"{link.expression}: must refer to {' or '.join(link.targets)}.",
                link.expression,
            )


def _body(interaction: Interaction) -> Json:
    body = interaction.body
    if not isinstance(body, dict) or body.get("resourceType") != interaction.resource_type:
        raise refusal(
            400, "invalid", f"The body must be a resource with resourceType {interaction.resource_type}."
        )
    if interaction.id and body.get("id") != interaction.id:
        raise refusal(400, "invalid", f"The resource's id must be {interaction.id!r}, as in the URL.")
    return body


def _has_content(current: Json | None, body: object) -> bool:
    """Whether a write says what a resource says already, as a repeat does."""
    if current is None or not isinstance(body, dict):
        return False
    return all(current.get(key) == body.get(key) for key in current | body if key not in ("id", "meta"))


def _to_validate(interaction: Interaction) -> Json:
    """Returns the resource that `$validate` was sent, by itself or as the parameter `resource`."""
    body = interaction.body
    is_wrapped = isinstance(body, dict) and body.get("resourceType") == "Parameters"
    if is_wrapped and isinstance(body.get("parameter"), list):
        named = (
            each for each in body["parameter"] if isinstance(each, dict) and each.get("name") == "resource"
        )
        body = next((each.get("resource") for each in named), body)
    return _body(replace(interaction, id=None, body=body))


def _forbidden(message: str) -> FhirError:
    challenge = 'Bearer error="insufficient_scope"'
    return refusal(403, "forbidden", message).with_header("www-authenticate", challenge)
