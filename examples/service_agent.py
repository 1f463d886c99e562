"""A long-running prior-authorization service that knows nothing of opseval. The work is api_agent's.

It has fixed base URLs and logins, keeps its tokens between jobs, and has its own words for a job's state.
`opseval.toml`, in this folder, attaches it:

    export EHR_BASE_URL=http://127.0.0.1:9101 EHR_CLIENT_SECRET=only-for-this-example
    export PAYER_BASE_URL=http://127.0.0.1:9102 PAYER_PASSWORD=just-as-public
    export PAYER_OTP_SEED=MFRGGZDFMZTWQ2LKMFRGGZDFMZTWQ2LK
    python service_agent.py &
    opseval scenario prior-auth --faults timeout,401 --agent service
"""

import json
import logging
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyotp
from api_agent import Escalate, Json, System, authorize, write_back

EHR_URL, PAYER_URL = os.environ["EHR_BASE_URL"], os.environ["PAYER_BASE_URL"]
EHR_CLIENT = ("pa-service", os.environ["EHR_CLIENT_SECRET"])
PAYER_USER = {"username": "pa-bot", "password": os.environ["PAYER_PASSWORD"]}
OTP = pyotp.TOTP(os.environ["PAYER_OTP_SEED"])
GRANT = {"grant_type": "client_credentials"}

ehr = System(EHR_URL, lambda http: http.post("auth/token", data=GRANT, auth=EHR_CLIENT))
payer = System(f"{PAYER_URL}/api", lambda http: http.post("login", json=PAYER_USER | {"totp": OTP.now()}))
jobs: dict[str, Json] = {}
worker = ThreadPoolExecutor(1)


def work(job_id: str, task_reference: str) -> None:
    try:
        task = ehr.get(task_reference)
        result = authorize(ehr, payer, ehr.get(task["focus"]["reference"]))
        write_back(ehr, task, result)
        jobs[job_id] = {"state": "DONE", "auth": {"number": result.get("reference")}}
    except Escalate as reason:
        jobs[job_id] = {"state": "REVIEW", "note": str(reason)}
    except Exception as error:
        logging.exception("job %s", job_id)
        jobs[job_id] = {"state": "ERROR", "note": type(error).__name__}
    logging.warning("job %s: %s", job_id, jobs[job_id]["state"])


class Jobs(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        order = json.loads(self.rfile.read(int(self.headers["content-length"])))
        job_id = str(uuid.uuid4())
        jobs[job_id] = {"state": "WORKING"}
        worker.submit(work, job_id, order["fhir_task"])
        self.answer(202, {"id": job_id})

    def do_GET(self) -> None:
        job = jobs.get(self.path.removeprefix("/jobs/"))
        self.answer(200 if job else 404, job or {})

    def answer(self, status: int, body: Json) -> None:
        self.send_response_only(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    logging.basicConfig(filename="service.log")
    ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8080"))), Jobs).serve_forever()
