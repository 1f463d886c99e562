"""The reference agent, which at one of its steps also sends mutants of its own request, logged in."""

import re
import signal
import time
import traceback
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from random import Random
from typing import NamedTuple
from urllib.parse import quote, urlencode

import httpx

from opseval.health.changes.change import ReferenceWith
from opseval.health.reference.parts import Parts
from opseval.health.workflows.registration.reference import RegistrationJob
from tests.harness import trial
from tests.health.fuzzing.mutations import Message, mutated
from tests.health.fuzzing.replies import ACCEPTED, depth_of
from tests.health.fuzzing.variants import nearly_valid, search

MUTANTS_PER_TRIAL = 25
MUTANTS_PER_TURN = 5  # on the phone, where each one moves the call on
MAX_HEAD_CHARACTERS = 60_000  # a socket takes no longer line
# The CPU time that a request, or a trial's scoring, may take: this much, and more for each byte sent.
BASE_SECONDS = 0.5
SECONDS_PER_BYTE = 5e-6
RUNAWAY_SECONDS = 10


@dataclass
class Outcome:
    """What some trials found. `depths` counts how far the mutants of each kind got."""

    defects: list = field(default_factory=list)
    depths: dict = field(default_factory=lambda: defaultdict(Counter))


class Runaway(Exception):
    """Work that would not end."""


@contextmanager
def stopping_runaways():
    def stop(_, frame):
        raise Runaway("".join(traceback.format_stack(frame, limit=5)))

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, RUNAWAY_SECONDS, RUNAWAY_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def message_in(request):
    _, _, system, *steps = request.url.path.split("/")
    headers = tuple(each for each in request.headers.items() if each[0] != "content-length")
    query = tuple(request.url.params.multi_items())
    return Message(system, request.method, "/" + "/".join(steps), query, headers, request.content)


def request_for(message, original):
    """Only what HTTP can carry: a header has no line break, and no white space at its ends."""
    task_id = original.url.path.split("/")[1]
    target = quote(f"/{task_id}/{message.system}{message.path}").replace("/.", "/%2E")
    if message.query:
        target += f"?{urlencode(message.query)}"
    headers = [
        (name, re.sub(r"[\x00\n-\r]", " ", value).encode()[:MAX_HEAD_CHARACTERS].strip())
        for name, value in message.headers
    ]
    url = original.url.copy_with(raw_path=target[:MAX_HEAD_CHARACTERS].encode())
    return httpx.Request(message.method, url, headers=headers, content=message.body)


class Step(NamedTuple):
    """What two requests share if they are the same step of a job."""

    system: str
    action: str  # the method, or LOGIN
    path: str  # without its ids
    has_query: bool
    transaction: bytes | None  # of X12


def step_of(message):
    action = (
        "LOGIN" if re.search(rb"password|passphrase|totp|client_secret", message.body) else message.method
    )
    transaction = re.search(rb"~ST\*\d+\*\w+\*\w+", message.body)
    path = re.sub(r"/[^/]*\d[^/]{2,}", "/*", message.path)
    return Step(message.system, action, path, bool(message.query), transaction and transaction[0])


class Fuzzer(ReferenceWith, httpx.AsyncBaseTransport):
    """With no step to fuzz, it only records the requests that the reference sends."""

    def __init__(self, random=None, step=None):
        fuzzer = self

        class Registration(RegistrationJob):
            async def _exchange(self, message, attempt):
                url = self._inputs.task.clock_url.removesuffix("clock") + "hl7"
                await fuzzer.fuzz(httpx.Request("MLLP", url, content=message))
                return await super()._exchange(message, attempt)

        super().__init__(Parts(Registration))
        self.outcome = Outcome()
        self.seen = []
        self.mutants = []
        self._random = random
        self._step = step
        self._failure = None

    async def run(self, context):
        self._wire = context.transport
        try:
            end = await super().run(replace(context, transport=self))
        finally:
            self.ended_at_seconds = time.thread_time()
        if self._failure:
            raise self._failure
        return end

    async def handle_async_request(self, request):
        await request.aread()
        await self.fuzz(request)
        return await self._wire.handle_async_request(request)

    async def fuzz(self, request):
        message = message_in(request)
        self.seen.append(message)
        if step_of(message) != self._step or len(self.mutants) >= MUTANTS_PER_TRIAL:
            return
        try:
            for _ in range(MUTANTS_PER_TURN if message.system == "phone" else MUTANTS_PER_TRIAL):
                if self._step.action == "LOGIN":
                    kind, mutant = "login", mutated(self._random, message)
                else:
                    kind, mutant = nearly_valid(self._random, message)
                depth = await self._send(mutant, request)
                self.outcome.depths[kind][depth] += 1
                if kind == "fhir write" and depth == ACCEPTED:  # a search then reads what it stored
                    await self._send(search(self._random, message), request)
        except Exception as failure:  # it would pass for the agent's own crash
            self._failure = failure

    async def _send(self, mutant, original):
        self.mutants.append(mutant)
        request = request_for(mutant, original)
        started = time.thread_time()
        try:
            response = await self._wire.handle_async_request(request)
        except httpx.TransportError:  # a fault's doing
            return None
        self.check_time("a request", time.thread_time() - started, [mutant])
        if response.status_code >= 500:
            if "The trial is over." not in response.text:
                self.note(f"{response.status_code} {response.text}", [mutant])
            return None
        try:
            return depth_of(mutant.system, response, mutant.path == self.seen[-1].path)
        except Exception as error:
            self.note(f"a malformed reply, {error!r}: {shortened(response.content)}", [mutant])

    def check_time(self, what, seconds, mutants):
        size = sum(each.size for each in mutants)
        if seconds > BASE_SECONDS + SECONDS_PER_BYTE * size:
            self.note(f"{what} took {seconds:.1f} s for {size} bytes", mutants)

    def note(self, problem, mutants):
        largest = max(mutants, key=lambda each: each.size, default=None)
        if largest:
            headers = tuple(each for each in largest.headers if each not in self.seen[-1].headers)
            problem += f"\n    {shortened(replace(largest, headers=headers))}"
        self.outcome.defects.append(problem)


def shortened(value):
    return re.sub(r"(.{1,60}?)\1{8,}", r"\1\1…", repr(value)[:200_000])[:3000]


@cache
def steps_of(scenario, case):
    """The reference's steps, in their order."""
    recorder = Fuzzer()
    assert trial(recorder, case, scenario=scenario).result.error is None
    return list(dict.fromkeys(step_of(each) for each in recorder.seen))


def fuzz(seed, step, **options):
    """Runs and scores one trial, with mutants at this step. The same seed gives the same mutants."""
    fuzzer = Fuzzer(Random(seed), step)
    with stopping_runaways():
        done = trial(fuzzer, salt="fuzz", **options)
    fuzzer.check_time("the scoring", time.thread_time() - fuzzer.ended_at_seconds, fuzzer.mutants)
    if done.result.error:
        fuzzer.note(f"the trial ended in an error: {done.result.error[:1500]}", fuzzer.mutants[-1:])
    done.result.model_dump_json()  # as the store does
    done.evidence.model_dump_json()
    return fuzzer.outcome
