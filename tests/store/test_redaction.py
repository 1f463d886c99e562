import base64
import json
from pathlib import Path

from opseval.engine.redaction import Redactor
from tests.store.tools import MIXED, ONE, PASSWORD, plain_text, printed, script

OWN_KEY = "sk-live-7Hq2vXw9Lm4Rt8Zp1Nc6Bd3Fg5Jk0YsAe"
TELLTALE = """
import pprint, urllib.request
fhir, key = task["systems"]["fhir"], os.environ["MODEL_API_KEY"]
form = f"grant_type=client_credentials&client_id={fhir['client_id']}&client_secret={fhir['client_secret']}"
token = json.load(urllib.request.urlopen(fhir["token_url"], form.encode()))["access_token"]
headers = {"Authorization": f"Bearer {token}", "X-Api-Key": key}
urllib.request.urlopen(urllib.request.Request(f"{fhir['url']}/Patient?name={key}", headers=headers))
told = {"systems": task["systems"], "token": token, "argv": sys.argv, "own": [key, os.environ["VAULT_PASS"]]}
json.dump(told, open("told.json", "w"))
print(json.dumps(task))
pprint.pprint(told)
report(reason=f"{key} " * 30, answer=told)
if "crash" in sys.argv:
    print(json.dumps(fhir["private_jwk"]) * 3)
    os.remove(os.environ["OPSEVAL_REPORT"])
    sys.exit(1)
"""


def secrets_told():
    told = json.loads(Path("told.json").read_text())
    fhir, portal = told["systems"]["fhir"], told["systems"]["portal"]
    return [
        *(fhir["private_jwk"][name] for name in ("d", "p", "q", "dp", "dq", "qi")),
        *(fhir["client_secret"], portal["password"], portal["totp_secret"], told["token"], OWN_KEY),
        base64.b64encode(f"{fhir['client_id']}:{fhir['client_secret']}".encode()).decode()[20:],
    ]


def test_an_agent_that_tells_all_leaves_no_secret(opseval, where, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", OWN_KEY)
    monkeypatch.setenv("VAULT_PASS", 'é"\\ open4sesame')
    reports = ("--export", "run.db", "--html", "r.html", "--junit", "r.xml", "--markdown", "r.md")
    for ending in ("", "crash"):
        agent = f"env OTHER_KEY=in-env-42 {script(TELLTALE)} --api-key in-flag-42 {OWN_KEY} {ending}"
        done = opseval(*ONE, "--agent", agent, "--label", f"key={OWN_KEY}", "--store", where, *reports)
        assert done.returncode == 1
        texts = [done.stdout, plain_text(where), plain_text("run.db")]
        text = "\n".join(texts + [path.read_text() for path in Path().glob("r.*")])
        pieces = [each[at : at + 16] for each in secrets_told() for at in range(len(each) - 15)]
        for secret in (*pieces, "in-env-42", "in-flag-42", "open4sesame", PASSWORD):
            assert secret not in text
        for label in ("<private-key>", "<redacted:MODEL_API_KEY>", "<token:fhir:1>", "<totp-secret:portal>"):
            assert label in texts[2]


def test_a_secret_that_is_also_a_word_spoils_no_record(opseval, where, monkeypatch):
    for name, value in (("A_PASSWORD", "password"), ("B_KEY", "completed"), ("C_KEY", "prior-auth")):
        monkeypatch.setenv(name, value)
    given = printed(opseval(*MIXED, "--store", where, "--json"), 1)
    assert (
        printed(opseval("show", "last", "--rescore", "--store", where, "--json"))["trials"] == given["trials"]
    )
    assert "<redacted" not in plain_text(where)


def test_a_command_with_no_secret_is_kept_as_it_is():
    command = "python agent.py --model small-2026 --max-tokens 100000000 MODE=careful-2"
    assert Redactor(command).command == command
