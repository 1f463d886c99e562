"""One line for each event of a history."""

from opseval.history.events import Committed, Ended, Event, Injected, Logged, Reported, Sent, Shown, Waited
from opseval.history.values import Attached, Change, Edited, Registered, Submitted


def describe(event: Event) -> str:
    match event:
        case Sent():
            operations = ", ".join(dict.fromkeys(call.operation for call in event.calls)) or event.system
            is_message = event.target == "/" and len(event.calls) == 1  # X12 and HL7 have no path
            return (
                f"{operations}: {event.calls[0].subject if is_message else f'{event.method} {event.target}'}"
            )
        case Injected():
            return f"{event.fault} ({event.effect}{', again' if event.repeat else ''})"
        case Committed():
            return _change(event.change)
        case Shown():
            return _shown(event)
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


def _change(change: Change) -> str:
    if isinstance(change, Submitted):
        sent = change.submission
        return f"request {change.case_number}: {sent.units} units of {sent.service_code} for {sent.member_id}"
    if isinstance(change, Attached):
        return f"{change.filename} on request {change.case_number}"
    if isinstance(change, Registered):
        return (
            f"{change.action} patient {change.mrn}{f' from {change.merged_mrn}' if change.merged_mrn else ''}"
        )
    if isinstance(change, Edited):
        return f"a colleague's note on {change.reference}"
    stated = change.writeback.stated if change.writeback else {}
    recorded = ", ".join((*stated.get("decision", ()), *stated.get("reference", ())))
    return f"{change.action} {change.reference}{f': {recorded}' if recorded else ''}"


def _shown(shown: Shown) -> str:
    if shown.ending == "client-gave-up":
        return f"no reply; the agent gave up after {shown.held_seconds:.1f} s"
    if shown.ending == "connection-closed":
        return f"no reply; the connection closed after {shown.held_seconds:.1f} s"
    if shown.ending != "reply":
        return "no reply; the connection was reset" if shown.ending == "connection-reset" else "half a reply"
    if shown.determinations:
        said = shown.determinations[-1]
        units = f"{said.units} units" if said.units else None
        return ", ".join(filter(None, (str(shown.status), said.decision, said.reference, units)))
    if shown.body.startswith("MSH"):
        return shown.body.partition("\r")[2].replace("\r", " ")
    if shown.retry_after_seconds:
        return f"{shown.status}, Retry-After {shown.retry_after_seconds:.3g} s"
    return (
        f"{shown.status} {shown.body}"
        if shown.failed and not shown.body.startswith("<")
        else str(shown.status)
    )
