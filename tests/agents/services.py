"""A stand-in for a team's service, on loopback, whose work is the API example's."""

import asyncio
import importlib.util
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opseval.agents import attach
from opseval.engine.plan import Conditions, plan_trials
from opseval.runs.run import PreparedRun, RunRequest
from opseval.store.store import Store
from tests.harness import NOW, ROOT, scenario_named

_spec = importlib.util.spec_from_file_location("api_agent", ROOT / "examples/api_agent.py")
api_agent = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(api_agent)


@contextmanager
def service(answer):
    """`answer` takes a request's handler and its JSON, and gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, body = answer(self, json.loads(content) if content else None)
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def later(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def configured(name="ours", cases="approved", faults="none", *, scenario="prior-auth", limit=60, seeds=1):
    """A run of an agent as the current folder's opseval.toml has it."""
    agent = attach(name)
    run_request = RunRequest(
        "scenario", scenario, plan_trials(scenario_named(scenario), cases, [faults], 0, seeds)
    )
    prepared = PreparedRun(run_request, agent, Conditions(NOW, "socket", limit).suited_to(agent, None))
    store = Store("sqlite://", to_write=True)
    return asyncio.run(prepared.execute(store, prepared.begin(store)))
