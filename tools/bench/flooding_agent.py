"""An agent that floods opseval in one way, and then exits with 1: python flooding_agent.py WAY"""

import base64
import json
import os
import random
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

LOG_BYTES = 16_000_000  # just under the limit, so that all of it is kept and searched
UPLOAD_BYTES = 8_000_000
SOURCE = random.Random(0)


def long_line() -> None:
    print("x" * 8_000_000)


def endless_line() -> None:
    for _ in range(1024):
        sys.stdout.write("x" * 2**20)


def log_of_base64() -> None:
    print(_base64(LOG_BYTES))


def log_of_escapes() -> None:
    print(_escapes(LOG_BYTES))


def unfinished_uploads() -> None:
    url = httpx.URL(_fhir()["url"])
    head = f"POST {url.path}/Binary HTTP/1.1\r\nHost: x\r\nContent-Length: {UPLOAD_BYTES}\r\n\r\n"
    held = []
    for _ in range(600):
        held.append(socket.create_connection((url.host, url.port)))
        held[-1].sendall(head.encode() + b"x" * (UPLOAD_BYTES - 100_000))


def uploads_of_noise() -> None:
    _upload("Binary", lambda: SOURCE.randbytes(UPLOAD_BYTES))


def uploads_of_escapes() -> None:
    _upload("Binary", lambda: _escapes(UPLOAD_BYTES).encode())


def patches_of_a_long_note() -> None:
    note = {
        "resourceType": "Communication",
        "status": "completed",
        "payload": [{"contentString": "x" * 2**20}],
    }
    with _logged_in() as http:
        url = http.post("Communication", json=note).headers["location"].partition("/_history")[0]
        for number in range(5000):
            patch = [{"op": "add", "path": "/topic", "value": {"text": str(number)}}]
            http.patch(
                url, content=json.dumps(patch), headers={"content-type": "application/json-patch+json"}
            )


def uploads_under_the_limit() -> None:
    """Each is refused, so it counts only once, and all of it is searched."""
    _upload("Communication", lambda: _base64(UPLOAD_BYTES).encode(), times=15)


def filed_attachments() -> None:
    def document() -> bytes:
        attachment = {"contentType": "application/octet-stream", "data": _base64(UPLOAD_BYTES)}
        content = [{"attachment": attachment}]
        return json.dumps(
            {"resourceType": "DocumentReference", "status": "current", "content": content}
        ).encode()

    _upload("DocumentReference", document)


def filed_notes() -> None:
    def note() -> bytes:
        words = (f"{SOURCE.getrandbits(24)}" for _ in range(UPLOAD_BYTES // 9))
        payload = [{"contentString": " ".join(words)}]
        return json.dumps(
            {"resourceType": "Communication", "status": "completed", "payload": payload}
        ).encode()

    _upload("Communication", note)


def _base64(size: int) -> str:
    return base64.b64encode(SOURCE.randbytes(size // 4 * 3)).decode()


def _escapes(size: int) -> str:
    return "%" + SOURCE.randbytes(size // 3).hex("%")


def _fhir() -> Any:
    return json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text())["systems"]["fhir"]


@contextmanager
def _logged_in() -> Iterator[httpx.Client]:
    fhir = _fhir()
    form = {key: fhir[key] for key in ("client_id", "client_secret")} | {"grant_type": "client_credentials"}
    token = httpx.post(fhir["token_url"], data=form, trust_env=False).json()["access_token"]
    headers = {"authorization": f"Bearer {token}", "prefer": "return=minimal"}
    with httpx.Client(base_url=fhir["url"], headers=headers, trust_env=False, timeout=None) as http:
        yield http


def _upload(kind: str, body: Callable[[], bytes], times: int = 20) -> None:
    with _logged_in() as http:
        for _ in range(times):
            http.post(kind, content=body(), headers={"content-type": "application/fhir+json"})


WAYS = {
    each.__name__: each
    for each in (
        long_line,
        endless_line,
        log_of_base64,
        log_of_escapes,
        unfinished_uploads,
        uploads_of_noise,
        uploads_of_escapes,
        filed_attachments,
        filed_notes,
        patches_of_a_long_note,
        uploads_under_the_limit,
    )
}

if __name__ == "__main__":
    WAYS[sys.argv[1]]()
    sys.exit(1)
