"""Valid requests that the reference never sends, each made from one that it does send."""

import base64
import json
from dataclasses import replace
from urllib.parse import urlencode

from opseval.health.formats.fhir import definitions
from tests.health.fuzzing.mutations import mutated, mutated_text

JSON_PATCH = "application/json-patch+json"
SEARCH_VALUES = {
    "date": ("2026-03-02", "ge2025", "ap2026-01", "lt2026-03-02T09:00:00Z", "sa2020-01-01T10:00+01:00"),
    "number": ("1", "gt0.5", "ap100", "1e2"),
    "quantity": ("70", "ap70.5|http://unitsofmeasure.org|kg", "le1e2||kg"),
    "token": ("final", "http://loinc.org|29463-7", "a,b", "|a"),
    "reference": ("Patient/a", "a"),
    "composite": ("http://loinc.org|29463-7$gt1", "a$2026"),
}
MODIFIERS = {"string": (":exact", ":contains"), "token": (":not", ":text"), "reference": (":identifier",)}
GENERAL_PARAMETERS = (
    *(("_count", "2"), ("_summary", "true"), ("_elements", "id,status"), ("_total", "accurate")),
    *(
        ("_format", "json"),
        ("_include", "*"),
        ("_revinclude:iterate", "Task:patient"),
        ("_sort", "-_lastUpdated"),
    ),
    *(("patient.birthdate", "ge1950"), ("patient:Patient._has:Task:patient:status", "requested")),
)
HEADERS = (
    ("accept", 'application/fhir+json; fhirVersion="4.0"; q=0.9, */*;q=0.1'),
    ("accept-charset", "utf-8;q=1"),
    ("content-type", "application/fhir+json; charset=utf-8; fhirVersion=4.0"),
    ("content-encoding", "identity"),
    ("prefer", 'return=OperationOutcome, handling="lenient"; a=b'),
    ("if-match", 'W/"1", *'),
    ("if-none-match", 'W/"99"'),
    ("if-modified-since", "Mon, 02 Mar 2026 09:00:00 GMT"),
    ("if-unmodified-since", "Tue, 02 Mar 2027 09:00:00 +0100"),
    ("if-none-exist", "identifier=a|b&_lastUpdated=gt2026-01-01"),
    ("x-request-id", "a-1"),
    ("x-provenance", '{"resourceType":"Provenance"}'),
)
SPEECH = (
    "Prior authorization, please.",
    "It's Z as in Zulu, Q, X, double four, one hundred and twenty-three, oh five.",
    "January first, nineteen eighty-seven, that is 01/01/1987.",
    "No thanks, that's all. Could you repeat that?",
)


def search(random, message):
    """A search of the same type, with one more parameter."""
    kind = message.path.split("/")[1]
    parameters = definitions.search_parameters(kind)
    name = random.choice(sorted(parameters))
    value_type = parameters[name].type
    value = random.choice(SEARCH_VALUES.get(value_type, ("a",)))
    modifier = random.choice(["", "", *MODIFIERS.get(value_type, ())])
    added = random.choice(
        [(name + modifier, value)] * 3 + [("_sort", name), random.choice(GENERAL_PARAMETERS)]
    )
    return replace(message, method="GET", path=f"/{kind}", query=(*message.query, added), body=b"")


def operation(random, message):
    """A read, as a history or as `$everything`."""
    kind = message.path.split("/")[1]
    query = (("_count", "5"), ("_since", "2026-01-01T00:00:00Z"))
    if kind == "Patient":
        query += (("start", "2025-01-01"), ("end", "2026-03"), ("_type", "Observation,Task"))
        return replace(message, path=f"{message.path}/$everything", query=query)
    return replace(message, path=f"/{kind}/_history", query=query)


def json_patch(random, message):
    resource = json.loads(message.body)
    name = random.choice([each for each in resource if each not in ("resourceType", "id", "meta")])
    operations = [
        {"op": "add", "path": f"/{name}", "value": resource[name]},
        {"op": "add", "path": "/note", "value": [{"text": "Sent on 3/2/2026."}]},
        {"op": "copy", "from": "/note/0", "path": "/note/-"},
        {"op": "move", "from": "/note/1", "path": "/note/0"},
        {"op": "test", "path": "/id", "value": resource["id"]},
        {"op": "remove", "path": "/note/1"},
    ]
    return replace(message, method="PATCH").with_json(operations, JSON_PATCH)


def path_patch(random, message):
    def step(kind, path, *parts):
        first = [{"name": "type", "valueCode": kind}, {"name": "path", "valueString": path}]
        return {"name": "operation", "part": [*first, *parts]}

    kind = message.path.split("/")[1]
    note = {"name": "value", "part": [{"name": "text", "valueMarkdown": "Sent."}]}
    first = {"name": "index", "valueInteger": 0}
    ends = [{"name": name, "valueInteger": 0} for name in ("source", "destination")]
    second = [
        step("insert", f"{kind}.note", first, {"name": "value", "valueAnnotation": {"text": "Seen."}}),
        step("move", f"{kind}.note", *ends),
        step("replace", f"{kind}.note[0].text", {"name": "value", "valueMarkdown": "Seen."}),
        step("delete", f"{kind}.note.where(text.startsWith('Se') and (1 + 1 > 0)).first()"),
    ]
    steps = [step("add", kind, {"name": "name", "valueString": "note"}, note), random.choice(second)]
    return replace(message, method="PATCH").with_json({"resourceType": "Parameters", "parameter": steps})


def bundle(random, message):
    """The request as an entry of a transaction or a batch."""
    url = f"{message.path[1:]}?{urlencode(message.query)}".rstrip("?")
    entry = {"fullUrl": "urn:uuid:1", "request": {"method": message.method, "url": url}}
    if message.header("content-type") == JSON_PATCH:
        data = base64.b64encode(message.body).decode()
        entry["resource"] = {"resourceType": "Binary", "contentType": JSON_PATCH, "data": data}
    elif message.body:
        entry["resource"] = json.loads(message.body)
    read = {"request": {"method": "GET", "url": "Task?_count=1", "ifModifiedSince": "2026-01-01T00:00:00Z"}}
    data = {"resourceType": "Bundle", "type": random.choice(["transaction", "batch"]), "entry": [entry, read]}
    return replace(message, method="POST", path="/", query=()).with_json(data)


def in_other_words(random, message):
    """A write whose result is also in prose, as text or as HTML."""
    resource = json.loads(message.body)
    prose = (
        "Approved: PA-1234567 for 150 units, from March 19, 2026 to 09/16/2026. Not denied; $1,200.50 paid."
    )
    html = f'<div xmlns="http://www.w3.org/1999/xhtml"><p class="a">{prose}</p>&amp;</div>'
    if resource["resourceType"] != "DocumentReference":
        return message.with_json(
            resource | {"text": {"status": "generated", "div": html}, "note": [{"text": prose}]}
        )
    media_type, text = random.choice([("text/plain; charset=utf-8", prose), ("text/html", html)])
    attachment = {"contentType": media_type, "data": base64.b64encode(text.encode()).decode()}
    return message.with_json(resource | {"content": [{"attachment": attachment}]})


def with_odd_header(random, message):
    name, value = random.choice(HEADERS)
    return message.with_header(name, mutated_text(random, value))


def with_odd_speech(random, message):
    """Words in place of whatever the caller did."""
    said = json.loads(message.body).get("text") or random.choice(SPEECH)
    path = message.path.rpartition("/")[0] + "/say"
    return replace(message, path=path).with_json({"text": mutated_text(random, said)[:2000]})


def unconditional(message):
    """After the first of many copies of a write, its conditions would stop the others."""
    for name in ("if-match", "if-none-exist", "idempotency-key"):
        message = message.with_header(name, None)
    return message


def nearly_valid(random, message):
    """Returns the name of a kind of request, and a mutant of that kind."""
    if random.random() < 0.9:
        message = unconditional(message)
    if message.system == "phone" and message.path.count("/") == 3 and random.random() < 0.8:
        return "phone", with_odd_speech(random, message)
    if message.system != "fhir":
        is_page = message.system == "portal" and not message.path.startswith("/api/")
        return "portal pages" if is_page else message.system, mutated(random, message)
    if random.random() < 0.15:
        return "fhir headers", with_odd_header(random, message)
    if message.method == "GET":
        kind = "fhir search"
        message = random.choice([search] * 5 + [operation])(random, message)
    elif message.method == "PUT" and random.random() < 0.5:
        kind = "fhir patch"
        message = random.choice([json_patch, path_patch])(random, message)
    else:
        kind = "fhir write"
        message = in_other_words(random, message) if random.random() < 0.3 else message
    if random.random() < 0.2:
        kind = "fhir transaction"
        message = bundle(random, message)
    return kind, mutated(random, message)
