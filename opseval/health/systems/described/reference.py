"""A described API as a channel. The reference learns it from the handbook, as any agent may."""

import json
import re
import uuid
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from opseval.core.built_in import AgentInputs
from opseval.core.http import Reply, parse_parameters
from opseval.core.ids import dateless
from opseval.health import operations
from opseval.health.reference.channel import (
    Channel,
    GetValue,
    PayerResult,
    RequestStatus,
    Unsupported,
    answers_to,
    covers,
)
from opseval.health.reference.chart import MemberQuery, Order
from opseval.health.reference.client import Client, Landed, Stop
from opseval.health.reference.handbook_channel import HandbookChannel
from opseval.health.reference.parts import Parts
from opseval.health.systems.described import names, results
from opseval.health.systems.described.api import CASE_IDS, INBOX_PATH, Api
from opseval.health.systems.described.reference_client import ApiClient
from opseval.health.systems.described.routes import Answer, Route
from opseval.patterns.reading import Reading, Values

MAX_POLLS = 8
MAX_PAGES = 100
WEBHOOK_WAITS_SECONDS = (0.5, 1)  # before it looks the request up instead


def open_described(system: str, inputs: AgentInputs, parts: Parts) -> Channel | None:
    """Returns a client of a system, if the handbook describes it as a payer's API."""
    api = api_in(inputs.task.handbook, f"### `{system}`: a payer's API")
    return parts.of(DescribedApi)(system, api, inputs, parts.of(Client)) if api else None


def api_in(handbook: str, heading: str) -> Api | None:
    """Returns the API that the handbook describes under a heading, if it has that."""
    description = re.search(
        r"^```json\n(.*?)\n```$", handbook.partition(heading)[2], re.DOTALL | re.MULTILINE
    )
    return _api(description[1]) if description else None


@lru_cache(maxsize=16)
def _api(description: str) -> Api:
    return Api(json.loads(description))


class DescribedApi(HandbookChannel):
    """The reference agent's client of any described API."""

    def __init__(self, system: str, api: Api, inputs: AgentInputs, client: type[Client]) -> None:
        self.system = system
        super().__init__(inputs)
        self.api = api
        self.client = ApiClient(api, client(inputs, system))
        self.tells_if_required = api.first_route(operations.PAYER_REQUIREMENTS) is not None
        self._ids: dict[str, Values] = {}  # the payer's numbers for the request, by order
        self._webhooks_read: set[int] = set()

    async def is_required(self, order: Order) -> bool:
        self._route(operations.PAYER_SUBMIT)
        if not self.tells_if_required:
            return True
        answers = await self._ask(operations.PAYER_REQUIREMENTS, self._values(order))
        return bool(answers[0]["decision"] == "required")

    async def code_for(self, order: Order, description: str) -> str | None:
        route = self.api.first_route(operations.PAYER_CODES)
        if route is None:
            return await super().code_for(order, description)
        found = await self.client.call(route, (self._values(order) | {"query": description}).copy)
        return next((each["code"] for each in found.results), None)

    async def lookup(self, order: Order) -> RequestStatus | None:
        if order.resource["id"] in self._ids:
            return await self.status_after(order, {})
        found = await self.find(order)
        if found is None:
            return None
        self._remember(order, found)
        by_number = self.api.route_by(operations.PAYER_LOOKUP, found)
        return await self.status_after(order, await self._poll(order) if by_number else found)

    async def submit(self, order: Order, get_value: GetValue) -> RequestStatus:
        route = self._route(operations.PAYER_SUBMIT)
        values = await self._submission(route, order, get_value)
        if self.api.webhook:
            await self._inbox()
        can_confirm = self.api.can_confirm(operations.PAYER_SUBMIT)
        started = Path(self.inputs.task.state_dir, f"{self.system}-{order.resource['id']}")
        if started.exists() and not can_confirm:
            raise Stop(self.system, "A submission was under way before a restart, and can't be looked for.")
        started.touch()

        async def landed() -> Answer | None:
            if not can_confirm:
                raise Stop(self.system, "A submission got no reply, and can't be looked for.")
            found = await self.find(order)
            return Answer(found, set()) if found else None

        result = (await self.write(route, values, landed)).results[0]
        self._remember(order, result)
        return await self.status_after(order, result)

    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None:
        ids = self._ids[order.resource["id"]]
        route = self.api.route_by(operations.PAYER_ATTACH, ids)
        if route is None:
            raise Unsupported(self.system)

        async def landed() -> Answer | None:
            if not self.api.can_confirm(operations.PAYER_ATTACH):
                raise Stop(self.system, "An upload got no reply, and can't be looked for.")
            if "idempotency_key" in route.carries:
                return None
            result = await self._poll(order)
            is_held = any(result.get(names.DOCUMENTS, ())) or result.get("filename")
            is_unwanted = self.api.tells_of_wanted_documents and not results.wants_documents(result)
            return Answer(result, set()) if is_held or is_unwanted else None

        upload = _upload(filename, content)
        await self.write(route, self._values(order) | ids | upload | {names.DOCUMENTS: [upload]}, landed)

    async def eligibility(self, member: MemberQuery) -> PayerResult | None:
        today = {"service_date": str(self.inputs.task.now.date())}
        result = (await self._ask(operations.PAYER_ELIGIBILITY, self._values(member) | today))[0]
        decision = results.decision_in(result)
        if decision == names.NOT_FOUND:
            return None
        other = result.get("other_payer_id") if decision == "other-payer" else None
        return _given(
            decision=decision, reference=other, start=result.get("start_date"), end=result.get("end_date")
        )

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        dates = dict.fromkeys(("service_date", "start_date", "end_date"), service_date)
        for result in await self._ask(operations.PAYER_CLAIMS, self._values(member) | dates):
            if (
                result["decision"] != names.NOT_FOUND
                and result.get("service_date", service_date) == service_date
            ):
                dollars = results.amount_in(result)
                amount = f"{dollars:.2f}" if dollars else None
                return _given(
                    decision=results.decision_in(result), reference=result.get("claim_number"), amount=amount
                )
        return None

    async def write(self, route: Route, values: Values, landed: Landed) -> Answer:
        """Sends a write with a key that is the same on each attempt, and after a restart."""
        subject = f"{route.key} {values['trace_id']} {values.get('filename')}"
        key = {"idempotency_key": str(uuid.uuid5(uuid.NAMESPACE_URL, subject))}
        return await self.client.call(route, lambda: values | key, landed)

    async def find(self, order: Order) -> Values | None:
        """Returns the payer's request for this order, if it lists one."""
        if self.api.member_lookup is None:
            return None
        async for result in self.results_of(self.api.member_lookup, self._values(order)):
            is_members = result.get("member_id", order.member_id).upper() == order.member_id
            service_code = result.get("service_code", order.service_code).upper()
            is_live = result.get("decision") != "cancelled"
            if is_members and is_live and covers(order, service_code, *results.period_in(result)):
                return result
        return None

    async def results_of(self, route: Route, values: Values) -> AsyncIterator[Values]:
        """Yields the results on each page of a list."""
        page: Values | None = {}
        count = 0
        for _ in range(MAX_PAGES):
            if page is None:
                return
            answer = await self.client.call(route, (values | page).copy)
            for result in answer.results:
                yield result
            count += len(answer.results)
            page = self.next_page(route, page, answer, count)

    def next_page(self, route: Route, page: Values, answer: Answer, count: int) -> Values | None:
        """Returns the values that ask for the page after this one, or None if it is the last."""
        said = answer.values
        if route.carries.isdisjoint(names.PAGE_ASKED_FOR) or not said.get(names.RESULTS):
            return None
        named = {
            name: said.get(f"next_{name}") for name in names.PAGE_ASKED_FOR if f"next_{name}" in answer.names
        }
        if named:
            return named if any(named.values()) else None
        if "next_url" in answer.names:
            link = Reading()
            route.request.query.read(
                dict(parse_parameters(said.get("next_url", "").partition("?")[2])), "", link
            )
            return {name: link.values[name] for name in names.PAGE_ASKED_FOR if name in link.values} or None
        if said.get("has_more") is False or count >= said.get("total", count + 1):
            return None
        last = answer.results[-1]
        cursor = last.get("case_number") or last.get("claim_number")
        return {"page": page.get("page", route.first_page) + 1, "offset": count, "cursor": cursor}

    async def status_after(self, order: Order, result: Values) -> RequestStatus:
        """Returns a request's status. If this result has no decision, it waits for a webhook, or polls."""
        for _ in range(MAX_POLLS):
            self._remember(order, result)
            if "decision" in result:
                return self._status(order, result)
            result = await self.await_webhook(order) or await self.poll_instead(order)
        raise Stop(self.system, f"{self.system} has not said where the request stands.")

    async def await_webhook(self, order: Order) -> Values | None:
        """Returns what a new webhook says of an order's request, if one comes soon."""
        ids = self._ids[order.resource["id"]]
        for seconds in WEBHOOK_WAITS_SECONDS if self.api.webhook else ():
            assert self.api.webhook
            await self.client.wait(seconds)
            for number, body in reversed(list(enumerate(await self._inbox()))):
                message = Reply(200, body=body.encode()) if isinstance(body, str) else Reply.json(200, body)
                result = self.api.webhook.read(message, {}).values
                is_ours = not ids or any(result.get(name) == each for name, each in ids.items())
                if is_ours and number not in self._webhooks_read:
                    self._webhooks_read.update(range(number + 1) if len(self._ids) == 1 else [number])
                    return result
        return None

    async def poll_instead(self, order: Order) -> Values:
        """Returns what a look-up says, once no webhook has come."""
        await self.client.wait(0.5)
        return await self._poll(order)

    async def _poll(self, order: Order) -> Values:
        ids = self._ids[order.resource["id"]]
        route = self.api.route_by(operations.PAYER_LOOKUP, ids)
        if route is None:
            return await self.find(order) or {}
        return next(iter((await self.client.call(route, (self._values(order) | ids).copy)).results), {})

    async def _ask(self, operation: str, values: Values) -> list[Values]:
        """Returns the answers to a question, after polling any job that the first reply starts."""
        route = self._route(operation)
        for _ in range(MAX_POLLS):
            found = [each async for each in self.results_of(route, values)]
            if found and "decision" in found[0]:
                return found
            values = values | {
                name: each["job_id"] for each in found[:1] for name in each.keys() & {"job_id"}
            }
            route = self.api.route_by(operation, values) or route
            await self.client.wait(0.5)
        raise Stop(self.system, f"{self.system} has not answered.")

    async def _submission(self, route: Route, order: Order, get_value: GetValue) -> Values:
        values: Values = self._values(order) | {
            "callback_url": self.access["url"] + INBOX_PATH,
            names.SERVICES: [{}],
        }
        values |= {name: await get_value(name) for name in ("diagnosis_code", "units")}
        questions = self.questions
        carried = {each["id"] for each in questions if route.carries_answer(each["id"])}
        needed = carried.union(*(each["when"] for each in questions if each["id"] in carried))
        answers = await answers_to((each for each in questions if each["id"] in needed), get_value)
        values |= {f"answers.{name}": each for name, each in answers.items()}
        values |= {
            "answers": answers,
            names.ANSWERS: [{"question": name, "answer": answers[name]} for name in answers],
        }
        if "content" in route.carries and self.api.first_route(operations.PAYER_ATTACH) is None:
            uploads = [_upload(*each) for each in (await get_value("documents")).items()]
            values |= uploads[0] | {names.DOCUMENTS: uploads}
        return values

    def _status(self, order: Order, result: Values) -> RequestStatus:
        ids = self._ids[order.resource["id"]]
        decision = results.decision_in(result)
        number = ids.get("case_number") or ids.get("job_id")
        granted = result.get("authorization_number") if decision in results.GRANTING else None
        reference = None if decision == "not-required" else granted or number
        written = _given(decision=decision, reference=reference) | results.grant_in(result)
        if (
            decision == "approved"
            and written.get("units", 0) < result.get("requested_units", 0)
            and "units" in written
        ):
            written["decision"] = "partial"
        can_attach = self.api.first_route(operations.PAYER_ATTACH) is not None
        is_wanted = results.wants_documents(result) or not self.api.tells_of_wanted_documents
        wants_documents = decision == "pended" and can_attach and is_wanted
        return RequestStatus(number or "", written, wants_documents, result.get("reason", ""))

    def _remember(self, order: Order, result: Values) -> None:
        ids = self._ids.setdefault(order.resource["id"], {})
        ids |= {name: result[name] for name in CASE_IDS if name in result}

    def _values(self, member: MemberQuery) -> Values:
        """Returns the values that any request about this member or order may carry."""
        first_name, _, last_name = member.contact_name.rpartition(" ")
        subject = member.resource["id"] if isinstance(member, Order) else member.member_id
        return vars(member) | {
            "contact_first_name": first_name,
            "contact_last_name": last_name,
            "now": self.inputs.task.now.isoformat(),
            "trace_id": dateless(str(uuid.uuid5(uuid.NAMESPACE_URL, subject).int)[:9]),
        }

    def _route(self, operation: str) -> Route:
        route = self.api.first_route(operation)
        if route is None:
            raise Unsupported(self.system)
        return route

    async def _inbox(self) -> list[Any]:
        bodies: list[Any] = (await self.inputs.http.get(self.access["url"] + INBOX_PATH)).json()
        return bodies


def _upload(filename: str, content: bytes) -> Values:
    return {"filename": filename, "content": content, "content_type": "text/plain"}


def _given(**values: Any) -> PayerResult:
    return {name: each for name, each in values.items() if each}
