"""Servers that others wrote, started on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, ready_url, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                with suppress(httpx.TransportError):
                    httpx.get(ready_url)
                    break
                assert server.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.2)
            yield
        finally:
            server.kill()


@contextmanager
def sekmet(folder):
    """sekmet-fhir, empty. By default it would bind every interface and run a simulator."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/fhir"
    settings = {"base_url": url, "host": "127.0.0.1", "port": port, "simulator": {"enabled": False}}
    (folder / "settings.yaml").write_text(json.dumps(settings))
    with running([Path(sys.executable).with_name("sekmet"), "serve"], f"{url}/metadata", cwd=folder):
        yield url
