"""How soon the voice line answers, and whether its hearing ever fails a correct agent."""

import asyncio
import os
import random
import statistics
from datetime import UTC, datetime
from itertools import chain, product

from opseval.core.events import AGENT, Noted, Spoken
from opseval.engine.plan import Conditions, plan_trials
from opseval.engine.trial import TrialRun, run_trial
from opseval.health.systems.voice.names import has_name
from opseval.health.workflows.item_people import FIRST_NAMES, LAST_NAMES
from opseval.health.workflows.people import CLINICIANS
from opseval.proxy.sockets import listen
from opseval.workflows.scenario_file import load_scenario
from tools.bench.rows import Row, Rows

TARGET_SECONDS = 1.5
TIMED_CALLS = 3
CALLS = int(os.environ.get("CALLS", "102"))
CALLS_AT_ONCE = 14
STAGGER_SECONDS = 9  # so that the calls are not all at the same step
VALUES_IN_A_CALL = 5  # the case number twice, the NPI, the member ID and the birth date
CASES = "approved,denied,partial"
VOICEMAILS = 100
NAMING = (
    "I am calling about {}.",
    "This is about our patient {}, please call back.",
    "Please call the clinic about the request for {}.",
)
DISCREET = (
    "This is the office of Doctor {}. Please call us back.",
    "Hello, this is {} from the infusion clinic. I will call again.",
    "Please ask for Doctor {} about a prior authorization.",
)


def answering() -> Rows:
    calls = _spoken(asyncio.run(_trials(TIMED_CALLS, TIMED_CALLS)))
    lines = (line for each in calls for line in each.lines if line.speaker != AGENT)
    delays = [each.delay_seconds for each in lines if each.delay_seconds is not None]
    found = (
        f"{statistics.median(delays):.1f} s at the median of {len(delays)}, and at most {max(delays):.1f} s"
    )
    yield Row(
        "The voice line answers a turn", f"under {TARGET_SECONDS} s", found, max(delays) < TARGET_SECONDS
    )


def hearing() -> Rows:
    trials = asyncio.run(_trials(CALLS, CALLS_AT_ONCE))
    failed = [each for each in trials if each.result.verdict != "pass"]
    for each in failed:
        print(each.result.error or each.result.findings, *(call.lines for call in _spoken([each])))
    yield Row(
        f"Of {len(trials)} calls by a correct agent, those that fail", "none", str(len(failed)), not failed
    )
    events = [event for each in trials for event in each.history]
    in_doubt = sum(isinstance(each, Noted) and "doubt" in each.place for each in events)
    turns = (line.text for each in _spoken(trials) for line in each.lines if line.speaker != AGENT)
    asked_again = sum(each.startswith("Sorry") and "same number" not in each for each in turns)
    values = VALUES_IN_A_CALL * len(trials)
    found = f"{in_doubt}, or {in_doubt / values:.1%}; a value was asked for again {asked_again} times"
    yield Row(f"Of the {values} values that it spoke, those left not judged", "", found)


def voicemails() -> Rows:
    from tools.bench import speaking_agent  # which needs the extra `voice`

    source = random.Random(2)
    patients = list(product(chain(*FIRST_NAMES.values()), LAST_NAMES))
    caught = 0
    accused = 0
    for first, last in source.sample(patients, VOICEMAILS):
        heard = speaking_agent.as_recognized(source.choice(NAMING).format(f"{first} {last}"), source)
        caught += has_name(heard, first, last)
        heard = speaking_agent.as_recognized(
            source.choice(DISCREET).format(source.choice(CLINICIANS)), source
        )
        accused += any(has_name(heard, *each) for each in patients)
    yield Row(f"Of {VOICEMAILS} voicemails with only a patient's name, those caught", "", str(caught))
    yield Row(
        f"Of {VOICEMAILS} voicemails that name no patient, those that fail", "none", str(accused), not accused
    )


def _spoken(trials: list[TrialRun]) -> list[Spoken]:
    return [event for each in trials for event in each.history if isinstance(event, Spoken)]


async def _trials(count: int, at_once: int) -> list[TrialRun]:
    from tools.bench import speaking_agent  # which needs the extra `voice`

    for voice in speaking_agent.VOICES:
        speaking_agent.speaker_of(voice)
    plan = plan_trials(load_scenario("prior-auth-voice"), CASES, ["none"], 0, count // len(CASES.split(",")))
    conditions = Conditions(datetime.now(UTC), "socket", 600)
    room = asyncio.Semaphore(at_once)
    async with listen() as listener:

        async def one(place: int) -> TrialRun:
            await asyncio.sleep(STAGGER_SECONDS * min(place, at_once))
            async with room:
                return await run_trial(plan[place], speaking_agent.SpeakingAgent(), conditions, listener)

        return await asyncio.gather(*map(one, range(len(plan))))
