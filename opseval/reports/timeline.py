"""One line for each event of a history."""

from statistics import median

from opseval.core.events import (
    Answered,
    Committed,
    Ended,
    Event,
    Injected,
    Judged,
    Logged,
    Noted,
    Reported,
    Sent,
    Shown,
    Spoken,
    Waited,
)


def describe(event: Event) -> str:
    match event:
        case Sent():
            operations = ", ".join(dict.fromkeys(call.operation for call in event.calls)) or event.system
            is_message = event.target == "/" and len(event.calls) == 1  # such a protocol has no paths
            what = event.calls[0].subject if is_message else f"{event.method} {event.target}"
            return f"{operations}: {what}"
        case Injected():
            planted = f": {event.planted.text}" if event.planted else ""
            return f"{event.fault} ({event.effect}{', again' if event.repeat else ''}){planted}"
        case Committed():
            return event.change.summary
        case Noted():
            return f"{event.place}: {event.text}"
        case Shown():
            return _shown(event)
        case Answered():
            tokens = f" ({event.tokens.total:,} tokens)" if event.tokens else ""
            return (event.outage or event.said or f"status {event.status}") + tokens
        case Judged():
            return f"{event.check}, by {event.model}: {'holds' if event.holds else 'fails'}. {event.reason}"
        case Spoken():
            return f"{event.subject}, {event.length_seconds:.0f} s. {delay_in_answering(event)}"
        case Waited():
            return f"{event.wait_seconds:g} s"
        case Logged():
            return event.text
        case Reported():
            said = (
                filter(None, (item.status, item.decision, item.reference, item.reason))
                for item in event.report.items
            )
            return "; ".join(", ".join(words) for words in said) or "no items"
        case Ended():
            return event.crash or "the agent finished"


def delay_in_answering(spoken: Spoken) -> str:
    """Returns a sentence on how long the agent took to answer."""
    delays = spoken.agents_delays_seconds
    if not delays:
        return "The agent waited for the end of no turn."
    return f"The agent answered after {median(delays):.1f} s at the median, and {max(delays):.1f} s at most."


def _shown(shown: Shown) -> str:
    if shown.ending == "not-delivered":
        return "not delivered"
    if shown.ending == "client-gave-up":
        return f"no reply; the agent gave up after {shown.held_seconds:.1f} s"
    if shown.ending == "connection-closed":
        return f"no reply; the connection closed after {shown.held_seconds:.1f} s"
    if shown.ending != "reply":
        return "no reply; the connection was reset" if shown.ending == "connection-reset" else "half a reply"
    if shown.determinations:
        return f"{shown.status or 'delivered'}, {shown.determinations[-1].summary}"
    if "\r" in shown.body and "\n" not in shown.body:  # segments, of which the first is only a header
        return shown.body.partition("\r")[2].replace("\r", " ")
    if shown.retry_after_seconds:
        return f"{shown.status}, Retry-After {shown.retry_after_seconds:.3g} s"
    if shown.failed and not shown.body.startswith("<"):
        return f"{shown.status} {shown.body}"
    return str(shown.status or "delivered")
