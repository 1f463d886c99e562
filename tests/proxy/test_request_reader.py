"""The quick way to read a request gives what h11 alone would."""

import random

import h11

from opseval.proxy.request_reader import NotHttp, RequestReader

PLAIN = b"POST /a%20b?c=d HTTP/1.1\r\nHost: x\r\nX-Name: some value \r\nContent-Length: 5\r\n\r\nhello"
ODD = [
    *(bytes([each]) for each in b" \t\r\n\x00\x0b\x7f\xfc:,;#|{+-0159aZ/*"),
    b"\r\n",
    b"\r\nHost: y",
    b"\r\nUpgrade: h2c\r\nConnection: upgrade",
    b"\r\nContent-Length: 5",
    b"\r\nTransfer-Encoding: chunked",
    b"",
]


def by_h11(content):
    server = h11.Connection(h11.SERVER)
    server.receive_data(content.lstrip(b"\r\n"))
    events = []
    try:
        while not isinstance(event := server.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                return "unfinished"
            events.append(event)
    except h11.RemoteProtocolError:
        return "refused"
    request, *parts = events
    headers = {}
    for name, value in request.headers:
        headers.setdefault(name.decode(), []).append(value.decode(errors="replace"))
    joined = {name: ", ".join(each) for name, each in headers.items()}
    return request.method.decode(), request.target.decode(), joined, b"".join(each.data for each in parts)


def by_reader(*pieces):
    reader = RequestReader()
    try:
        for piece in pieces:
            reader.unread += piece
            head = reader.head or reader.read_head()
            if head and (body := reader.read_body()) is not None:
                return head.method, head.target, head.headers, body
    except NotHttp:
        return "refused"
    return "unfinished"


def test_a_nearly_valid_request_is_read_as_h11_reads_it():
    draw = random.Random(1)
    for _ in range(3000):
        content = bytearray(PLAIN)
        for _ in range(draw.randint(1, 2)):
            place = draw.randrange(len(content))
            content[place : place + draw.randint(0, 1)] = draw.choice(ODD)
        assert by_reader(bytes(content)) == by_h11(bytes(content)), content


def test_a_request_may_be_split_anywhere():
    headers = {"host": "x", "x-name": "some value", "content-length": "5"}
    for place in range(len(PLAIN)):
        assert by_reader(PLAIN[:place], PLAIN[place:]) == ("POST", "/a%20b?c=d", headers, b"hello")
