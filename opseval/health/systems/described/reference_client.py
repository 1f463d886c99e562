"""Sends the reference agent's requests to a described API, and reads the replies, by its patterns."""

from base64 import b64encode
from collections.abc import Callable

import httpx

from opseval.core.http import Reply, Request
from opseval.health.reference.client import AttemptFailed, Client, Landed, Stop, token_request
from opseval.health.systems.described.api import Api
from opseval.health.systems.described.routes import Answer, Route
from opseval.patterns.reading import Values


class ApiClient:
    """A client that logs in as its API asks. It retries by the steps of the reference's own client."""

    def __init__(self, api: Api, client: Client) -> None:
        self._api = api
        self._client = client
        self._http = client.inputs.http
        self._access = client.inputs.task.systems[client.system]
        self.wait = client.wait

    async def call(
        self, route: Route, get_values: Callable[[], Values], landed: Landed | None = None
    ) -> Answer:
        """Returns the API's answer. `get_values` is asked on each attempt."""

        async def once(attempt: int) -> Answer:
            if "oauth" in self._api.login and self._client.token is None:
                login = await self._client.send(token_request(self._http, self._access), attempt)
                self._client.token = self._client.parse(login).get("access_token")
            if self._api.session_route and self._client.token is None:
                session = self._request(self._api.session_route, self._access)
                answer = await self._send(self._api.session_route, session, attempt)
                self._client.token = answer.values.get("token")
            return await self._send(route, self._request(route, get_values()), attempt)

        answer: Answer = await self._client.persist(once, landed)
        return answer

    async def _send(self, route: Route, request: httpx.Request, attempt: int) -> Answer:
        try:
            response = await self._client.send(request, attempt)
        except Stop as stop:
            # A refusal's status may be how this API gives an answer, such as that it has no such member.
            answer = self._read(route, stop.response) if stop.response else None
            if answer is None or answer.is_failure:
                raise
            return answer
        if "html" in response.headers.get("content-type", "") and response.content:
            self._client.parse(response)  # which takes it for a sign-in page
        answer = self._read(route, response)
        if answer.is_failure or answer.problem:
            raise AttemptFailed(answer.problem or "an error with a good status", in_doubt=True)
        return answer

    def _read(self, route: Route, response: httpx.Response) -> Answer:
        if response.history:  # it was redirected, as a finished job may be to its result
            path = response.url.path.removeprefix(httpx.URL(self._access["url"]).path.rstrip("/"))
            route = self._api.match(Request("GET", path, response.url.query.decode())).route or route
        return self._api.read(route, Reply(response.status_code, response.headers, response.content))

    def _request(self, route: Route, values: Values) -> httpx.Request:
        path, options = route.request.fill(values)
        login = self._api.login
        if "oauth" in login:
            options["headers"]["authorization"] = f"Bearer {self._client.token}"
        elif "basic" in login:
            pair = f"{self._access['username']}:{self._access['password']}"
            options["headers"]["authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        elif route is not self._api.session_route:
            credential = self._client.token or self._access.get("secret")
            if "header" in login:
                prefixed = f"{login.get('prefix', '').strip()} {credential}"
                options["headers"][login["header"].lower()] = prefixed.strip()
            elif "query" in login:
                options["params"][login["query"]] = credential
        return self._http.build_request(route.request.method, self._access["url"] + path, **options)
