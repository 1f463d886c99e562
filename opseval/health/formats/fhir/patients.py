"""A Patient's name, birth date, gender and address as plain values, and back."""

from collections.abc import Mapping

from opseval.health.formats.fhir.resources import Json


def details_of(patient: Json) -> dict[str, str]:
    name = patient.get("name", [{}])[0]
    address = patient.get("address", [{}])[0]
    return {
        "last_name": name.get("family", ""),
        "first_name": name.get("given", [""])[0] or "",
        "birth_date": patient.get("birthDate", ""),
        "gender": patient.get("gender", "unknown"),
        "street": address.get("line", [""])[0] or "",
        "city": address.get("city", ""),
        "state": address.get("state", ""),
        "postal_code": address.get("postalCode", ""),
    }


def elements_for(details: Mapping[str, str]) -> Json:
    """Returns the elements of a Patient with these details."""
    parts = {
        "line": [details["street"]] if details["street"] else None,
        "city": details["city"],
        "state": details["state"],
        "postalCode": details["postal_code"],
    }
    address = {key: value for key, value in parts.items() if value}
    return {
        "name": [{"use": "official", "family": details["last_name"], "given": [details["first_name"]]}],
        "gender": details["gender"],
        "birthDate": details["birth_date"],
    } | ({"address": [address]} if address else {})
