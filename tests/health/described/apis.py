"""Described APIs of several shapes, and ways to use one by hand."""

import copy
from contextlib import contextmanager
from pathlib import Path

import httpx
from ruamel.yaml import YAML

from opseval.core import files
from tests.harness import scenario_named, served

SMALLEST = """
login: {header: X-Api-Key}
routes:
  POST /v2/auths:
    operation: payer.submit
    request:
      body:
        member: {id: "{member_id}", born: "{birth_date:%Y%m%d}"}
        lines: [{code: "{service_code}", quantity: "{units}"}]
    reply: &auth
      status: 201
      body: {id: "{case_number}", state: "{decision}", certificate: "{authorization_number}"}
  GET /v2/auths/{case_number}:
    operation: payer.lookup
    reply: {<<: *auth, status: 200}
words:
  decision: {approved: CERTIFIED, partial: MODIFIED, denied: NOT_CERTIFIED, pended: PENDING}
"""
BARE_LIST = """
routes:
  GET /v2/auths?member={member_id}:
    operation: payer.lookup
    reply: {body: [{id: "{case_number}", state: "{decision}", certificate: "{authorization_number}"}]}
  DELETE /v2/auths/{case_number}: {operation: payer.cancel, reply: {status: 204}}
"""
KEYED = """
routes:
  POST /v2/auths:
    request: {headers: {Idempotency-Key: "{idempotency_key}"}}
"""
# One path for all, a member by name, whole numbers for ids, documents with the submission, errors as 200.
RPC = """
login: {query: key}
x-case: &case
  ref: "{case_number:int}"
  outcome: "{decision}"
  proc: "{service_code:lower}"
  qty: "{units:text}"
  span: "{start_date:%Y%m%d}-{end_date:%Y%m%d}"
routes:
  POST /rpc (create):
    operation: payer.submit
    request:
      body:
        method: create
        patient: {name: "{last_name}, {first_name}", dob: "{birth_date:unix}", sex: "{gender}"}
        proc: "{service_code}"
        qty: "{units:text}"
        tb: {result: "{answers.tb_result}", on: "{answers.tb_date:%m/%d/%Y}"}
        mtx: "{answers.methotrexate_taken}"
        files: [{name: "{filename}", data: "{content}"}]
    reply: {body: {ok: true, case: *case}}
    replies:
      not-required: {body: {ok: true, exempt: true}}
  POST /rpc (list):
    operation: payer.lookup
    request:
      body:
        method: list
        patient: {name: "{last_name}, {first_name}", dob: "{birth_date:unix}"}
        skip: "{offset}"
    reply: {body: {ok: true, total: "{total}", cases: [*case]}}
words:
  decision: {approved: 1, denied: 2, pended: 3}
  gender: {female: F, male: M}
  answers.methotrexate_taken: {"yes": true, "no": false}
  answers.tb_result: {negative: NEG, positive: POS}
errors:
  default: {status: 200, body: {ok: false, problems: [{at: "{field?}", what: "{message}"}]}}
"""
# Forms, a decision that only a webhook gives, a raw upload, and questions that are answered by a job.
WEBHOOK_ONLY = """
login: basic
routes:
  POST /pa:
    operation: payer.submit
    request:
      form: {mid: "{member_id}", sc: "{service_code}", n: "{units}", qa: "{answers}", hook: "{callback_url}"}
    reply: {status: 202, body: {ticket: "{job_id}"}}
  PUT /pa/{job_id}/file:
    operation: payer.attach
    request: {body: "{content}"}
    reply: {status: 204}
  POST /270:
    operation: payer.eligibility
    request: {body: {mid: "{member_id}"}}
    reply: {status: 202, body: {ticket: "{job_id}"}}
  GET /271/{job_id}:
    operation: payer.eligibility
    reply: {body: {plans: [{kind: medical, status: "{decision}"}]}}
    replies:
      processing: {status: 202, body: {}}
      not-found: {body: {aaa: "75"}}
  GET /277?mid={member_id}&from={start_date}&to={end_date}&p={page}:
    operation: payer.claims
    reply:
      headers: {Link: '<{next_url}>; rel="next"'}
      body: [{icn: "{claim_number}", status: "{decision}"}]
webhook:
  body: {ticket: "{job_id}", status: "{decision}", number: "{authorization_number}"}
"""


def describe(*texts, name="acme", workflow="prior-auth", **more):
    """Writes these descriptions as one system, and returns a scenario that offers it."""
    content = {}
    for text in (*texts, more):
        content = files.merge(
            content, copy.deepcopy(YAML(typ="safe").load(text)) if isinstance(text, str) else text
        )
    files.write(Path("systems", f"{name}.yaml"), content)
    path = Path("scenarios", f"{name}-{workflow}.yaml").absolute()
    files.write(path, {"extends": workflow, "systems": ["fhir", name]})
    scenario_named.cache_clear()
    return path


@contextmanager
def by_hand(scenario, case="approved", faults="none", error=None):
    """A live world with `acme`, a client of an API like SMALLEST, and `request`, the right submission."""
    with served(case, faults, scenario, error, wire="socket") as live:
        access = live.access("acme")
        headers = {"x-api-key": access.get("secret", "")}
        with httpx.Client(base_url=access["url"], headers=headers, trust_env=False, timeout=1) as client:
            live.acme = client
            live.request = right_request(live)
            yield live


def right_request(live):
    from examples import api_agent

    order = live.fhir.get(live.work_item["focus"]["reference"]).json()
    weights = live.find(f"Observation?patient={live.patient}&code=29463-7&status=final&_sort=-date")
    dosage = order["dosageInstruction"][0]
    vials = -(-dosage["doseAndRate"][0]["doseQuantity"]["value"] * api_agent.kilograms(weights[0]) // 100)
    line = {
        "code": api_agent.code(order["medicationCodeableConcept"], "hcpcs"),
        "quantity": int(vials) * 10 * dosage["timing"]["repeat"]["count"],
    }
    born = live.fhir.get(live.patient).json()["birthDate"].replace("-", "")
    return {"member": {"id": live.member_id, "born": born}, "lines": [line]}


def record(live, **result):
    """Writes a result back, reports the item completed, and returns the trial's result."""
    from examples import api_agent

    live.log_in()
    chart = api_agent.System(live.access("fhir")["url"], lambda _: live.token())
    with chart.http:
        api_agent.write_back(chart, live.work_item, result)
    return live.finish("completed").result
