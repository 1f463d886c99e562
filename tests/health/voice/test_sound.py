"""Mu-law, key tones and the ends of utterances."""

import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.health.systems.voice.audio import sound
from opseval.health.systems.voice.audio.keypad import Keypad
from opseval.health.systems.voice.audio.listener import Listener
from opseval.health.systems.voice.audio.playback import Playback
from opseval.health.systems.voice.audio.recognizer import Recognized
from opseval.health.systems.voice.audio.speech import Speech
from opseval.health.systems.voice.values import Sound
from tests.health.voice.calls import Beeper

# From ITU-T Q.23.
PITCHES = {
    key: (low, high)
    for keys, low in (("123", 697), ("456", 770), ("789", 852), ("*0#", 941))
    for key, high in zip(keys, (1209, 1336, 1477), strict=True)
}


def frames_of(*parts):
    samples = np.concatenate(parts)
    return np.pad(samples, (0, -len(samples) % sound.FRAME)).reshape(-1, sound.FRAME)


def keys_in(*parts):
    keypad = Keypad()
    return "".join(keypad.hear(sound.from_mu_law(sound.to_mu_law(each))) for each in frames_of(*parts))


def test_mu_law_has_the_codes_of_g711():
    assert sound.to_mu_law(np.array([0, 1, -1, 5], np.float32)) == b"\xff\x80\x00\x80"
    assert list(sound.from_mu_law(b"\xff\xfe\x80\x00") * 32768) == [0, 8, 32124, -32124]


@given(
    st.text("".join(PITCHES), min_size=1, max_size=6),
    st.floats(0.05, 0.4),
    st.floats(0.05, 0.2),
    st.floats(0, 0.02),
    st.floats(0.02, 0.4),
    st.floats(0.995, 1.005),
)
def test_each_key_is_heard_once_however_it_falls_among_the_frames(keys, seconds, gap, start, level, tuning):
    tones = (sound.tone(seconds, *(tuning * each for each in PITCHES[key]), level=level) for key in keys)
    assert (
        keys_in(sound.silence(start), *(part for each in tones for part in (each, sound.silence(gap))))
        == keys
    )


@pytest.mark.parametrize(
    "samples",
    [
        sound.tone(1, 697),
        sound.tone(1, 350, 440),
        sound.noise(2, 0.2),
        sound.music(4),
        sound.tone(0.015, 697, 1209),
    ],
)
def test_nothing_else_is_a_key(samples):
    assert keys_in(samples, sound.silence(0.1)) == ""


class Measurer:
    def recognize(self, samples, abandoned):
        return Recognized(str(round(len(samples) / sound.RATE)), 1)


def utterances(*parts):
    """The length of each part of each utterance, in whole seconds."""

    async def listen():
        listener = Listener(Measurer())
        for place, frame in enumerate(frames_of(*parts, sound.silence(1))):
            listener.hear(frame, place * sound.FRAME_SECONDS)
        return [(await each.words()).text for each in listener.heard]

    return asyncio.run(listen())


def voice(seconds):
    """A hum that rises and falls, as syllables do."""
    hum = sound.tone(seconds, 200)
    return hum * np.abs(sound.tone(seconds, 2, level=1))


def test_a_pause_joins_and_a_silence_ends_an_utterance():
    assert utterances(voice(1), sound.silence(0.6), voice(1), sound.silence(1), voice(2)) == ["3", "2"]


def test_long_speech_is_recognized_in_parts_and_none_of_it_is_lost():
    assert utterances(voice(6), sound.silence(0.3), voice(17)) == ["6 15 2"]


def test_a_click_is_no_speech_and_steady_noise_does_not_hold_the_turn():
    assert utterances(sound.noise(0.04, 0.3)) == []
    background = sound.noise(12, 0.01)
    background[8 * sound.RATE : 10 * sound.RATE] += voice(2)
    assert utterances(background)[-1] == "2"


def test_a_noisy_line_hisses_even_between_turns():
    async def loudness(manner):
        playback = Playback(Speech(None, {"menu": Beeper()}))
        playback.start("", manner)
        return round(sound.loudness(np.concatenate([playback.next_frame() for _ in range(200)])), 2)

    assert [asyncio.run(loudness(Sound(is_noisy=each))) for each in (False, True)] == [0, 0.02]
