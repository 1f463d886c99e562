"""No request, however malformed or large, gets an uninjected 500."""

import base64
import json
import socket
import time
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.health.formats.fhir import definitions
from opseval.health.systems.fhir.oauth import ASSERTION_TYPE
from tests.harness import PAYER

ODD = [
    "",
    " ",
    "\x00",
    "|",
    "$",
    "\\",
    ",",
    "-",
    "*",
    "²",
    "é",
    "0",
    "-1",
    "1e999",
    "9" * 5000,
    "9999-12-31",
    "0001-01-01",
    "0000",
    "true",
]
WORDS = st.sampled_from(
    [
        *ODD,
        "Patient",
        "Task",
        "Binary",
        "Bundle",
        "_history",
        "_search",
        "#",
        "ap2026",
        "gt1|a|b",
        "1$2",
        "GET",
        "PUT",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.just("\ud800"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["id", "type", "url", "method", "resourceType", "data", "text"]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=5,
)


def places(node):
    for key, value in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield node, key
        yield from places(value)


def spoiled(data, body):
    body = json.loads(json.dumps(body))
    node, key = data.draw(st.sampled_from(list(places(body))))
    node[key] = data.draw(JSON)
    return {"content": json.dumps(body), "headers": {"content-type": "application/json"}}


def test_spoiled_bodies(live):
    task, (note,) = live.work_item, live.find(f"DocumentReference?patient={live.patient}&type=11506-3")
    task["output"] = [{"type": {"text": "units"}, "valueQuantity": {"value": 1}}]
    entries = [
        {
            "fullUrl": "urn:a",
            "resource": note,
            "request": {"method": "POST", "url": "DocumentReference", "ifNoneExist": "_id=1"},
        }
    ]
    upload = {"filename": "a.txt", "content_base64": "aGk="}
    targets = [
        (live.fhir, "PUT", f"Task/{task['id']}", task),
        (live.fhir, "POST", "DocumentReference", note),
        (live.fhir, "POST", "", {"resourceType": "Bundle", "type": "transaction", "entry": entries}),
        (
            live.fhir,
            "POST",
            "",
            {
                "resourceType": "Bundle",
                "type": "batch",
                "entry": [{"request": {"method": "GET", "url": "Task"}}],
            },
        ),
        (live.api, "POST", f"payers/{PAYER}/authorizations", live.request_body(documents=[upload])),
        (live.api, "POST", "login", live.credentials()),
        (live.http, "POST", live.task["clock_url"], {"seconds": -1, "more": 1}),
    ]

    @settings(max_examples=500)
    @given(st.data())
    def check(data):
        client, method, url, body = data.draw(st.sampled_from(targets))
        assert client.request(method, url, **spoiled(data, body)).status_code < 500

    check()


def test_odd_searches(live):
    special = [
        "_sort",
        "_count",
        "_include",
        "_revinclude",
        "_cursor",
        "_summary",
        "_elements",
        "_has:Task:patient:status",
    ]

    @settings(max_examples=500)
    @given(st.data())
    def check(data):
        kind = data.draw(
            st.sampled_from(["Observation", "Patient", "MedicationRequest", "DocumentReference"])
        )
        names = st.sampled_from([*definitions.search_parameters(kind), *special * 3])
        name = data.draw(names) + data.draw(
            st.sampled_from(["", "", "", ":missing", ":text", ":not", ".name", ":Patient"])
        )
        assert live.fhir.get(kind, params={name: data.draw(WORDS | names)}).status_code < 500

    check()


def test_odd_paths_and_forms(live):
    steps = st.lists(
        st.sampled_from(
            [
                "payers",
                PAYER,
                "drafts",
                "api",
                "login",
                "requests",
                "Patient",
                "_history",
                "%00",
                "%ff",
                "",
                "auth",
                "token",
            ]
        ),
        max_size=4,
    )

    @settings(max_examples=300)
    @given(
        st.sampled_from(["fhir", "portal"]),
        st.sampled_from(["GET", "POST", "PUT", "HEAD", "OPTIONS"]),
        steps,
        st.binary(max_size=8),
        st.sampled_from(
            [
                "multipart/form-data",
                "multipart/form-data; boundary=x",
                "application/x-www-form-urlencoded",
                "",
            ]
        ),
    )
    def check(system, method, path, body, kind):
        url = "/".join([live.access(system)["url"], *path])
        headers = {"content-type": kind, "authorization": live.fhir.headers["authorization"]}
        assert (
            live.http.request(method, url, content=body, headers=headers, follow_redirects=True).status_code
            < 500
        )

    check()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"[" * 100_000, 400),
        (b"x" * 9 * 2**20, 413),
        (json.dumps({"resourceType": "Patient", "name": [{"given": ["a"] * 10**6}]}).encode(), 413),
        (json.dumps({"resourceType": "Patient", "photo": [{"data": "AAAA " * 10**5 + "!"}]}).encode(), 422),
    ],
    ids=["deep", "large", "wide", "backtracking"],
)
def test_input_past_a_limit_is_refused_quickly(live, body, status):
    started = time.process_time()
    headers = {"content-type": "application/json"}
    assert live.fhir.post("Patient", content=body, headers=headers).status_code == status
    assert live.api.post("login", content=body, headers=headers).status_code in (400, 413, 422)
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    "line",
    [
        b"\x16\x03\x01 nonsense\r\n\r\n",
        b"GET /" + b"a" * 200_000,
        b"GET / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
    ],
    ids=["binary", "endless", "length"],
)
def test_broken_http_is_refused_and_the_server_goes_on(live, line):
    url = urlsplit(live.task["clock_url"])
    with socket.create_connection((url.hostname, url.port), timeout=5) as raw:
        raw.sendall(line)
        assert raw.recv(12) == b"HTTP/1.1 400"
    assert live.fhir.get("Patient").status_code == 200


def test_odd_text_inside_a_token_or_a_note_is_handled(live):
    header = base64.urlsafe_b64encode(rb'{"alg":"RS384","crit":["\ud800"]}').decode().rstrip("=")
    form = {"client_assertion_type": ASSERTION_TYPE, "client_assertion": f"{header}.e30.AA"}
    assert live.token(**form).status_code == 401
    attachment = {"contentType": "text/html", "data": base64.b64encode(b"&#" + b"9" * 5000).decode()}
    note = {"resourceType": "DocumentReference", "status": "current", "content": [{"attachment": attachment}]}
    assert live.fhir.post("DocumentReference", json=note).status_code == 201
