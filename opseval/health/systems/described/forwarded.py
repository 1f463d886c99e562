"""An API that a team's own fake or sandbox answers. Both sides are read through the file's patterns."""

import json
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from dataclasses import replace
from urllib.parse import quote_plus

from opseval.core.errors import Inconclusive
from opseval.core.http import Reply, Request
from opseval.core.recent import recent
from opseval.core.system import Handled, Note, Notice
from opseval.core.values import Change
from opseval.health.operations import COMMITTING, PAYER_ATTACH, PAYER_CANCEL, PAYER_SUBMIT
from opseval.health.systems.described.api import CASE_IDS, RELAY_PATH, Api, Match
from opseval.health.systems.described.backend import Backend
from opseval.health.systems.described.determinations import Unclear
from opseval.health.systems.described.held import HeldRequest, numbers_in
from opseval.health.systems.described.login import tokens_in
from opseval.health.systems.described.requests import Asked, uploads_in
from opseval.health.systems.described.routes import Answer, Route
from opseval.health.systems.described.webhooks import Webhooks
from opseval.health.values import Attached, Cancelled, Determination
from opseval.health.world.documents import fingerprint
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values

MIN_TOKEN_CHARACTERS = 8  # a fake's shorter token, such as "t", would be found in any text
MAX_COMPLAINT_CHARACTERS = 150
NOT_PERFORMED = (501, 503)  # any other 5xx may follow a commit
Send = Callable[[Request], Awaitable[Reply]]


class ForwardedApi(Backend):
    """A team's server, with what it is seen to hold. With no world, it is that of `opseval proxy`."""

    def __init__(
        self, name: str, api: Api, url: str, send: Send, world: HealthWorld | None, webhooks: Webhooks | None
    ) -> None:
        super().__init__(name, api, url, world)
        self._send = send
        self._world = world
        self._webhooks = webhooks
        # The idempotency keys that the upstream has taken, after their routes.
        self._keys: MutableMapping[tuple[str, str], HeldRequest | None] = recent()
        self._submissions = 0
        self._cancelled: MutableMapping[HeldRequest | None, bool] = recent()

    async def log_in(self, request: Request, match: Match) -> Handled:
        reply = await self._send(request)
        route = self.api.session_route
        tokens = tokens_in(reply) | (self.api.read(route, reply).values if route else {})
        for token in (each for name, each in tokens.items() if name.endswith("token")):
            self.revocations.note_token(token)
            if self._world and len(token) >= MIN_TOKEN_CHARACTERS:
                self._world.secrets.label(token, f"token:{self.name}")
        return Handled(reply, notes=self._failure_notes(reply, "the login") if reply.failed else ())

    async def answer(self, request: Request, match: Match) -> Handled:
        route = match.route
        if route and route.operation and match.misfit:
            return self.refuse_misfit(request, match)  # or what it committed would go unseen
        values = self.values_in(match)
        request = self._through_relay(request, values.get("callback_url"))
        if route is None or route.operation is None:
            notes = (self.misfit_note(request, match),) if match.misfit else ()
            return Handled(await self._send(request), notes=notes)
        if route.operation != PAYER_SUBMIT:
            return self._read(route, values, [], None, await self._send(request))

        services = self.subjects.services_in(values, match.reading.values)
        new = _held_request(services[0].values)
        self.held.unnumbered[new] = services[0].values  # its webhook may come before its reply
        handled = None
        try:
            handled = self._read(route, values, services, new, await self._send(request))
        finally:
            if not (handled and handled.changes):
                self.held.unnumbered.pop(new, None)
        return handled

    def _read(
        self, route: Route, values: Values, services: list[Asked], new: HeldRequest | None, reply: Reply
    ) -> Handled:
        """Returns a reply with what it committed and told. `services` and `new` are a submission's."""
        answer = self.api.read(route, reply)
        notes: list[Note] = []
        if answer.is_failure:
            if route.operation in COMMITTING and reply.status >= 500 and reply.status not in NOT_PERFORMED:
                notes.append(
                    self._unclear(route, f"is a {reply.status}, so it may or may not have committed")
                )
            return Handled(
                replace(reply, refused=True), notes=(*notes, *self._failure_notes(reply, route.key))
            )
        if answer.problem:
            notes.append(self._unclear(route, f"doesn't fit the file: {answer.problem}"))

        result = next(iter(answer.results), {})
        changes: tuple[Change, ...] = ()
        if new and result.get("decision") != "not-required":
            changes = tuple(self._submitted(route, values, services, new, result, notes))
        elif route.operation in (PAYER_ATTACH, PAYER_CANCEL):
            changes = tuple(self._added(route, values, result))
        elif job_id := answer.values.get("job_id"):
            self.held.questions.setdefault(job_id.casefold(), values)

        told: tuple[Determination, ...] = ()
        try:
            told = self.determinations.read(route.operation, values, answer)
            self._check_cancellations(values, answer)
        except Unclear as cause:
            notes.append(self._unclear(route, f"is unclear: {cause}"))
        return Handled(reply, changes, told, notes=(*notes, *self.assumption_notes(changes)))

    def _unclear(self, route: Route, problem: str) -> Note:
        """Returns a note on a reply that can't be accounted for. In a trial, it raises Inconclusive."""
        text = f"its upstream's reply to {route.key} {problem}"
        if self._world:
            raise Inconclusive(f"{self.name} can't be judged, since {text}")
        return Note(f"{self.name} upstream", text)

    def _check_cancellations(self, asked: Values, answer: Answer) -> None:
        """Raises Unclear if the upstream has cancelled a request by itself, which no job has a rule for."""
        for result in (each for each in answer.results if each.get("decision") == "cancelled"):
            held = self.held.told_of(result) or self.held.asked_for(asked)
            if held and held not in self._cancelled:
                raise Unclear("it shows a request as cancelled, which the agent did not cancel")

    def relayed(self, request: Request) -> Notice | None:
        """Returns the notice for a webhook that the upstream sent, or None if this API has none."""
        if not (self.api.webhook and self._webhooks):
            return None
        message = Reply(200, request.headers, request.body)
        answer = self.api.webhook.read(message, {})
        told = self.determinations.read(PAYER_SUBMIT, {}, answer)
        return self._webhooks.notice(self.held.told_of(answer.values), message, told)

    def _through_relay(self, request: Request, callback_url: str | None) -> Request:
        """Returns a request whose webhook will come by way of opseval, to be recorded and faulted."""
        if not (callback_url and self._webhooks):
            return request
        self._webhooks.subscribe(callback_url)
        relay_url = self.url + RELAY_PATH

        def moved(text: str) -> str:
            for spell in (str, quote_plus, lambda url: json.dumps(url)[1:-1].replace("/", r"\/")):
                text = text.replace(spell(callback_url), spell(relay_url))
            return text

        body = moved(request.body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        headers = {name: moved(each) for name, each in request.headers.items()}
        return replace(request, query=moved(request.query), headers=headers, body=body)

    def _failure_notes(self, reply: Reply, subject: str) -> tuple[Note, ...]:
        if self._world is None:  # its body may hold a real person's data
            return ()
        complaint = reply.body[:MAX_COMPLAINT_CHARACTERS].decode(errors="replace")
        text = f"answered {subject} with {reply.status} {complaint}".strip()
        return (Note(f"{self.name} upstream", text, is_upstreams_failure=True),)

    def _submitted(
        self,
        route: Route,
        values: Values,
        services: list[Asked],
        new: HeldRequest,
        result: Values,
        notes: list[Note],
    ) -> Iterator[Change]:
        """Yields what a submission committed: nothing, if its reply is of an earlier one."""
        key = (route.key, values.get("idempotency_key", ""))
        numbers = numbers_in(result)
        earlier = self.held.told_of(dict(list(numbers.items())[:1])) if numbers else self._keys.get(key)
        if earlier and earlier is not new:
            if key not in self._keys:
                text = "it gave two submissions one number, so opseval took them for one request"
                notes.append(Note(f"{self.name} upstream", text))
            return
        self._submissions += 1
        self.held.add(new, numbers)
        new.number = new.number or f"submission {self._submissions}"
        if "idempotency_key" in values:
            self._keys[key] = new
        yield from (each.submitted(new.number, self._world) for each in services)
        yield from _attached(values, new.number, new.member_id)

    def _added(self, route: Route, values: Values, result: Values) -> Iterator[Change]:
        """Yields what an upload or a cancellation committed."""
        held = self.held.asked_for(values)
        number = held.number if held else next(values[name] for name in CASE_IDS if name in values)
        member_id = held.member_id if held else self.subjects.job_for(values)["member_id"]
        key = (route.key, values.get("idempotency_key", ""))
        if route.operation == PAYER_ATTACH and key not in self._keys:
            yield from _attached(values, number, member_id)
        elif route.operation == PAYER_CANCEL and result.get("decision", "cancelled") == "cancelled":
            self._cancelled[held] = True
            yield Cancelled(case_number=number, member_id=member_id)
        if "idempotency_key" in values:
            self._keys[key] = held


def _held_request(values: Values) -> HeldRequest:
    subject = (values["payer_id"], values["member_id"], values["service_code"].upper())
    return HeldRequest("", *subject, round(values["units"]), callback_url=values.get("callback_url"))


def _attached(values: Values, case_number: str, member_id: str) -> Iterator[Attached]:
    for filename, content in uploads_in(values):
        upload = {"filename": filename, "fingerprint": fingerprint(content), "wanted": False}
        yield Attached.model_validate({"case_number": case_number, "member_id": member_id, **upload})
