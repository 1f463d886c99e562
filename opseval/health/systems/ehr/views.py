"""Each type of resource as a clinician sees it: a few labelled values, and links to other records."""

import re
from collections.abc import Callable
from datetime import MAXYEAR, MINYEAR, UTC
from typing import NamedTuple

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import (
    Json,
    fax_number_of,
    identifier_in,
    moment_of,
    reference_to,
    survivor_of,
)
from opseval.health.world.chart import Chart


class Link(NamedTuple):
    """Another record, by its name."""

    text: str
    reference: str


Cells = dict[str, str | Link]  # by label. The first names the record.


class Views:
    """The cells of each record in a chart."""

    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._by_type: dict[str, Callable[[Json], Cells]] = {
            "Patient": self._patient,
            "Practitioner": self._practitioner,
            "Organization": self._organization,
            "Task": self._task,
            "Coverage": self._coverage,
            "Condition": self._problem,
            "AllergyIntolerance": self._problem,
            "MedicationRequest": self._order,
            "ServiceRequest": self._order,
            "DeviceRequest": self._order,
            "Observation": self._result,
            "MedicationStatement": self._course,
            "Procedure": self._course,
            "Claim": self._claim,
            "DocumentReference": self._note,
        }

    def has(self, resource_type: str) -> bool:
        return resource_type in self._by_type

    def cells(self, resource: Json) -> Cells:
        """Returns a record's cells. The first is a link to the record itself."""
        cells = self._by_type[resource["resourceType"]](resource)
        label = next(iter(cells))
        return cells | {label: Link(self._name(resource), reference_to(resource))}

    def _patient(self, patient: Json) -> Cells:
        cells: Cells = {
            "Name": "",
            "Born": _day(patient.get("birthDate")),
            "Sex": patient.get("gender", ""),
            "MRN": identifier_in(patient, names.MRN) or "",
        }
        survivor = survivor_of(patient)
        return cells | {"Merged into": self._link({"reference": survivor} if survivor else None)}

    def _practitioner(self, clinician: Json) -> Cells:
        return {"Name": "", "NPI": identifier_in(clinician, names.NPI) or "", "Phone": _phone(clinician)}

    def _organization(self, payer: Json) -> Cells:
        payer_id = identifier_in(payer, names.PAYER_ID) or ""
        return {"Name": "", "Payer ID": payer_id, "Phone": _phone(payer), "Fax": fax_number_of(payer) or ""}

    def _task(self, task: Json) -> Cells:
        return {
            "Task": "",
            "ID": task["id"],
            "Patient": self._link(task.get("for")),
            "About": self._link(task.get("focus")),
            "Asked by": self._link(task.get("requester")),
            "Status": task["status"],
            "Comments": _comments(task),
        }

    def _coverage(self, coverage: Json) -> Cells:
        return {
            "Coverage": "",
            "Payer": self._link(_first(coverage, "payor")),
            "Member ID": coverage.get("subscriberId", ""),
            **_period(coverage.get("period", {})),
            "Status": coverage["status"],
        }

    def _problem(self, problem: Json) -> Cells:
        statuses = (
            _first(problem.get(each, {}), "coding") for each in ("verificationStatus", "clinicalStatus")
        )
        return {
            "Name": "",
            "Codes": _codes(problem.get("code", {})),
            "Onset": _day(problem.get("onsetDateTime")),
            "Status": ", ".join(each["code"] for each in statuses if "code" in each),
        }

    def _order(self, order: Json) -> Cells:
        dosage = _first(order, "dosageInstruction")
        repeat = dosage.get("timing", {}).get("repeat", {})
        dispensed = order.get("dispenseRequest", {})
        quantity = dispensed.get("quantity") or order.get("quantityQuantity")
        return {
            "Order": "",
            "Codes": _codes(self._subject_matter(order)),
            **_period(repeat.get("boundsPeriod") or order.get("occurrencePeriod", {})),
            "Dose": _quantity(_first(dosage, "doseAndRate").get("doseQuantity")),
            "Number of doses": str(repeat.get("count", "")),
            "Quantity": _quantity(quantity or _first(order, "parameter").get("valueQuantity")),
            "Refills": str(dispensed.get("numberOfRepeatsAllowed", "")),
            "Reason": self._link(_first(order, "reasonReference")),
            "Patient": self._link(order.get("subject")),
            "Ordered by": self._link(order.get("requester")),
            "Status": order.get("status", ""),
            "Comments": _comments(order),
        }

    def _result(self, result: Json) -> Cells:
        coded = result.get("valueCodeableConcept")
        in_words = result.get("valueString") or (_text(coded) or "(masked)" if coded else "")
        return {
            "Test": "",
            "Codes": _codes(result.get("code", {})),
            "Value": _quantity(result.get("valueQuantity")) or in_words,
            "Collected": _moment(result.get("effectiveDateTime")),
            "Status": result["status"],
            "Comments": _comments(result),
        }

    def _course(self, course: Json) -> Cells:
        return {
            "Name": "",
            "Codes": _codes(self._subject_matter(course)),
            **_period(course.get("effectivePeriod") or course.get("performedPeriod", {})),
            "Directions": _first(course, "dosage").get("text", ""),
            "Status": course["status"],
        }

    def _claim(self, claim: Json) -> Cells:
        return {
            "Claim": "",
            "Date of service": _day(claim.get("billablePeriod", {}).get("start")),
            "Coverage": self._link(_first(claim, "insurance").get("coverage")),
            "Billed": f"${claim['total']['value']:,.2f}" if "value" in claim.get("total", {}) else "",
        }

    def _note(self, note: Json) -> Cells:
        return {
            "Note": "",
            "Codes": _codes(note.get("type", {})),
            "Date": _moment(note.get("date")),
            "About": self._link(_first(note.get("context", {}), "related")),
            "Sensitivity": ", ".join(map(_text, note.get("securityLabel", ()))),
            "Status": note["status"],
        }

    def _link(self, link: Json | None) -> str | Link:
        resource = self._chart.get((link or {}).get("reference", ""))
        if resource is None or not self.has(resource["resourceType"]):
            return (link or {}).get("display", "")  # type: ignore[no-any-return]
        return Link(self._name(resource), reference_to(resource))

    def _name(self, resource: Json) -> str:
        kind: str = resource["resourceType"]
        if kind in ("Patient", "Practitioner"):
            return name_of(resource)
        if kind == "Claim":
            return f"Claim {identifier_in(resource, names.ACCOUNT_NUMBER) or resource['id']}"
        if kind == "Coverage":
            return f"Member {resource.get('subscriberId', resource['id'])}"
        given = resource.get("name") or (kind == "DocumentReference" and resource.get("description"))
        return str(given or _text(self._subject_matter(resource)) or kind)

    def _subject_matter(self, resource: Json) -> Json:
        """Returns the CodeableConcept that says what a record is of, wherever it keeps that."""
        if reference := resource.get("medicationReference", {}).get("reference"):
            contained = {f"#{each.get('id')}": each for each in resource.get("contained", ())}
            resource = contained.get(reference) or self._chart.get(reference) or {}
        keys = ("code", "medicationCodeableConcept", "codeCodeableConcept", "type")
        return next((resource[each] for each in keys if isinstance(resource.get(each), dict)), {})


def name_of(person: Json) -> str:
    """Returns a person's name as "Last, First"."""
    name = _first(person, "name")
    return (
        ", ".join(filter(None, (name.get("family"), " ".join(filter(None, name.get("given", ()))))))
        or "(no name)"
    )


def _first(holder: Json, key: str) -> Json:
    found: Json = next(iter(holder.get(key, ())), {})
    return found


def _text(codeable: Json) -> str:
    return str(codeable.get("text") or _first(codeable, "coding").get("display", ""))


def _codes(codeable: Json) -> str:
    codings = (each for each in codeable.get("coding", ()) if "code" in each)
    return ", ".join(f"{names.name_of(each.get('system', 'local'))} {each['code']}" for each in codings)


def _quantity(quantity: Json | None) -> str:
    if not quantity or "value" not in quantity:
        return ""
    unit = quantity.get("unit") or quantity.get("code", "")
    return f"{quantity.get('comparator', '')}{quantity['value']} {unit}".strip()


def _period(period: Json) -> Cells:
    return {"Start": _day(period.get("start")), "End": _day(period.get("end"))}


def _day(text: str | None) -> str:
    return re.sub(r"^(\d{4})-(\d\d)-(\d\d).*", r"\2/\3/\1", text or "")


def _moment(text: str | None) -> str:
    moment = moment_of(text) if text and "T" in text else None
    if moment is None or moment.year in (MINYEAR, MAXYEAR):  # which may have no time in UTC
        return _day(text)
    return f"{moment.astimezone(UTC):%m/%d/%Y %H:%M} UTC"


def _phone(party: Json) -> str:
    return next(
        (each.get("value", "") for each in party.get("telecom", ()) if each.get("system") == "phone"), ""
    )


def _comments(resource: Json) -> str:
    return " ".join(each.get("text", "") for each in resource.get("note", ()))
