"""The trials which prove that a described API can be passed, and that mistakes on it are caught."""

from collections.abc import Iterator

from opseval.core.errors import suggestion
from opseval.core.system import System
from opseval.core.witness import CheckWitness, SystemProof
from opseval.health.operations import PAYER_CLAIMS, PAYER_ELIGIBILITY, PAYER_SUBMIT
from opseval.health.systems.described.api import Api
from opseval.health.systems.described.names import PAGE_ASKED_FOR
from opseval.health.systems.described.system import DescribedSystem
from opseval.health.workflows.prior_auth.infliximab import Infliximab
from opseval.health.workflows.prior_auth.services import Cpap, KneeReplacement

QUESTIONS_BY_SCENARIO = {
    "prior-auth": Infliximab.questions,
    "prior-auth-pas": Cpap.questions,
    "prior-auth-x12": KneeReplacement.questions,
}
FAULTS = ("timeout", "401", "429", "500", "session-expiry", "crash", "slow-upload")
WEBHOOK_FAULTS = ("webhook-lost", "webhook-late", "webhook-repeated")


def proof_of(system: type[System]) -> SystemProof:
    assert issubclass(system, DescribedSystem)
    api = system.api
    scenarios = []
    witnesses: list[CheckWitness] = []
    advice = []
    if submit := api.first_route(PAYER_SUBMIT):
        asked = {name.removeprefix("answers.") for name in submit.carries if name.startswith("answers.")}
        scenario = max(
            QUESTIONS_BY_SCENARIO, key=lambda each: len(asked.intersection(QUESTIONS_BY_SCENARIO[each]))
        )
        scenarios.append(scenario)
        witnesses += _on_submissions(api, scenario)
        known = [question for each in QUESTIONS_BY_SCENARIO.values() for question in each]
        for question in sorted(asked.difference(known)):
            advice.append(f"No built-in policy asks {question}; {suggestion(question, known)}")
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
