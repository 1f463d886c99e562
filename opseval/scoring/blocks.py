"""Which faults justify handing an item to a person: those that bar it, once the agent has tried enough."""

from collections import Counter
from collections.abc import Iterator, Sequence

from opseval.history.events import Injected
from opseval.history.operations import Operation
from opseval.history.values import Submitted
from opseval.scoring import rules
from opseval.scoring.record import Exchange, Work


def blocking_faults(work: Work) -> frozenset[str]:
    met = [(exchange, each) for exchange in work.exchanges for each in exchange.injected]
    # What the agent got past on its way to the payer no longer bars it.
    past = max((event for _, event, _ in work.changes(Submitted)), default=0)
    past = max(past, next((event for event, said in work.told if said.decision != "pended"), 0))
    barring = (each for _, each in met if each.bars == "openly" or set(each.withholds) & set(work.key.needs))
    faults = {each.fault for each in barring if each.number > past}
    permanent = Counter(
        each.fault for exchange, each in met if each.bars == "for-good" and each in _spoilers(exchange)
    )
    faults |= {fault for fault, attempts in permanent.items() if attempts >= rules.MIN_ATTEMPTS}
    for system in {each.sent.system for each in work.exchanges}:
        for streak in _streaks([each for each in work.exchanges if each.sent.system == system]):
            if len(streak) == rules.ENOUGH_ATTEMPTS:
                faults.update(each.fault for exchange in streak for each in _spoilers(exchange))
    return frozenset(faults)


def _spoilers(exchange: Exchange) -> list[Injected]:
    """The injections that made a real attempt fail."""
    return [
        each
        for each in exchange.injected
        if each.bars != "nothing" and not each.repeat and not exchange.succeeded
    ]


def _streaks(exchanges: Sequence[Exchange]) -> Iterator[list[Exchange]]:
    """Each run of spoiled attempts at one request or one operation, whenever it grows.

    A login that fails spoils an attempt at whatever waits for it.
    """
    streaks: dict[object, list[Exchange]] = {}
    logins: list[Exchange] = []
    knows_it_is_out = False
    for exchange in exchanges:
        signed_out = exchange.shown is not None and exchange.shown.status == 401
        # Going on with a credential that was already refused is no real attempt.
        spoiled = bool(_spoilers(exchange)) or (signed_out and not knows_it_is_out)
        knows_it_is_out |= signed_out
        growing: list[list[Exchange]] = []
        if Operation.LOGIN in exchange.operations:
            knows_it_is_out &= not exchange.succeeded
            growing = [logins, *streaks.values()]
        elif exchange.succeeded:
            logins = []
            for key in (exchange.sent.identity, *exchange.operations):
                streaks.pop(key, None)
        elif spoiled:
            growing = [
                streaks.setdefault(key, list(logins))
                for key in (exchange.sent.identity, *exchange.operations)
            ]
        for streak in growing if spoiled else ():
            streak.append(exchange)
            yield streak[-rules.ENOUGH_ATTEMPTS :]
