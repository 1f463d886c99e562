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


def soak_request(name: str, chosen: Selection, plan: SoakPlan) -> RunRequest:
    """A row is drawn as often as a gate would run it."""
    gate = gate_request(name, replace(chosen, seeds=None, first_seed=0))

    narrowing = digest([sorted(map(set_name, chosen.faults)), chosen.cases, chosen.systems])

    async def script(runner: Runner) -> dict[str, Any]:
        await runner.soak(plan, partial(draw, gate.trials, plan.seed))
        return {}

    return replace(gate, verb="soak", script=script, soak=plan, subject=narrowing, faulted_rows=())


def draw(deck: Sequence[Planned], seed: int, place: int) -> Planned:
    """It depends on nothing else, so every executor and every resumed run has the same trials.

    Each size of subset is as likely as another, or a long row would never be tried with one fault or two.
    """
    source = random.Random(f"{seed} {place}")
    card = source.choice(deck)
    size = source.randint(1, len(card.faults)) if card.faults and source.random() >= CLEAN_SHARE else 0
    picked = source.sample(range(len(card.faults)), size)
    faults = tuple(card.faults[each] for each in sorted(picked))
    members = Counter(each.asked_as for each in card.faults)
    names = (each.asked_as if members[each.asked_as] == 1 else each.name for each in faults)
    return replace(card, faults=faults, fault_set=",".join(names) or CLEAN, seed=seed + place)
