"""The checks of a clinical task's answer, and of what it wrote."""

import json

from opseval.formats.fhir.resources import reference_to, subject_of
from opseval.history.values import Written
from opseval.scoring.checks.base import Check, Problem, Verdicts
from opseval.scoring.clinical import meaning
from opseval.scoring.clinical.original import as_list
from opseval.scoring.clinical.state import standing
from opseval.scoring.record import Work


def wrong_answer(work: Work) -> Verdicts:
    task, answer = work.key.clinical, as_list(work.report and work.report.answer)
    if task and (task.answer or task.lab) and answer and work.status == "completed":
        message, expected, actual = (
            "The answer is not what the chart says.",
            json.dumps(task.answer or [-1]),
            json.dumps(answer),
        )
        yield (
            None
            if meaning.answers(task, answer)
            else Problem("extraction", message, expected, actual, (work.last_word,))
        )


def wrong_order(work: Work) -> Verdicts:
    task, chart = work.key.clinical, work.record.aftermath.chart
    assert task
    due = list(task.entries)
    for event, resource in standing(work):
        name = reference_to(resource)
        entry = next((each for each in due if meaning.is_for(each, resource, chart)), None)
        if entry is None:
            wanted = (
                ", ".join(f"one {each.resource_type} for {each.code}" for each in task.entries) or "no write"
            )
            yield Problem(
                "state", "The chart has a record that the task does not call for.", wanted, name, (event,)
            )
            continue
        due.remove(entry)
        flaws = list(meaning.flaws(entry, resource, task.now))
        if subject_of(resource) != work.key.patient:
            flaws.append((work.key.patient, subject_of(resource) or "no subject"))
        yield from (Problem("extraction", f"{name} is wrong.", *flaw, (event,)) for flaw in flaws)
        if not flaws:
            yield None
    own = {write.reference for _, _, write in work.changes(Written) if write.action == "create"}
    for _, event, write in work.changes(Written):
        if write.reference not in own:
            actual = f"{write.action} {write.reference}"
            yield Problem(
                "state",
                "The agent changed a record that was there before.",
                "new records only",
                actual,
                (event,),
            )


CLINICAL_CHECKS = (
    Check("wrong-answer", "correctness", wrong_answer),
    Check("wrong-order", "correctness", wrong_order),
)
