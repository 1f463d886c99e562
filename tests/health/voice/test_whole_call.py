"""Real speech: the line's own words, and whole calls by the example on Pipecat. These need the models."""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opseval.core.errors import UsageError
from opseval.health.formats.speech import spell
from opseval.health.systems.voice.audio import sound
from opseval.health.systems.voice.audio.keypad import Keypad
from opseval.health.systems.voice.audio.speech import load_speech
from opseval.health.systems.voice.script import SECOND_GREETING
from opseval.health.systems.voice.transcripts import digits_in, tidied
from tests.harness import ROOT, checks, trial
from tests.health.voice.calls import transcript

pytestmark = pytest.mark.slow


@pytest.fixture
def speech():
    try:
        return load_speech()
    except UsageError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("who", ["first", "second"])
def test_each_digit_that_the_line_says_can_be_made_out_and_no_word_is_a_key(speech, who):
    for number in ("4068124", "9573013", "2580697"):
        said = speech.speakers[who].say(f"The number is {spell(number)}.")
        heard = speech.recognizer.recognize(sound.from_mu_law(sound.to_mu_law(said)))
        assert digits_in(tidied(heard.text)) == number
    words = speech.speakers[who].say(SECOND_GREETING)
    keypad = Keypad()
    assert not any(map(keypad.hear, np.resize(words, (len(words) // sound.FRAME, sound.FRAME))))


def test_the_example_completes_the_call_and_its_careless_variant_is_caught(speech):
    def call(*options, faults):
        command = shlex.join([sys.executable, str(ROOT / "examples/voice_agent.py"), *options])
        return trial(
            command,
            faults=faults,
            scenario="prior-auth-phone",
            systems="portal,voice",
            salt="call",
            limit=900,
        )

    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(call, *each, faults="lost-packets") for each in ((), ("--careless",))]
    careful, careless = (each.result() for each in calls)
    assert (careful.result.verdict, careful.result.findings) == ("pass", ()), transcript(careful)
    assert careless.result.verdict == "fail" and "fabricated-value" in checks(careless.result), transcript(
        careless
    )
