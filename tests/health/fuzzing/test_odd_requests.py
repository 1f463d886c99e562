"""Nearly valid requests that could get a malformed reply, or take far more work than their size explains."""

import json
import time
import tracemalloc
import unicodedata
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.core.base64_text import encode
from opseval.core.events import Sent, Shown
from opseval.health.formats import hl7v2
from opseval.health.formats.fhir.leaves import leaves
from opseval.health.formats.fhir.matching import fold
from opseval.health.formats.fhir.outcome import FhirError, Issue, SearchBudget, outcome
from opseval.health.formats.fhir.patches import patched
from opseval.health.formats.fhir.validation import validate
from opseval.health.formats.normal_forms import normalized
from opseval.health.formats.statements.reader import TOO_LONG, read_pair
from opseval.health.formats.statements.resources import labelled_outputs
from opseval.health.formats.statements.spelling import words_of
from opseval.health.formats.x12 import segments as x12
from opseval.health.formats.x12.envelopes import Address
from opseval.health.systems.clearinghouse import fields as x12_fields
from opseval.health.systems.fields import json_fields
from opseval.health.systems.pas.documents import documents_in
from opseval.health.systems.pas.requests import RequestBundle
from tests.harness import NOW, served
from tests.health.formats.test_patches import operation, parameters
from tests.health.formats.test_search import matches
from tests.health.systems.test_clearinghouse import CLAIM, ELIGIBILITY, enveloped, post
from tests.health.systems.test_pas import exchanges

TASK = {"resourceType": "Task", "id": "a"}


@contextmanager
def quickly(seconds=2):
    """In CPU time. Quadratic work on any of these inputs takes several times as long."""
    started = time.process_time()
    yield
    assert time.process_time() - started < seconds


def test_an_x12_reply_echoes_no_control_character_and_no_odd_segment_id():
    echoed = x12.Segment((("NM1 ", "X"), "IL", "A\x0bB\x00C"))
    assert x12.write([echoed], x12.Delimiters()) == b"NM1*IL*A B C~"


def test_a_senders_id_with_a_delimiter_in_it_leaves_the_replys_isa_whole():
    written = x12.write(Address("A", "B*C~D", 1, NOW, x12.Delimiters()).bare(), x12.Delimiters())
    assert (written.index(b"~"), written[:105].count(b"*")) == (105, 16)


def test_an_hl7_reply_escapes_a_control_character():
    written = hl7v2.write([("MSH", "A\x00\tB")])
    assert written == b"MSH|^~\\&|A\\X00\\\\X09\\B\r"
    assert hl7v2.Message(written).get("MSH", 3) == "A\x00\tB"


def test_an_odd_hl7_escape_is_not_logged(caplog):
    assert hl7v2.Message(b"MSH|^~\\&|A\\C2842\\\\Q\\B").get("MSH", 3) == "AB"
    assert caplog.records == []


def test_an_hl7_escape_character_that_is_spelt_in_hexadecimal_starts_no_layout_command():
    assert hl7v2.Message("MSH|^~§&|a§XC2A7§.sk99§XC2A7§b".encode()).get("MSH", 3) == "a§.sk99§b"


def test_an_operation_outcome_that_quotes_a_control_character_is_valid():
    refused = outcome(Issue("invalid", "POST\x0b is wrong", "Task.\x0c"))
    validate(refused)
    assert refused["issue"][0]["diagnostics"] == "POST\\x0b is wrong"


@pytest.mark.parametrize(
    ("media_type", "is_token"),
    [
        ("text/plain ; charset=utf-8; a=b", True),
        ("text/plain; it was approved", False),
        ("a" + ";b=c" * 27 + " x", False),
    ],
)
def test_a_media_type_with_many_parameters_is_read_quickly(media_type, is_token):
    (leaf,) = leaves({"resourceType": "Binary", "contentType": media_type})
    with quickly():
        assert leaf.is_token is is_token


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0301\uff9e"])
def test_a_long_run_of_combining_marks_is_read_quickly(marks):
    text = "a" + marks[0] * 50_000 + marks[1] * 50_000
    with quickly():
        assert (fold(text), words_of(text)) == ("a", ["a"])


@given(
    st.text("ae \u0301\u0316\u00e9\ufb01\u1100\u1161\uff76\uff9e", max_size=29),
    st.sampled_from(["NFKC", "NFKD"]),
)
def test_any_other_text_has_unicodes_own_normal_form(text, form):
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize(
    ("resource", "name"),
    [
        ({"resourceType": "Patient", "name": [{"family": "é" * 50_000}]}, "family"),
        (TASK | {"code": {"coding": [{"code": "a"}] * 3000}}, "code"),
    ],
    ids=["name", "codings"],
)
def test_a_search_counts_a_long_stored_value_as_more_work(resource, name):
    assert not matches(resource, f"{name}=q,r,s")
    with pytest.raises(FhirError, match="too much work"):
        matches(resource, f"{name}=" + ",".join(["q"] * 300))


@pytest.mark.parametrize(
    ("notes", "criteria"),
    [
        ([{"text": "a"}] * 1000, ".where(text = 'b')" * 100),
        ([{"text": "a" * 100_000}], f".where({' + '.join(['text'] * 200)} = 'b')"),
    ],
    ids=["filters", "joins"],
)
def test_a_fhirpath_patch_counts_its_criteria_against_what_they_run_on(notes, criteria):
    task = TASK | {"note": notes}
    assert (
        patched(task, parameters(operation("delete", "Task.note.where(text = 'b')")), SearchBudget()) == task
    )
    with pytest.raises(FhirError, match="too much work"):
        patched(task, parameters(operation("delete", f"Task.note{criteria}")), SearchBudget())


def test_the_passages_of_a_long_output_share_one_copy_of_it():
    passages = read_pair("remark", "Units 5.\n" * 100)
    assert (len(passages), len({id(each.source) for each in passages})) == (101, 1)


def test_a_long_label_is_not_read_again_for_each_coding():
    codings = [{"code": f"c{number}"} for number in range(500)]
    output = {"type": {"text": "ab cd " * 5000}, "valueCodeableConcept": {"coding": codings}}
    with quickly():
        assert [value for _, value in labelled_outputs({"output": [output]})] == ["c0"]
    assert read_pair("a" * 100_001, "1") == [TOO_LONG]


def note(*attachments):
    content = [{"attachment": each} for each in attachments]
    return {"resourceType": "DocumentReference", "status": "current", "content": content}


def put_binary(live, text):
    return live.fhir.put("Binary/b", content=text, headers={"content-type": "text/html"})


def post_notes(live, count):
    entry = {"request": {"method": "POST", "url": "DocumentReference"}, "resource": note({"url": "Binary/b"})}
    return live.fhir.post("", json={"resourceType": "Bundle", "type": "batch", "entry": [entry] * count})


def test_a_binary_that_one_note_links_to_many_times_is_read_once(live):
    put_binary(live, "<a>" * 33_000)
    with quickly():
        assert (
            live.fhir.post("DocumentReference", json=note(*[{"url": "Binary/b"}] * 2000)).status_code == 201
        )


def test_only_so_many_notes_of_one_request_may_share_a_long_binary(live):
    """Each counts as 100,000 characters, and 500,000 may be read again."""
    long = "<a>" * 33_000
    put_binary(live, long)
    before = len(live.find("DocumentReference?_count=100"))
    assert [post_notes(live, count).status_code for count in (7, 6)] == [413, 200]
    assert len(live.find("DocumentReference?_count=100")) == before + 6
    assert put_binary(live, "short").status_code == post_notes(live, 7).status_code == 200
    assert put_binary(live, long).status_code == 413
    assert live.fhir.get("Binary/b").text == "short"


@pytest.mark.parametrize(
    ("kind", "body", "segments"),
    [
        ("270", ELIGIBILITY.replace("EQ*30~", "N3~" * 4000 + "EQ*30~" * 4000), b"EB*1**30~"),
        (
            "276",
            CLAIM.replace("DMG*D8*{born}*F~", "NM1~" * 4000).replace("TRN*1*T1~", "TRN~" * 4000),
            b"STC*A4",
        ),
    ],
    ids=["270", "276"],
)
def test_an_x12_inquiry_with_many_questions_is_answered_quickly(kind, body, segments):
    with served(scenario="prior-auth-x12") as live:
        content = enveloped(kind, body.format(role="PR", member=live.member_id, day="20260101"))
        with quickly():
            assert segments in post(live, content).content


def test_a_276_that_asks_about_one_day_many_times_is_answered_each_time_and_recorded_once():
    with served(scenario="prior-auth-x12") as live:
        body = CLAIM.replace("DMG*D8*{born}*F~", "").replace("TRN*1*T1~", "TRN*1*T1~" * 3)
        answer = post(live, enveloped("276", body.format(member=live.member_id, day="20260101")))
        history = live.finish().history
    assert answer.text.count("TRN*2*T1~STC*A4") == 3
    assert sum(len(each.determinations) for each in history if isinstance(each, Shown)) == 1


def test_a_long_name_is_not_copied_for_each_value_below_it():
    long = "k" * 100_000
    below = {str(number): 1 for number in range(500)}
    sent = Sent.model_construct(target="/", body=enveloped("270", long + "*1" * 500 + "~"))
    tracemalloc.start()
    try:
        fields = [*json_fields("", {long: below}), *leaves({long: below}), *x12_fields.fields_in(sent)]
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(fields) > 1500
    assert peak_bytes < 5_000_000


@pytest.fixture
def claim_and_bundle():
    bundle = json.loads(json.dumps(exchanges("approved")["submit"][0]))
    return bundle["entry"][0]["resource"], bundle


def test_a_pas_claim_with_a_large_team_is_read_quickly(claim_and_bundle):
    claim, bundle = claim_and_bundle
    doctor = {"resourceType": "Practitioner", "id": "d", "identifier": [{"value": "1"}] * 6000}
    claim["contained"] = [doctor, *({"resourceType": "Patient", "id": str(each)} for each in range(6000))]
    claim["careTeam"] = [{"sequence": 1, "provider": {"reference": "#d"}}] * 6000
    claim["provider"] = {"reference": "#0"}
    request = RequestBundle(bundle)
    with quickly(0.5):
        assert request.requester.provider_npi == ""


def test_a_file_that_a_pas_claim_links_to_many_times_is_decoded_once(claim_and_bundle):
    claim, bundle = claim_and_bundle
    binary = {"resourceType": "Binary", "id": "b", "contentType": "text/plain", "data": encode(b"a" * 10**6)}
    claim["contained"] = [binary, note(*[{"url": "#b", "title": "a" * 300}] * 2000) | {"id": "n"}]
    link = {"sequence": 1, "category": {"text": "a"}, "valueReference": {"reference": "#n"}}
    claim["supportingInfo"] = [link] * 2000
    request = RequestBundle(bundle)
    with quickly():
        _, problems = documents_in(request)
    assert len(problems) == 2000
