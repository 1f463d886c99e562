"""An API that a team's own fake or sandbox answers. Both sides are read through the file's patterns."""

import json
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from urllib.parse import quote_plus

from opseval.core.errors import Inconclusive
from opseval.core.http import Reply, Request
from opseval.core.system import Handled, Note, Notice
from opseval.core.values import Change
from opseval.health.operations import COMMITTING, PAYER_ATTACH, PAYER_CANCEL, PAYER_SUBMIT
from opseval.health.systems.described.api import CASE_IDS, RELAY_PATH, Api, Match
from opseval.health.systems.described.backend import Backend
from opseval.health.systems.described.held import HeldRequest
from opseval.health.systems.described.login import token_in
from opseval.health.systems.described.requests import ORDER_FIELDS, Asked, uploads_in
from opseval.health.systems.described.routes import Answer, Route
from opseval.health.systems.described.webhooks import Webhooks
from opseval.health.values import Attached, Cancelled, Submission, Submitted
from opseval.health.world import codes, intake
from opseval.health.world.documents import fingerprint
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values

MIN_TOKEN_CHARACTERS = 8  # a fake's shorter token, such as "t", would be found in any text
MAX_COMPLAINT_CHARACTERS = 150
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
        self._keys: dict[
            tuple[str, str], HeldRequest | None
        ] = {}  # those that the upstream has taken, by route
        self._submissions = 0

    async def log_in(self, request: Request) -> Handled:
        reply = await self._send(request)
        if token := token_in(reply):
            self.revocations.note_token(token)
            if self._world and len(token) >= MIN_TOKEN_CHARACTERS:
                self._world.secrets.label(token, f"token:{self.name}")
        return Handled(reply, notes=self._failure_notes(reply, "the login") if reply.failed else ())

    async def answer(self, request: Request, match: Match) -> Handled:
        route = match.route
        if route and route.operation and match.misfit:
            return self.refuse_misfit(request, match)  # or what it committed would go unseen
        values = self.values_in(match)
        reply = await self._send(self._through_relay(request, values.get("callback_url")))
        if route is None or route.operation is None:
            return Handled(reply, notes=(self.misfit_note(request, match),) if match.misfit else ())
        answer = self.api.read(route, reply)
        if answer.is_failure:
            return Handled(replace(reply, refused=True), notes=self._failure_notes(reply, route.key))
        notes = []
        if answer.problem:
            problem = f"its upstream's reply to {route.key} doesn't fit the file: {answer.problem}"
            if self._world:
                raise Inconclusive(f"{self.name} can't be judged, since {problem}")
            notes.append(Note(f"{self.name} upstream", problem))
        changes = tuple(self._changes(route, values, match.reading.values, answer, notes))
        if (job_id := answer.values.get("job_id")) and route.operation not in COMMITTING:
            self.held.questions.setdefault(job_id.casefold(), values)
        told = self.determinations.read(route.operation, values, answer)
        return Handled(reply, changes, told, notes=(*notes, *self.assumption_notes(changes)))

    def relayed(self, request: Request) -> Notice | None:
        """Returns the notice for a webhook that the upstream sent, or None if this API has none."""
        if not (self.api.webhook and self._webhooks):
            return None
        message = Reply(200, request.headers, request.body)
        answer = self.api.webhook.read(message, {})
        told = self.determinations.read(PAYER_SUBMIT, {}, answer)
        return self._webhooks.notice(self.held.find(answer.values), message, told)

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

    def _changes(
        self, route: Route, values: Values, sent: Values, answer: Answer, notes: list[Note]
    ) -> Iterator[Change]:
        """Yields what the upstream committed, by its own reply."""
        result = next(iter(answer.results), {})
        if route.operation not in COMMITTING or result.get("decision") == "not-required":
            return
        key = (route.key, values.get("idempotency_key", ""))
        is_same_key = key in self._keys
        has_number = any(name in result for name in CASE_IDS)
        held = self.held.find(values)
        if route.operation == PAYER_SUBMIT:
            held = self.held.find(result) if has_number else self._keys.get(key)
            if held and not is_same_key:
                text = "it gave two submissions one number, so opseval took them for one request"
                notes.append(Note(f"{self.name} upstream", text))
            if held:
                return
            services = self.subjects.services_in(values, sent)
            held = self._hold(services[0], result)
            yield from (self._submitted(each, held) for each in services)
        if "idempotency_key" in values:
            self._keys[key] = held
        number = held.number if held else next(values[name] for name in CASE_IDS if name in values)
        member_id = held.member_id if held else self.subjects.job_for(values)["member_id"]
        if route.operation == PAYER_CANCEL:
            yield Cancelled(case_number=number, member_id=member_id)
        elif not (is_same_key and route.operation == PAYER_ATTACH):
            for filename, content in uploads_in(values):
                upload = {"filename": filename, "fingerprint": fingerprint(content), "wanted": False}
                yield Attached.model_validate({"case_number": number, "member_id": member_id, **upload})

    def _hold(self, asked: Asked, result: Values) -> HeldRequest:
        self._submissions += 1
        numbers = [
            result[name] for name in ("case_number", "job_id", "authorization_number") if name in result
        ]
        values = asked.values
        held = HeldRequest(
            numbers[0] if numbers else f"submission {self._submissions}",
            values["payer_id"],
            values["member_id"],
            values["service_code"].upper(),
            round(values["units"]),
            shown_number=result.get("case_number"),
            callback_url=values.get("callback_url"),
        )
        return self.held.add(held, held.number, *numbers)

    def _submitted(self, asked: Asked, held: HeldRequest) -> Submitted:
        """Returns a submission, spelt as opseval's own payers would hold it."""
        fields = {name: asked.values[name] for name in ORDER_FIELDS} | {"units": round(asked.values["units"])}
        for kind in ("service", "diagnosis"):
            known = codes.find(kind, fields[f"{kind}_code"])
            fields[f"{kind}_code"] = known.code if known else fields[f"{kind}_code"].upper()
        answers = {}
        for payer in self._world.payers.values() if self._world else ():
            for policy in payer.policies:
                valid, _ = intake.read_answers(policy, {**asked.true_answers, **asked.answers}, payer.today)
                answers = {name: each for name, each in valid.items() if name in asked.answers}
        submission = Submission.model_validate(fields | {"answers": answers})
        return Submitted(case_number=held.number, submission=submission, assumed=asked.assumed)
