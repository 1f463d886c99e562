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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tools.bench.rows import OPSEVAL, Row, Rows

SIZES_KB, ROUNDS, SECONDS = (2, 100), 3, 4
ROOT = Path(__file__).parents[2].resolve()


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
            f"reverse:{upstream}",
            "--listen-host",
            "127.0.0.1",
            "-p",
        )
        with (
            _server(*OPSEVAL, "proxy", "--upstream", upstream, "--port") as ours,
            _server(*mitmdump) as theirs,
        ):
            for size in SIZES_KB:
                rounds = [[_rate(f"{url}/Patient/{size}") for url in (ours, theirs)] for _ in range(ROUNDS)]
                own, peer = map(statistics.median, zip(*rounds, strict=True))
                found = f"{own:,.0f} against {peer:,.0f} a second, or {own / peer:.1f} times"
                yield Row(
                    f"`opseval proxy`, {size} KB replies",
                    "at least 6 times mitmproxy",
                    found,
                    own >= 6 * peer,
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
def _server(*command: str) -> Iterator[str]:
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
            yield url
        finally:
            process.kill()


def _rate(url: str) -> float:
    output = subprocess.check_output(["wrk", "-t1", "-c32", f"-d{SECONDS}s", url], text=True)
    assert "Non-2xx" not in output, output
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", output)[0])
