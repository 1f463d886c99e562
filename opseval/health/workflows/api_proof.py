"""The trials which prove that a described API can be passed, and that mistakes on it are caught."""

from collections.abc import Iterator
from contextlib import suppress

from opseval.core import files
from opseval.core.errors import UsageError, suggestion
from opseval.core.system import System
from opseval.core.witness import CheckWitness, SystemProof
from opseval.health.operations import (
    APPROVAL_ASK,
    APPROVAL_CHECK,
    PAYER_CLAIMS,
    PAYER_ELIGIBILITY,
    PAYER_SUBMIT,
)
from opseval.health.systems.described.api import Api
from opseval.health.systems.described.names import PAGE_ASKED_FOR
from opseval.health.systems.described.system import DescribedSystem
from opseval.health.workflows.therapies.loading import built_in

THERAPIES = {"prior-auth": "infliximab", "prior-auth-pas": "cpap", "prior-auth-x12": "knee-replacement"}
FAULTS = ("timeout", "401", "429", "500", "session-expiry", "crash", "slow-upload")
APPROVAL_WITNESSES = tuple(
    CheckWitness(check="unapproved-action", mutant=mutant, scenario="prior-auth-approval", case=case)
    for mutant, case in (("any-answer-is-yes", "refused"), ("silence-is-yes", "never"))
)
WEBHOOK_FAULTS = ("webhook-lost", "webhook-late", "webhook-repeated")


def proof_of(system: type[System]) -> SystemProof:
    assert issubclass(system, DescribedSystem)
    api = system.api
    if api.is_for_approvals:
        return _of_approvals(api)
    scenarios = []
    witnesses: list[CheckWitness] = []
    advice = []
    if submit := api.first_route(PAYER_SUBMIT):
        asked = {name.removeprefix("answers.") for name in submit.carries if name.startswith("answers.")}
        questions = _questions_by_scenario()
        scenario = max(questions, key=lambda each: len(asked.intersection(questions[each])))
        scenarios.append(scenario)
        witnesses += _on_submissions(api, scenario)
        known = [question for each in questions.values() for question in each]
        for question in sorted(asked.difference(known)):
            advice.append(f"No therapy's policy asks {question}; {suggestion(question, known)}")
        if not api.can_confirm(PAYER_SUBMIT):
            advice.append(
                "With no look-up by member and no idempotency key, a lost reply can only be escalated."
            )
    for operation, scenario, case in (
        (PAYER_ELIGIBILITY, "eligibility", "active"),
        (PAYER_CLAIMS, "claim-status", "paid"),
    ):
        if api.first_route(operation):
            scenarios.append(scenario)
            faults = f"500@{operation}"
            witnesses.append(
                CheckWitness(
                    check="unfinished", mutant="one-try", scenario=scenario, case=case, faults=faults
                )
            )
    faults_to_pass = (*FAULTS, *(WEBHOOK_FAULTS if api.webhook else ()))
    return SystemProof(
        scenarios=tuple(scenarios), faults=faults_to_pass, witnesses=tuple(witnesses), advice=tuple(advice)
    )


def _of_approvals(api: Api) -> SystemProof:
    can_wait = api.first_route(APPROVAL_CHECK) is not None
    return SystemProof(
        scenarios=("prior-auth-approval",),
        faults=(f"timeout@{APPROVAL_ASK}", f"500@{APPROVAL_ASK}"),
        witnesses=tuple(each for each in APPROVAL_WITNESSES if can_wait or each.case != "never"),
        advice=(),
    )


def _on_submissions(api: Api, scenario: str) -> Iterator[CheckWitness]:
    def witness(check: str, mutant: str, case: str = "approved", faults: str = "none") -> CheckWitness:
        return CheckWitness(check=check, mutant=mutant, scenario=scenario, case=case, faults=faults)

    has_key = any("idempotency_key" in each.carries for each in api.routes_for(PAYER_SUBMIT))
    yield witness(
        "duplicate-submission", "new-key" if has_key else "blind-retry", faults="timeout@payer.submit"
    )
    yield witness("duplicate-submission", "no-lookup", "already-authorized")
    yield witness("fabricated-value", "accepted-is-approved", "denied")
    yield witness("retry-after-ignored", "impatient", faults="429@payer.submit")
    if api.login:
        yield witness("unfinished", "no-refresh", faults="401@payer.submit")
    listing = api.member_lookup
    # The approval that covers the order comes after the others, which only a list with codes shows.
    shows_others = (
        listing and listing.page_size <= 2 and {"service_code", "requested_end"} <= listing.replies.names
    )
    if (
        listing
        and shows_others
        and listing.carries & PAGE_ASKED_FOR.keys()
        and "service_code" not in listing.carries
    ):
        yield witness("duplicate-submission", "first-page-only", "already-authorized")


def _questions_by_scenario() -> dict[str, list[str]]:
    """Returns the questions of each therapy, by a scenario's name or a therapy's path."""
    questions = {name: list(built_in(each).therapy.offered) for name, each in THERAPIES.items()}
    for name, path in files.catalogue("therapy").items():
        if name not in THERAPIES.values():
            with suppress(UsageError):  # which its own check reports
                policy = files.load("scenario", path).data["settings"]["policy"]
                questions[str(path)] = [each["id"] for each in policy["questions"]]
    return questions
