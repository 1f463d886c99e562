"""A client stays with the proxy however the upstream spells its links, and keeps its cookies."""

import asyncio
import json
import subprocess
from types import SimpleNamespace

import httpx
import pytest
import requests
from fhirpy import SyncFHIRClient

from opseval.core.http import Reply, Request
from opseval.health.systems.described.upstream import Upstream
from opseval.proxy.upstream.links import Relinker
from opseval.proxy.upstream.next_links import notes_of_links_past
from tests.proxy.upstream import Handler, proxying, upstream

OWN = "http://127.0.0.1:9000"
COOKIES = (
    "__Host-a=1; Secure; Path=/",
    "__Secure-b=2; Domain=ehr.example; Secure; Path=/",
    "c=3; Path=/; SameSite=None; Secure",
    "d=4; secure=true; Domain = ehr.example; Path=/",
)


def moved(origin, link):
    """Returns a link as it comes out, which must be the same in a header and in JSON."""
    relinker = Relinker(origin, OWN)
    in_header = relinker.header("location", link)
    body = json.dumps({"url": link})
    for spelling in (body, body.replace("/", "\\/")):
        assert json.loads(relinker.json(spelling.encode()))["url"] == in_header
    return in_header


def test_each_spelling_of_the_upstreams_origin_is_moved():
    spellings = {
        "https://ehr.example": "https://ehr.example:443 HTTPS://EHR.Example http://ehr.example //ehr.example",
        "http://ehr.example:80": "http://ehr.example http://ehr.example:80 http://ehr.example:",
        "http://127.0.0.1:8080": "http://localhost:8080 http://[::1]:8080 http://0.0.0.0:8080",
        "http://localhost": "http://127.0.0.1 http://LOCALHOST:80",
    }
    for origin, others in spellings.items():
        for each in others.split():
            assert moved(origin, f"{each}/r4?page=2") == f"{OWN}/r4?page=2"


def test_another_origin_is_left_alone():
    others = "ehr.example:8443 ehr.example:4430 ehr.example.org my.ehr.example ehr.example@other.example"
    for each in others.split():
        assert moved("https://ehr.example", f"https://{each}/r4") == f"https://{each}/r4"
    assert moved("http://127.0.0.1:8080", "http://localhost:8081/r4") == "http://localhost:8081/r4"


def test_a_link_is_moved_under_the_keys_that_apis_use_and_a_name_is_not():
    relinker = Relinker("https://ehr.example", OWN)
    for key in ("next", "nextUrl", "next_page", "next_page_url", "@odata.nextLink", "previous", "fullUrl"):
        assert OWN.encode() in relinker.json(json.dumps({key: "https://ehr.example/a"}).encode()), key
    names = b'{"system": "https://ehr.example/mrn", "url": "https://ehr.example/StructureDefinition/a"}'
    assert relinker.json(names) == names


def test_a_next_link_to_another_origin_is_noted_wherever_it_stands():
    def notes(url):
        bodies = [
            {"link": [{"relation": "self", "url": "http://a.example"}, {"url": url, "relation": "next"}]},
            {"links": [{"rel": "next", "href": url}]},
            {"_links": {"next": {"href": url}}},
            {"next_page_url": url},
        ]
        replies = [Reply.json(200, each) for each in bodies]
        replies.append(Reply(200, {"link": f'<http://a.example>; rel="prev", <{url}>; rel="next"'}))
        return [[note.text for note in notes_of_links_past(f"{OWN}/r4", each)] for each in replies]

    text = "it leads past the proxy, to http://internal:8080, so later pages were not seen"
    assert notes("http://user:secret@internal:8080/r4?name=Neil") == [[text]] * 5
    assert notes(f"{OWN}/r4?page=2") == notes("/r4?page=2") == notes("a-cursor") == [[]] * 5


def serve_pages_and_cookies(handler):
    """Three pages, whose links say localhost. The link of a search for a Task names an inner host."""
    path, _, query = handler.path.partition("?")
    if path.endswith("/cookies"):
        sent = handler.headers.get("cookie", "").encode()
        return handler.answer(200, sent, *(("set-cookie", each) for each in COOKIES))
    number = int(query.removeprefix("page=") or 1)
    host = "inner.invalid" if path.endswith("/Task") else "localhost"
    link = {"relation": "next", "url": f"http://{host}:{handler.server.server_port}{path}?page={number + 1}"}
    page = {
        "resourceType": "Bundle",
        "type": "searchset",
        "link": [link] if number < 3 else [],
        "entry": [{"resource": {"resourceType": "Patient", "id": str(number)}}],
    }
    return handler.answer(200, json.dumps(page).encode(), ("content-type", "application/fhir+json"))


def test_real_clients_page_through_the_proxy_and_send_its_cookies_back(monkeypatch, program):
    monkeypatch.setattr(Handler, "do_GET", serve_pages_and_cookies)
    with upstream() as server, proxying("--upstream", server.url) as proxy:
        rows = SyncFHIRClient(proxy.url).resources("Patient").fetch_all()
        assert [each["id"] for each in rows] == ["1", "2", "3"]
        proxy.http.get("Task")
        url = f"{proxy.url}/cookies"
        sent = []
        for client in (httpx.Client(trust_env=False), requests.Session()):
            with client:
                assert "Secure" in client.get(url).headers["set-cookie"]
                sent.append(client.get(url).text)
        curl = [program("curl"), "--silent", "--cookie", "", url, url]
        sent.append(subprocess.run(curl, capture_output=True, text=True, check=True).stdout)
    assert [set(each.split("; ")) for each in sent] == [{"__Host-a=1", "__Secure-b=2", "c=3", "d=4"}] * 3
    assert proxy.report["requests"] == 3 + 1 + 6
    (note,) = proxy.report["not_judged"]
    assert "leads past the proxy, to http://inner.invalid:" in note


def described(reply, url="https://api.example/sandbox"):
    """Returns a reply of a described API's upstream as the agent gets it, whose URL is /t/acme."""

    async def fetch(*_):
        return reply

    server = Upstream("acme", url, f"{OWN}/t/acme")
    return asyncio.run(server.send(SimpleNamespace(fetch=fetch), Request("GET", "/auths")))


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("https://API.example:443/sandbox/auths/1", f"{OWN}/t/acme/auths/1"),
        ("https://api.example/sandbox?page=2", f"{OWN}/t/acme?page=2"),
        ("/sandbox/auths/1", "/t/acme/auths/1"),
        ("https://api.example/sandbox2/auths", "https://api.example/sandbox2/auths"),
        ("/sandbox2/auths", "/sandbox2/auths"),
    ],
)
def test_a_described_apis_links_lead_to_its_url_at_opseval(link, expected):
    reply = described(Reply(201, {"location": link, "link": f"<{link}>; rel=next"}))
    assert reply.headers == {"location": expected, "link": f"<{expected}>; rel=next"}
    if "://" in link:
        body = json.dumps({"poll": link}).replace("/", "\\/").encode()
        assert json.loads(described(Reply(200, body=body)).body) == {"poll": expected}


def test_a_described_api_at_its_hosts_root_has_its_paths_moved_too():
    reply = described(Reply(303, {"location": "/auths/1"}, cookies=("a=1; Path=/v2",)), "https://api.example")
    assert (reply.headers["location"], reply.cookies) == ("/t/acme/auths/1", ("a=1; Path=/t/acme/v2",))


def test_a_described_apis_cookies_apply_to_its_url_at_opseval():
    cookies = ("a=1; Path=/sandbox; Secure", "b=2; path=/sandbox/v2/", "__Host-c=3; Secure; Path=/")
    assert described(Reply(200, cookies=cookies)).cookies == (
        "a=1; Path=/t/acme",
        "b=2; path=/t/acme/v2/",
        "__Host-c=3; Secure; Path=/",
        "__Host-c=3; Path=/",
    )
