"""The ways in which real clients speak HTTP/1.1, byte for byte."""

import gzip
import json
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse

import h11
import httpx
import pytest

from tests.harness import find_program, served
from tests.proxy.upstream import proxying, upstream

BODY = b'{"resourceType": "Basic", "code": {"text": "kept"}}'
SIZED = f"Content-Length: {len(BODY)}\r\n\r\n".encode() + BODY
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n"


@pytest.fixture(scope="module")
def world():
    with served() as live:
        yield live


@contextmanager
def connected(url):
    with socket.create_connection((url.host, url.port), timeout=10) as raw:
        yield raw


def head(world, line="POST {}Basic HTTP/1.1"):
    url, token = world.fhir.base_url, world.fhir.headers["authorization"]
    lines = (
        line.format(url.path),
        "Host: x",
        f"Authorization: {token}",
        "Content-Type: application/json",
        "",
    )
    return "\r\n".join(lines).encode()


def reply(raw):
    response = HTTPResponse(raw)
    response.begin()
    return response.status, response.read()


@pytest.mark.parametrize(
    "rest",
    [
        pytest.param(H2C + SIZED, id="Java's offer of HTTP/2"),
        pytest.param(
            b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY), id="chunks"
        ),
        pytest.param(b"Cookie: a=" + b"1" * 30_000 + b"\r\n" + SIZED, id="a long header"),
        pytest.param(b"X-Name: M\xfcller\r\n" + SIZED, id="Latin-1"),
        pytest.param(b"User-Agent: a\r\nuser-agent: b\r\n" + SIZED, id="a header twice"),
        pytest.param(SIZED.replace(b"\r\n", b"\n"), id="bare line feeds"),
        pytest.param(b"X-Name: a\r\n b\r\n" + SIZED, id="a folded header"),
        pytest.param(b"Content-Length: %d\r\n" % len(BODY) + SIZED, id="the same length twice"),
        pytest.param(SIZED + b"\r\n", id="a line after the body"),
        pytest.param(
            H2C
            + b"Transfer-Encoding: chunked\r\n\r\n%x;a=b\r\n%b\r\n0\r\nSum: 1\r\n\r\n" % (len(BODY), BODY),
            id="an offer of HTTP/2 with chunks and a trailer",
        ),
    ],
)
def test_a_body_arrives_whole_and_the_connection_stays_usable(world, rest):
    with connected(world.fhir.base_url) as raw:
        for _ in range(2):
            raw.sendall(head(world) + rest)
            status, body = reply(raw)
            assert (status, json.loads(body)["code"]) == (201, {"text": "kept"})


def test_a_client_that_waits_for_leave_to_send_is_given_it(world):
    with connected(world.fhir.base_url) as raw:
        raw.sendall(head(world) + b"Expect: 100-continue\r\n" + SIZED.removesuffix(BODY))
        assert raw.recv(100).startswith(b"HTTP/1.1 100 ")
        raw.sendall(BODY)
        assert reply(raw)[0] == 201


@pytest.mark.parametrize(
    "line",
    ["GET {}Patient HTTP/1.0", "GET {}Patient?_id=" + "a," * 5000 + "b&identifier=urn:x|{{1}} HTTP/1.1"],
)
def test_an_old_or_a_long_request_line_is_served(world, line):
    with connected(world.fhir.base_url) as raw:
        raw.sendall(head(world, line) + b"\r\n")
        assert "resourceType" in json.loads(reply(raw)[1])


@pytest.mark.parametrize(
    "rest",
    [
        pytest.param(b"Cookie: " + b"1" * 70_000, id="a header with no end"),
        pytest.param(b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", id="a bad chunk"),
        pytest.param(
            b"Transfer-Encoding: chunked\r\n\r\n0\r\nA: " + b"1" * 70_000, id="a trailer with no end"
        ),
        pytest.param(b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", id="two lengths"),
    ],
)
def test_what_is_not_http_is_refused_at_once(world, rest):
    with connected(world.fhir.base_url) as raw:
        raw.sendall(head(world) + rest)
        assert reply(raw)[0] == 400


def test_a_bad_chunk_after_a_good_one_is_refused_with_no_write(world):
    before = len(world.find("Basic?_count=100"))
    with connected(world.fhir.base_url) as raw:
        raw.sendall(head(world) + b"Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n")
        raw.recv(100)
        raw.sendall(b"%x\r\n%b\r\nzz\r\n" % (len(BODY), BODY))
        assert reply(raw)[0] == 400
    assert len(world.find("Basic?_count=100")) == before


def test_the_forwarding_proxy_passes_on_a_target_and_a_compressed_body_as_they_are():
    target, body = b"/fhir//a%2fb/../%7Ec?x=%7c|+%zz&&y", gzip.compress(BODY)
    with upstream() as server, proxying("--upstream", server.url) as proxy:
        with connected(httpx.URL(proxy.url)) as raw:
            headers = b"Host: x\r\nContent-Encoding: gzip\r\nContent-Length: %d" % len(body)
            raw.sendall(b"PUT %b HTTP/1.1\r\n%b\r\n\r\n%b" % (target, headers, body))
            assert reply(raw) == (200, b"plain")
            raw.sendall(b"not HTTP\r\n\r\n")
            assert reply(raw)[0] == 400
        ((_, path, _, seen),) = server.seen
    assert (path.encode(), seen) == (target, body)


def test_pipelined_requests_are_answered_in_turn_and_framed_as_h11_expects(world):
    methods = ["POST", "HEAD", "PURGE", "GET"]
    requests = [
        head(world) + SIZED,
        head(world, "HEAD {}Patient HTTP/1.1") + b"\r\n",
        head(world, "PURGE {}Patient HTTP/1.1") + b"\r\n",
        head(world, "GET {}Patient HTTP/1.1") + b"Connection: close\r\n\r\n",
    ]
    with connected(world.fhir.base_url) as raw:
        raw.sendall(b"".join(requests))
        unread = raw.makefile("rb").read()  # which ends only if the server closes
    statuses = []
    for method in methods:
        client = h11.Connection(h11.CLIENT)
        client.send(h11.Request(method=method, target="/", headers=[("host", "x")]))
        client.receive_data(unread)
        statuses.append(client.next_event().status_code)
        while not isinstance(event := client.next_event(), h11.EndOfMessage):
            assert isinstance(event, h11.Data)
        unread = client.trailing_data[0]
    assert (statuses, unread) == ([201, 200, 405, 200], b"")


def test_http_client_can_send_chunks_on_a_kept_connection(world):
    url = world.fhir.base_url
    headers = {"authorization": world.fhir.headers["authorization"], "content-type": "application/json"}
    client = HTTPConnection(url.host, url.port, timeout=10)
    for _ in range(2):
        client.request("POST", f"{url.path}Basic", iter([BODY[:9], BODY[9:]]), headers)
        assert json.load(client.getresponse())["code"] == {"text": "kept"}
    client.close()


@pytest.mark.parametrize(
    "options",
    [["--http2"], ["--http1.0"], ["-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue"]],
)
def test_curl_is_served_however_it_sends(world, options):
    headers = [
        "-H",
        f"Authorization: {world.fhir.headers['authorization']}",
        "-H",
        "Content-Type: application/json",
    ]
    command = [find_program("curl"), "-sS", "--noproxy", "*", *options, *headers, "-d", BODY]
    output = subprocess.check_output([*command, f"{world.fhir.base_url}Basic"], timeout=30)
    assert json.loads(output)["code"] == {"text": "kept"}
