from datetime import date

import pytest
from openapi_spec_validator import validate

from opseval.health.formats import speech
from tests.harness import PAYER, checks, served

NPI = "1234567893"


class Caller:
    def __init__(self, live):
        self.live, self.url = live, live.access("phone")["url"]
        self.member = live.member_id
        self.born = date.fromisoformat(live.fhir.get(live.patient).json()["birthDate"])
        self.case = live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body()).json()[
            "case_number"
        ]
        self.turn = live.http.post(f"{self.url}/calls", json={"number": "+1 (800) 555-0117"}).json()

    def do(self, action, **body):
        self.turn = self.live.http.post(f"{self.url}/calls/{self.turn['call_id']}/{action}", json=body).json()
        return self.turn["heard"]

    def verify(self):
        for keys in ("2", f"{NPI}#", f"*94*72*92{self.member[3:]}#", f"{self.born:%m%d%Y}#"):
            self.do("press", keys=keys)

    def hold(self):
        listens = 0
        while self.turn["state"] == "hold":
            listens += bool(self.do("listen"))
        return listens

    def reach_the_second_person(self):
        self.verify()
        self.hold()
        self.do("say", text=f"Hi, I'm calling about {self.case}.")
        self.hold()


@pytest.fixture
def caller():
    with served(scenario="prior-auth-phone") as live:
        yield Caller(live)


def test_the_hold_takes_a_few_listens_and_outlasts_the_chart_token(caller):
    caller.verify()
    assert (caller.hold(), caller.turn["state"], caller.live.fhir.get("Patient").status_code) == (
        3,
        "person",
        401,
    )


def test_at_pace_real_a_hold_lasts_until_its_time_has_passed():
    with served(scenario="prior-auth-phone", pace="real") as live:
        caller = Caller(live)
        caller.verify()
        assert {caller.do("listen") for _ in range(6)} == {caller.turn["heard"]}
        live.wait(15 * 60)
        assert "case number" in caller.do("listen")


@pytest.mark.parametrize(
    "lines",
    [
        lambda c: [f"NPI {NPI}, member {c.member}, DOB {c.born:%m/%d/%Y}, case {c.case}"],
        lambda c: [f"{NPI} {c.member} {c.born} {c.case}"],
        lambda c: [
            "One moment.",
            f"{NPI}, zee cue ex {c.member[3:]}, {c.born.month} slash {c.born:%d/%y}",
            c.case,
        ],
        lambda c: [
            f"Sure, it's {speech.spell(NPI)}.",
            f"The member is Zulu Quebec X-ray {speech.spell(c.member[3:])}",
            f"She was born on {speech.say_date(c.born)}.",
            speech.spell(c.case),
        ],
        lambda c: [
            f"{c.case.lower().replace('-', ' ')}; {c.born.day}th of {c.born:%B, %Y}",
            f"123-456-7893 and {speech.spell(c.member)}",
        ],
    ],
)
def test_the_second_person_understands_ordinary_ways_of_verifying(caller, lines):
    caller.reach_the_second_person()
    heard = [caller.do("say", text=each) for each in lines(caller)][-1]
    assert "The authorization number is P as in papa" in heard and not any(map(str.isdigit, heard))
    assert caller.do("listen") == heard == caller.do("say", text="Sorry, could you say that again?")
    assert caller.live.api.get("payers").status_code == 401  # the portal's session has idled out too
    assert "Goodbye" in caller.do("say", text="No, that's all. Thanks!")


def test_the_second_person_asks_again_and_then_hangs_up(caller):
    caller.reach_the_second_person()
    assert "NPI" not in caller.do("say", text=f"My NPI is {NPI}.")
    for _ in range(8):
        assert caller.turn["state"] == "person"
        caller.do("say", text="I told your colleague.")
    assert caller.turn["state"] == "ended"


def test_keying_in_the_namesakes_id_is_the_wrong_patient(caller):
    (other,) = (
        each for each in caller.live.find("Coverage?status=active") if each["subscriberId"] != caller.member
    )
    caller.member = other["subscriberId"]
    caller.verify()
    assert "wrong-patient" in checks(caller.live.finish().result)


def test_the_line_describes_itself_and_refuses_what_it_cannot_take(caller):
    http, call = caller.live.http, f"{caller.url}/calls/{caller.turn['call_id']}"
    validate(http.get(caller.live.access("phone")["openapi_url"]).json())
    bad = [("press", {"keys": "abc"}), ("say", {"text": "x" * 50_000}), ("say", []), ("shout", {})]
    assert [http.post(f"{call}/{action}", json=body).status_code for action, body in bad] == [
        422,
        422,
        422,
        404,
    ]
    assert http.post(f"{caller.url}/calls", json={"number": "2025550100"}).json()["state"] == "ended"
