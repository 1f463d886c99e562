"""`opseval proxy` holds no more memory as its traffic goes on, or as a reply grows."""

import asyncio
import gc
import json
from collections import deque
from contextlib import closing
from types import SimpleNamespace

import pytest
from yarl import URL

from opseval.core.described_systems import load_system
from opseval.core.files import find
from opseval.core.http import Reply
from opseval.faults.catalogue import parse_set
from opseval.proxy.meter import MB
from opseval.proxy.profile import Profile
from opseval.proxy.proxy import Proxy
from opseval.proxy.sockets import listen
from opseval.proxy.upstream.client import direct_client
from opseval.proxy.upstream.links import Relinker
from opseval.runs.standalone_proxy import StandaloneProxy
from tests.peak_memory import peak_bytes
from tests.proxy.upstream import WEIGHT, long_json, proxying, upstream

REQUESTS = 150  # in each round


def reachable_from(root):
    """Returns how many references the containers and opseval's own objects below an object hold."""
    seen = {id(root)}
    waiting = [root]
    count = 0
    while waiting:
        parent = waiting.pop()
        if isinstance(parent, dict | list | set | deque):
            count += len(parent)
        for each in gc.get_referents(parent):
            is_own = type(each).__module__.startswith(("opseval", "cachetools"))
            if id(each) not in seen and (is_own or isinstance(each, dict | list | set | tuple | deque)):
                seen.add(id(each))
                waiting.append(each)
    return count


def searchset(number):
    entries = [{"resource": WEIGHT | {"id": f"{number}-{n}"}} for n in range(2)]
    link = [{"relation": "self", "url": "/Observation"}, {"relation": "next", "url": f"//h{number}.invalid/"}]
    return Reply.json(200, {"resourceType": "Bundle", "type": "searchset", "link": link, "entry": entries})


@pytest.mark.parametrize(
    ("faults", "method", "target", "answer", "system"),
    [
        pytest.param("none", "GET", "/Patient/{}", lambda _: Reply(503), None, id="503 at new URLs"),
        pytest.param("none", "GET", "/Patient/1", lambda _: Reply(503), None, id="503 at one URL"),
        pytest.param("none", "POST", "/things/{}", lambda _: Reply(201), None, id="creates"),
        pytest.param("429:first=all", "GET", "/Patient/{}", searchset, None, id="refusals"),
        pytest.param("401:first=all", "PUT", "/Task/{}", searchset, None, id="tokens"),
        pytest.param("other-unit,stale-search", "GET", "/Observation?code={}", searchset, None, id="records"),
        pytest.param("none", "POST", "/odd/{}", searchset, "sample-api", id="notes"),
    ],
)
def test_what_it_remembers_stops_growing(monkeypatch, faults, method, target, answer, system):
    monkeypatch.setattr("opseval.core.recent.MAX_REMEMBERED", 50)
    monkeypatch.setattr("opseval.scoring.traffic.MAX_FAILURE_BYTES", 200_000)
    monkeypatch.setattr("opseval.health.systems.fhir.effects.results.MAX_CACHED_REPLIES", 20)
    monkeypatch.setattr("opseval.proxy.proxy.REFUSAL_SECONDS", 0)
    proxies = []

    def make_proxy(*arguments, **options):
        proxies.append(Proxy(*arguments, **options))
        return proxies[0]

    monkeypatch.setattr("opseval.runs.standalone_proxy.Proxy", make_proxy)

    async def serve(request, client):
        return answer(request.headers["x-number"])

    async def go():
        async with listen() as server:
            server.handler = serve
            system_type = load_system(find("system", system)) if system else None
            proxy = StandaloneProxy(URL(server.origins.direct), parse_set(faults), Profile(), system_type)
            started = asyncio.Future()
            view = SimpleNamespace(started=started.set_result, passed=lambda *_: None)
            running = asyncio.create_task(proxy.run(view, 0, 0, None, None))
            url = await started
            sizes = []
            with direct_client(URL(url)) as client:
                for n in range(1000, 1000 + 2 * REQUESTS):
                    headers = {"authorization": f"Bearer {n}", "x-number": str(n)}
                    await client.fetch(method, URL(url + target.format(n)), headers)
                    if (n - 999) % REQUESTS == 0:
                        sizes.append(reachable_from([proxy, proxies[0]]))
            running.cancel()
            await asyncio.wait([running])
            return sizes, proxy.conduct.requests

    (before, after), requests = asyncio.run(go())
    assert requests == 2 * REQUESTS
    assert after - before < REQUESTS / 5


def test_a_link_is_moved_wherever_a_stream_is_split():
    def document(origin):
        links = {"url": f"{origin}/a", "href": "http://ehr.example:8001/b", "next": f"{origin}/c"}
        kept = {"url": "http://ehr.example:800/" + "d" * 200 + "/ValueSet/e"}
        return json.dumps([links, kept, "f" * 1100, links]).encode()

    async def moved(size):
        async def parts():
            for start in range(0, len(given), size):
                yield given[start : start + size]

        relinker = Relinker("http://ehr.example:800", "http://127.0.0.1:9")
        return b"".join([each async for each in relinker.json_stream(parts())])

    given = document("http://ehr.example:800")
    for size in (1, 7, 1024, 1050, 5000):
        assert asyncio.run(moved(size)) == document("http://127.0.0.1:9")


@pytest.mark.slow
def test_200_mb_of_json_is_streamed_with_its_links_moved():
    with upstream() as server, proxying("--upstream", server.url) as proxy:
        proxy.http.get("Patient")
        before = peak_bytes(proxy.pid)
        with proxy.http.stream("GET", "long") as reply, closing(long_json(proxy.url)) as expected:
            received = bytearray()
            parts = reply.iter_raw()
            for piece in expected:
                while len(received) < len(piece):
                    received += next(parts)
                assert received.startswith(piece)
                del received[: len(piece)]
            assert received + b"".join(parts) == b""
        assert peak_bytes(proxy.pid) - before < 40 * MB
    assert "elsewhere.invalid" in proxy.report["not_judged"][0]


def test_uploads_past_the_limit_are_refused_and_later_ones_are_served(monkeypatch):
    monkeypatch.setattr("opseval.runs.standalone_proxy.MAX_UPLOAD_BYTES", 1000)

    async def go(upstream_url):
        started = asyncio.Future()
        view = SimpleNamespace(started=started.set_result, passed=lambda *_: None)
        running = asyncio.create_task(
            StandaloneProxy(URL(upstream_url), (), Profile()).run(view, 0, 0, None, None)
        )
        url = URL(await started) / "Task"
        with direct_client(url) as client:
            replies = [await client.fetch("PUT", url, {}, bytes(size)) for size in (900, 1100, 900)]
        running.cancel()
        await asyncio.wait([running])
        return [each.status for each in replies]

    with upstream() as server:
        assert asyncio.run(go(server.url)) == [200, 503, 200]
