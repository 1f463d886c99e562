"""Turns what a screen shows of a record back into the FHIR that the rest of the reference reads."""

import re
from collections.abc import Callable

from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json
from opseval.health.systems.portal.reference.page import Cell


class _Row:
    """A record's cells, by label."""

    def __init__(self, cells: dict[str, Cell]) -> None:
        self._cells = cells
        self.first = next(iter(cells.values()))

    def __getitem__(self, label: str) -> str:
        return self._cells[label].text if label in self._cells else ""

    def link(self, label: str) -> Json:
        return {"reference": _reference(self._cells[label])} if self[label] else {}

    def day(self, label: str) -> str:
        """Returns a date, or a time, as FHIR writes it."""
        day = re.sub(r"^(\d\d)/(\d\d)/(\d{4})", r"\3-\1-\2", self[label])
        return re.sub(r" (\d\d:\d\d) UTC", r"T\1:00Z", day)

    def quantity(self, label: str) -> Json:
        found = re.fullmatch(r"([<>]=?)?(-?[\d.]+) ?(.*)", self[label])
        if found is None:
            return {}
        value = float(found[2]) if "." in found[2] else int(found[2])
        return {"value": value} | _filled({"comparator": found[1], "unit": found[3]})

    @property
    def coded(self) -> Json:
        pairs = (each.split(" ") for each in filter(None, self["Codes"].split(", ")))
        codings = [{"system": names.CODE_SYSTEMS.get(system, system), "code": code} for system, code in pairs]
        return _filled({"coding": codings, "text": self.first.text})

    @property
    def period(self) -> Json:
        return _filled({"start": self.day("Start"), "end": self.day("End")})

    @property
    def name(self) -> list[Json]:
        family, _, given = self.first.text.partition(", ")
        return [{"family": family, "given": [given]}]


def resource_from(cells: dict[str, Cell]) -> Json:
    row = _Row(cells)
    kind, resource_id = _reference(row.first).split("/")
    common = {"resourceType": kind, "id": resource_id, "status": row["Status"]}
    return _filled(common | ELEMENTS[kind](row))


def _patient(row: _Row) -> Json:
    survivor = row.link("Merged into")
    return {
        "name": row.name,
        "birthDate": row.day("Born"),
        "gender": row["Sex"],
        "identifier": [{"system": names.MRN, "value": row["MRN"]}],
        "link": [{"other": survivor, "type": "replaced-by"}] if survivor else [],
    }


def _practitioner(row: _Row) -> Json:
    return {
        "name": row.name,
        "identifier": [{"system": names.NPI, "value": row["NPI"]}],
        "telecom": _telecom(row),
    }


def _organization(row: _Row) -> Json:
    identifier = {"system": names.PAYER_ID, "value": row["Payer ID"]}
    return {"name": row.first.text, "identifier": [identifier], "telecom": _telecom(row)}


def _task(row: _Row) -> Json:
    return {"for": row.link("Patient"), "focus": row.link("About"), "requester": row.link("Asked by")}


def _coverage(row: _Row) -> Json:
    return {"payor": [row.link("Payer")], "subscriberId": row["Member ID"], "period": row.period}


def _problem(row: _Row) -> Json:
    verified = {"coding": [{"code": row["Status"].partition(",")[0]}]}
    return {"code": row.coded, "onsetDateTime": row.day("Onset"), "verificationStatus": verified}


def _order(row: _Row) -> Json:
    links = {"subject": row.link("Patient"), "requester": row.link("Ordered by")}
    return links | {
        "reasonReference": [row.link("Reason")],
        "code": row.coded,
        "occurrencePeriod": row.period,
        "quantityQuantity": row.quantity("Quantity"),
    }


def _prescription(row: _Row) -> Json:
    repeat = {"boundsPeriod": row.period, "count": row["Number of doses"]}
    dosage = {"timing": {"repeat": repeat}, "doseAndRate": [{"doseQuantity": row.quantity("Dose")}]}
    elements = _order(row) | {"medicationCodeableConcept": row.coded, "dosageInstruction": [dosage]}
    if row["Quantity"]:
        refills = int(row["Refills"] or 0)
        elements["dispenseRequest"] = {
            "quantity": row.quantity("Quantity"),
            "numberOfRepeatsAllowed": refills,
        }
    return elements


def _result(row: _Row) -> Json:
    quantity = row.quantity("Value")
    return {
        "code": row.coded,
        "effectiveDateTime": row.day("Collected"),
        "valueQuantity": quantity,
        "valueCodeableConcept": {} if quantity or row["Value"] == "(masked)" else {"text": row["Value"]},
        "note": [{"text": row["Comments"]}],
    }


def _course(row: _Row) -> Json:
    return {"code": row.coded, "medicationCodeableConcept": row.coded, "effectivePeriod": row.period}


def _claim(row: _Row) -> Json:
    return {
        "billablePeriod": {"start": row.day("Date of service")},
        "insurance": [{"coverage": row.link("Coverage")}],
    }


def _note(row: _Row) -> Json:
    return {"type": row.coded, "date": row.day("Date"), "context": {"related": [row.link("About")]}}


ELEMENTS: dict[str, Callable[[_Row], Json]] = {
    "Patient": _patient,
    "Practitioner": _practitioner,
    "Organization": _organization,
    "Task": _task,
    "Coverage": _coverage,
    "Condition": _problem,
    "AllergyIntolerance": _problem,
    "MedicationRequest": _prescription,
    "ServiceRequest": _order,
    "DeviceRequest": _order,
    "Observation": _result,
    "MedicationStatement": _course,
    "Procedure": _course,
    "Claim": _claim,
    "DocumentReference": _note,
}


def _telecom(row: _Row) -> list[Json]:
    return [{"system": label.lower(), "value": row[label]} for label in ("Phone", "Fax") if row[label]]


def _reference(cell: Cell) -> str:
    return cell.link.partition("/records/")[2]


def _filled(elements: Json) -> Json:
    return {key: each for key, each in elements.items() if each}
