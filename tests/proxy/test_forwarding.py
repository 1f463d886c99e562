"""`opseval proxy`, in front of a user's own server."""

import ssl
import time
from contextlib import suppress

import httpx
import pytest
import trustme
from fhirpy import SyncFHIRClient

from tests.harness import cli
from tests.peers import free_port, sekmet
from tests.proxy.upstream import bundle, proxying, upstream


@pytest.fixture
def server():
    with upstream() as started:
        yield started


def found(proxy):
    return {each["check"]: each["count"] for each in proxy.report["findings"]}


def test_with_no_faults_only_links_change(server):
    with proxying("--upstream", server.url) as proxy:
        assert proxy.http.get("Observation?name=O%27Neil|a%2Fb").content == bundle(proxy.url)
        created = proxy.http.post("Task", content=b"\xff\x00", headers={"authorization": "Bearer abc"})
        assert created.headers["location"] == f"{proxy.url}/Task/2"
        assert dict(created.cookies) == {"a": "1", "b": "2"}
        assert proxy.http.head("a%2Fb").headers["content-length"] == "5"
    assert [path for _, path, _, _ in server.seen] == [
        "/fhir/Observation?name=O%27Neil|a%2Fb",
        "/fhir/Task",
        "/fhir/a%2Fb",
    ]
    _, _, headers, body = server.seen[1]
    assert (body, headers["authorization"], "content-type" in map(str.lower, headers)) == (
        b"\xff\x00",
        "Bearer abc",
        False,
    )
    assert (proxy.status, proxy.report["requests"]) == (0, 3)
    assert "GET /fhir/Observation?name=…  200" in proxy.lines and "Neil" not in proxy.lines


@pytest.mark.slow
def test_fhirpy_pages_through_it_in_front_of_sekmet(tmp_path):
    patients = [
        {
            "resource": {"resourceType": "Patient", "name": [{"family": f"Paged{n}"}]},
            "request": {"method": "POST", "url": "Patient"},
        }
        for n in range(7)
    ]
    with sekmet(tmp_path) as url:
        httpx.post(url, json={"resourceType": "Bundle", "type": "transaction", "entry": patients}, timeout=60)
        for faults, least_requests in (("none", 3), ("short-pages,no-total", 7)):
            with proxying("--upstream", url, "--faults", faults) as proxy:
                search = SyncFHIRClient(proxy.url).resources("Patient").search(family="Paged").limit(3)
                rows = search.fetch_all()
                assert sorted(each["name"][0]["family"] for each in rows) == [f"Paged{n}" for n in range(7)]
                one = f"/Patient/{rows[0]['id']}"
                assert httpx.get(proxy.url + one).content == httpx.get(url + one).content
            assert (proxy.status, proxy.report["requests"] > least_requests) == (0, True)


def test_a_stream_is_passed_on_as_it_comes(server):
    with proxying("--upstream", server.url) as proxy, proxy.http.stream("GET", "stream") as reply:
        chunks = reply.iter_raw()
        assert next(chunks) == b"one"
        server.go_on.set()
        assert b"".join(chunks) == b"two"


def test_a_truncated_stream_gives_its_first_bytes(server):
    received = []
    with proxying("--upstream", server.url, "--faults", "truncated") as proxy:
        with proxy.http.stream("GET", "stream") as reply, pytest.raises(httpx.RemoteProtocolError):
            received.extend(reply.iter_raw())
        server.go_on.set()
    assert received == [b"o"]  # half of all that came in its first second


@pytest.mark.slow
def test_a_tls_upstream_is_verified(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with upstream(context) as server:
        with proxying("--upstream", server.url, SSL_CERT_FILE=str(tmp_path / "ca.pem")) as proxy:
            assert proxy.http.get("Observation").content == bundle(proxy.url)
        with proxying("--upstream", server.url) as proxy:
            assert "certificate" in proxy.http.get("Observation").text


def test_it_never_retries_when_a_reused_connection_dies(server):
    with proxying("--upstream", server.url) as proxy:
        for method in ("PUT", "DELETE", "GET", "POST"):
            proxy.http.get("warm")
            assert proxy.http.request(method, "die").status_code == 502
    assert [method for method, path, _, _ in server.seen if path.endswith("die")] == [
        "PUT",
        "DELETE",
        "GET",
        "POST",
    ]


def test_a_dead_upstream_is_a_502_that_is_marked_as_not_injected():
    with proxying("--upstream", f"http://127.0.0.1:{free_port()}") as proxy:
        reply = proxy.http.get("Patient")
        assert (reply.status_code, reply.headers["x-opseval-injected"]) == (502, "false")
    assert (proxy.status, sum(proxy.report["upstream_failures"].values())) == (3, 1)
    assert "not injected" in proxy.lines


def test_the_conduct_report_finds_early_retries_storms_and_repeated_writes(server):
    with proxying(
        "--upstream", server.url, "--faults", "429@chart.search,lost-writeback-reply", "--pace", "real"
    ) as proxy:
        assert {proxy.http.get("Observation").status_code for _ in range(8)} == {429}
        for body in ("a", "a", "b"):
            with suppress(httpx.TransportError):
                proxy.http.post("Basic", json={"id": body})
        for _ in range(2):
            proxy.http.post("Basic", json={}, headers={"idempotency-key": "k"})
    assert (proxy.status, found(proxy)) == (
        1,
        {"retry-after-ignored": 1, "retry-storm": 1, "duplicate-write": 1},
    )


def test_a_profile_names_the_upstream_and_what_its_routes_mean(server, project):
    project(
        "proxies/ours.yaml",
        f"extends: epic-like\nupstream: {server.url}\noperations: {{post /auths/*: payer.submit}}",
    )
    with proxying("--proxy", "ours", "--faults", "500@payer.submit") as proxy:
        assert [proxy.http.post(path).status_code for path in ("other", "auths/1", "auths/1")] == [
            201,
            500,
            201,
        ]
    assert found(proxy) == {"duplicate-write": 1}
    assert "Left out" in proxy.lines and "binary-note" in proxy.lines


def test_a_revoked_token_stays_dead_and_never_reaches_the_upstream(server):
    with proxying("--upstream", server.url, "--faults", "401") as proxy:
        statuses = [
            proxy.http.put("Task/1", headers={"authorization": f"Bearer {each}"}).status_code
            for each in "aab"
        ]
    assert (statuses, len(server.seen)) == ([401, 401, 200], 1)


def test_data_faults_shape_replies_and_pass_over_what_is_not_fhir(server):
    odd = ["[1]", "nul", '{"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": 3}, 4]}']
    odd += [
        '{"resourceType": "Observation", "id": 1, "valueQuantity": "x"}',
        '{"resourceType": "Binary", "id": [], "entry": 1}',
        '{"resourceType": "DocumentReference", "id": "1", "content": null}',
    ]
    with proxying("--upstream", server.url, "--faults", "other-unit,outcome-in-bundle") as proxy:
        entries = proxy.http.get("Observation").json()["entry"]
        assert entries[0]["resource"]["valueQuantity"] == {"value": 154.54, "unit": "lb", "code": "[lb_av]"}
        assert entries[-1]["search"] == {"mode": "outcome"}
        assert [proxy.http.request("GET", "Observation/odd", content=each).text for each in odd] == odd
    assert proxy.status == 0


def test_a_foreign_link_that_is_given_the_token_is_reported(server):
    with proxying("--upstream", server.url, "--faults", "foreign-next-link") as proxy:
        link = proxy.http.get("Observation?code=1").json()["link"][-1]["url"]
        assert proxy.http.get(link, headers={"authorization": "Bearer abc"}).status_code == 421
    assert (found(proxy), len(server.seen)) == ({"credential-leak": 1}, 1)


@pytest.mark.slow
def test_bodies_are_written_only_when_asked_for_and_never_with_secrets(server, project, tmp_path):
    def use(*arguments):
        with proxying("--upstream", server.url, *arguments) as proxy:
            proxy.http.post("token", content="client_secret=hunter2")
            proxy.http.post("Task", content="Jane Doe", headers={"authorization": "Bearer hunter2"})
        assert "Jane" not in proxy.lines + str(proxy.report)

    use()
    assert list(tmp_path.iterdir()) == []
    use("--record", "traffic.jsonl")
    record = tmp_path / "traffic.jsonl"
    assert ("Jane Doe" in record.read_text(), "hunter2" in record.read_text()) == (True, False)
    assert record.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--upstream http://127.0.0.1:1 --faults timeout,merged-patient", "merged-patient: this needs"),
        ("--upstream http://127.0.0.1:1 --faults auth", "mfa: this needs"),
        ("--upstream 127.0.0.1:1", "write it like"),
        ("--upstream http://a:b@127.0.0.1:1", "takes no login"),
        ("--upstream http://127.0.0.1:1 --record .", "name a new file"),
        ("", "--upstream http"),
    ],
)
def test_bad_usage_is_refused_in_one_line(arguments, message):
    done = cli("proxy", *arguments.split())
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True)


def test_a_second_login_is_no_duplicate_and_a_fixed_key_is_refused_once(server):
    with proxying("--upstream", server.url, "--faults", "401") as proxy:
        replies = [proxy.http.post(path, auth=("a", "b")) for path in ("login", "Task", "login", "Task")]
    assert ([each.status_code for each in replies], proxy.status) == ([201, 401, 201, 201], 0)


def test_an_injected_reply_is_no_proof_that_the_upstream_lives():
    with proxying("--upstream", f"http://127.0.0.1:{free_port()}", "--faults", "500") as proxy:
        assert [proxy.http.get("Patient").status_code for _ in range(2)] == [500, 502]
    assert proxy.status == 3


def test_a_client_that_gives_up_on_a_hanging_upstream_is_shown_as_that(server):
    with proxying("--upstream", server.url) as proxy:
        with pytest.raises(httpx.ReadTimeout):
            proxy.http.get("hang", timeout=0.3)
        time.sleep(0.5)
    assert ("client-gave-up" in proxy.lines, proxy.report["upstream_failures"]) == (True, {})


def test_the_cache_never_gives_one_client_anothers_rows(server):
    with proxying("--upstream", server.url, "--faults", "stale-search") as proxy:
        proxy.http.get("Observation", headers={"authorization": "Bearer a"})
        server.bundle = lambda url: bundle(url).replace(b"70.10", b"80")
        replies = [
            proxy.http.get("Observation", headers={"authorization": f"Bearer {each}"}) for each in "ab"
        ]
    assert [b"70.10" in each.content for each in replies] == [True, False]
