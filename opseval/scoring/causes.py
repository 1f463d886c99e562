"""Where a problem arose: the operation that shows it, and the fault before it."""

from collections.abc import Collection

from opseval.scoring.record import ItemRecord


def cause_of(events: Collection[int], item: ItemRecord) -> tuple[str | None, str | None]:
    """Returns the operation in which these events' problem shows, and the fault before it.

    A problem that shows only in the report is put down to the last request that a fault met.
    """
    last = max(events, default=item.last_event)
    proving = [each for each in item.record.exchanges if not set(each.events).isdisjoint(events)]
    exchanges = (*item.notices, *item.exchanges, *item.record.model_calls)
    earlier = [each for each in exchanges if each.sent.number <= last and each.injected]
    # An injection that stood in the agent's way is a likelier cause than a quirk that came with it.
    likeliest = max(
        (
            (exchange in proving, each.bars != "nothing", each.number, each.fault)
            for exchange in earlier
            for each in exchange.injected
            if each.number <= last or exchange in proving
        ),
        default=None,
    )
    calls = next((each.sent.calls for each in reversed(proving or earlier) if each.sent.calls), ())
    operation = str(calls[-1].operation) if calls else None
    fault = likeliest[-1] if likeliest else None
    return operation, fault
