"""Writes a result in each of a clinic's own forms, which the handbook gives."""

import re
from collections.abc import Iterator
from typing import Any

from opseval.health.formats.writebacks import names
from opseval.health.formats.writebacks.forms import FormPatterns, patterns_in
from opseval.health.reference.chart import ChartReader

FORMS = re.compile(r"own forms, which are given by example.*?^```json\n(.*?)\n```$", re.DOTALL | re.MULTILINE)


def forms_in(handbook: str) -> list[FormPatterns]:
    found = FORMS.search(handbook)
    return [patterns_in(line) for line in found[1].split("\n")] if found else []


def values_for(chart: ChartReader, result: dict[str, Any]) -> dict[str, Any]:
    """Returns the value of each name that a form may have."""
    task = chart.task
    references = {
        "patient": chart.patient,
        "order": task["focus"]["reference"],
        "task": f"Task/{task['id']}",
        "requester": task["requester"]["reference"],
    }
    values = chart.learnt | references | dict(_results(result))
    ids = {f"{name}_id": values[name].rpartition("/")[2] for name in names.REFERENCES if name in values}
    return values | ids | {"now": chart.fhir.client.inputs.task.now.isoformat()}


def _results(result: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, (field, _) in names.RESULTS.items():
        if field in result:
            yield name, result[field]
    if result["decision"] in ("approved", "partial"):
        yield "authorization_number", result.get("reference")
