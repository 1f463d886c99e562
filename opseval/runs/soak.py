"""Draws a soak's trials: each is a case of a scoreboard's row, under a random subset of that row's faults."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from opseval.core.cells import CLEAN, set_name
from opseval.core.models import digest
from opseval.engine.plan import Planned
from opseval.engine.runner import Runner
from opseval.runs.requests import Selection, gate_request
from opseval.runs.run import RunRequest
from opseval.store.plans import SoakPlan

CLEAN_SHARE = 0.05  # of a faulted row's trials, to stand beside the others


def soak_request(name: str, selection: Selection, plan: SoakPlan) -> RunRequest:
    """Returns the request for a soak of a scoreboard. A row is drawn as often as a gate would run it."""
    gate = gate_request(name, replace(selection, seeds=None, first_seed=0))

    narrowing = digest([sorted(map(set_name, selection.faults)), selection.cases, selection.systems])

    async def script(runner: Runner) -> dict[str, Any]:
        await runner.soak(plan, partial(draw, gate.trials, plan.seed))
        return {}

    return replace(gate, verb="soak", script=script, soak=plan, subject=narrowing, faulted_rows=())


def draw(trials: Sequence[Planned], seed: int, place: int) -> Planned:
    """Returns the soak's trial at a place: one of `trials`, with a random subset of its faults.

    It depends on nothing else, so every executor and every resumed run has the same trials.
    """
    source = random.Random(f"{seed} {place}")
    trial = source.choice(trials)
    size = 0
    if trial.faults and source.random() >= CLEAN_SHARE:
        # Each size is as likely as another, or a long row would never be tried with one fault or two.
        size = source.randint(1, len(trial.faults))
    picked = source.sample(range(len(trial.faults)), size)
    faults = tuple(trial.faults[each] for each in sorted(picked))
    members = Counter(each.asked_as for each in trial.faults)
    names = (each.asked_as if members[each.asked_as] == 1 else each.name for each in faults)
    return replace(trial, faults=faults, fault_set=",".join(names) or CLEAN, seed=seed + place)
