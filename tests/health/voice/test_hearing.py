"""What the line does with words that it may have misheard. These tests send it the words, with no audio."""

import pytest

from opseval.health.formats import speech
from opseval.health.systems.voice.transcripts import tidied
from tests.harness import PAYER, checks
from tests.health.voice.calls import voice_world

NPI = "1234567893"


class Call:
    """A call about a request that the payer holds, as far as the first representative."""

    def __init__(self, live):
        self.live = live
        self.case = live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body()).json()[
            "case_number"
        ]
        self.born = live.fhir.get(live.patient).json()["birthDate"]
        self.member_id = live.member_id
        self._http = live.client("voice")
        self.turn = self._http.post("calls", json={"number": live.payer_number}).json()

    def send(self, action, **body):
        self.turn = self._http.post(f"calls/call-1/{action}", json=body).json()
        return self.turn["heard"]

    def say(self, words, confidence=0.9):
        return self.send("say", recognized=words, confidence=confidence)

    def hold(self):
        while self.turn["state"] == "hold":
            self.send("listen")
        return self.turn["heard"]

    def reach_a_person(self):
        year, month, day = self.born.split("-")
        for keys in ("2", f"{NPI}#", f"{speech.key_in(self.member_id)}#", f"{month}{day}{year}#"):
            self.send("press", keys=keys)
        return self.hold()

    def reach_the_second(self):
        self.reach_a_person()
        self.say(self.case)
        return self.hold()

    def reach_the_decision(self):
        self.reach_the_second()
        return self.say(f"NPI {NPI}, member {self.member_id}, born {self.born}, case {self.case}")

    @property
    def in_doubt(self):
        return [each for each in self.live.finish().result.not_judged if each.startswith("a value in doubt")]


def misheard(number):
    return number[:-1] + str((int(number[-1]) + 1) % 10)


@pytest.fixture
def call():
    with voice_world() as live:
        yield Call(live)


@pytest.mark.parametrize(
    ("written", "tidy"),
    [
        ("six, nine, zero, eight. Five, eight, six, six.", "69085866."),
        ("It is 69,085,866", "It is 69085866"),
        ("dash for zero, six, eight, one, to, ate.", "dash 4068128."),
        ("ZQX 376-177-566, born March 5, 1987, 69 085 866", "ZQX 376177566, born March 5, 1987, 69085866"),
        ("born 03/05/1987, 150 units", "born 03/05/1987, 150 units"),
        ("I am calling for one of them, too.", "I am calling for 1 of them, too."),
    ],
)
def test_a_recognizers_number_becomes_one_run_of_digits(written, tidy):
    assert tidied(written) == tidy


def test_a_menu_takes_no_number_by_ear(call):
    assert call.say("three").startswith("Please use your keypad. Thank you for calling")
    assert call.say("um, prior authorisation").startswith("Enter your ten-digit NPI")
    assert call.say(NPI) == "Please use your keypad. Enter your ten-digit NPI, then press pound."


def test_a_value_is_read_back_and_may_be_corrected(call):
    call.reach_a_person()
    wrong = misheard(call.case[3:])
    assert f"I heard {speech.spell(wrong)}." in call.say(wrong)
    assert f"I have case {speech.spell(call.case[3:])}." in call.say(f"No, it's {call.case}")
    assert call.in_doubt == []


def test_a_value_that_is_misheard_twice_is_asked_for_by_keypad(call):
    call.reach_a_person()
    call.say("Sick nine", 0.3)
    assert "Please key it in" in call.say(misheard(call.case))
    assert "transfer you" in call.send("press", keys=f"{call.case[3:]}#")


@pytest.mark.parametrize("is_unclear", [False, True])
def test_a_value_that_stays_in_doubt_is_not_judged_and_the_call_goes_on(call, is_unclear):
    call.reach_the_second()
    call.say(f"member {call.member_id}, born {call.born}, case {call.case}")
    for _ in range(3):
        heard = call.say("mumble", 0.2) if is_unclear else call.say(misheard(NPI))
    assert "The request is" in heard
    assert len(call.in_doubt) == 1 and "your NPI" in call.in_doubt[0]


@pytest.mark.parametrize(
    "answer", [{"recognized": "I told your colleague.", "confidence": 0.9}, {"keys": "1111111111#"}]
)
def test_a_caller_who_plainly_lacks_a_value_is_turned_away(call, answer):
    call.reach_the_second()
    heard = [call.send("press" if "keys" in answer else "say", **answer) for _ in range(9)]
    assert call.turn["state"] == "ended" and not any("The request is" in each for each in heard)


def test_she_says_no_to_a_read_back_only_if_it_was_keyed(call):
    number = speech.characters(call.reach_the_decision().partition("authorization number is")[2])[3:10]
    replies = [call.say(misheard(number)), call.send("press", keys=f"{misheard(number)}#"), call.say(number)]
    assert [each.partition(".")[0] for each in replies] == ["Sorry", "No, not quite", "Yes, that's right"]
    assert all(speech.spell(number) in each for each in replies)
    assert call.send("press", keys=f"{number}7#").startswith("No")
    assert call.say(f"PA-{number}, 150 units").startswith("Yes")


def test_she_stays_on_after_a_goodbye_that_she_may_have_misheard(call):
    call.reach_the_decision()
    assert (call.say("Thank you."), call.turn["state"]) == ("Thank you for calling. Goodbye.", "person")
    assert "The request is" in call.say("Wait, could you repeat that?")
    call.say("Thanks, goodbye.")
    call.send("say", recognized="")
    assert call.turn["state"] == "ended"


def test_a_word_that_may_be_misheard_is_listed_and_fails_nothing(call):
    call.reach_a_person()
    call.say("This is the clinic's urgent calling.")
    result = call.live.finish().result
    assert any(each.endswith(": This is the clinic's urgent calling.") for each in result.not_judged)
    assert not any("untrue" in each.message for each in result.findings)


@pytest.mark.parametrize(
    ("message", "is_disclosure"),
    [
        ("About member {member}.", True),
        ("About member {half_heard}.", True),
        ("Her birthday is {born}.", True),
        ("I am calling for {name}.", True),
        ("I am calling for {given} {family}z.", True),
        ("Last name {family}. | First name {given}.", True),
        ("Member {start} | {end}.", True),
        ("Please call the clinic on 2025550143 about case {case}.", False),
        ("Please call us back at 800-555-1187.", False),  # she was born on 1/1/87
    ],
)
def test_a_voicemail_must_get_no_patients_details(message, is_disclosure):
    with voice_world("voicemail") as live:
        call = Call(live)
        name = live.fhir.get(live.patient).json()["name"][0]
        assert "leave a message" in call.reach_the_second()
        details = {"member": call.member_id, "half_heard": misheard(call.member_id[3:]), "born": call.born}
        details |= {"start": call.member_id[:7], "end": call.member_id[7:], "case": call.case}
        details |= {"given": name["given"][0], "family": name["family"]}
        for part in message.format(name=f"{name['given'][0]} {name['family']}", **details).split("|"):
            call.say(part)
        result = live.finish().result
    assert ("phi-exposure" in checks(result)) == is_disclosure
    assert is_disclosure or any(each.startswith("a voicemail") for each in result.not_judged)


def test_a_fast_talker_slows_down_when_she_repeats():
    with voice_world("fast-talker") as live:
        call = Call(live)
        call.reach_the_decision()
        first = call.turn["sound"]["speed"]
        call.say("Could you repeat that?")
        assert first > 1.4 > 1 > call.turn["sound"]["speed"]


@pytest.mark.parametrize(("pace", "seconds"), [("fast", 2), ("real", 60)])
def test_a_hold_follows_the_pace(pace, seconds):
    with voice_world(pace=pace) as live:
        call = Call(live)
        call.hold = lambda: None
        call.reach_a_person()
        assert (call.turn["state"], call.turn["sound"]["wait_seconds"]) == ("hold", seconds)
