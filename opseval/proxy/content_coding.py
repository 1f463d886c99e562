"""Undoes the compression of a request's body, so that faults, systems and checks all read the same."""

import zlib
from contextlib import suppress
from dataclasses import replace

from opseval.core.header_lists import members
from opseval.core.http import MAX_BODY_BYTES, Reply, Request
from opseval.core.system import System
from opseval.proxy.meter import current_meter

CODINGS = ("gzip", "x-gzip", "deflate")
# A charset is no coding, but clients do put it in this header, and servers let that pass.
NO_CODINGS = ("identity", "utf-8", "utf8")
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
BARE_DEFLATE = -zlib.MAX_WBITS
MAX_LAYERS = 2
MAX_GZIP_MEMBERS = 100
STEP_BYTES = 2**20


def decoded(request: Request) -> Request:
    """Returns a request with its body uncompressed, or as it is if that can't be done."""
    codings = _codings(request)
    if not 0 < len(codings) <= MAX_LAYERS or not set(codings) <= set(CODINGS):
        return request
    body = request.body
    with suppress(zlib.error):
        for coding in reversed(codings):
            if len(body) <= MAX_BODY_BYTES:
                body = _decoded(body, coding)
        headers = {name: each for name, each in request.headers.items() if name != "content-encoding"}
        return replace(request, headers=headers, body=body)
    return request


def refusal_of_coding(system: System, request: Request) -> Reply | None:
    """Returns the refusal of a body that `decoded` had to leave as it was."""
    codings = _codings(request)
    if not codings:
        return None
    if len(codings) <= MAX_LAYERS and set(codings) <= set(CODINGS):
        return system.refuse(request, 400, "The body is not compressed as its Content-Encoding says.")
    reply = system.refuse(request, 415, "Send the body uncompressed, or with gzip or deflate.")
    return reply.with_headers({"accept-encoding": "gzip, deflate"})


def _codings(request: Request) -> list[str]:
    header = request.headers.get("content-encoding")
    if not (header and request.body):
        return []
    return [each.name for each in members(header) if each.name not in NO_CODINGS]


def _decoded(body: bytes, coding: str) -> bytes:
    try:
        return _inflated(body, GZIP_OR_ZLIB)
    except zlib.error:
        if coding != "deflate":
            raise
        return _inflated(body, BARE_DEFLATE)  # as RFC 9110 notes, some clients leave the zlib wrapper off


def _inflated(body: bytes, wrapper: int) -> bytes:
    """Returns the content, but no more of it than shows that it is past the limit."""
    content = bytearray()
    meter = current_meter.get()
    for _ in range(MAX_GZIP_MEMBERS):
        inflater = zlib.decompressobj(wrapper)
        while not inflater.eof and len(content) <= MAX_BODY_BYTES:
            step = inflater.decompress(body, min(STEP_BYTES, MAX_BODY_BYTES + 1 - len(content)))
            if not (step or inflater.eof):
                raise zlib.error  # it ends too soon
            content += step
            body = inflater.unconsumed_tail
            if meter:
                meter.spend(len(step))
                meter.check()
        body = inflater.unused_data
        if len(content) > MAX_BODY_BYTES or not body:
            return bytes(content)
    raise zlib.error
