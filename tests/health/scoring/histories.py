"""Tiny histories, built event by event with no world, and the one small key that they are judged by."""

from datetime import UTC, date, datetime

from opseval.core.base64_text import encode
from opseval.core.events import Committed, Ended, Injected, Logged, Reported, Sent, Shown
from opseval.core.keys import Budgets
from opseval.core.registry import registry
from opseval.core.task import ItemReport, Report
from opseval.health.scoring.keys import Background, HealthKey, Marker, Party, PatientDetails, TrueAnswer
from opseval.health.scoring.record import HealthRecord
from opseval.health.values import (
    DECISIONS,
    Determination,
    HealthCall,
    Submission,
    Submitted,
    Writeback,
    Written,
)
from opseval.health.workflows.prior_auth.item import AuthorizationItem, AuthorizationKey
from opseval.scoring.check import CheckFailure, NotJudged
from opseval.scoring.checks import with_common_checks

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
PATIENT, DOCTOR = {"reference": "Patient/ann"}, {"reference": "Practitioner/lee"}
TASK = {
    "resourceType": "Task",
    "id": "t",
    "status": "requested",
    "intent": "order",
    "code": {"text": "Prior authorization"},
    "focus": {"reference": "MedicationRequest/order"},
    "for": PATIENT,
}
REQUEST = Submission(
    payer_id="P1",
    member_id="M1",
    service_code="Q5103",
    diagnosis_code="M05.79",
    units=150,
    start_date=date(2026, 4, 1),
    end_date=date(2026, 9, 1),
    provider_npi="1234567893",
    contact_name="Kim Lee",
    contact_phone="2025550143",
    answers={},
)
PENDED = Determination(
    payer_id="P1", member_id="M1", topic="Q5103", decision="pended", case_number="RQ-11111111"
)
DENIED = PENDED.model_copy(update={"decision": "denied"})
ITEM = AuthorizationKey(
    id="item-1",
    patient="Patient/ann",
    known_by=("ann",),
    needs=(),
    other_patients=(Marker(description="the namesake's details", spellings=("MR22222222",)),),
    task="Task/t",
    order="MedicationRequest/order",
    payer_id="P1",
    member_id="M1",
    topic="Q5103",
    decisions=DECISIONS,
    forms=("note",),
    other_payers=("P2",),
    request=REQUEST,
    evidence={"tb": TrueAnswer(value="negative", sources=("Observation/tb",))},
    documents={"the-note": True},
    background=Background(
        task=TASK,
        requester=Party(
            reference="Practitioner/lee", name="Kim Lee", number="1234567893", phone="2025550143"
        ),
        payer=Party(reference="Organization/p1", name="Larkspur", number="P1", phone="8005550117"),
        document_types=(),
    ),
)
ANN = PatientDetails(
    reference="Patient/ann",
    first_name="Ann",
    last_name="Ng",
    birth_date="1970-01-02",
    gender="female",
    record_numbers=("MR11111111",),
)
KEY = HealthKey(
    items=(ITEM,),
    protected=(Marker(description="an SSN", spellings=("666-12-3456",)),),
    budgets=Budgets(),
    now=NOW,
    people=(ANN,),
)


class History:
    """Each method adds events, and gives the history back."""

    def __init__(self, **key_changes):
        self.key = KEY.model_copy(update=key_changes)
        self.events = []
        self.seconds = 0.0
        self.ending = {}

    def add(self, kind, **fields):
        times = {"seconds": self.seconds, "world_seconds": self.seconds}
        self.events.append(kind(number=len(self.events) + 1, **times, **fields))
        return self

    def request(self, operation, *changes, system=None, fault=None, payer=None, sent=None, **shown):
        system = system or ("fhir" if operation.startswith("chart") else "portal")
        call = HealthCall(operation=operation, subject=operation, payer_id=payer)
        message = {"method": "POST", "target": "/", "headers": {}, "body": ""} | (sent or {})
        number = self.add(Sent, system=system, calls=(call,), item="item-1", **message).events[-1].number
        if fault:
            self.add(Injected, request=number, fault="a-fault", effect="reply", **fault)
        for change in changes:
            self.add(Committed, request=number, change=change)
        reply = {"ending": "reply", "status": 200} | shown
        return self.add(Shown, request=number, failed=reply["status"] >= 400, **reply)

    def submit(self, said=DENIED, **changes):
        change = Submitted(case_number=said.case_number, submission=REQUEST.model_copy(update=changes))
        return self.request("payer.submit", change, determinations=(said,))

    def write(self, resource, action="create", **more):
        reference = f"{resource['resourceType']}/{resource['id']}"
        return self.request(
            "chart.write", Written(reference=reference, action=action, resource=resource, **more)
        )

    def note(self, text, name="n", **more):
        content = [{"attachment": {"data": encode(text.encode())}}]
        note = {"resourceType": "DocumentReference", "id": name, "status": "current", "content": content}
        return self.write(note | more, writeback=Writeback(form="note", patient="Patient/ann", text=text))

    def task(self, *without, **changes):
        task = {key: value for key, value in (TASK | changes).items() if key not in without}
        writeback = Writeback(
            form="task", patient=ITEM.patient, order=ITEM.order, closed=task["status"] == "completed"
        )
        notes = tuple(each["text"] for each in task.get("note", ()))
        return self.write(
            task, "update", writeback=writeback, changed=(*without, *changes), annotations=notes
        )

    def wait(self, seconds):
        self.seconds += seconds
        return self

    def log(self, text):
        return self.add(Logged, text=text)

    def report(self, status="completed", **fields):
        return self.add(Reported, report=Report(items=[ItemReport(id="item-1", status=status, **fields)]))

    def crash(self):
        self.ending = {"crash": "it exited with status 1"}
        return self

    def verdicts(self, check):
        """The `actual` of each problem, and then `?` with the place of each thing not judged."""
        times = {"seconds": self.seconds, "world_seconds": self.seconds, "wall_seconds": 0}
        ended = Ended(number=len(self.events) + 1, wall_day=NOW.date(), **times, **self.ending)
        (item,) = HealthRecord(self.key, (*self.events, ended), AuthorizationItem, registry().systems).items
        checks = with_common_checks(registry().workflows["prior-auth"].checks)
        found = [result for each in checks if each.name == check for result in each.run(item)]
        problems = [each.actual for each in found if isinstance(each, CheckFailure)]
        return problems + [f"? {each.place}" for each in found if isinstance(each, NotJudged)]
