"""`opseval proxy` and mitmproxy, each in front of the same upstream, under wrk."""

import asyncio
import json
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from tools.bench.rows import OPSEVAL, Row, Rows

SIZES_KB, ROUNDS, SECONDS = (2, 100), 3, 4
ROOT = Path(__file__).parents[2].resolve()


class Server(NamedTuple):
    """A server that is running."""

    url: str
    process: psutil.Process


class Speed(NamedTuple):
    """What one server did under wrk."""

    rate: float  # requests a second
    cpu_microseconds: float  # for each request, which other work on the machine changes less


def beside_mitmproxy() -> Rows:
    if missing := [each for each in ("wrk", "mitmdump") if not shutil.which(each)]:
        yield Row("`opseval proxy`", "at least 6 times mitmproxy", f"not run, with no {missing[0]} on PATH")
        return
    with _server(
        sys.executable,
        "-c",
        f"import sys; sys.path.append({str(ROOT)!r}); import {__name__} as it; it.serve(int(sys.argv[1]))",
    ) as upstream:
        mitmdump = (
            "mitmdump",
            "-q",
            "--set",
            "confdir=.",
            "--mode",
            f"reverse:{upstream.url}",
            "--listen-host",
            "127.0.0.1",
            "-p",
        )
        with (
            _server(*OPSEVAL, "proxy", "--upstream", upstream.url, "--port") as ours,
            _server(*mitmdump) as theirs,
        ):
            for size in SIZES_KB:
                rounds = [[_speed(each, size) for each in (ours, theirs)] for _ in range(ROUNDS)]
                own, peer = map(_median, zip(*rounds, strict=True))
                ratio = own.rate / peer.rate
                found = (
                    f"{own.rate:,.0f} against {peer.rate:,.0f} a second, or {ratio:.1f} times; "
                    f"{own.cpu_microseconds:,.0f} against {peer.cpu_microseconds:,.0f} µs of CPU each"
                )
                yield Row(
                    f"`opseval proxy`, {size} KB replies",
                    "at least 6 times mitmproxy",
                    found,
                    ratio >= 6,
                )


def serve(port: int) -> None:
    """So plain that it takes little of the machine from either proxy."""
    replies = {}
    for size in SIZES_KB:
        names = [{"use": "official", "family": "Example", "given": ["Pat"]}] * (size * 1024 // 60)
        body = json.dumps({"resourceType": "Patient", "id": str(size), "name": names})
        head = f"HTTP/1.1 200 OK\r\ncontent-type: application/fhir+json\r\ncontent-length: {len(body)}"
        replies[f"/Patient/{size}".encode()] = f"{head}\r\n\r\n{body}".encode()

    class Upstream(asyncio.Protocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            self.transport = transport

        def data_received(self, data: bytes) -> None:
            self.transport.write(replies[data.split(b" ", 2)[1]])

    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Upstream, "127.0.0.1", port))
    loop.run_forever()


@contextmanager
def _server(*command: str) -> Iterator[Server]:
    """The command takes a port as its last word."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen([*command, str(port)], stdout=quiet, stderr=quiet) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"{url}/Patient/{SIZES_KB[0]}", trust_env=False).raise_for_status()
                    break
                time.sleep(0.2)
            yield Server(url, psutil.Process(process.pid))
        finally:
            process.kill()


def _speed(server: Server, size_kb: int) -> Speed:
    url = f"{server.url}/Patient/{size_kb}"
    before = sum(server.process.cpu_times()[:2])
    output = subprocess.check_output(["wrk", "-t1", "-c32", f"-d{SECONDS}s", url], text=True)
    cpu_seconds = sum(server.process.cpu_times()[:2]) - before
    assert "Non-2xx" not in output, output
    requests = int(re.findall(r"(\d+) requests in", output)[0])
    return Speed(float(re.findall(r"Requests/sec:\s+([\d.]+)", output)[0]), 1e6 * cpu_seconds / requests)


def _median(speeds: Sequence[Speed]) -> Speed:
    return Speed(*map(statistics.median, zip(*speeds, strict=True)))
