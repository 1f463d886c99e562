"""A mistake in a system's file gets its line, its cause and a suggestion."""

import re
from pathlib import Path

import pytest

from opseval.agents import attach
from opseval.core.described_systems import load_system
from opseval.core.errors import UsageError
from opseval.runs.requests import Selection, gate_request
from opseval.workflows.scenario_file import load_scenario
from tests.health.described.apis import SMALLEST, describe


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("{member_id}", "{memberid}", 8, "has no {memberid}; did you mean 'member_id'?"),
        ('"{member_id}"', "{member_id}", 8, 'put the name in quotes, as in "{member_id}"'),
        ("%Y%m%d", "YYYYMMDD", 8, "there is no format 'YYYYMMDD'"),
        ("payer.submit", "payer.sumbit", 5, "did you mean 'payer.submit'?"),
        ("POST /v2/auths:", "/v2/auths:", 4, "write a method and a path"),
        ("    request:", "    reqest:", 6, "unknown key"),
        ("header: X-Api-Key", "header: X-Api-Key, oauth: /t", 2, "give only one of"),
        ("{header: X-Api-Key}", "bearer", 2, "write none, basic, {header: NAME}"),
        ("approved: CERTIFIED", "CERTIFIED: approved", 17, "put opseval's decision first"),
        (" denied: NOT_CERTIFIED,", "", 4, "it can't say denied"),
        ("denied: NOT_CERTIFIED", "denied: CERTIFIED", 4, "the word for both approved and denied"),
        ("  decision: {", "  decison: {", 17, "did you mean 'decision'?"),
        ('id: "{member_id}", ', "", 6, "needs {member_id}, or {last_name} and {birth_date}"),
        (' state: "{decision}",', "", 10, "no agent could learn the decision"),
        ('id: "{case_number}"', 'id: "auth_{case_number}"', 12, "stands for the whole number"),
        ("/v2/auths/{case_number}", "/v2/auths?m={member_id}", 15, "a look-up by member gives a list"),
        ("    operation: payer.submit\n", "", 9, "give the route an `operation`"),
        ("words:", "upstream: localhost:80\nwords:", 16, "write it like http://127.0.0.1:8080/api"),
        ("words:", "errors: {teapot: {}}\nwords:", 16, "write a status from 400 to 599"),
        ("words:", 'webhook: {body: {a: "{decison}"}}\nwords:', 16, "did you mean 'decision'?"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, old, new, line, message):
    assert old in SMALLEST
    project("systems/acme.yaml", SMALLEST.replace(old, new))
    with pytest.raises(UsageError, match=rf"^systems/acme.yaml:{line}: .*{re.escape(message)}"):
        load_system(Path("systems/acme.yaml"))


@pytest.mark.parametrize("name", ["clearinghouse", "clock", "my api"])
def test_a_name_that_is_taken_or_no_name_is_refused(project, name):
    project(f"systems/{name}.yaml", SMALLEST)
    with pytest.raises(UsageError, match="give the file another name"):
        load_scenario("prior-auth").offering(name) if name != "clearinghouse" else load_scenario(
            "eligibility"
        )


def test_a_mistake_in_one_file_stops_nothing_that_does_not_use_it(project):
    project("systems/broken.yaml", "routes: 3")
    project("opseval.toml", '[agents.ours]\ncommand = "true"\nenv = {URL = "{systems.fhir.url}"}')
    assert (load_scenario("prior-auth").systems, attach("ours").name) == (("fhir", "portal"), "ours")


def test_an_agents_settings_know_its_keys(project):
    describe(SMALLEST)
    settings = (
        '[agents.ours]\ncommand = "true"\nenv = {K = "{systems.acme.%s}"}\ncredentials.acme.secret = "k"'
    )
    project("opseval.toml", settings % "secret")
    assert attach("ours").accounts["acme"].secret == "k"
    project("opseval.toml", settings % "secrt")
    with pytest.raises(UsageError, match=r"did you mean 'systems\.acme\.secret'"):
        attach("ours")


def test_a_changed_description_is_another_version_and_another_upstream_is_not():
    def version(**more):
        return load_scenario(str(describe(SMALLEST, **more))).source.version

    assert version(upstream="http://127.0.0.1:1") == version(upstream="http://127.0.0.1:2") != version()
    assert version() != version(login={"header": "X-Key"})


def test_a_gate_runs_its_rows_on_a_described_api():
    describe(SMALLEST)
    planned = gate_request("smoke", Selection(systems="acme"))
    assert {each.scenario.systems for each in planned.trials} == {("fhir", "acme")}
