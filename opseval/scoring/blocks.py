"""Which faults justify handing an item to a person: those that bar it, once the agent has tried enough."""

from collections.abc import Iterator, Sequence

from opseval.core.events import Injected
from opseval.core.operations import LOGIN
from opseval.core.registry import registry
from opseval.scoring import rules
from opseval.scoring.exchanges import Exchange
from opseval.scoring.record import ItemRecord

MAX_STREAK = 200  # of requests looked at, so that a flood is scored quickly


def blocking_faults(item: ItemRecord) -> frozenset[str]:
    """A channel that is barred counts only if every other that could do the same is barred too."""
    bars = {(exchange.sent.system, each.fault) for exchange, each in _bars(item)}
    barred = {system for system, _ in bars}
    dead_ends = {system for route in item.key.routes if barred.issuperset(route) for system in route}
    return frozenset(
        fault for system, fault in bars if system in dead_ends or not registry().systems[system].is_channel
    )


def _bars(item: ItemRecord) -> Iterator[tuple[Exchange, Injected]]:
    # A type that is forbidden for one item is forbidden for all.
    forbidden = (each for each in item.record.exchanges if each.shown and each.shown.status == 403)
    reached = dict.fromkeys((*item.exchanges, *(forbidden if item.shares_refusals else ())))
    met = [(exchange, each) for exchange in reached for each in exchange.injected]
    yield from ((exchange, each) for exchange, each in met if item.is_barred_by(each))
    # What is down for good is down for every item.
    failures = [(exchange, each) for exchange in item.record.exchanges for each in _spoilers(exchange)]
    for fault in {each.fault for _, each in failures}:
        permanent = [pair for pair in failures if (pair[1].fault, pair[1].bars) == (fault, "for-good")]
        if _attempts([exchange for exchange, _ in permanent]) >= rules.MIN_ATTEMPTS:
            yield from permanent
    for system in {each.sent.system for each in item.exchanges}:
        for streak in _streaks([each for each in item.exchanges if each.sent.system == system]):
            if _attempts(streak) >= rules.ENOUGH_ATTEMPTS:
                yield from ((exchange, each) for exchange in streak for each in _spoilers(exchange))


def _attempts(failures: Sequence[Exchange]) -> int:
    """Requests that were under way together are one attempt."""
    count = last_shown = 0
    for each in failures:
        if each.shown and each.sent.number > last_shown:
            count, last_shown = count + 1, each.shown.number
    return count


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
        if LOGIN in exchange.operations:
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
            yield streak[-MAX_STREAK:]
