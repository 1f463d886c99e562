"""Whole trials, beside a bare FastAPI app and an httpx client that exchange as many requests."""

import asyncio
import socket
import ssl
import statistics
import time
from datetime import UTC, datetime

import httpx
import uvicorn
from fastapi import FastAPI

from opseval.agents import attach
from opseval.engine.plan import BUILT_IN_CONCURRENCY, Conditions, Wire
from opseval.runs.requests import Selection, scenario_request
from opseval.runs.run import PreparedRun
from opseval.store.store import Store
from tools.bench.rows import Row, Rows

SEEDS = 10
ROUNDS = 3
TARGETS = {"socket": 0.68, "memory": 0.35}
BODY = {"entry": [{"id": str(number), "text": "x" * 80} for number in range(20)]}  # about 2 KB
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def per_cpu_second() -> Rows:
    wires: tuple[Wire, ...] = ("socket", "memory")
    for wire in wires:
        pairs = []
        for _ in range(1 + ROUNDS):
            ours, requests = _opseval(wire)
            pairs.append((ours, asyncio.run(_bare(wire, requests))))
        ours, bare = (len(requests) / statistics.median(each) for each in zip(*pairs[1:], strict=True))
        yield Row(
            f"`prior-auth` trials for each CPU-second, {_words_for(wire)}",
            f"at least {TARGETS[wire]:.0%} of bare",
            f"{ours:.0f} against {bare:.0f}, or {ours / bare:.0%}",
            ours >= TARGETS[wire] * bare,
        )


def described_beside_portal() -> Rows:
    """The sample API does more than most: it has a login, a job, pages and a webhook."""
    wires: tuple[Wire, ...] = ("socket", "memory")
    for wire in wires:
        rounds = [
            [_opseval(wire, name)[0] for name in ("prior-auth-api", "prior-auth")] for _ in range(1 + ROUNDS)
        ]
        described, portal = (statistics.median(each) for each in zip(*rounds[1:], strict=True))
        yield Row(
            f"CPU for a trial on `sample-api` against one on the portal, {_words_for(wire)}",
            "at most 1.2 times",
            f"{described / portal:.2f} times",
            described <= 1.2 * portal,
        )


def _words_for(wire: Wire) -> str:
    return "on sockets" if wire == "socket" else "in memory"


def _opseval(wire: Wire, scenario: str = "prior-auth") -> tuple[float, list[int]]:
    """The CPU-seconds, and each trial's requests, with its calls to the clock."""
    run_request = scenario_request(scenario, Selection(["401,429,messy"], seeds=SEEDS))
    conditions = Conditions(datetime.now(UTC), wire, concurrency=BUILT_IN_CONCURRENCY)
    prepared, store = PreparedRun(run_request, attach("reference"), conditions), Store(None, to_write=True)
    started = time.process_time()
    run = asyncio.run(prepared.execute(store, prepared.begin(store)))
    seconds = time.process_time() - started
    assert run.result.verdict == "pass"
    histories = (run.evidence(each.id).history for each in run.result.trials)
    return seconds, [sum(event.kind in ("sent", "waited") for event in each) for each in histories]


async def _bare(wire: Wire, requests: list[int]) -> float:
    app, room = FastAPI(), asyncio.Semaphore(BUILT_IN_CONCURRENCY)

    @app.get("/{number}")
    async def read(number: int) -> dict[str, list[dict[str, str]]]:
        return BODY

    async def exchange(url: str, count: int) -> None:
        transport = httpx.ASGITransport(app) if wire == "memory" else None
        async with room, httpx.AsyncClient(transport=transport, verify=NO_TLS, trust_env=False) as http:
            for number in range(count):
                (await http.get(f"{url}/{number}")).raise_for_status().json()

    with socket.create_server(("127.0.0.1", 0)) as listening:
        url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off"))
        serving = asyncio.create_task(server.serve([listening]))
        await exchange(url, 1)
        started = time.process_time()
        await asyncio.gather(*(exchange(url, each) for each in requests))
        seconds, server.should_exit = time.process_time() - started, True
        await serving
    return seconds
