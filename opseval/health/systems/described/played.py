"""An API that opseval plays, from the payers' ledger."""

from dataclasses import replace

from opseval.core.http import Reply, Request
from opseval.core.system import Handled, Notice
from opseval.health.operations import APPROVAL_OPERATIONS, COMMITTING, PAYER_CODES, PAYER_LOOKUP, PAYER_SUBMIT
from opseval.health.systems.described import names
from opseval.health.systems.described.api import Api, Match
from opseval.health.systems.described.approvals import Approver
from opseval.health.systems.described.backend import Backend, field_name
from opseval.health.systems.described.ledger import Ledger, Outcome
from opseval.health.systems.described.login import Account
from opseval.health.systems.described.paging import page_of
from opseval.health.systems.described.routes import Route
from opseval.health.systems.described.webhooks import Webhooks
from opseval.health.world.intake import USE_LOOK_UP, Duplicate, NotFound, Refusal
from opseval.health.world.payer import PayerCase
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values

# A retry may have new ones of these, and still be the same request.
PER_ATTEMPT = ("trace_id", "now")


class PlayedApi(Backend):
    """The payers' ledger, behind the file's routes."""

    def __init__(
        self, name: str, api: Api, url: str, world: HealthWorld, account: Account, webhooks: Webhooks
    ) -> None:
        super().__init__(name, api, url, world)
        self._world = world
        self._account = account
        self._webhooks = webhooks
        self._ledger = Ledger(world, self.held, self.subjects)
        self._approver = Approver(self, world)
        self._by_key: dict[tuple[str, str], tuple[Values, Reply]] = {}  # by route and idempotency key
        self._polled: set[str] = set()  # the jobs that have said `processing` once

    async def log_in(self, request: Request, match: Match) -> Handled:
        route = self.api.session_route
        if route is None:
            return Handled(self._account.issue_token(request))
        if match.misfit:
            return self.refuse_misfit(request, match)
        session = self._account.open_session(match.reading.values)
        if session is None:
            return Handled(self.error(401, "The credential is wrong."))
        return Handled(route.replies.fill(None, match.reading.values | self.own_values() | session))

    async def answer(self, request: Request, match: Match) -> Handled:
        route = match.route
        if route is None:
            return self.refuse_misfit(request, match)
        if not self._account.lets_in(request):
            return Handled(self.error(401, "The credential is missing, wrong or expired."))
        if match.misfit:
            return self.refuse_misfit(request, match)
        values = self.values_in(match)
        self._webhooks.subscribe(values.get("callback_url"))
        if route.operation is None:
            return Handled(route.replies.fill(None, values | self.own_values()))
        if route.operation in APPROVAL_OPERATIONS:
            return self._approver.answer(route, values)
        try:
            handled = self._replayed(route, values) or self._perform(request, match, route, values)
        except Refusal as refusal:
            return Handled(self._refusal(refusal, match))
        told = self.determinations.read(route.operation, values, self.api.read(route, handled.reply))
        return replace(handled, determinations=told)

    def _replayed(self, route: Route, values: Values) -> Handled | None:
        """Returns the first reply to a request with this idempotency key, if there was one."""
        earlier = self._by_key.get((route.key, values.get("idempotency_key", "")))
        if earlier and earlier[0] != _lasting(values):
            raise Refusal({"idempotency_key": "This key was already used for a different request."})
        return Handled(earlier[1]) if earlier else None

    def _perform(self, request: Request, match: Match, route: Route, values: Values) -> Handled:
        if self._is_processing(route, values):
            return Handled(route.replies.fill(names.PROCESSING, values | self.own_values()))
        outcome = self._ledger.answer(route, values, match.reading.values)
        reply = self._reply(request, route, values, outcome)
        if "idempotency_key" in values and route.operation in COMMITTING:
            self._by_key[route.key, values["idempotency_key"]] = _lasting(values), reply
        is_told = route.replies.can_say("pended") or route.operation != PAYER_SUBMIT
        notices = (self._notice(case, values, is_pend_told=is_told) for case in outcome.cases)
        notes = self.assumption_notes(outcome.changes)
        return Handled(reply, outcome.changes, notes=notes, notices=tuple(filter(None, notices)))

    def _is_processing(self, route: Route, values: Values) -> bool:
        """Whether this is the first poll of a job, on a route that can say that it isn't done yet."""
        if "job_id" not in route.carries or "job_id" not in values:
            return False
        job_id = values["job_id"].casefold()
        if job_id not in self.held.questions and not self.held.asked_for(values):
            raise NotFound({"job_id": "There is no job with this id."})
        is_first = job_id not in self._polled
        self._polled.add(job_id)
        return is_first and names.PROCESSING in route.replies.by_outcome

    def _reply(self, request: Request, route: Route, values: Values, outcome: Outcome) -> Reply:
        results = outcome.results
        given = values | self.own_values()
        if route.operation == PAYER_CODES:
            return route.replies.fill(None, given | {names.RESULTS: results})
        is_about_cases = route.operation == PAYER_LOOKUP or route.operation in COMMITTING
        if not is_about_cases and "job_id" in route.replies.names - route.carries:
            given["job_id"] = self._ledger.new_job_id()
            for spelling in (given["job_id"].casefold(), given["job_id"].partition("-")[2]):
                self.held.questions[spelling] = values
            if not route.replies.gives_decisions:
                return route.replies.fill(None, given)
        if not results and not is_about_cases:
            return self._not_found(route, given)
        page = page_of(results, route, values, request, self.url)
        first: Values = next(iter(page[names.RESULTS]), {})
        is_one = len(results) == 1 or route.operation != PAYER_LOOKUP
        outcome_said = first.get("decision") if is_one and route is not self.api.member_lookup else None
        return route.replies.fill(outcome_said, given | first | page)

    def _not_found(self, route: Route, values: Values) -> Reply:
        """Returns the reply for a member or a claim that the payer lacks. By default it is a 404."""
        replies = route.replies
        if names.NOT_FOUND in replies.by_outcome or names.NOT_FOUND in replies.words.get("decision", ()):
            result = {"decision": names.NOT_FOUND}
            return replies.fill(names.NOT_FOUND, values | result | {names.RESULTS: [result]})
        body = replies.by_outcome[None].body
        if body and names.RESULTS in body.pattern.groups:
            return replies.fill(None, values | {"total": 0, "has_more": False})
        return self.error(404, "The payer has no record of this.", values, keeps_status=True)

    def _refusal(self, refusal: Refusal, match: Match) -> Reply:
        places = {each.name: field_name(each.place) for each in match.reading.fields}
        problems = [
            {"field": places.get(name, name), "message": text} for name, text in refusal.problems.items()
        ]
        if not self.api.routes_for(PAYER_CODES):
            problems = [each | {"message": each["message"].removesuffix(USE_LOOK_UP)} for each in problems]
        status = 422
        if isinstance(refusal, Duplicate):
            status = 409
        # An unknown payer is a wrong request. To call it not found would say that of the member.
        elif isinstance(refusal, NotFound) and "payer_id" not in refusal.problems:
            status = (
                404
                if refusal.problems.keys() & {"case_number", "job_id"} or match.operation == PAYER_LOOKUP
                else 422
            )
        message = " ".join(f"{each['field']}: {each['message']}" for each in problems)
        values = match.reading.values | {"field": problems[0]["field"], names.PROBLEMS: problems}
        return self.error(status, message, values)

    def _notice(self, case: PayerCase, values: Values, *, is_pend_told: bool) -> Notice | None:
        """Returns the webhook that a submission or an upload leads to, if the agent takes webhooks."""
        held = self._ledger.held_request(case)
        held.callback_url = values.get("callback_url") or held.callback_url
        webhook = self.api.webhook
        if webhook is None or not self._webhooks.has_receiver(held):
            return None
        # Polls move a review on, and an agent that waits for a webhook makes none.
        self._world.payers[held.payer_id].finish_review(case)
        if case.determination.decision == "pended" and (is_pend_told or not webhook.can_say("pended")):
            return None
        result = self._ledger.values_of(case)
        message = self._webhooks.signed(result["decision"], values | self.own_values() | result)
        told = self.determinations.read(PAYER_SUBMIT, {}, webhook.read(message, {}))
        return self._webhooks.notice(held, message, told)


def _lasting(values: Values) -> Values:
    return {name: each for name, each in values.items() if name not in PER_ATTEMPT}
