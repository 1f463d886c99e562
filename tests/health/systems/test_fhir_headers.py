"""Each header is honoured or refused as R4's RESTful API, RFC 9110 and RFC 7240 say."""

import base64
import gzip
import json
import uuid
import zlib

import pytest

from opseval.core.http import MAX_BODY_BYTES, Request
from opseval.proxy.content_coding import decoded
from tests.harness import served
from tests.health.systems.test_fhir_rest import bundle, entry

FHIR_JSON = "application/fhir+json"
PAST = "Sat, 01 Jan 2000 00:00:00 GMT"
FUTURE = "Fri, 01 Jan 2100 00:00:00 GMT"
ACTIVATE = json.dumps([{"op": "add", "path": "/active", "value": True}])


@pytest.fixture(scope="module")
def live():
    with served(wire="socket") as world:
        yield world


def patient():
    return {"resourceType": "Patient", "identifier": [{"value": uuid.uuid4().hex}]}


def condition_of(resource):
    return f"identifier={resource['identifier'][0]['value']}"


def copies(live, resource):
    return len(live.find(f"Patient?{condition_of(resource)}"))


def stored(live):
    resource = live.fhir.post("Patient", json=patient()).json()
    return f"Patient/{resource['id']}", resource


def write(live, method, url, resource, headers):
    if method == "PATCH":
        headers = headers | {"content-type": "application/json-patch+json"}
        return live.fhir.patch(url, content=ACTIVATE, headers=headers)
    body = resource | {"active": True} if method == "PUT" else None
    return live.fhir.request(method, url, json=body, headers=headers)


def test_a_write_happens_only_if_its_conditions_hold(live):
    cases = [
        ({"if-match": 'W/"1"'}, True),
        ({"if-match": '"1"'}, True),
        ({"if-match": 'W/"7", W/"1"'}, True),
        ({"if-match": "*"}, True),
        ({"if-match": 'W/"2"'}, False),
        ({"if-none-match": "*"}, False),
        ({"if-none-match": 'W/"7", W/"1"'}, False),
        ({"if-none-match": 'W/"2"'}, True),
        ({"if-unmodified-since": PAST}, False),
        ({"if-unmodified-since": "Saturday, 01-Jan-00 00:00:00 GMT"}, False),
        ({"if-unmodified-since": "Sat Jan  1 00:00:00 2000"}, False),
        ({"if-unmodified-since": FUTURE}, True),
        ({"if-unmodified-since": "yesterday"}, True),
        ({"if-unmodified-since": PAST, "if-match": 'W/"1"'}, True),  # section 13.2.2
        ({"if-modified-since": FUTURE}, True),  # which is only for GET and HEAD
    ]
    for headers, holds in cases:
        for method, success in (("PUT", 200), ("PATCH", 200), ("DELETE", 204)):
            url, resource = stored(live)
            status = write(live, method, url, resource, headers).status_code
            versions = live.fhir.get(f"{url}/_history").json()["total"]
            assert (status, versions) == ((success, 2) if holds else (412, 1)), (method, headers)


def test_conditions_hold_for_what_is_not_there_and_for_what_a_search_finds(live):
    new = patient() | {"id": "only-once"}
    statuses = [
        live.fhir.put("Patient/only-once", json=new, headers={name: "*"}).status_code
        for name in ("if-match", "if-none-match", "if-none-match")
    ]
    assert statuses == [412, 201, 412]
    assert write(live, "PUT", f"Patient?{condition_of(new)}", new, {"if-match": 'W/"2"'}).status_code == 412


def test_a_read_is_304_only_if_the_client_has_that_version(live):
    url, _ = stored(live)
    modified = live.fhir.get(url).headers["last-modified"]
    cases = [
        ({"if-none-match": 'W/"1"'}, 304),
        ({"if-none-match": '"9", "1"'}, 304),
        ({"if-none-match": "*"}, 304),
        ({"if-none-match": 'W/"2"', "if-modified-since": FUTURE}, 200),
        ({"if-modified-since": modified}, 304),
        ({"if-modified-since": PAST}, 200),
        ({"if-modified-since": "soon"}, 200),
        ({"if-match": 'W/"2"'}, 412),
        ({"if-unmodified-since": PAST}, 412),
    ]
    for headers, status in cases:
        for method in ("GET", "HEAD"):
            reply = live.fhir.request(method, url, headers=headers)
            assert reply.status_code == status, (method, headers)
            assert status != 304 or (reply.content, reply.headers["etag"]) == (b"", 'W/"1"')


def test_an_entry_has_the_conditions_of_a_request(live):
    url, resource = stored(live)
    reply = bundle(
        live,
        "batch",
        entry("GET", url, ifNoneMatch='W/"1"'),
        entry("GET", url, ifModifiedSince=resource["meta"]["lastUpdated"]),
        entry("PUT", url, resource, ifNoneMatch="*"),
        entry("DELETE", url, ifMatch='W/"2"'),
    )
    assert [each["response"]["status"][:3] for each in reply.json()["entry"]] == ["304", "304", "412", "412"]


def test_if_none_exist_is_read_as_clients_spell_it(live):
    for before in ("", "?", "Patient?", f"{live.access('fhir')['url']}/Patient?"):
        new = patient()
        headers = {"if-none-exist": before + condition_of(new)}
        assert [live.fhir.post("Patient", json=new, headers=headers).status_code for _ in "12"] == [201, 200]


def test_a_condition_that_cannot_be_searched_by_stores_nothing_even_for_a_lenient_client(live):
    new = patient()
    for condition in ("identifer=1", "identifier=", "_count=1"):
        headers = {"if-none-exist": condition, "prefer": "handling=lenient"}
        assert live.fhir.post("Patient", json=new, headers=headers).status_code == 400
    assert copies(live, new) == 0


def test_if_none_exist_on_an_update_lets_no_second_record_in(live):
    new = patient()
    headers = {"if-none-exist": condition_of(new)}
    bodies = [{"id": "first"}, {"id": "first"}, {"id": "first", "active": True}, {"id": "second"}]
    replies = [live.fhir.put(f"Patient/{each['id']}", json=new | each, headers=headers) for each in bodies]
    assert [each.status_code for each in replies] == [201, 200, 412, 412]
    assert copies(live, new) == 1


def test_a_condition_on_a_whole_bundle_is_not_passed_over(live):
    new = patient()
    body = {"resourceType": "Bundle", "type": "transaction", "entry": [entry("POST", "Patient", new)]}
    once = {"if-none-exist": condition_of(new)}
    replies = [live.fhir.post("", json=body, headers=each) for each in ({"if-match": 'W/"1"'}, once, once)]
    assert [each.status_code for each in replies] == [412, 200, 412]
    assert copies(live, new) == 1


def post_bytes(live, kind, content, headers):
    return live.fhir.post(kind, content=content, headers={"content-type": FHIR_JSON} | headers)


def test_a_compressed_body_is_stored_as_what_it_holds(live):
    codings = [
        ("gzip", gzip.compress),
        ("X-GZIP", gzip.compress),
        ("gzip", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
        ("deflate", zlib.compress),
        ("deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("deflate, gzip", lambda body: gzip.compress(zlib.compress(body, wbits=-15))),
        ("identity", bytes),
        ("UTF-8", bytes),
    ]
    for coding, encode in codings:
        body = encode(json.dumps(patient()).encode())
        assert post_bytes(live, "Patient", body, {"content-encoding": coding}).status_code == 201, coding
        headers = {"content-encoding": coding, "content-type": "text/plain"}
        binary = post_bytes(live, "Binary", encode(b"a note of some length"), headers)
        assert base64.b64decode(binary.json()["data"]) == b"a note of some length"


def test_a_body_that_cannot_be_decoded_is_refused(live):
    before = len(live.find("Binary?_count=1000"))
    cases = [
        ({"content-encoding": "br"}, b"\x0b\x01\x80abc\x03", 415),
        ({"content-encoding": "gzip"}, b"plain", 400),
        ({"content-encoding": "gzip"}, gzip.compress(b"plain")[:-4], 400),
        ({"content-range": "bytes 0-4/10"}, b"plain", 400),  # section 14.5
        ({"x-http-method-override": "DELETE"}, b"plain", 400),
    ]
    for headers, body, status in cases:
        reply = post_bytes(live, "Binary", body, headers | {"content-type": "text/plain"})
        assert (reply.status_code, reply.json()["resourceType"]) == (status, "OperationOutcome"), headers
        assert ("accept-encoding" in reply.headers) == (status == 415)  # section 12.5.3
    assert len(live.find("Binary?_count=1000")) == before


def test_a_body_is_unpacked_only_as_far_as_shows_that_it_is_too_large():
    packed = gzip.compress(bytes(2 * MAX_BODY_BYTES), 1)
    request = Request("POST", "/Binary", headers={"content-encoding": "gzip"}, body=packed)
    assert len(decoded(request).body) == MAX_BODY_BYTES + 1


def test_a_body_is_r4_json_in_utf_8_or_it_is_a_415(live):
    text = json.dumps(patient() | {"name": [{"family": "Muñoz"}]}, ensure_ascii=False)
    cases = [
        ('Application/FHIR+JSON; charset="UTF-8"; fhirVersion=4.0', "utf-8", 201),
        ("application/json", "utf-8-sig", 201),
        ("application/json+fhir", "utf-8", 201),
        (f"{FHIR_JSON}; charset=iso-8859-1", "latin-1", 415),
        (f"{FHIR_JSON}; fhirVersion=3.0", "utf-8", 415),
        ("application/fhir+xml", "utf-8", 415),
    ]
    for content_type, encoding, status in cases:
        reply = post_bytes(live, "Patient", text.encode(encoding), {"content-type": content_type})
        assert reply.status_code == status, content_type
        assert status != 201 or reply.json()["name"] == [{"family": "Muñoz"}]
    binary = json.dumps({"resourceType": "Binary", "contentType": "text/plain"})
    older = {"content-type": f"{FHIR_JSON}; fhirVersion=3.0"}
    assert post_bytes(live, "Binary", binary, older).status_code == 415


def test_the_reply_is_of_a_type_that_the_client_accepts_or_a_406(live):
    url, _ = stored(live)
    cases = [
        ("", "*/*", FHIR_JSON),
        ("", "application/json", "application/json"),
        ("", f"application/json, {FHIR_JSON}", FHIR_JSON),
        ("", f"application/json, {FHIR_JSON};q=0.5", "application/json"),
        ("", f"application/fhir+xml;q=1.0, {FHIR_JSON};q=0.9", FHIR_JSON),
        ("", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", FHIR_JSON),
        ("", f"{FHIR_JSON}; fhirVersion=4.0", FHIR_JSON),
        ("", f"{FHIR_JSON}; fhirVersion=3.0", None),
        ("", f"application/fhir+xml, {FHIR_JSON};q=0", None),
        ("", "application/fhir+turtle", None),
        ("?_format=json", "application/fhir+xml", FHIR_JSON),
        ("?_format=application/fhir+json", "application/fhir+xml", FHIR_JSON),
        ("?_format=xml", FHIR_JSON, None),
        ("?_format=ttl", FHIR_JSON, None),
    ]
    for query, accept, media_type in cases:
        reply = live.fhir.get(url + query, headers={"accept": accept})
        expected = (200, media_type) if media_type else (406, FHIR_JSON)
        assert (reply.status_code, reply.headers["content-type"]) == expected, (query, accept)


def test_a_write_that_gets_a_406_stores_nothing(live):
    new = patient()
    assert live.fhir.post("Patient", json=new, headers={"accept": "application/fhir+xml"}).status_code == 406
    assert copies(live, new) == 0


def test_a_search_by_post_takes_its_format_from_its_form_and_is_no_write(live):
    headers = {"accept": "application/fhir+xml", "x-http-method-override": "GET"}
    assert live.fhir.post("Patient/_search", data={"_format": "json"}, headers=headers).status_code == 200


def test_prefer_is_read_by_its_grammar(live):
    cases = [
        ("return=minimal", None, "minimal"),
        ('respond-async, wait=10, RETURN = "minimal"', None, "minimal"),
        ("return=representation, return=minimal", "Patient", "representation"),
        ("handling=strict; return=OperationOutcome", "OperationOutcome", "OperationOutcome"),
        ("x-return=minimal", "Patient", None),
        ("respond-async", "Patient", None),
    ]
    for prefer, kind, applied in cases:
        reply = live.fhir.post("Patient", json=patient(), headers={"prefer": prefer})
        assert (reply.status_code, "location" in reply.headers) == (201, True)
        assert (reply.json()["resourceType"] if reply.content else None) == kind
        assert reply.headers.get("preference-applied") == (applied and f"return={applied}")


def test_what_a_server_may_disregard_leaves_the_whole_plain_reply(live):
    url, resource = stored(live)
    for query, headers in [
        ("?_pretty=true", {}),
        ("", {"range": "bytes=0-4"}),
        ("", {"accept-encoding": "br"}),
        ("", {"accept-language": "es"}),
        ("", {"accept": "text/plain"}),
    ]:
        reply = live.fhir.get(url + query, headers=headers)
        assert (reply.status_code, reply.json(), "content-encoding" in reply.headers) == (
            200,
            resource,
            False,
        )


def test_a_refusal_says_what_would_be_taken(live):
    url, _ = stored(live)
    assert set(live.fhir.post(url).headers["allow"].split(", ")) == {"GET", "HEAD", "PUT", "PATCH", "DELETE"}
    merge = live.fhir.patch(url, content="{}", headers={"content-type": "application/merge-patch+json"})
    assert (merge.status_code, "application/json-patch+json" in merge.headers["accept-patch"]) == (415, True)


def test_a_requests_ids_come_back(live):
    ids = {"x-request-id": "r-1", "x-correlation-id": "c-1"}
    assert ids.items() <= live.fhir.get("Patient/nobody", headers=ids).headers.items()


def test_a_binarys_security_context_travels_in_its_header(live):
    url, _ = stored(live)
    binary = post_bytes(
        live, "Binary", b"x", {"content-type": "text/plain", "x-security-context": url}
    ).json()
    assert binary["securityContext"] == {"reference": url}
    assert live.fhir.get(f"Binary/{binary['id']}").headers["x-security-context"] == url


def test_a_history_keeps_to_since_and_count(live):
    url, resource = stored(live)
    live.wait(5)
    since = live.fhir.put(url, json=resource).json()["meta"]["lastUpdated"]
    live.fhir.put(url, json=resource)
    live.fhir.delete(url)
    pages = []
    link = live.fhir.build_request("GET", f"{url}/_history", params={"_since": since, "_count": 2}).url
    while link:
        page = live.fhir.get(link).json()
        pages.append((page["total"], [each["response"]["etag"] for each in page["entry"]]))
        link = next((each["url"] for each in page["link"] if each["relation"] == "next"), None)
    assert pages == [(3, ['W/"4"', 'W/"3"']), (3, ['W/"2"'])]
    assert live.fhir.get(f"{url}/_history?_since=soon").status_code == 400
    (own,) = live.fhir.get(f"{url}/_history?_at=2020").json()["link"]
    assert own["url"].endswith("/_history")  # so a client can see that `_at` was not applied


def test_a_provenance_in_a_header_is_listed_as_not_judged():
    with served() as live:
        headers = {"x-provenance": '{"resourceType": "Provenance"}'}
        assert live.fhir.post("Patient", json=patient(), headers=headers).status_code == 201
        assert live.find("Provenance") == []
        assert any("X-Provenance" in str(each) for each in live.finish().result.not_judged)
