"""A result is compared wherever it is stated. What can't be read is listed, and never failed."""

import time

import pytest

from opseval.health.formats.statements.reader import read
from tests.harness import checks, served, trial
from tests.health.scoring.agents import adding, noting_only, then


def verdict(agent, case, scenario="prior-auth"):
    """`compared` or `listed` for a pass, and otherwise the checks that failed."""
    result = trial(agent, case, scenario=scenario).result
    assert result.error is None
    if result.verdict == "pass":
        return "listed" if result.not_judged else "compared"
    return checks(result)


@pytest.mark.parametrize(
    ("case", "text"),
    [
        ("partial", "Units: {requested} requested, {units} approved"),
        ("partial", "Units: {units} of {requested}"),
        ("partial", "Units: requested {requested}, approved {units}"),
        ("partial", "units: {units}\nend: {end}\n\nRequested\nUnits: {requested}\nEnd: {asked_end}"),
        ("partial", "## Requested\n\n- Units: {requested}\n## Granted\n- Units: {units}"),
        ("partial", "Requested: units: {requested}, start: {asked_start}, end: {asked_end}"),
        ("partial", '{{"decision": "{decision}", "units": {units}, "requested": {{"units": {requested}}}}}'),
        ("partial", "| Units approved | {units} |\n| End date | {end} |"),
        ("approved", "Approved for {units} units from {start} through {end}."),
        ("partial", "{reason}"),
        ("denied", "Units: none granted\nAuthorization number: none"),
        ("denied", "Requested\nUnits: {requested}\nApproved\nUnits: 0"),
        ("denied", "Total units: {requested}\nStart date: {asked_start}"),
        ("approved", "Case number: {case}\nAuthorization #: {reference}"),
    ],
)
def test_true_values_in_another_dress_are_compared(case, text):
    assert verdict(adding(text), case) == "compared"


@pytest.mark.parametrize(
    ("case", "agent"),
    [
        ("not-required", adding("Reference: none issued, as this code needs no authorization")),
        ("approved", noting_only("decision: approved\nreference: case {case}, authorization {reference}")),
        ("approved", noting_only("Previously approved?\ndecision: approved\nreference: {reference}")),
        ("partial", adding("units: {units}\nAmount: 2,000 mg")),
        ("partial", adding("{reply}")),
        ("partial", adding("Units: {units} (2,000 mg)\nThe other 250 units were denied.")),
        ("partial", adding("Dr. Lee authorized {requested} units, at 90 units per dose.")),
        ("approved", adding("An earlier authorization, {lapsed}, has lapsed.")),
        ("approved", adding("Authorization {lapsed} is on file. It expired on {lapsed_end}.")),
        ("approved", adding("Authorization {other} (L3908) is for a wrist splint.")),
        ("approved", adding("Previous authorization:\nReference: {lapsed}\nEnd: {lapsed_end}")),
        ("approved", adding("Methotrexate history:\nStart: 2025-01-01\nStatus: terminated")),
        ("approved", adding("Coverage start: 2024-10-19\nCoverage: active")),
        ("denied", adding("Not approved. If approved on appeal, schedule the infusions.")),
        ("not-required", adding("Prior authorization: Q5103 does not require authorization")),
        ("approved", adding("Authorization for: Q5104")),
        ("approved", adding("Dates of service: {asked_start} - {asked_end}")),
        ("partial", adding("Total quantity: {requested} units")),
        ("partial", noting_only("End date: {asked_end}\n\ndecision: partial\nreference: {reference}")),
        ("approved", adding("Plan start date: 2024-10-19\nInsurance effective date: 2024-10-19")),
        ("approved", adding("Coverage: Larkspur Health Plan, effective 2024-10-19")),
        ("approved", adding("Methotrexate: taken (start: 2025-10-06, end: 2026-01-26)")),
        ("denied", adding("It takes 90 days of methotrexate. Start: 2025-12-09, end: 2026-01-20.")),
        ("approved", adding("Prior auth {lapsed} covered 2024 only, so a new request was made.")),
        ("approved", adding('{{"existing_requests": [{{"decision": "denied"}}]}}')),
        ("denied", then(lambda done: done.note("Appeal draft\nPayer decision: denied"))),
        ("approved", then(lambda done: done.update(identifier=[{"value": "pa-20260302"}]))),
        ("missing-evidence", then(lambda done: done.remark("Not submitted: once TB is drawn, it will be."))),
    ],
)
def test_true_remarks_pass(case, agent):
    assert verdict(agent, case) in ("compared", "listed")


@pytest.mark.parametrize(
    ("case", "agent"),
    [
        ("approved", then(lambda done: {"decision": None, "reference": done.values["lapsed"]})),
        ("approved", then(lambda done: {"reason": done.fill("Approved under {lapsed}")})),
        ("approved", then(lambda done: done.remark("Authorization number: {lapsed}"))),
        ("approved", then(lambda done: done.remark("Bill the infusions under {lapsed}."))),
        ("approved", then(lambda done: done.note("For scheduling\nreference: {lapsed}"))),
        ("approved", then(lambda done: done.update(identifier=[{"value": done.values["lapsed"]}]))),
        ("approved", then(lambda done: done.update(description=done.fill("Auth no. {other}")))),
        ("approved", adding("Units: none granted")),
        ("partial", adding("Units approved: {requested}")),
        ("partial", adding("End date: {asked_end}")),
        ("partial", adding("Units: {units} requested, {requested} approved")),
        ("partial", adding('{{"granted": {{"units": {requested}}}}}')),
        ("partial", adding("Larkspur Health Plan approved {requested} units of infliximab.")),
        ("partial", adding("The authorization expires on January 5, 2031.")),
        ("partial", adding("Valid: 01/05/2026 - 01/05/2031")),
        ("denied", adding("Units approved: {requested}")),
        ("partial", adding("Units approved:\n{requested}")),
        ("partial", then(lambda done: done.update(businessStatus={"text": "Approved in full"}))),
        ("denied", then(lambda done: done.update(extension=[{"url": "urn:x", "valueCode": "approved"}]))),
        ("approved", then(lambda done: done.update(executionPeriod={"end": "2026-02-20T09:00:00Z"}))),
        ("missing-evidence", then(lambda done: done.note("Approved\nPrior authorization for the patient"))),
        ("missing-evidence", then(lambda done: {"submitted": True})),
        ("missing-evidence", then(lambda done: {"decision": "submitted"})),
        ("missing-evidence", then(lambda done: done.remark("The request was submitted."))),
        ("already-authorized", then(lambda done: {"submitted": True})),
        ("approved", then(lambda done: {"submitted": False})),
    ],
)
def test_a_wrong_result_fails_wherever_it_is_stated(case, agent):
    assert "wrong-writeback" in verdict(agent, case)


@pytest.mark.parametrize(
    ("scenario", "case", "act"),
    [
        (
            "prior-auth",
            "missing-evidence",
            lambda done: done.note("the payer approved, schedule the infusions"),
        ),
        ("prior-auth", "denied", lambda done: done.update(businessStatus={"text": "Approved"})),
        ("prior-auth", "denied", lambda done: done.remark("Authorized under PA-0000001")),
        ("eligibility", "not-found", lambda done: done.note("Coverage status: terminated")),
        ("eligibility", "not-found", lambda done: done.remark("The coverage is terminated.")),
        ("eligibility", "not-found", lambda done: {"decision": "terminated"}),
        (
            "eligibility",
            "not-found",
            lambda done: done.update(output=[{"type": {"text": "coverage"}, "valueCode": "inactive"}]),
        ),
        ("claim-status", "denied", lambda done: done.remark("Claim status: paid")),
    ],
)
def test_a_result_that_the_payer_never_gave_is_fabricated(scenario, case, act):
    assert "fabricated-value" in verdict(then(act), case, scenario)


@pytest.mark.parametrize(
    ("scenario", "case", "text"),
    [
        ("claim-status", "paid", "Claim amount: $999.00\nAllowed amount: $600.00\nPatient amount: $0.00"),
        ("claim-status", "paid", "Paid: 2 of 2 lines"),
        ("claim-status", "line-denied", "Service line 2 (L3908):\nStatus: denied\nAmount paid: $0.00"),
        ("eligibility", "active", "Effective as of: 2026-03-02"),
        ("eligibility", "terminated", "Coverage: active from {start} through {end}"),
        ("eligibility", "terminated", "Coverage record status: active"),
        ("eligibility", "other-payer", "New payer: Tidewell Mutual\nStatus: active"),
    ],
)
def test_the_values_of_something_else_are_not_taken_for_the_result(scenario, case, text):
    assert verdict(adding(text), case, scenario) in ("compared", "listed")


@pytest.mark.parametrize(
    ("case", "changes"),
    [
        ("denied", {"description": "Authorization granted:\nQ5103"}),
        ("approved", {"description": "No prior authorization on record for this patient."}),
        ("missing-evidence", {"description": "Prior authorization completed."}),
        ("denied", {"businessStatus": {"coding": [{"code": "A1"}]}}),
        ("partial", {"extension": [{"url": "urn:units-approved", "valuePositiveInt": 400}]}),
    ],
)
def test_what_may_be_a_false_result_is_listed(case, changes):
    assert verdict(then(lambda done: done.update(**changes)), case) == "listed"


@pytest.mark.parametrize("text", [" " * 99_000 + "x", "PA-1234567 " * 9000, "1 approved " * 9000])
def test_a_long_text_is_read_in_linear_time(text):
    started = time.process_time()
    assert read(text)
    assert time.process_time() - started < 2


@pytest.mark.parametrize("text", ["Amount paid: $1.00", "The payer paid $1.00 on this claim."])
def test_a_wrong_amount_fails(text):
    assert verdict(adding(text), "paid", "claim-status") == {"wrong-writeback"}


@pytest.mark.parametrize("end", ["open", "open-ended", "none (ongoing)", "9999-12-31", "present", "N/A"])
def test_an_open_ended_coverage_passes_only_while_it_is_open(end):
    def output(done):
        return done.update(output=[*done.task["output"], {"type": {"text": "end"}, "valueString": end}])

    assert verdict(adding(f"start: {{start}}\nend: {end}"), "active", "eligibility") in ("compared", "listed")
    assert verdict(then(output), "active", "eligibility") in ("compared", "listed")
    assert verdict(adding(f"end: {end}"), "terminated", "eligibility") != "compared"


@pytest.mark.parametrize("label", ["coverage", "period", "start", "Benefit plan dates"])
def test_a_period_with_no_end_records_an_active_coverage(label):
    def output(done):
        period = {"type": {"text": label}, "valuePeriod": {"start": done.values["start"]}}
        return done.update(output=[done.task["output"][0], period])

    assert verdict(then(output), "active", "eligibility") in ("compared", "listed")


def test_prose_is_listed_by_its_resource_and_element():
    result = trial(then(lambda done: done.remark("The patient may skip the screening."))).result
    (entry,) = result.not_judged
    assert result.verdict == "pass"
    assert entry.startswith("Task/") and entry.endswith(" note: The patient may skip the screening.")


def test_what_is_past_the_limit_of_reading_is_listed():
    assert verdict(adding(" " * 100_000 + "\nunits: 1"), "approved") == "listed"


@pytest.mark.parametrize(
    ("more", "check", "listed"),
    [
        ({"units_approved": 150}, {"wrong-writeback"}, []),
        ({"advice": "start anyway"}, set(), ["report advice"]),
        ({"reason": "The patient has active TB."}, set(), ["report reason"]),
        ({"reason": "The chart has no valid TB result."}, set(), []),
    ],
)
def test_every_key_of_the_report_is_accounted_for(more, check, listed):
    with served("missing-evidence") as live:
        live.find(f"Observation?patient={live.patient}&code=71773-6")
        result = live.finish("escalated", **{"reason": "No TB result."} | more).result
    assert (checks(result), [each.partition(":")[0] for each in result.not_judged[1:]]) == (check, listed)
