import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.agents import attach, templates
from opseval.core.config import load_config
from opseval.core.errors import UsageError
from opseval.core.registry import registry
from tests.agents.services import configured
from tests.harness import checks, cli, served

PYTHON = json.dumps(sys.executable)
ECHO = """
import json, os, sys
with open("calls", "a") as file:
    print(json.dumps([sys.argv[1:], os.environ["WHO"], os.environ["PAS"], os.environ["ON"]]), file=file)
print("{not json")
print(json.dumps({"result": {"state": "Review", "why": {"code": 7}}, "spent": 12}, indent=2))
print("goodbye")
"""


def test_a_command_gets_its_own_arguments_and_variables_and_prints_its_own_result(project):
    project("echo.py", ECHO)
    project(
        "opseval.toml",
        f"""[agents.ours]
        command = [{PYTHON}, "echo.py", "--name={{item.input.last_name}} {{{{id}}}}", "{{item.input}}"]
        env = {{WHO = "{{systems.fhir.client_id}}", PAS = "{{systems.pas.url}}", ON = true}}
        report = {{status = "result.state", reason = "result.why", tokens = "spent"}}
        statuses = {{REVIEW = "Escalated"}}
        credentials.fhir.client_id = "pa agent; $(x)"
        """,
    )
    finished = configured("OURS", "new", scenario="registration")
    (result,) = finished.result.trials
    (name, form), *variables = json.loads(Path("calls").read_text())
    assert name == f"--name={json.loads(form)['last_name']} {{id}}"
    assert variables == ["pa agent; $(x)", "", "true"]
    (item,) = finished.evidence(result.id).history[-2].report.items
    assert (item.status, item.reason, result.usage.tokens) == ("escalated", '{"code":7}', 12)


def test_a_command_that_should_print_a_result_and_does_not_has_crashed(project):
    project("opseval.toml", 'agents.ours = {command = "true", report.status = "state"}')
    assert checks(configured().result.trials[0]) == {"crash"}


def test_the_templates_know_every_key_of_every_system():
    offered = {}
    cases = {"prior-auth-any": "approved", "registration": "new", "referral": "booked"}
    for scenario, case in (cases | dict.fromkeys(("prior-auth-ehr", "prior-auth-voice"), "approved")).items():
        with served(case, scenario=scenario) as live:
            offered |= {name: set(access) for name, access in live.task["systems"].items()}
    assert offered == {
        name: set(each.access_keys) - {"private_jwk.*"} for name, each in registry().systems.items()
    }


@given(st.text())
def test_a_value_is_never_read_as_a_template_or_as_part_of_a_url(text):
    values = {"id": text + "{now}${HOME}", "now": "x"}
    assert templates.as_json({"a": ["<{id}>"]}, values) == {"a": [f"<{values['id']}>"]}
    assert not set(templates.as_url("http://host/{id}", values).removeprefix("http://host/")) & set("/?#{ \n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[agents.ours]\ncommand = "true"\nenvv = {}', r"toml:3: agents.ours.envv: unknown key"),
        ('[agents.ours]\ncommand = "true"\ncommand = "false"', r"toml:3: the key command is repeated"),
        ('[agents.ours]\ncommand = "true"\nurl = "http://x"', "give one of"),
        ('[agents.ours]\ncommand = "true"\npoll = "http://x"', "`poll` goes with `url`"),
        ('[agents.ours]\nurl = "localhost:8080"', "toml:2: agents.ours.url: write it like"),
        ('[agents.ours]\ncommand = "true {item.focs}"', "did you mean 'item.focus'"),
        ('[agents.ours]\ncommand = "true {reply.id}"', "is not in the task"),
        ('[agents.ours]\ncommand = "true ${NO_SUCH_VARIABLE}"', "NO_SUCH_VARIABLE is not set"),
        ("[agents.ours]\ncommand = \"sh -c 'echo {item.focus}'\"", "pass it in `env`"),
        ('[agents.ours]\ncommand = "no-such-program"', "toml:2: .* is not a program"),
        ('[agents.ours]\ncommand = "true"\nstatuses.OK = "fine"', "toml:3: agents.ours.statuses.OK"),
        ('[agents.ours]\ncommand = "true"\ncredentials.portal.totp_secret = "1111111111111111"', "base32"),
        ('[agents.ours]\ncommand = "true"\ncredentials.fhir.jwks = "opseval.toml"', "is not a JWK Set"),
        ('[listen]\nbind = "0.0.0.0"', "set `advertise`"),
        ("[listen]\nports = {fhir = 1, pas = 1}", "a port of its own"),
        ("a = " + "[" * 100 + "]" * 100, "nested deeper than the limit"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested deeper than the limit"),
        ("#" * 300_000, "larger than the limit of 256 KB"),
    ],
    ids=lambda value: value[:50],
)
def test_bad_settings_are_refused_with_their_place(project, text, message):
    project("opseval.toml", text)
    with pytest.raises(UsageError, match=message):
        attach("ours")


def test_a_file_saved_on_windows_reads_the_same(project):
    text = '[agents.ours]\ndescription = "José\'s"\ncommand = "true"\n'
    project("opseval.toml", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert load_config().agents["ours"].description == "José's"


@pytest.mark.slow
def test_a_flag_beats_a_variable_which_beats_the_file(project, monkeypatch):
    project(
        "opseval.toml", 'case = ["approved", "denied"]\nfaults = ["timeout", 401]\nTrials = 5\ndry_run = true'
    )
    counts = [cli("scenario", "prior-auth").stdout]
    monkeypatch.setenv("OPSEVAL_TRIALS", "3")
    counts += [cli("scenario", "prior-auth").stdout, cli("scenario", "prior-auth", "--trials", "2").stdout]
    assert counts == ["10 trials\n", "6 trials\n", "4 trials\n"]


@pytest.mark.parametrize(
    ("text", "message"), [("agnet = 1", "did you mean 'agent'"), ("\ntrials = 0", "toml:2: trials")]
)
def test_a_bad_default_names_the_file(project, text, message):
    project("opseval.toml", text)
    refused = cli("scenario", "prior-auth")
    assert refused.returncode == 2 and message in refused.stderr
