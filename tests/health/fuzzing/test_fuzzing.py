"""No nearly valid request gets a 5xx or a malformed reply, spoils its trial, or takes undue CPU time."""

import json
import os
from collections import Counter, defaultdict
from random import Random

import pytest

from opseval.core.system import Undelivered
from tests.harness import scenario_named
from tests.health.fuzzing.fuzzer import fuzz, steps_of
from tests.health.fuzzing.replies import ACCEPTED, AT_ONCE, DEPTHS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "2"))
FIRST_ROUND = int(os.environ.get("FUZZ_FIRST_ROUND", "0"))
OWN_FORMS = {
    "line.yaml": [
        {"note": "[PA] status={decision} auth={authorization_number} units={granted_units} to {granted_end}"},
        {"task": {"status": "completed", "businessStatus": {"text": "{decision} {reference}"}}},
    ],
    "json.yaml": [
        {"note": {"pa": {"status": "{decision}", "units": "{granted_units}", "end": "{granted_end}"}}},
        {"order": {"extension": [{"url": "urn:clinic:auth", "valueString": "{decision}/{reference}"}]}},
    ],
}
# The systems to fuzz, the reference's requests to them, and the scenarios in which it sends those.
TARGETS = {
    "fhir-reads": ("fhir", "GET", "prior-auth prior-auth-pas claim-status registration"),
    "fhir-updates": ("fhir", "PUT", "prior-auth eligibility claim-status"),
    "fhir-creates": ("fhir", "POST", "prior-auth eligibility claim-status"),
    "own-forms": ("fhir", "POST PUT", "line.yaml json.yaml"),
    "x12": ("clearinghouse", "POST", "prior-auth-x12 eligibility claim-status"),
    "hl7": ("hl7", "MLLP", "registration"),
    "pas": ("pas", "POST", "prior-auth-pas"),
    "portal-api": ("portal", "GET POST", "prior-auth"),
    "portal-pages": ("portal", "POST", "prior-auth-portal"),
    "portal-queries": ("portal", "GET", "prior-auth-portal"),
    "phone": ("phone", "POST", "prior-auth-phone claims-by-phone.yaml"),
    "described": ("sample-api approvals", "GET POST", "prior-auth-api prior-auth-approval prior-auth-api"),
    "fax": ("fax", "GET POST", "referral appeal-fax prior-auth-fax"),
    "bookings": ("fhir", "POST PUT", "referral"),
    "second-portal": ("second-portal", "POST", "prior-auth-second-portal appeal"),
    "ehr": ("ehr", "GET POST", "prior-auth-ehr"),
    "logins": ("fhir pas portal sample-api", "LOGIN", "prior-auth-api prior-auth-portal prior-auth"),
}
# Faults that change what is stored or shown, and so read what the agent wrote.
FHIR_FAULTS = ("none", "none", "messy", "dropped-field", "stale-search", "version-conflict", "broad-search")


@pytest.fixture(autouse=True)
def _scenarios(project):
    for name, forms in OWN_FORMS.items():
        project(name, json.dumps({"extends": "prior-auth", "settings": {"writeback": forms}}))
    project("claims-by-phone.yaml", "extends: claim-status\nsystems: [fhir, phone]")


@pytest.fixture(autouse=True)
def _no_webhook_leaves(monkeypatch):
    """A mutant's callback URL could name any port of this machine."""

    async def refuse(_):
        raise Undelivered("the fuzzer sends no webhook")

    monkeypatch.setattr("opseval.health.systems.described.webhooks.fetch", refuse)


def steps_in(target, scenario, case):
    systems, actions, _ = TARGETS[target]
    steps = steps_of(scenario, case)
    return [each for each in steps if each.system in systems.split() and each.action in actions.split()]


def play(target, number):
    """Returns what one round finds. Its number decides all of it."""
    seed = f"{target} {number}"
    random = Random(seed)
    scenarios = TARGETS[target][2].split()
    scenario = scenarios[number % len(scenarios)]
    cases = list(scenario_named(scenario).cases)
    case = random.choice(cases) if number >= 2 else cases[0]
    if not steps_in(target, scenario, case):
        case = cases[0]
    step = random.choice(steps_in(target, scenario, case))
    faults = random.choice(FHIR_FAULTS) if step.system == "fhir" and scenario == "prior-auth" else "none"
    options = {"scenario": scenario, "case": case, "faults": faults}
    outcome = fuzz(seed, step, **options)
    # The first use of a parser imports it, so only what happens twice is a defect.
    return fuzz(seed, step, **options) if outcome.defects else outcome


@pytest.mark.parametrize("target", TARGETS)
def test_nearly_valid_requests(target):
    defects = []
    depths = defaultdict(Counter)
    for number in range(FIRST_ROUND, FIRST_ROUND + ROUNDS):
        outcome = play(target, number)
        defects += [f"{target}, round {number}: {each}" for each in outcome.defects]
        for kind, counts in outcome.depths.items():
            depths[kind] += counts
    for kind, counts in sorted(depths.items()):
        print(f"{kind}: " + ", ".join(f"{counts[each]} {each}" for each in DEPTHS))
    if defects:
        pytest.fail("\n".join(defects), pytrace=False)
    total = sum(depths.values(), Counter())
    if target != "logins" and ROUNDS > 1:  # most changes to a login make its credentials wrong
        assert total[ACCEPTED], "no mutant was accepted, so the scorer read none"
        assert total[AT_ONCE] < total.total() * 2 / 3, "most mutants stop at the first refusal"
