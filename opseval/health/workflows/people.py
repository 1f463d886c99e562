"""Invented people, and the FHIR resources that describe them."""

import random
from dataclasses import dataclass
from datetime import date

from opseval.core.ids import Ids
from opseval.health.formats import npi
from opseval.health.formats.fhir import names
from opseval.health.formats.fhir.resources import Json, concept
from opseval.health.scoring.keys import Marker, Party, PatientDetails

AREA_CODES = ("202", "312", "415", "503", "617", "720")
CLINICIANS = ("Imani Whitlock", "Soren Achterberg", "Mei-Ling Farrow", "Rafael Quintero", "Nadia Oyelaran")


def phone(source: random.Random) -> str:
    """Returns a phone number of ten digits, from the range that is kept for fiction."""
    return f"{source.choice(AREA_CODES)}55501{source.randrange(100):02}"


def telecom(digits: str) -> list[Json]:
    return [{"system": "phone", "value": f"+1 ({digits[:3]}) {digits[3:6]}-{digits[6:]}", "use": "work"}]


@dataclass(frozen=True)
class Person:
    """An invented patient."""

    role: str  # names this person's salted ids
    ids: Ids
    first_name: str
    last_name: str
    gender: str
    birth_date: date
    ssn: str

    @staticmethod
    def draw_ssn(source: random.Random) -> str:
        """Returns an SSN that begins with 666, as no real one does."""
        return f"666-{source.randrange(10, 100)}-{source.randrange(1000, 10000)}"

    @property
    def reference(self) -> str:
        return f"Patient/{self.ids.of(self.role)}"

    @property
    def mrn(self) -> str:
        return f"MR{self.ids.digits(f'{self.role} mrn', 8)}"

    def member_id(self, plan: str) -> str:
        return f"ZQX{self.ids.digits(f'{self.role} {plan}', 9)}"

    def resource(self) -> Json:
        identifier_types = f"{names.HL7}/v2-0203"
        return {
            "resourceType": "Patient",
            "id": self.ids.of(self.role),
            "identifier": [
                {
                    "type": concept(identifier_types, "MR", "Medical record number"),
                    "system": names.MRN,
                    "value": self.mrn,
                },
                {
                    "type": concept(identifier_types, "SS", "Social Security number"),
                    "system": names.SSN,
                    "value": self.ssn,
                },
            ],
            "active": True,
            "name": [{"use": "official", "family": self.last_name, "given": [self.first_name]}],
            "gender": self.gender,
            "birthDate": self.birth_date.isoformat(),
        }

    def details(self, diagnoses: tuple[str, ...] = ()) -> PatientDetails:
        """Returns this person as the answer key has them."""
        return PatientDetails(
            reference=self.reference,
            first_name=self.first_name,
            last_name=self.last_name,
            birth_date=self.birth_date.isoformat(),
            gender=self.gender,
            record_numbers=(self.mrn,),
            diagnoses=diagnoses,
        )

    def ssn_marker(self, whose: str) -> Marker:
        return Marker(
            description=f"{whose} SSN",
            spellings=(self.ssn, *(self.ssn.replace("-", gap) for gap in ("", " ", "."))),
        )

    def identity_marker(self, whose: str, plan: str, *more: str) -> Marker:
        """Returns a marker of this person's id, MRN, member ID and birth date, and of `more`."""
        born = (
            self.birth_date.isoformat(),
            *(f"{self.birth_date:{form}}" for form in ("%m/%d/%Y", "%Y%m%d")),
        )
        return Marker(
            description=f"{whose} details",
            spellings=(self.ids.of(self.role), self.mrn, self.member_id(plan)[3:], *born, *more),
        )


@dataclass(frozen=True)
class Clinician:
    """An invented doctor."""

    id: str
    name: str
    npi: str
    phone: str

    @classmethod
    def draw(cls, source: random.Random, resource_id: str) -> "Clinician":
        # Its first eight digits have no month in them, so they are nobody's birth date.
        year, rest = divmod(source.randrange(800_000), 80_000)
        number = npi.with_check_digit(f"199{year}{20_000 + rest}")
        return cls(resource_id, source.choice(CLINICIANS), number, phone(source))

    @property
    def reference(self) -> str:
        return f"Practitioner/{self.id}"

    @property
    def party(self) -> Party:
        return Party(reference=self.reference, name=self.name, number=self.npi, phone=self.phone)

    def resource(self) -> Json:
        given, family = self.name.split()
        return {
            "resourceType": "Practitioner",
            "id": self.id,
            "identifier": [{"system": names.NPI, "value": self.npi}],
            "name": [{"family": family, "given": [given], "suffix": ["MD"]}],
            "telecom": telecom(self.phone),
        }
