"""Reads, searches and writes on the FHIR server."""

from typing import Any

import httpx

from opseval.formats.fhir.resources import MEDIA_TYPE, Json, decode, resources_in
from opseval.reference.client import Client, Surroundings


class Fhir:
    def __init__(self, around: Surroundings, client: type[Client]) -> None:
        self._access = around.task.systems["fhir"]
        self._http = around.http
        self.client = client(around, "fhir", self._login)

    async def read(self, reference: str) -> Json:
        return await self.send("GET", reference)  # type: ignore[no-any-return]

    async def follow(self, holder: Json, link: Json) -> Json:
        """The resource that a Reference in `holder` points at, which may be contained in it."""
        contained = {f"#{each['id']}": each for each in holder.get("contained", ())}
        return contained.get(link["reference"]) or await self.read(link["reference"])

    async def search(self, resource_type: str, **parameters: str) -> list[Json]:
        page = await self.send("GET", resource_type, params=parameters)
        found = list(resources_in(page))
        while url := next((link["url"] for link in page.get("link", ()) if link["relation"] == "next"), None):
            page = await self.send("GET", url)
            found += resources_in(page)
        return [each for each in found if each["resourceType"] == resource_type]

    async def content(self, document: Json) -> bytes:
        attachment = document["content"][0]["attachment"]
        return decode((attachment if "data" in attachment else await self.read(attachment["url"]))["data"])

    async def send(
        self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any
    ) -> Any:
        url = f"{self._access['url']}/{path.removeprefix(self._access['url'] + '/')}"
        return await self.client.request(
            method, url, headers={"accept": MEDIA_TYPE, **(headers or {})}, **options
        )

    def _login(self) -> httpx.Request:
        form = {"grant_type": "client_credentials"} | {
            key: self._access[key] for key in ("client_id", "client_secret")
        }
        return self._http.build_request("POST", self._access["token_url"], data=form)
