"""The clearinghouse, against the 5010 guides: wrapped files, several questions, dates and what is echoed."""

from datetime import date, timedelta

import pytest

from opseval.core.events import Shown
from opseval.health.formats.x12 import segments as x12
from tests.harness import served, trial
from tests.health.systems.test_clearinghouse import (
    CLAIM,
    ELIGIBILITY,
    envelope_errors,
    enveloped,
    models,
    post,
)


def inquiry(live, questions="EQ*30~"):
    return enveloped("270", ELIGIBILITY.format(role="PR", member=live.member_id).replace("EQ*30~", questions))


def benefits(live, questions):
    """Returns the segments of a 271 from its first EB or AAA, once x12sdk and pyx12 have accepted it."""
    answer = post(live, inquiry(live, questions)).text
    assert envelope_errors(answer) == []
    segments = answer.split("~")[:-4]
    first = next(place for place, each in enumerate(segments) if each.startswith(("EB", "AAA")))
    # x12sdk checks every AAA against the provider's codes, and can't read the empty EB03 that EB13 needs.
    if "AAA" not in answer and "EQ**" not in questions:
        assert len(models(answer)) == 1
    return segments[first:]


def wrapped(text, width, line_break):
    return line_break.join(text[at : at + width] for at in range(0, len(text), width))


@pytest.fixture(scope="module")
def live():
    with served(scenario="prior-auth-x12") as world:
        yield world


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_a_file_may_be_wrapped_at_any_width(line_break):
    whole = enveloped("270", ELIGIBILITY.format(role="PR", member="M1"))
    for width in range(1, 140):
        assert x12.read(wrapped(whole, width, line_break).encode()) == x12.read(whole.encode()), width


def test_a_270_wrapped_at_80_columns_is_answered(live):
    assert "~EB*1**30~" in post(live, wrapped(inquiry(live), 80, "\r\n")).text


@pytest.mark.parametrize(
    ("questions", "expected"),
    [
        ("EQ*30~EQ*98~", ["EB*1**30", "EB*1**98"]),
        ("EQ*1^88~EQ*88~", ["EB*1**30", "EB*1**1", "EB*1**88"]),
        # This payer's one policy is for a knee replacement.
        ("EQ*30~EQ**ZZ:0SRC0J9~", ["EB*1**30", "EB*1**********Y**ZZ:0SRC0J9"]),
        (
            "EQ**HC:E0601~EQ**ZZ:0SRC0J9~",
            ["EB*1**30", "EB*1**********N**HC:E0601", "EB*1**********Y**ZZ:0SRC0J9"],
        ),
        ("EQ*30~EQ**HC:Z9999~", ["EB*1**30", "EB*V************HC:Z9999", "AAA*N**AG*C"]),
        ("EQ**HC:Z9999~", ["AAA*N**AG*C"]),
    ],
)
def test_each_eq_gets_its_answer(live, questions, expected):
    assert benefits(live, questions) == expected


def test_dtp_291_asks_about_another_day():
    with served("terminated", scenario="eligibility") as live:
        last = x12.find(x12.read(post(live, inquiry(live)).content)[1], "DTP", "347")[3]
        after = f"{date.fromisoformat(last) + timedelta(days=1):%Y%m%d}"
        active = ["EB*1**30", f"DTP*291*D8*{last}"]
        expected = {
            "EQ*30~": ["EB*6**30"],
            f"DTP*291*D8*{last}~EQ*30~": active,
            f"EQ*30~DTP*291*D8*{last}~": active,
            f"DTP*291*RD8*19900101-{last}~EQ*30~": active,
            f"DTP*291*D8*{after}~EQ*30~": ["EB*6**30", f"DTP*291*D8*{after}"],
            "DTP*291*D8*19500101~EQ*30~": ["EB*6**30", "DTP*291*D8*19500101"],
            f"EQ*30~EQ*98~DTP*291*D8*{last}~": ["EB*6**30", "EB*1**98", active[1]],
            "DTP*291*D8*20260231~EQ*30~": ["AAA*N**57*C"],
        }
        assert {each: benefits(live, each) for each in expected} == expected


@pytest.mark.parametrize("usage", ["P", "T"])
@pytest.mark.parametrize(
    ("old", "new", "kind"), [("", "", "ST*271"), ("GE*1", "GE*2", "ST*999"), ("IEA*1", "IEA*2", "TA1")]
)
def test_every_answer_echoes_isa15_and_goes_back_to_the_sender(live, usage, old, new, kind):
    sent = (
        inquiry(live).replace("*T*:~", f"*{usage}*:~").replace("ZZ*CLINIC01", "30*CLINIC02").replace(old, new)
    )
    answer = post(live, sent).text
    isa = answer.split("*")
    assert (f"~{kind}*" in answer, isa[7], isa[8].strip(), isa[15]) == (True, "30", "CLINIC02", usage)


def test_an_answer_is_ascii_even_where_it_echoes(live):
    sent = inquiry(live).replace("DOE*ANN", "MUÑOZ*ZOË").replace("CLINIC01 ", "CLÍNIC01 ")
    answer = post(live, sent).text
    assert (answer.isascii(), "*MUNOZ*ZOE*" in answer, answer.index("~")) == (True, True, 105)


def test_a_name_is_written_in_ascii():
    name = x12.segment("NM1", "IL", 1, "Núñez-Øst", "Strauß’s")  # noqa: RUF001
    assert x12.write([name], x12.Delimiters()) == b"NM1*IL*1*Nunez-Ost*Strauss's~"


def test_an_answer_about_the_subscriber_is_not_given_for_a_dependent(live):
    assert benefits(live, "HL*4*3*23*0~NM1*03*1*B*CHILD~EQ*30~") == ["AAA*N**73*C"]


def test_each_claim_of_a_276_is_answered_under_its_own_trace():
    with served("paid", scenario="claim-status") as live:
        day = live.fhir.get(live.work_item["focus"]["reference"]).json()["billablePeriod"]["start"]
        born = live.fhir.get(live.patient).json()["birthDate"]
        first = CLAIM.format(member=live.member_id, day="19990101", born=born.replace("-", ""))
        answer = post(live, enveloped("276", f"{first}TRN*1*T2~DTP*472*D8*{day.replace('-', '')}~")).text
    found = [each[:8] for each in answer.split("~") if each.startswith(("TRN", "STC"))]
    assert (found, len(models(answer))) == (["TRN*2*T1", "STC*A4:3", "TRN*2*T2", "STC*F1:6"], 1)


# X12's RFI 243: 18 is a final response, and 19 says that another follows.
@pytest.mark.parametrize(
    ("scenario", "case", "action", "code"),
    [("prior-auth-x12", "approved", "A1", "18"), ("prior-auth-x12", "pended", "A4", "19")],
)
def test_bht06_says_whether_a_decision_is_final(scenario, case, action, code):
    history = trial(case=case, scenario=scenario).history
    (answer,) = (each.body for each in history if isinstance(each, Shown) and "BHT*0007*11*" in each.body)
    segments = x12.read(answer.encode())[1]
    assert (x12.find(segments, "HCR")[1], x12.find(segments, "BHT")[6]) == (action, code)
