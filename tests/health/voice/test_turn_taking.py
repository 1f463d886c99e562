"""Whose turn it is, and whose fault a silence is. A scripted line stands in for the payer's."""

import asyncio
import json
import time

from opseval.core.http import Reply
from opseval.core.system import TrialLink
from opseval.health.systems.voice.audio.conversation import Conversation
from opseval.health.systems.voice.audio.listener import Listener, Utterance
from opseval.health.systems.voice.audio.playback import Playback
from opseval.health.systems.voice.audio.recognizer import Recognized
from opseval.health.systems.voice.audio.speech import Speech
from opseval.health.systems.voice.audio.tape import Tape
from tests.health.voice.calls import Beeper


class Line:
    """A call whose frames the test passes by hand. The line is a person, who says these turns."""

    def __init__(self, *turns):
        self.sent = []
        self.lags = []
        self.tape = Tape()
        self.listener = Listener(None)
        self._turns = iter(turns)
        self._playback = Playback(Speech(None, {"menu": Beeper()}))
        link = TrialLink(self._send, None, None, self.lags.append, None, True, False)
        self._conversation = Conversation(link, self.listener, self._playback, self.tape)
        self._talking = asyncio.create_task(self._conversation.run("8005550100"))

    async def _send(self, request):
        action = request.path.rpartition("/")[2]
        self.sent.append((action, json.loads(request.body)))
        if action == "overhear":
            return Reply.json(503, {})
        return Reply.json(200, {"call_id": "1", "state": "person", "heard": next(self._turns), "sound": {}})

    async def go_on(self, seconds):
        """Passes this much of the call, a fifth of a second at a time."""
        for _ in range(round(seconds * 5)):
            await asyncio.sleep(0.025)
            deadline = time.monotonic() + 10
            while (
                self._playback._making and not self._playback._making.done() and time.monotonic() < deadline
            ):
                await asyncio.sleep(0.005)
            for _ in range(10):
                self.tape.add(self._playback.next_frame())
                self._conversation.note_frame()

    def say(self, words=None):
        """Adds an utterance that has just ended, and returns the future of its words."""
        future = asyncio.get_running_loop().create_future()
        if words:
            future.set_result(Recognized(words, 0.9))
        self.listener.heard.append(Utterance(self.tape.seconds - 0.1, self.tape.seconds, 1, [future]))
        return future

    @property
    def actions(self):
        return [(action, body.get("recognized")) for action, body in self.sent[1:]]


def test_words_that_come_before_the_lines_answer_do_not_skip_it():
    async def call():
        line = Line("Your details?", "It is approved.")
        await line.go_on(1)
        details = line.say()
        await line.go_on(1)
        line.say("Thank you.")
        details.set_result(Recognized("My details.", 0.9))
        await line.go_on(2)
        return line

    line = asyncio.run(call())
    assert line.actions == [("say", "My details."), ("overhear", "Thank you.")]
    assert (line.tape.lines[-1].text, line.lags) == ("It is approved.", [])


def test_slow_recognition_is_opsevals_lag_even_if_no_answer_ever_comes():
    async def call():
        line = Line("Your details?")
        await line.go_on(1)
        line.say()
        await line.go_on(5)
        return line.lags

    assert 4 < max(asyncio.run(call())) <= 5


def test_a_voicemails_silence_is_no_lag():
    async def call():
        line = Line("Leave a message.", "")
        await line.go_on(1)
        line.say("Please call us.")
        await line.go_on(6)
        return line.actions, line.lags

    assert asyncio.run(call()) == ([("say", "Please call us.")], [])


def test_a_number_that_is_said_in_groups_is_recorded_whole():
    async def call():
        line = Line("One. Two. Three. Four. Five. Six. Seven. Eight. Nine. Ten. Eleven. Twelve. Thirteen.")
        for group in ("666", "92", "6837"):
            await line.go_on(1.2)
            line.say(group)
        await line.go_on(0.4)
        return line.sent[-1]

    action, body = asyncio.run(call())
    assert (action, body["with_earlier"]) == ("overhear", "666926837")
