"""Which stored runs may go."""

from datetime import datetime

from opseval.runs.stored import is_settled_soak, soak_series
from opseval.store.store import RunListing, Store


def prunable(store: Store, before: datetime, *, unfinished: bool) -> list[RunListing]:
    """Returns the runs that began before then, but for those that a later run would be compared with."""
    needed: dict[object, RunListing] = {}
    runs = store.listed()
    for run in runs:
        if is_settled_soak(run):
            needed.setdefault(soak_series(store, run), run)
        elif (run.verb, run.verdict) == ("gate", "pass"):
            needed.setdefault(run.name, run)
    old = (each for each in runs if each.started < before and (each.verdict or unfinished))
    return [each for each in old if each not in needed.values()]
