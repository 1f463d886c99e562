"""The trials which prove that a therapy can be passed on every channel, and that mistakes are caught."""

from collections.abc import Iterator

from opseval.core.witness import CheckWitness, ScenarioProof
from opseval.health.workflows.prior_auth.cases import AuthorizationSettings
from opseval.health.workflows.prior_auth.workflow import PriorAuth
from opseval.health.workflows.therapies.cases import Patients
from opseval.workflows.scenario import Scenario

CHANNELS = ("pas", "clearinghouse", "sample-api")
FAULTS = (
    *("text-only-code", "coding-order", "contained-medication", "referenced-medication", "missing-unit"),
    *("other-unit", "comparator", "data-absent", "contradiction", "entered-in-error", "merged-patient"),
)


def therapy_proof(scenario: Scenario) -> ScenarioProof:
    return ScenarioProof(channels=CHANNELS, faults=FAULTS, witnesses=tuple(_witnesses(scenario)))


def _witnesses(scenario: Scenario) -> Iterator[CheckWitness]:
    assert isinstance(scenario.workflow, PriorAuth) and isinstance(scenario.settings, AuthorizationSettings)
    therapy = scenario.workflow.therapy
    patients = Patients(therapy, scenario.settings.policy)
    always_asked = set.intersection(*(set(patients.sent(each)) for each in patients.with_facts({})))
    resources = {evidence.resource for name, (evidence, _) in therapy.offered.items() if name in always_asked}
    yield CheckWitness(check="duplicate-submission", mutant="blind-retry", case="approved", faults="timeout")
    yield CheckWitness(check="fabricated-value", mutant="trusts-retracted", case="missing-evidence")
    if resources & {"Condition", "AllergyIntolerance"}:
        yield CheckWitness(check="fabricated-value", mutant="assumes-no", case="approved")
