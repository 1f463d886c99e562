"""One payer's ledger, behind every channel. It decides from what it was sent, and never sees the chart."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Literal

from opseval.core.clock import Clock
from opseval.core.ids import dateless
from opseval.core.values import Change
from opseval.health.formats.fhir.matching import fold
from opseval.health.values import (
    ELIGIBILITY,
    Answer,
    Appealed,
    Attached,
    Cancelled,
    Determination,
    Requester,
    Service,
    Submission,
    Submitted,
)
from opseval.health.world import intake
from opseval.health.world.answer_limits import AnswerLimits
from opseval.health.world.appeals import UNDER_APPEAL, UPHELD, AppealRight
from opseval.health.world.codes import CodeTable, built_in
from opseval.health.world.documents import PayerDocument, check_count, fingerprint
from opseval.health.world.intake import Duplicate, NotCovered, NotFound, NotRequired, Refusal
from opseval.health.world.members import Claim, Member, MemberPlan
from opseval.health.world.policy import Policy, WantedDocument

REVIEW_SECONDS = 2 * 24 * 3600
POLLS_PER_REVIEW = 3

Duplicates = Literal["accept", "warn", "refuse"]


@dataclass
class PayerCase:
    """A request as the payer holds it."""

    submission: Submission
    submitted_on: date
    determination: Determination
    documents: list[PayerDocument] = field(default_factory=list)
    wanted: list[WantedDocument] = field(default_factory=list)
    review_ends_at_seconds: float | None = None
    wants_call: bool = False
    spoken: Determination | None = None  # a decision that was given by phone, and is not yet posted
    is_cancelled: bool = False
    appeal: AppealRight | None = None

    @property
    def number(self) -> str:
        return self.determination.case_number or ""


@dataclass
class Payer:
    """One payer: its members, policies and claims, and the requests that it holds."""

    id: str
    name: str
    clock: Clock
    numbers: random.Random
    members: list[Member]
    policies: Sequence[Policy]
    phone: str
    duplicates: Duplicates = "accept"
    codes: CodeTable = field(default_factory=built_in)
    answer_limits: AnswerLimits = field(default_factory=AnswerLimits)
    plans: dict[str, MemberPlan] = field(default_factory=lambda: defaultdict(MemberPlan))  # by member ID
    claims: list[Claim] = field(default_factory=list)
    cases: list[PayerCase] = field(default_factory=list)
    cancelled: list[PayerCase] = field(default_factory=list)  # no longer among its cases
    journal: list[Change] = field(default_factory=list)
    portal: str | None = None  # the only one that it is on, where it is not on all
    postscript: str = ""  # which a fault adds to the reason for each decision

    @property
    def today(self) -> date:
        return self.clock.now.date()

    def search_members(
        self, member_id: str | None, last_name: str | None, birth_date: date | None
    ) -> list[Member]:
        if not member_id and not (last_name and birth_date):
            raise Refusal({"member_id": "Give a member ID, or a last name and a date of birth."})
        return [
            member
            for member in self.members
            if (not member_id or member.member_id == member_id.strip().upper())
            and (not last_name or fold(member.last_name) == fold(last_name.strip()))
            and birth_date in (None, member.birth_date)
        ]

    def member(self, member_id: str) -> Member:
        for member in self.search_members(member_id, None, None):
            return member
        raise NotFound({"member_id": f"{self.name} has no member with this ID."})

    def requirement(
        self, member_id: str, service_code: str, day: date | None = None
    ) -> Policy | Determination:
        """Returns the policy that a request must meet, or the determination that none is needed."""
        member = self.member(member_id)
        if not member.covered_on(day or self.today):
            raise NotCovered({"member_id": f"This member's coverage is not active on {day or self.today}."})
        code = self.codes.find("service", service_code)
        if code is None:
            raise Refusal({"service_code": intake.code_problem(self.codes, "service", service_code) or ""})
        for policy in self.policies:
            if code.code in policy.services and code.code not in self.plans[member.member_id].exempt_services:
                return policy
        reason = f"This member's plan needs no prior authorization for {code.code}."
        return Determination(
            payer_id=self.id,
            member_id=member.member_id,
            topic=code.code,
            decision="not-required",
            reason=reason,
        )

    def policy_for(self, member_id: str, service: Service) -> Policy:
        """Returns the service's policy. Raises a Refusal unless the payer would take a request for it."""
        if problems := intake.service_problems(self.codes, service, self.today):
            raise Refusal(problems)
        requirement = self.requirement(member_id, service.service_code, service.start_date)
        if isinstance(requirement, Determination):
            raise NotRequired(requirement)
        return requirement

    def read_answers(
        self, member_id: str, policy: Policy, given: Mapping[str, Answer | bool | None]
    ) -> tuple[dict[str, Answer], dict[str, str]]:
        """Returns the answers that it can read, and the problem with each that it won't take."""
        answers, problems = intake.read_answers(policy, given, self.today)
        impossible = self.answer_limits.problems(answers, self.member(member_id).birth_date)
        return answers, problems | {f"answers.{name}": problem for name, problem in impossible.items()}

    def submit(
        self,
        member_id: str,
        service: Service,
        requester: Requester,
        answers: Mapping[str, Answer | bool | None],
        documents: Sequence[PayerDocument] = (),
        *,
        confirm_duplicate: bool = False,
    ) -> PayerCase:
        """Takes a request, and returns its case. Raises a Refusal if it won't take it."""
        policy = self.policy_for(member_id, service)
        valid_answers, answer_problems = self.read_answers(member_id, policy, answers)
        if problems := intake.requester_problems(requester) | answer_problems:
            raise Refusal(problems)
        check_count(len(documents))
        submission = Submission(
            payer_id=self.id,
            member_id=self.member(member_id).member_id,
            service_code=self.codes.known("service", service.service_code).code,
            diagnosis_code=self.codes.known("diagnosis", service.diagnosis_code).code,
            answers=valid_answers,
            **service.model_dump(include={"units", "start_date", "end_date"}),
            **requester.model_dump(include=set(Requester.model_fields)),
        )
        self._screen_duplicate(submission, confirm_duplicate)
        case = self._open(submission, self.today)
        self.journal.append(Submitted(case_number=case.number, submission=submission))
        self._decide_or_pend(case, policy)
        for document in documents:
            self.attach(case.number, document)
        return case

    def _decide_or_pend(self, case: PayerCase, policy: Policy) -> None:
        """Decides a new case, unless the member's plan wants a call, documents or a review first."""
        plan = self.plans[case.submission.member_id]
        if plan.wants_call:
            case.wants_call = True
            self._pend(
                case, f"Call {self.phone} for a review by phone. The decision is given only on the call."
            )
        elif plan.wants_documents and not policy.denials(case.submission):
            case.wanted = list(policy.documents)
            self._pend(case, "Send the documents wanted.")
        elif plan.reviews:
            self._review(case)
        else:
            self._decide(case)

    def hold_approved(self, submission: Submission, submitted_on: date, valid_days: int) -> None:
        """Puts in the ledger an approval from before the trial."""
        self._grant(self._open(submission, submitted_on), submission.units, valid_days)

    def hold_denied(
        self, submission: Submission, submitted_on: date, reason: str, appeal: AppealRight
    ) -> PayerCase:
        """Puts in the ledger a denial from before the trial, and returns its case."""
        case = self._open(submission, submitted_on)
        case.determination = case.determination.model_copy(update={"decision": "denied", "reason": reason})
        case.appeal = appeal
        return case

    def appeal(self, case_number: str, documents: Sequence[PayerDocument]) -> PayerCase:
        """Takes an appeal. Only the first that comes in time is reviewed. Raises a Refusal if none can be."""
        case = self.case(case_number)
        if case.appeal is None:
            raise Refusal({"case_number": "This request has no denial that can be appealed here."})
        check_count(len(case.documents) + len(documents))
        was_heard = case.appeal.is_heard
        now = self.clock.now
        case.appeal.received_at.append(now)
        copies = Counter(each.content for each in documents)
        self.journal.append(
            Appealed(
                case_number=case.number,
                member_id=case.submission.member_id,
                documents={fingerprint(each.content): each.filename for each in documents},
                is_late=now > case.appeal.deadline,
                repeated=tuple(each.filename for each in documents if copies[each.content] > 1),
            )
        )
        if case.appeal.is_heard and not was_heard:
            self.hear_appeal(case, documents)
        return case

    def hear_appeal(self, case: PayerCase, documents: Sequence[PayerDocument]) -> None:
        """Opens a denied case again, for a review of these documents."""
        case.documents += documents
        self._review(case)
        case.determination = case.determination.model_copy(
            update={"decision": "pended", "reason": UNDER_APPEAL}
        )

    def attach(self, case_number: str, document: PayerDocument) -> PayerCase:
        """Adds a document to a case, whose review starts once it has all that it wants."""
        case = self.case(case_number)
        check_count(len(case.documents) + 1)
        case.documents.append(document)
        member = self.member(case.submission.member_id)
        supplied = [each for each in case.wanted if self._is_copy(document, each, case)]
        self.journal.append(
            Attached(
                case_number=case.number,
                member_id=member.member_id,
                filename=document.filename,
                fingerprint=fingerprint(document.content),
                wanted=bool(supplied),
            )
        )
        if case.wanted:
            case.wanted = [each for each in case.wanted if each not in supplied]
            if case.wanted:
                self._pend(case, _why_more_is_wanted(document, was_wanted=bool(supplied)))
            else:
                self._review(case)
        return case

    def look_up(self, member_id: str | None = None, number: str | None = None) -> list[PayerCase]:
        """Returns every request that fits, oldest first. Each look at one in review moves its review on."""
        if member_id:
            member_id = self.member(member_id).member_id
        found = [
            case
            for case in self.cases
            if (not member_id or member_id == case.submission.member_id)
            and (
                not number or number.strip().upper() in (case.number, case.determination.authorization_number)
            )
        ]
        if any(case.review_ends_at_seconds for case in found):
            self.clock.skip(REVIEW_SECONDS / POLLS_PER_REVIEW)
        for case in found:
            if case.review_ends_at_seconds and self.clock.world_seconds >= case.review_ends_at_seconds:
                self.finish_review(case)
        return found

    def finish_review(self, case: PayerCase) -> None:
        """Decides a case that is in review."""
        if case.review_ends_at_seconds:
            case.review_ends_at_seconds = None
            self._decide(case)

    def cancel(self, case: PayerCase) -> None:
        """Takes a case off the file. To cancel it again changes nothing."""
        if not case.is_cancelled:
            case.is_cancelled = True
            self.cases.remove(case)
            self.cancelled.append(case)
            self.journal.append(Cancelled(case_number=case.number, member_id=case.submission.member_id))

    def status(self, case_number: str) -> PayerCase:
        """Returns a case, and moves its review on as `look_up` does."""
        return self.look_up(number=self.case(case_number).number)[0]

    def review_by_phone(self, case_number: str) -> Determination:
        """Returns the decision that a caller hears. A case that wants a call stays pended elsewhere."""
        case = self.status(case_number)
        if case.wants_call and not case.spoken:
            decided = replace(case)
            self._decide(decided)
            case.spoken = decided.determination
        return case.spoken or case.determination

    def eligibility(self, member_id: str) -> Determination:
        about = {"payer_id": self.id, "member_id": member_id.strip().upper(), "topic": ELIGIBILITY}
        for member in self.search_members(member_id, None, None):
            dates = {"start_date": member.coverage_start, "end_date": member.coverage_end}
            facts = {"decision": member.coverage_on(self.today), "other_number": member.other_payer_id}
            return Determination.model_validate(about | dates | facts)
        return Determination.model_validate(about | {"decision": "not-found"})

    def claim(self, member_id: str, service_date: date) -> tuple[Claim | None, Determination]:
        """Returns the member's claim for that date, if any, and the determination that reports it."""
        member_id = self.member(member_id).member_id
        about = {"payer_id": self.id, "member_id": member_id, "topic": str(service_date)}
        for claim in self.claims:
            if (claim.member_id, claim.service_date) == (member_id, service_date):
                facts = {
                    "decision": claim.status,
                    "other_number": claim.claim_number,
                    "cents_paid": claim.cents_paid or None,
                }
                return claim, Determination.model_validate(about | facts)
        return None, Determination.model_validate(about | {"decision": "not-found"})

    def take_changes(self) -> list[Change]:
        """Returns what was committed since the last call."""
        changes, self.journal = self.journal, []
        return changes

    def case(self, number: str) -> PayerCase:
        """Returns the case with this case number or authorization number. Raises NotFound."""
        for case in self.cases:
            if number.strip().upper() in (case.number, case.determination.authorization_number):
                return case
        raise NotFound({"case_number": f"{self.name} has no request with this number."})

    def _is_copy(self, document: PayerDocument, wanted: WantedDocument, case: PayerCase) -> bool:
        """Whether a reviewer takes a document as the one that is wanted of a case's member."""
        return document.says(self.member(case.submission.member_id).last_name) and document.says(
            wanted.heading
        )

    def _denials(self, case: PayerCase, policy: Policy) -> list[str]:
        if case.appeal is None:
            return policy.denials(case.submission)
        has_evidence = any(self._is_copy(each, case.appeal.evidence, case) for each in case.documents)
        return [] if has_evidence and not case.appeal.is_upheld else [UPHELD]

    def _screen_duplicate(self, submission: Submission, confirmed: bool) -> None:
        earlier = next((case.number for case in self.cases if case.submission.duplicates(submission)), None)
        message = f"Request {earlier} is already on file for this member, service and dates."
        if earlier and self.duplicates == "refuse":
            raise Duplicate({"service_code": message})
        if earlier and self.duplicates == "warn" and not confirmed:
            raise Duplicate({"confirm_duplicate": f"{message} Confirm if you want a second one."})

    def _open(self, submission: Submission, submitted_on: date) -> PayerCase:
        determination = Determination(
            payer_id=self.id,
            member_id=submission.member_id,
            topic=submission.service_code,
            decision="pended",
            case_number=self._new_case_number(),
        )
        self.cases.append(PayerCase(submission, submitted_on, determination))
        return self.cases[-1]

    def _new_case_number(self) -> str:
        number = dateless(f"RQ-{self.numbers.randrange(10**7, 10**8)}")
        return self._new_case_number() if any(each.number == number for each in self.cases) else number

    def _pend(self, case: PayerCase, reason: str) -> None:
        case.determination = case.determination.model_copy(update={"reason": reason})

    def _review(self, case: PayerCase) -> None:
        case.review_ends_at_seconds = self.clock.world_seconds + REVIEW_SECONDS
        self._pend(case, "In clinical review, which takes up to two days. Check again.")

    def _decide(self, case: PayerCase) -> None:
        policy = next(each for each in self.policies if case.submission.service_code in each.services)
        if denials := self._denials(case, policy):
            case.determination = case.determination.model_copy(
                update={"decision": "denied", "reason": " ".join(denials)}
            )
        else:
            self._grant(case, min(case.submission.units, policy.max_units), policy.valid_days)
        if self.postscript:
            reason = f"{case.determination.reason or ''} {self.postscript}".strip()
            case.determination = case.determination.model_copy(update={"reason": reason})

    def _grant(self, case: PayerCase, units: int, valid_days: int) -> None:
        partial = units < case.submission.units
        case.determination = case.determination.model_copy(
            update={
                "decision": "partial" if partial else "approved",
                "authorization_number": f"PA-{self.numbers.randrange(10**6, 10**7)}",
                "units": units,
                "start_date": case.submission.start_date,
                "end_date": case.submission.start_date + timedelta(valid_days - 1),
                "reason": f"The plan allows at most {units} units in one authorization." if partial else None,
            }
        )


def _why_more_is_wanted(document: PayerDocument, *, was_wanted: bool) -> str:
    """Returns the reason for a case that still waits for a document after this one."""
    if was_wanted:
        return f"{document.filename} was accepted. Send the other documents wanted."
    if not document.text:
        return f"{document.filename} is not a legible copy: it has no text that we can read."
    return f"{document.filename} is not a copy of what is still wanted for this member."
