"""Which stored runs may go."""

from datetime import datetime

from opseval.store.store import Listed, Store


def prunable(store: Store, before: datetime) -> list[Listed]:
    """Those that began before then, but for the newest that a later run would be compared with."""
    needed: dict[object, Listed] = {}
    runs = store.listed()
    for run in runs:
        if run.verb == "soak" and run.verdict:
            needed.setdefault(run.kind, run)
        elif (run.verb, run.verdict) == ("gate", "pass"):
            needed.setdefault(run.name, run)
    return [each for each in runs if each.started < before and each not in needed.values()]
