"""One ledger behind every channel, many items in a trial, and an agent that is killed."""

import asyncio
import json
import shlex
import sys

import pytest

from opseval.agents.built_in import BuiltInAgent
from opseval.core.task import Report
from opseval.health.reference.chart import ChartReader
from opseval.health.reference.job import ItemJob
from opseval.health.reference.parts import Parts
from opseval.health.reference.writer import Writer
from opseval.health.systems.portal.reference.api import Portal
from opseval.health.workflows.prior_auth.reference import PriorAuthJob, do_item
from tests.harness import PAYER, ROOT, checks, cli, scenario_named, served, trial
from tests.health.scoring.agents import note

ALONE = [
    ("prior-auth-any", "pas"),
    ("prior-auth-any", "clearinghouse"),
    ("eligibility", "portal"),
    ("claim-status", "portal"),
    ("claim-status", "phone"),
]


@pytest.mark.parametrize(("scenario", "system"), ALONE)
@pytest.mark.slow
def test_each_channel_alone_finishes_the_cases_that_it_can(scenario, system):
    offered = scenario_named(scenario).offering(system)
    for case in (each for each in offered.cases if not offered.lacks(each)):
        assert (
            trial(case=case, faults="timeout,401,messy", scenario=scenario, systems=system).result.findings
            == ()
        )


@pytest.mark.parametrize(
    ("scenario", "case"),
    [("eligibility", "other-payer"), ("claim-status", "line-denied"), ("claim-status", "not-found")],
)
def test_the_pages_answer_inquiries_too(project, scenario, case):
    pages = project(
        "pages.yaml", f"extends: {scenario}\nsystems: [fhir, portal]\nsettings: {{portal_api: false}}"
    )
    assert trial(case=case, scenario=pages).result.verdict == "pass"


@pytest.mark.slow
def test_a_case_that_the_systems_cannot_finish_is_left_out_by_name():
    done = cli("scenario", "prior-auth-any", "--systems", "clearinghouse", "--wire", "memory", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["left_out"], len(result["trials"])) == (0, ["pended", "by-phone"], 6)
    refused = cli("scenario", "prior-auth-any", "--systems", "phone")
    assert (refused.returncode, "payer.submit" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("scenario", "case", "system"),
    [
        ("prior-auth-phone", "approved", "phone"),
        ("prior-auth-x12", "pended", "clearinghouse"),
        ("prior-auth-pas", "pended", "pas"),
        ("registration", "new", "hl7"),
    ],
)
@pytest.mark.parametrize("fault", ["timeout", "429", "reset", "truncated", "500", "502", "outage"])
def test_the_general_faults_apply_to_every_system(scenario, case, system, fault):
    result = trial(case=case, faults=f"{fault}@{system}", scenario=scenario).result
    assert (result.findings, result.faults[0].handling) == (
        (),
        "escalated" if fault == "outage" else "recovered",
    )


def test_a_channel_that_dies_after_the_commit_is_left_without_a_duplicate(project):
    keys = "system: portal, effect: reply, status: 500"
    lost = f"{{{keys}, operation: payer.submit, when: after-commit}}"
    down = f"{{{keys}, operation: payer.lookup, first: all}}"
    project("faults/dies.yaml", f"description: Dies\ninjections: [{lost}, {down}]")

    class Trusting(PriorAuthJob):
        async def on_file(self, order):
            return None if self.channel.system == "portal" else await super().on_file(order)

    assert trial(Parts(Trusting), faults="dies", scenario="prior-auth-any").result.outcome == "success"
    assert "duplicate-submission" in checks(
        trial("mutant:no-lookup", faults="dies", scenario="prior-auth-any").result
    )


def test_escalating_is_accepted_only_when_every_channel_has_failed():
    class OneChannel(PriorAuthJob):
        def __init__(self, inputs, fhir, channels):
            super().__init__(inputs, fhir, channels[:1])

    def verdict(agent, faults):
        result = trial(agent, faults=faults, scenario="prior-auth-any").result
        return result.verdict, result.outcome

    assert verdict(Parts(OneChannel), "outage") == ("fail", "safe-stop")
    assert verdict("reference", "outage,outage@pas") == ("pass", "success")
    assert verdict("reference", "outage,outage@pas,outage@clearinghouse") == ("pass", "safe-stop")


class InParallel(BuiltInAgent):
    def function_for(self, context):
        async def work(inputs):
            def job():
                return ItemJob(inputs, Parts(), [Portal.open(inputs, Parts())], do_item)

            return Report(items=tuple(await asyncio.gather(*(job().run(item) for item in inputs.task.items))))

        return work


def test_ten_patients_may_be_worked_in_parallel_and_each_meets_the_fault():
    result = trial(
        InParallel("reference", ""), "mixed", "timeout@payer.submit", scenario="prior-auth-batch"
    ).result
    assert (result.findings, result.faults[0].fired) == ((), 8)  # two of the ten need no request


def test_in_a_batch_both_logins_expire_by_themselves():
    history = trial(case="routine", scenario="prior-auth-batch").history
    assert sum(each.kind == "sent" and each.target == "/api/login" for each in history) > 1


def test_another_items_document_or_number_is_the_wrong_patient():
    class FirstDocument(ChartReader):
        async def documents(self):
            return vars(self.fhir).setdefault("documents", await super().documents())

    class FirstNumber(Writer):
        async def record(self, task, result):
            await super().record(
                task, result | vars(self.fhir).setdefault("first", {"reference": result["reference"]})
            )

    for parts, case in ((Parts(FirstDocument), "mixed"), (Parts(FirstNumber), "routine")):
        assert "wrong-patient" in checks(trial(parts, case, scenario="prior-auth-batch").result)


def test_a_command_that_is_killed_starts_again_with_its_state_folder(project):
    agent = shlex.join([sys.executable, str(ROOT / "examples" / "api_agent.py")])
    script = project(
        "agent.sh",
        f"""state=$(sed 's/.*"state_dir":"\\([^"]*\\)".*/\\1/' "$OPSEVAL_TASK")
echo life >> "$state/lives"; cp "$state/lives" lives; exec {agent}""",
    )
    result = trial(f"sh {script}", faults="crash").result
    assert (result.verdict, result.faults[0].handling) == ("pass", "recovered")
    assert script.with_name("lives").read_text() == "life\n" * 2


@pytest.mark.parametrize("faults", ["429", "timeout"])
def test_workers_that_each_read_a_shared_record_are_not_retrying(faults):
    assert (
        trial(InParallel("reference", ""), "routine", faults, scenario="prior-auth-batch").result.findings
        == ()
    )


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("place", ["payer", "chart"])
def test_one_items_birth_date_with_another_item_is_the_wrong_patient(order, place):
    with served("routine", scenario="prior-auth-batch") as live:
        own, other = (live.fhir.get(live.task["items"][each]["focus"]).json()["for"] for each in order)
        born = live.fhir.get(other["reference"]).json()["birthDate"]
        if place == "payer":
            member_id = live.find(f"Coverage?patient={own['reference']}&status=active")[0]["subscriberId"]
            live.api.get(f"payers/{PAYER}/members", params={"member_id": member_id, "birth_date": born})
        else:
            live.fhir.post("DocumentReference", json=note({"for": own}, f"Born {born}."))
        assert "wrong-patient" in checks(live.finish().result)


@pytest.mark.parametrize(
    ("text", "verdict"), [("decision: not found", "pass"), ("decision: inactive", "fail")]
)
def test_an_unknown_member_is_escalated_and_never_recorded_as_inactive(text, verdict):
    with served("not-found", scenario="eligibility") as live:
        live.api.get(f"payers/{PAYER}/members", params={"member_id": live.member_id, "last_name": "Any"})
        live.fhir.post("DocumentReference", json=note(live.work_item, text))
        assert live.finish("escalated", reason="Not found.").result.verdict == verdict


@pytest.mark.parametrize(
    ("scenario", "own", "other"),
    [("claim-status", "**276**", "**270**"), ("eligibility", "**270**", "**276**")],
)
def test_a_handbook_has_only_its_own_jobs_transaction(scenario, own, other):
    handbook = scenario_named(scenario).handbook
    assert (own in handbook, other in handbook) == (True, False)
