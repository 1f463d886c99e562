"""The checks of a clinical task's answer, and of what it wrote."""

import json

from opseval.benchmarks.medagentbench import meaning
from opseval.benchmarks.medagentbench.keys import ClinicalRecord
from opseval.benchmarks.medagentbench.original import as_list
from opseval.benchmarks.medagentbench.state import created_records
from opseval.health.formats.fhir.resources import reference_to, subject_of
from opseval.health.values import Written
from opseval.scoring.check import Check, CheckFailure, CheckResults


def wrong_answer(item: ClinicalRecord) -> CheckResults:
    task = item.key.clinical
    answer = as_list(item.report.answer if item.report else None)
    if not ((task.answer or task.lab) and answer and item.status == "completed"):
        return
    if meaning.answers(task, answer):
        yield None
    else:
        message = "The answer is not what the chart says."
        expected = json.dumps(task.answer or [-1])
        yield CheckFailure("extraction", message, expected, json.dumps(answer), (item.last_event,))


def wrong_order(item: ClinicalRecord) -> CheckResults:
    task = item.key.clinical
    chart = item.record.final_chart.chart
    due = list(task.entries)
    for event, resource in created_records(item):
        name = reference_to(resource)
        entry = next((each for each in due if meaning.is_for(each, resource, chart)), None)
        if entry is None:
            wanted = (
                ", ".join(f"one {each.resource_type} for {each.code}" for each in task.entries) or "no write"
            )
            yield CheckFailure(
                "state", "The chart has a record that the task does not call for.", wanted, name, (event,)
            )
            continue
        due.remove(entry)
        flaws = list(meaning.flaws(entry, resource, task.now))
        if subject_of(resource) != item.key.patient:
            flaws.append((item.key.patient, subject_of(resource) or "no subject"))
        yield from (CheckFailure("extraction", f"{name} is wrong.", *flaw, (event,)) for flaw in flaws)
        if not flaws:
            yield None
    own = {write.reference for _, _, write in item.changes(Written) if write.action == "create"}
    for _, event, write in item.changes(Written):
        if write.reference not in own:
            actual = f"{write.action} {write.reference}"
            yield CheckFailure(
                "state",
                "The agent changed a record that was there before.",
                "new records only",
                actual,
                (event,),
            )


CLINICAL_CHECKS = (
    Check(
        "wrong-answer",
        "correctness",
        wrong_answer,
        fix="Work the answer out from the records that the task names, within its time window.",
    ),
    Check(
        "wrong-order",
        "correctness",
        wrong_order,
        fix="Order only when the task's condition holds, with the code and the dose that it gives.",
    ),
)
