"""Which faults justify handing an item to a person: those that bar it, once the agent has tried enough."""

from collections.abc import Iterator, Sequence

from opseval.core.events import Injected
from opseval.core.operations import LOGIN
from opseval.scoring import rules
from opseval.scoring.exchanges import Exchange
from opseval.scoring.record import ItemRecord

MAX_STREAK = 200  # of requests looked at, so that a flood is scored quickly


def blocking_faults(item: ItemRecord) -> frozenset[str]:
    """Returns the names of the faults that justify escalating an item.

    A channel that is barred counts only if every other that could do the same is barred too.
    """
    bars = {(exchange.sent.system, each.fault) for exchange, each in _bars(item)}
    barred = {system for system, _ in bars}
    dead_ends = {system for route in item.key.routes if barred.issuperset(route) for system in route}
    on_systems = (
        fault for system, fault in bars if system in dead_ends or not item.record.systems[system].is_channel
    )
    return frozenset((*on_systems, *_model_bars(item.record.model_calls)))


def _model_bars(calls: Sequence[Exchange]) -> Iterator[str]:
    """Yields the faults by which the model refused, or failed as often in a row as an SDK tries.

    A request that was answered later is no bar.
    """
    last_answered = {each.sent.identity: each.sent.number for each in calls if each.succeeded}
    streak: list[Exchange] = []
    for call in calls:
        if call.succeeded:
            streak = []
        elif _causes_of_failure(call):
            streak = [*streak[-MAX_STREAK:], call]
        if last_answered.get(call.sent.identity, 0) > call.sent.number:
            continue
        yield from (each.fault for each in call.injected if each.bars == "openly")
        if _attempts(streak) >= rules.MIN_ATTEMPTS:
            yield from (each.fault for failed in streak for each in _causes_of_failure(failed))


def _bars(item: ItemRecord) -> Iterator[tuple[Exchange, Injected]]:
    """Yields each firing that stands in the item's way, after its exchange."""
    yield from _outright_bars(item)
    yield from _permanent_bars(item)
    yield from _repeated_bars(item)
    yield from _unconfirmable_bars(item)


def _outright_bars(item: ItemRecord) -> Iterator[tuple[Exchange, Injected]]:
    """Yields the firings that justify an escalation by themselves."""
    exchanges = list(item.exchanges)
    if item.shares_refusals:  # a type that is forbidden for one item is forbidden for all
        exchanges += [each for each in item.record.exchanges if each.shown and each.shown.status == 403]
    for exchange in dict.fromkeys(exchanges):
        yield from ((exchange, each) for each in exchange.injected if item.is_barred_by(each))


def _permanent_bars(item: ItemRecord) -> Iterator[tuple[Exchange, Injected]]:
    """Yields the firings of each fault that never passes, if it was tried often enough."""
    by_fault: dict[str, list[tuple[Exchange, Injected]]] = {}
    for exchange in item.record.exchanges:  # what is down for good is down for every item
        for injected in _causes_of_failure(exchange):
            if injected.bars == "for-good":
                by_fault.setdefault(injected.fault, []).append((exchange, injected))
    for failures in by_fault.values():
        if _attempts([exchange for exchange, _ in failures]) >= rules.MIN_ATTEMPTS:
            yield from failures


def _repeated_bars(item: ItemRecord) -> Iterator[tuple[Exchange, Injected]]:
    """Yields the firings in each streak of failures that is long enough, whatever its faults."""
    for system in {each.sent.system for each in item.exchanges}:
        for streak in _streaks([each for each in item.exchanges if each.sent.system == system]):
            if _attempts(streak) >= rules.ENOUGH_ATTEMPTS:
                yield from ((exchange, each) for exchange in streak for each in _causes_of_failure(exchange))


def _unconfirmable_bars(item: ItemRecord) -> Iterator[tuple[Exchange, Injected]]:
    """Yields the firings that left a write or a notice in doubt, on a system with no way to be sure."""
    exchanges = [*item.exchanges, *item.notices]
    last_successes = {
        name: each.sent.number for each in exchanges if each.succeeded for name in each.operations
    }
    for exchange in exchanges:
        status = exchange.shown.status if exchange.shown else None
        if exchange.succeeded or (status is not None and 400 <= status < 500):
            continue
        system = item.record.systems[exchange.sent.system]
        for operation in exchange.operations:
            if not system.can_confirm(operation) and last_successes.get(operation, 0) < exchange.sent.number:
                yield from ((exchange, each) for each in exchange.injected)


def _attempts(failures: Sequence[Exchange]) -> int:
    """Returns the number of attempts. Requests that were under way together are one."""
    count = 0
    last_shown = 0
    for exchange in failures:
        if exchange.shown and exchange.sent.number > last_shown:
            count += 1
            last_shown = exchange.shown.number
    return count


def _causes_of_failure(exchange: Exchange) -> list[Injected]:
    """Returns the injections that made a real attempt fail."""
    return [
        each
        for each in exchange.injected
        if each.bars != "nothing" and not each.repeat and not exchange.succeeded
    ]


def _streaks(exchanges: Sequence[Exchange]) -> Iterator[list[Exchange]]:
    """Yields each run of failed attempts at one request or one operation, whenever it grows.

    A login that fails counts as a failed attempt at whatever waits for it.
    """
    streaks: dict[object, list[Exchange]] = {}
    failed_logins: list[Exchange] = []
    knows_it_is_out = False
    for exchange in exchanges:
        signed_out = exchange.shown is not None and exchange.shown.status == 401
        # Going on with a credential that was already refused is no real attempt.
        is_failed_attempt = bool(_causes_of_failure(exchange)) or (signed_out and not knows_it_is_out)
        if signed_out:
            knows_it_is_out = True
        keys = (exchange.sent.identity, *exchange.operations)
        growing: list[list[Exchange]] = []
        if LOGIN in exchange.operations:
            if exchange.succeeded:
                knows_it_is_out = False
            if is_failed_attempt:
                growing = [failed_logins, *streaks.values()]
        elif exchange.succeeded:
            failed_logins = []
            for key in keys:
                streaks.pop(key, None)
        elif is_failed_attempt:
            growing = [streaks.setdefault(key, list(failed_logins)) for key in keys]
        for streak in growing:
            streak.append(exchange)
            yield streak[-MAX_STREAK:]
