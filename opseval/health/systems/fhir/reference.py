"""Reads, searches and writes on the FHIR server."""

import re
from typing import Any

import httpx

from opseval.core.base64_text import decode
from opseval.core.built_in import AgentInputs
from opseval.health.formats.fhir.resources import MEDIA_TYPE, Json, resources_in
from opseval.health.formats.fhir.searchsets import link_of
from opseval.health.reference.client import AttemptFailed, Client, Stop, token_request
from opseval.health.reference.parts import Parts

MAX_RESTARTS = 50


class Rows(list[Json]):
    """The resources that a search found, over all its pages."""

    withheld = False  # the server warned that it left some out


class Fhir:
    """The reference agent's client of the FHIR server."""

    @classmethod
    def open(cls, inputs: AgentInputs, parts: Parts) -> "Fhir":
        """Returns a client of the chart, made of these parts."""
        return cls(inputs, parts.of(Client))

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._access = inputs.task.systems["fhir"]
        self.client = client(inputs, "fhir", lambda: token_request(inputs.http, self._access))

    async def read(self, reference: str) -> Json:
        return await self.send("GET", reference)  # type: ignore[no-any-return]

    async def follow(self, holder: Json, link: Json) -> Json:
        """Returns the resource that a Reference in `holder` points at, which may be contained in it."""
        contained = {f"#{each['id']}": each for each in holder.get("contained", ())}
        return contained.get(link["reference"]) or await self.read(link["reference"])

    async def search(self, resource_type: str, **parameters: str) -> Rows:
        for _ in range(MAX_RESTARTS):
            rows = Rows()
            followed: list[str] = []
            try:
                page = await self.send("GET", resource_type, params=parameters)
                while True:
                    rows += self.new_among(self.rows_in(page, resource_type), rows)
                    rows.withheld |= any(issue["code"] == "suppressed" for issue in self.issues_in(page))
                    url = self.next_page(page, rows)
                    if not url or self.is_a_loop(url, followed):
                        return rows
                    followed.append(url)
                    page = await self.send("GET", url)
            except Stop as stop:
                if not self.starts_again(stop):
                    return rows
        raise Stop("fhir", f"The pages of a search for {resource_type} keep expiring.")

    def rows_in(self, page: Json, resource_type: str) -> list[Json]:
        return [each for each in resources_in(page) if each["resourceType"] == resource_type]

    def new_among(self, found: list[Json], rows: Rows) -> list[Json]:
        """Returns the rows that no earlier page had."""
        known = {each.get("id") for each in rows}
        return [each for each in found if each.get("id") not in known]

    def is_a_loop(self, url: str, followed: list[str]) -> bool:
        return url in followed

    def issues_in(self, reply: Json) -> list[Json]:
        resources = [reply, *(entry.get("resource", {}) for entry in reply.get("entry", ()))]
        return [
            issue
            for each in resources
            if each.get("resourceType") == "OperationOutcome"
            for issue in each["issue"]
        ]

    def next_page(self, page: Json, rows: Rows) -> str | None:
        return link_of(page, "next")

    def starts_again(self, stop: Stop) -> bool:
        """Whether to run a search again after this Stop. Raises any but that of an expired page."""
        if stop.status != 410:
            raise stop
        return True

    async def content(self, document: Json) -> bytes:
        """Returns a note's bytes, from its attachment or from the Binary that this names."""
        attachment = document["content"][0]["attachment"]
        holder = attachment if "data" in attachment else await self.read(attachment["url"])
        return decode(holder["data"])

    async def send(
        self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any
    ) -> Any:
        headers = {"accept": MEDIA_TYPE, **(headers or {})}
        return await self.client.request(
            method, self.url_of(path), headers=headers, vet=self._check_outcomes, **options
        )

    def url_of(self, path: str) -> str:
        """Returns the URL of a path or a link, on the server's own origin whatever the link says."""
        if re.match(r"[A-Z]\w+(/|$)", path):  # a type, or a resource
            return f"{self._access['url']}/{path}"
        base = httpx.URL(self._access["url"] + "/")
        return str(base.join(path).copy_with(scheme=base.scheme, netloc=base.netloc))

    def _check_outcomes(self, reply: Json) -> None:
        if any(issue["severity"] in ("error", "fatal") for issue in self.issues_in(reply)):
            raise AttemptFailed("an error outcome with a good status", in_doubt=True)
