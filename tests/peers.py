"""Servers that others wrote, started on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg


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


@contextmanager
def postgresql(programs, password):
    """An empty server's URL, less a database. `programs` is the folder of initdb."""
    with tempfile.TemporaryDirectory(prefix="opseval-postgresql-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        Path(folder, "password").write_text(password)
        if os.geteuid() == 0:  # it refuses to run as root
            options["user"] = "postgres"
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "postgres")
        initial = ["--username=opseval", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run(
            [programs / "initdb", "data", "--encoding=UTF8", "--no-locale", *initial], check=True, **options
        )
        port = free_port()
        url = f"postgresql://opseval:{password}@127.0.0.1:{port}"
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:
            try:
                deadline = time.monotonic() + 90
                while True:
                    with suppress(psycopg.OperationalError):
                        psycopg.connect(f"{url}/postgres").close()
                        break
                    assert server.poll() is None and time.monotonic() < deadline, "postgres did not start"
                    time.sleep(0.1)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)  # which, unlike a kill, also ends its children
