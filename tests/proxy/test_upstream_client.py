"""Both ways to reach a server read its replies alike, byte for byte."""

import asyncio
import gzip
import zlib
from contextlib import asynccontextmanager, suppress

import pytest
from yarl import URL

from opseval.proxy.upstream.client import UpstreamError, direct_client, upstream_client

OK = b"HTTP/1.1 200 OK\r\n"
HELLO = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
LONG = bytes(3 * 2**20)


def packed(coding, content):
    return OK + b"Content-Encoding: %b\r\nContent-Length: %d\r\n\r\n%b" % (coding, len(content), content)


@asynccontextmanager
async def client_of(kind, url):
    if kind == "direct":
        with direct_client(url) as client:
            yield client
    else:
        async with upstream_client() as client:
            yield client


def fetched(kind, content, method="GET", *, closes=False):
    """Returns the bodies of two replies, and the number of connections that they took."""
    writers = []

    async def serve(reader, writer):
        writers.append(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(content)
                await writer.drain()
                if closes:
                    break
        writer.close()

    async def go():
        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        url = URL(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
        try:
            async with client_of(kind, url) as client:
                return [(await client.fetch(method, url, {})).body for _ in range(2)]
        finally:
            server.close()

    return asyncio.run(go()), len(writers)


@pytest.fixture(params=["direct", "aiohttp"])
def kind(request):
    return request.param


@pytest.mark.parametrize(
    ("content", "body"),
    [
        pytest.param(OK + HELLO, b"hello", id="a length"),
        pytest.param(
            OK + CHUNKED + b"2 \r\nhe\r\n3;a=b\r\nllo\r\n0\r\nSum: 1\r\n\r\n", b"hello", id="chunks"
        ),
        pytest.param(b"HTTP/1.1 103 Hints\r\nLink: <a>\r\n\r\n" + OK + HELLO, b"hello", id="early hints"),
        pytest.param((OK + HELLO).replace(b"\r\n", b"\n"), b"hello", id="bare line feeds"),
        pytest.param(OK + b"X-Name: M\xfcller\r\n b\r\n" + HELLO, b"hello", id="Latin-1, folded"),
        pytest.param(OK + b"X-Name: a\x01b\r\n" + HELLO, b"hello", id="a control character"),
        pytest.param(b"HTTP/1.1 204\r\n\r\n", b"", id="no content and no phrase"),
        pytest.param(b"HTTP/1.1 304 Same\r\nContent-Length: 5\r\n\r\n", b"", id="not modified"),
        pytest.param(packed(b"gzip", gzip.compress(LONG)), LONG, id="gzip"),
        pytest.param(packed(b"gzip", gzip.compress(b"he") + gzip.compress(b"llo")), b"hello", id="two gzips"),
        pytest.param(packed(b"deflate", zlib.compress(b"hello")), b"hello", id="deflate"),
        pytest.param(packed(b"deflate", zlib.compress(LONG, wbits=-15)), LONG, id="bare deflate"),
        pytest.param(OK + b"Content-Length: %d\r\n\r\n%b" % (len(LONG), LONG), LONG, id="long"),
    ],
)
def test_a_reply_is_read_whole_and_its_connection_is_used_again(kind, content, body):
    bodies, connections = fetched(kind, content)
    assert (bodies == [body, body], connections) == (True, 1)


def test_the_reply_to_head_has_no_body_whatever_its_length(kind):
    assert fetched(kind, OK + HELLO.removesuffix(b"hello"), "HEAD") == ([b"", b""], 1)


@pytest.mark.parametrize("content", [b"HTTP/1.0 200 OK\r\n\r\nhello", OK + b"Connection: close\r\n" + HELLO])
def test_a_server_may_close_after_each_reply(kind, content):
    assert fetched(kind, content, closes=True) == ([b"hello", b"hello"], 2)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"", id="nothing"),
        pytest.param(b"220 mail is ready\r\n", id="not HTTP"),
        pytest.param(OK + HELLO[:-1], id="a short body"),
        pytest.param(OK + CHUNKED + b"2\r\nhe\r\n", id="no last chunk"),
        pytest.param(packed(b"gzip", b"hello"), id="not gzip"),
        pytest.param(b"HTTP/1.1 999 Odd\r\n" + HELLO, id="an unknown status"),
    ],
)
def test_a_broken_reply_is_an_error(kind, content):
    with pytest.raises(UpstreamError):
        fetched(kind, content, closes=True)


def test_a_header_with_no_end_is_given_up(kind):
    with pytest.raises(UpstreamError):
        fetched(kind, OK + b"Cookie: " + b"1" * 2**20)


def test_a_body_that_must_be_held_whole_has_a_limit(kind, monkeypatch):
    monkeypatch.setattr("opseval.proxy.upstream.client.MAX_WHOLE_BYTES", 2 * 2**20)
    with pytest.raises(UpstreamError, match="more than 2 MB"):
        fetched(kind, packed(b"gzip", gzip.compress(LONG)))
