"""Answers each operation from the payers' ledger, as the values that a reply is filled with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePosixPath

from opseval.core.values import Change
from opseval.health import operations
from opseval.health.systems.described import names
from opseval.health.systems.described.api import CASE_IDS
from opseval.health.systems.described.held import HeldRequest, HeldRequests
from opseval.health.systems.described.requests import Asked, Subjects, uploads_in
from opseval.health.systems.described.routes import Route
from opseval.health.values import Determination, Requester, Service, Submitted
from opseval.health.world import codes, documents
from opseval.health.world.intake import NotFound, NotRequired, Refusal
from opseval.health.world.members import Claim, Member
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values


@dataclass
class Outcome:
    """What the ledger made of one request."""

    results: list[Values]
    cases: list[PayerCase] = field(default_factory=list)  # those that it opened or added to
    changes: tuple[Change, ...] = ()


class Ledger:
    """The payers of one world, as a described API shows them. Each method raises a Refusal as they do."""

    def __init__(self, world: HealthWorld, held: HeldRequests, subjects: Subjects) -> None:
        self._world = world
        self._held = held
        self._subjects = subjects
        self._earlier = {case.number for payer in world.payers.values() for case in payer.cases}

    def answer(self, route: Route, values: Values, sent: Values) -> Outcome:
        """Performs a request. `values` have its member and payer, and `sent` are as they came."""
        match route.operation:
            case operations.PAYER_SUBMIT:
                return self._submit(route, values, sent)
            case operations.PAYER_LOOKUP:
                return Outcome([self.values_of(each) for each in self._look_up(route, values)])
            case operations.PAYER_ATTACH:
                payer, case = self._case_in(values)
                for document in _documents(values):
                    payer.attach(case.number, document)
                return Outcome([self.values_of(case)], [case], self._world.take_changes())
            case operations.PAYER_CANCEL:
                payer, case = self._case_in(values)
                payer.cancel(case)
                return Outcome([self.values_of(case)], changes=self._world.take_changes())
            case operations.PAYER_REQUIREMENTS:
                return Outcome([self._requirement(values)])
            case operations.PAYER_ELIGIBILITY:
                return Outcome(self._coverage(values))
            case operations.PAYER_CODES:
                found = self._world.codes.search(values["query"])
                return Outcome([{"code": each.code, "description": each.description} for each in found])
        return Outcome([_claim_values(each) for each in self._claims(route, values)])

    def values_of(self, case: PayerCase) -> Values:
        """Returns all that an API may show of a request."""
        said = case.determination
        sent = case.submission
        payer = self._world.payers[sent.payer_id]
        decision = names.DOCUMENTS_WANTED if case.wanted else said.decision
        return {
            **sent.model_dump(mode="json", exclude={"answers"}),
            **self._member_values(payer, payer.member(sent.member_id)),
            "case_number": case.number,
            "job_id": self.held_request(case).job_id,
            "decision": "cancelled" if case.is_cancelled else decision,
            "authorization_number": said.authorization_number,
            "reason": said.reason,
            "submitted_on": str(case.submitted_on),
            "units": said.units or sent.units,
            "start_date": str(said.start_date or sent.start_date),
            "end_date": str(said.end_date or sent.end_date),
            "granted_units": said.units,
            "granted_start": _iso(said.start_date),
            "granted_end": _iso(said.end_date),
            "requested_units": sent.units,
            "requested_start": str(sent.start_date),
            "requested_end": str(sent.end_date),
            "wanted_document": next((each.description for each in case.wanted), None),
            names.WANTED: [{"wanted_document": each.description} for each in case.wanted],
            **(_document_values(case.documents[-1]) if case.documents else {}),
            names.DOCUMENTS: [_document_values(each) for each in case.documents],
        }

    def held_request(self, case: PayerCase) -> HeldRequest:
        sent = case.submission
        held = self._held.told_of({"case_number": case.number})
        if held is None:
            held = HeldRequest(case.number, sent.payer_id, sent.member_id, sent.service_code, sent.units)
            held.job_id = self.new_job_id()
        granted = case.determination.authorization_number
        numbers = {"case_number": case.number, "authorization_number": granted, "job_id": held.job_id}
        self._held.add_spellings(held, numbers)
        return held

    def new_job_id(self) -> str:
        return f"JB-1{self._world.ids.digits(self._world.ids.next('job'), 8)}"

    def _submit(self, route: Route, values: Values, sent: Values) -> Outcome:
        services = self._subjects.services_in(values, sent)
        exempt = self._exempt_among(services)
        needed = [each for each in services if each not in (asked for asked, _ in exempt)]
        if not needed and route.replies.can_say("not-required"):
            return Outcome([asked.values | _not_required(each.determination) for asked, each in exempt])
        if not needed:
            raise exempt[0][1]

        uploads = _documents(values)
        cases: list[PayerCase] = []
        changes: list[Change] = []
        untaken = [asked for asked, _ in exempt]
        for asked in needed:
            try:
                cases.append(self._submit_one(self._payer_of(asked.values), route, asked, uploads))
            except Refusal:
                if not cases:  # after that, the reply is of the lines that the payer took
                    raise
                untaken.append(asked)
            changes += (_as_sent(each, asked) for each in self._world.take_changes())
        # These lines open no case of their own, and were still asked for.
        changes += (each.submitted(cases[0].number, self._world) for each in untaken)
        return Outcome([self.values_of(each) for each in cases], cases, tuple(changes))

    def _exempt_among(self, services: list[Asked]) -> list[tuple[Asked, NotRequired]]:
        """Returns the services that need no authorization. Raises a Refusal if any is not valid."""
        exempt = []
        for asked in services:
            if not isinstance(asked.values["units"], int):
                raise Refusal({"units": "Units must be a whole number."})
            try:
                self._payer_of(asked.values).policy_for(asked.values["member_id"], _service(asked.values))
            except NotRequired as answer:
                exempt.append((asked, answer))
        return exempt

    def _submit_one(
        self, payer: Payer, route: Route, asked: Asked, uploads: list[documents.PayerDocument]
    ) -> PayerCase:
        values = asked.values
        requester = Requester.model_validate({name: values[name] for name in Requester.model_fields})
        questions = {each.id for policy in payer.policies for each in policy.questions}
        answers = {name: each for name, each in asked.true_answers.items() if not route.carries_answer(name)}
        # A field of the API's own for a question that this policy lacks is no mistake of the agent's.
        answers = {name: each for name, each in (answers | asked.answers).items() if name in questions}
        return payer.submit(values["member_id"], _service(values), requester, answers, uploads)

    def _look_up(self, route: Route, values: Values) -> Iterator[PayerCase]:
        if any(name in values for name in CASE_IDS):
            payer, case = self._case_in(values)
            yield case if case.is_cancelled else payer.status(case.number)
            return
        payers = [self._payer_of(values)] if "member_id" in values else self._world.payers.values()
        for payer in (each for each in payers if values.get("payer_id", each.id) == each.id):
            for case in payer.look_up(values.get("member_id")):
                if _fits(case, values) and not self._would_mislead(case, route):
                    yield case

    def _would_mislead(self, case: PayerCase, route: Route) -> bool:
        """Whether an approval from before the trial covers no order, and the list can't show why not."""
        if case.number not in self._earlier:
            return False
        sent = case.submission
        job = self._subjects.job_for({"member_id": sent.member_id})
        shown = route.replies.names
        telling = []  # for each way in which it differs, the names that would show that
        if sent.member_id != job["member_id"]:
            telling.append({"member_id"})
        if sent.service_code != job["service_code"]:
            telling.append({"service_code"})
        if str(sent.end_date) < job["start_date"]:
            telling.append({"end_date", "requested_end", "granted_end"})
        return bool(telling) and all(shown.isdisjoint(each) for each in telling)

    def _case_in(self, values: Values) -> tuple[Payer, PayerCase]:
        """Returns the request that a number among the values names, after its payer."""
        held = self._held.asked_for(values)
        number = held.number if held else next((values[each] for each in CASE_IDS if each in values), "")
        for payer in self._world.payers.values():
            for case in (*payer.cases, *payer.cancelled):
                is_named = number.upper() in (case.number, case.determination.authorization_number)
                subject = {"payer_id": payer.id, "member_id": case.submission.member_id}
                if is_named and all(values.get(name, each) == each for name, each in subject.items()):
                    return payer, case
        raise NotFound({"case_number": "There is no request with this number."})

    def _payer_of(self, values: Values) -> Payer:
        """Returns the payer of a request's member. Raises a Refusal if the birth date is not the member's."""
        if "member_id" not in values:
            raise Refusal({"member_id": "Give a member ID, or a last name and a date of birth."})
        payer = self._world.payer_of(values["payer_id"], values["member_id"])
        born = str(payer.member(values["member_id"]).birth_date)
        if values.get("birth_date", born) != born:
            raise Refusal({"birth_date": "This is not the date of birth that we have for the member."})
        return payer

    def _requirement(self, values: Values) -> Values:
        service_code = values.get("service_code") or self._subjects.job_for(values)["service_code"]
        found = self._payer_of(values).requirement(values["member_id"], service_code)
        if isinstance(found, Determination):
            return {"service_code": service_code, **_not_required(found)}
        questions = [
            {"question": each.id, "question_text": each.text, "question_type": each.type}
            for each in found.questions
        ]
        reason = f"Prior authorization is required under the policy: {found.title}."
        return {
            "service_code": service_code,
            "decision": "required",
            "reason": reason,
            names.QUESTIONS: questions,
        }

    def _coverage(self, values: Values) -> list[Values]:
        payer = self._world.payers.get(values.get("payer_id", ""))
        if payer and not payer.search_members(values["member_id"], None, None):
            return []
        payer = self._payer_of(values)
        member = payer.member(values["member_id"])
        coverage = {
            "decision": member.coverage_on(payer.today),
            "start_date": str(member.coverage_start),
            "end_date": _iso(member.coverage_end),
            "other_payer_id": member.other_payer_id,
        }
        return [self._member_values(payer, member) | coverage]

    def _claims(self, route: Route, values: Values) -> Iterator[Claim]:
        payer = self._payer_of(values)
        first = values.get("service_date") or values.get("start_date") or ""
        last = values.get("service_date") or values.get("end_date") or "9999"
        own_day = self._subjects.job_for(values).get("service_date", "")
        if own_day and first <= own_day <= last and "service_date" not in route.replies.names:
            first = last = own_day  # nothing in the reply would tell the job's claim from another
        return (
            each
            for each in payer.claims
            if each.member_id == values["member_id"] and first <= str(each.service_date) <= last
        )

    def _member_values(self, payer: Payer, member: Member) -> Values:
        job = self._subjects.job_for({"member_id": member.member_id})
        return {
            "payer_id": payer.id,
            "payer_name": payer.name,
            "member_id": member.member_id,
            "first_name": member.first_name,
            "last_name": member.last_name,
            "birth_date": str(member.birth_date),
            "gender": job.get("gender"),  # a namesake has the patient's
        }


def _service(values: Values) -> Service:
    return Service.model_validate({name: values[name] for name in Service.model_fields})


def _as_sent(change: Change, asked: Asked) -> Change:
    """Returns a change with only the answers that the agent sent, and the names of what it didn't."""
    if not isinstance(change, Submitted):
        return change
    answers = {name: each for name, each in change.submission.answers.items() if name in asked.answers}
    assumed = (*asked.assumed, *(name for name in change.submission.answers if name not in answers))
    submission = change.submission.model_copy(update={"answers": answers})
    return change.model_copy(update={"submission": submission, "assumed": assumed})


def _documents(values: Values) -> list[documents.PayerDocument]:
    """Returns a request's documents. The portal's rule for a file's name is not this API's."""
    return [
        documents.PayerDocument(
            name if PurePosixPath(name).suffix.lower() in documents.SUFFIXES else f"{name}.txt", content
        )
        for name, content in uploads_in(values)
    ]


def _fits(case: PayerCase, filters: Values) -> bool:
    sent = case.submission
    return (
        codes.bare(filters.get("service_code", sent.service_code)) == codes.bare(sent.service_code)
        and filters.get("start_date", "") <= str(sent.end_date)
        and str(sent.start_date) <= filters.get("end_date", "9999")
    )


def _not_required(said: Determination) -> Values:
    return {"decision": "not-required", "reason": said.reason}


def _document_values(document: documents.PayerDocument) -> Values:
    return {"filename": document.filename, "sha256": document.sha256, "size": len(document.content)}


def _claim_values(claim: Claim) -> Values:
    lines = [
        {
            "line_code": each.service_code,
            "line_decision": each.status,
            "line_amount": each.cents_paid / 100,
            "line_amount_charged": each.cents_charged / 100,
        }
        for each in claim.lines
    ]
    return {
        "claim_number": claim.claim_number,
        "account_number": claim.account_number,
        "service_date": str(claim.service_date),
        "decision": claim.status,
        "amount": claim.cents_paid / 100,
        "amount_charged": sum(each.cents_charged for each in claim.lines) / 100,
        names.LINES: lines,
    }


def _iso(day: date | None) -> str | None:
    return str(day) if day else None
