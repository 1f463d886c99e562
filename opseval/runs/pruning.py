"""Which stored runs may go."""

from datetime import datetime

from opseval.runs.stored import is_a_night, line_of_soak
from opseval.store.store import RunListing, Store


def prunable(store: Store, before: datetime, *, unfinished: bool) -> list[RunListing]:
    """Those that began before then, but for the newest that a later run would be compared with."""
    needed: dict[object, RunListing] = {}
    runs = store.listed()
    for run in runs:
        if is_a_night(run):
            needed.setdefault(line_of_soak(store, run), run)
        elif (run.verb, run.verdict) == ("gate", "pass"):
            needed.setdefault(run.name, run)
    old = (each for each in runs if each.started < before and (each.verdict or unfinished))
    return [each for each in old if each not in needed.values()]
