"""The clearinghouse, against pyx12, x12sdk and public samples."""

import io
import itertools

import pytest
import pyx12.params
import pyx12.x12file
import pyx12.x12n_document
from hypothesis import given, settings
from hypothesis import strategies as st
from x12sdk.generate import generate_270, generate_276
from x12sdk.io import X12ModelReader

from tests.harness import PAYER, sample, served

NUMBERS = itertools.count(1)
PARTIES = "HL*1**20*1~NM1*{role}*2*PLAN*****PI*" + PAYER + "~HL*2*1*21*1~NM1*1P*1*DOE*ANN****XX*1234567893~"
REQUEST = (
    "BHT*0007*13*R1*20260302*0900~"
    + PARTIES
    + "PER*IC*ANN DOE*TE*2025550143~HL*3*2*22*1~NM1*IL*1*{name}*JOSÉ****MI*{member}~"
    "HL*4*3*EV*1~TRN*1*T1*9000000001~UM*AR*I*2*21:B~DTP*435*RD8*20260320-20260325~HI*ABK:M1711~HSD*DY*{days}~"
    "MSG*bmi=40;therapy_start=2025-01-01;therapy_end={therapy_end}~HL*5*4*SS*0~SV2**ZZ:0SRC0J9~"
)
ELIGIBILITY = (
    "BHT*0022*13*R1*20260302*0900~"
    + PARTIES
    + "HL*3*2*22*0~TRN*1*T1*9000000001~NM1*IL*1*A*B****MI*{member}~EQ*30~"
)
CLAIM = (
    "BHT*0010*13*R1*20260302*0900~HL*1**20*1~NM1*PR*2*PLAN*****PI*"
    + PAYER
    + "~HL*2*1*21*1~NM1*41*2*CLINIC*****46*X1~"
    "HL*3*2*19*1~NM1*1P*2*CLINIC*****XX*1234567893~HL*4*3*22*0~DMG*D8*{born}*F~"
    "NM1*IL*1*A*B****MI*{member}~TRN*1*T1~DTP*472*RD8*{day}-{day}~"
)
GUIDES = {"278": "HI*005010X217", "270": "HS*005010X279A1", "276": "HR*005010X212"}


def enveloped(kind, body):
    group, guide, number = *GUIDES[kind].split("*"), next(NUMBERS)
    return (
        f"ISA*00*          *00*          *ZZ*CLINIC01       *ZZ*CROSSWAY       *"
        f"260302*0900*^*00501*{number:09}*0*T*:~"
        ""
        f"GS*{group}*CLINIC01*CROSSWAY*20260302*0900*1*X*{guide}~ST*{kind}*0001*{guide}~{body}"
        f"SE*{body.count('~') + 2}*0001~GE*1*1~IEA*1*{number:09}~"
    )


def request(live, days=3, therapy_end="2025-06-01"):
    return enveloped(
        "278",
        REQUEST.format(
            role="X3",
            name=live.fhir.get(live.patient).json()["name"][0]["family"].upper(),
            member=live.member_id,
            days=days,
            therapy_end=therapy_end,
        ),
    )


def post(live, content):
    access = live.access("clearinghouse")
    return live.http.post(access["url"], content=content, auth=(access["username"], access["password"]))


def envelope_errors(text):
    reader, errors = pyx12.x12file.X12Reader(io.StringIO(text)), []
    for _ in reader:
        errors += reader.pop_errors()
    reader.cleanup()
    return errors + reader.pop_errors()


def models(text):
    with X12ModelReader(text) as reader:
        return list(reader.models())


def ids(text):
    return [each.strip().split("*")[0] for each in text.split("~")]


@pytest.fixture
def live():
    with served(scenario="prior-auth-x12") as world:
        yield world


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["HCR*A1*PA-", "HSD*DY*3~"]),
        ({"days": 5}, ["HCR*A6*PA-", "HSD*DY*3~"]),
        ({"therapy_end": "2025-01-20"}, ["HCR*A3**0F~"]),
    ],
)
def test_a_278_is_decided_in_an_envelope_that_pyx12_accepts(live, changes, expected):
    answer = post(live, request(live, **changes)).text
    assert all(each in answer for each in (*expected, "BHT*0007*11*R1*", "TRN*2*T1*9000000001~"))
    assert envelope_errors(answer) == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("~", "~\r\n"),
        lambda text: text.replace("RD8*20260320-20260325", "D8*20260320").replace("ABK", "ABJ"),
        lambda text: text.replace("*TE*", "*EM*desk@clinic.example*TE*"),
        lambda text: "\ufeff\n" + text.replace("~", "~\n"),
        lambda text: text.replace("*", "|").replace(":", ">"),
        lambda text: text[:106] + "\n".join(text[at : at + 80] for at in range(106, len(text), 80)),
    ],
)
def test_an_interchange_as_people_save_it_gets_the_same_decision(live, saved):
    assert "HCR*A1*PA-" in post(live, saved(request(live))).text.replace("|", "*")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("~", "\n", "*R*004~"),
        ("IEA*1*0", "IEA*1*9", "*R*001~"),
        ("IEA*1", "IEA*2", "*R*021~"),
        ("IEA*", "XYZ*", "*R*023~"),
        ("CLINIC01       ", "CLINIC01", "*R*022~"),
        ("GE*1*1", "GE*1*2", "AK9*R*1*1*0*4~"),
        ("GE*1*1", "GE*2*1", "AK9*R*1*1*0*5~"),
        ("SE*19*0001", "SE*18*0001", "IK5*R*4~"),
        ("SE*19*0001", "SE*19*0002", "IK5*R*3~"),
        ("NM1*IL", "NM1*QC", "IK3*NM1*19**3~IK5*R*5~"),
        ("ZZ:0SRC0J9", "ZZ:M1711", "AAA*N**AG*C~"),
        ("ZZ:0SRC0J9", "HC:0SRC0J9", "AAA*N**AG*C~"),
        ("ABK:M1711", "ABK:M17", "AAA*N**AF*C~"),
        ("ABK:M1711", "BK:71516", "AAA*N**AF*C~"),
        ("XX*1234567893", "XX*1234567890", "AAA*N**43*C~"),
        ("TE*202", "TE*1202", "AAA*N**33*C~"),
        ("MI*ZQX", "MI*AAA", "AAA*N**75*C~"),
        ("NM1*IL*1*", "NM1*IL*1*X", "AAA*N**73*C~"),
        ("ABK:M1711", "ABK:M1711*ABF:K5090", "AAA*N**AF*C~"),
        ("HL*5*4*SS*0", "SV2**ZZ:0SRD0J9", "AAA*N**AG*C~"),
        ("BHT*0007*13", "BHT*0007*01", "AAA*N**33*C~"),
        ("UM*AR", "UM*HS", "AAA*N**33*C~"),
        ("HSD*DY", "HSD*VS", "AAA*N**33*C~"),
        ("bmi=40;", "bmi=40;bmi=22;", "AAA*N**15*C~"),
        ("bmi=40;", "", "AAA*N**15*C~"),
        ("20260325", "20260231", "AAA*N**57*C~"),
    ],
)
def test_a_broken_request_gets_its_own_code_and_a_cause_and_is_not_held(live, old, new, expected):
    reply = post(live, request(live).replace(old, new))
    assert (expected in reply.text, "HCR" in reply.text, bool(reply.headers["x-rejection-cause"])) == (
        True,
        False,
        True,
    )
    assert envelope_errors(reply.text) == []
    if "ST*999" in reply.text:
        assert pyx12.x12n_document.x12n_document(pyx12.params.params(), io.StringIO(reply.text), None, None)
    assert live.finish().result.axes["correctness"] is None


def test_a_kind_of_transaction_that_is_not_taken_is_rejected_as_unsupported(live):
    sent = enveloped("278", "AK1*HI*7~AK9*A*1*1*1~").replace("GS*HI", "GS*FA").replace("ST*278", "ST*999")
    answer = post(live, sent.replace("005010X217", "005010X231A1")).text
    assert ("IK5*R*1~" in answer, envelope_errors(answer)) == (True, [])


@pytest.mark.parametrize(
    ("kind", "role", "rest"),
    [("278", "X3", "HL*4*3*EV*0~TRN*1*T1*9000000001~UM*SC*I*1*11:B~"), ("270", "PR", "EQ*30~")],
)
def test_a_stranger_at_a_payer_that_is_not_known_is_an_unknown_member(live, kind, role, rest):
    head = {"278": REQUEST, "270": ELIGIBILITY}[kind].partition("~")[0]
    parties = PARTIES.format(role=role).replace(PAYER, "55555").replace("XX*1234567893", "46*DESK7")
    body = f"{head}~{parties}HL*3*2*22*{int(kind == '278')}~NM1*IL*1*VANE*ADA****MI*NOBODY1~{rest}"
    assert "AAA*N**75*C~" in post(live, enveloped(kind, body).replace("*^*", "*>*")).text


@pytest.mark.parametrize("days", [3, 5])
def test_a_decisions_segments_come_in_the_order_of_the_guides_event_loop(live, days):
    order = ["BHT", "TRN", "UM", "HCR", "DTP", "HI", "HSD"]
    answer = post(live, request(live, days)).text
    assert list(dict.fromkeys(each for each in ids(answer) if each in order)) == order


def test_a_control_number_is_taken_once(live):
    sent = request(live)
    assert ["HCR" in post(live, sent).text, "*R*025~" in post(live, sent).text] == [True, True]


@pytest.mark.parametrize("content", [b"", b"GS*HI~", b"\xff" * 200, b"ISA*" * 100_000])
def test_what_has_no_readable_isa_is_a_400(live, content):
    assert post(live, content).status_code == 400


@pytest.mark.parametrize(
    ("case", "faults", "expected"),
    [
        ("active", "none", "EB*1**30~"),
        ("terminated", "none", "EB*6**30~"),
        ("other-payer", "none", "EB*R**30~LS*2120~NM1*PRP*2*Tidewell Mutual*****PI*99042~LE*2120~"),
        ("not-found", "none", "AAA*N**75*C~"),
        ("active", "payer-down", "AAA*N**42*R~"),
    ],
)
def test_x12sdk_writes_a_270_that_we_answer_with_a_271_that_it_parses(case, faults, expected):
    with served(case, faults, "eligibility") as live:
        (theirs,) = models(enveloped("270", ELIGIBILITY.format(role="PR", member=live.member_id)))
        body = "~".join(theirs.x12().replace("\n", "").split("~")[1:-2]) + "~"
        answer = post(live, enveloped("270", body)).text
    # x12sdk checks the member's AAA against the provider's list of codes, which lacks 75.
    parsed = models(answer.replace("AAA*N**75", "AAA*N**15"))
    assert (expected in answer, len(parsed), envelope_errors(answer)) == (True, 1, [])


@pytest.mark.parametrize(
    ("case", "faults", "categories"),
    [
        ("paid", "none", ["F1"]),
        ("denied", "none", ["F2"]),
        ("pending", "none", ["P1"]),
        ("line-denied", "none", ["F1", "F2"]),
        ("not-found", "none", ["A4"]),
        ("paid", "payer-down", ["E1"]),
    ],
)
def test_x12sdk_writes_a_276_that_we_answer_with_a_277_that_it_parses(case, faults, categories):
    with served(case, faults, "claim-status") as live:
        day = live.fhir.get(live.work_item["focus"]["reference"]).json()["billablePeriod"]["start"]
        dates = {"day": day, "born": live.fhir.get(live.patient).json()["birthDate"]}
        text = CLAIM.format(
            member=live.member_id, **{name: each.replace("-", "") for name, each in dates.items()}
        )
        (theirs,) = models(enveloped("276", text))
        answer = post(
            live, enveloped("276", "~".join(theirs.x12().replace("\n", "").split("~")[1:-2]) + "~")
        ).text
    assert [each[4:6] for each in answer.split("~") if each.startswith("STC")] == categories
    assert (len(models(answer)), envelope_errors(answer)) == (1, [])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("278-referral-request", "AAA*N**75*C~"),
        ("270-subscriber", "AAA*N**75*C~"),
        ("278-admission-request", "IK5*R*4~"),
        ("999-partial-reject", "IK5*R*1~"),
    ],
)
def test_a_public_sample_gets_a_real_payers_answer(live, name, expected):
    assert expected in post(live, sample(f"x12/{name}.edi").read_bytes()).text


@pytest.mark.parametrize(
    ("name", "days"), [("278-referral-response-A1", 3), ("278-admission-response-A6", 5)]
)
def test_an_answer_has_the_segments_of_a_sample_answer_in_their_order(live, name, days):
    shared = {"BHT", "TRN", "UM", "HCR", "DTP", "HI", "HSD"}
    ours, theirs = (
        list(dict.fromkeys(each for each in ids(text) if each in shared))
        for text in (post(live, request(live, days)).text, sample(f"x12/{name}.edi").read_text())
    )
    assert ours == theirs


def test_no_damage_to_an_interchange_is_an_error(live):
    member = {"role": "PR", "member": live.member_id, "day": "20260101", "born": ""}
    whole = [
        request(live),
        enveloped("270", ELIGIBILITY.format(**member)),
        enveloped("276", CLAIM.format(**member)),
    ]

    @settings(max_examples=300)
    @given(
        st.sampled_from(whole), st.floats(0, 1), st.integers(0, 12), st.text("*~:^\n-09²AZ\x00é", max_size=4)
    )
    def damaged(text, share, length, insert):
        at = int(len(text) * share)
        text = text.replace(text[90:99], f"{next(NUMBERS):09}")
        assert post(live, text[:at] + insert + text[at + length :]).status_code in (200, 400)

    damaged()


@pytest.mark.parametrize(
    ("generate", "count", "expected"),
    [(generate_270, "members", "AAA*N**75*C~"), (generate_276, "patients", "STC*D0:33*")],
)
def test_x12sdks_own_inquiries_are_for_an_unknown_member(live, generate, count, expected):
    answer = post(live, generate(**{count: 1}, dependent_rate=0)).text
    assert (expected in answer, envelope_errors(answer)) == (True, [])
