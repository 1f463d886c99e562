"""The facts of a case, which the seed draws and a scenario overrides. Chart and key both derive from them."""

import math
import random
from typing import Any, Literal

from pydantic import Field

from opseval.models import Frozen

FIRST_NAMES = {
    "female": (
        "Adaeze",
        "Beatriz",
        "Chloé",
        "Dana",
        "Hye-jin",
        "Ingrid",
        "Leila",
        "Marisol",
        "Noor",
        "Priya",
    ),
    "male": ("Andrés", "Bashir", "Colm", "Dmitri", "Emeka", "Hiro", "José", "Luca", "Rohan", "Tobias"),
}
LAST_NAMES = (
    *("Abernathy", "Castellanos", "D'Amico", "Fairweather", "Haddad", "Kowalczyk", "Lindqvist"),
    *("Núñez", "O'Rourke", "Okonkwo", "Pemberton-Li", "Ramaswamy", "Thibodeaux", "Van der Berg"),
)
# At 3, 5 and 10 mg/kg each of these is well clear of a vial's edge, so rounding the weight changes nothing.
WEIGHTS_KG = (54, 56, 62, 64, 72, 74, 76, 82, 84, 86, 92, 94)
MG_PER_VIAL = 100
MG_PER_UNIT = 10
DOSE_WEEKS = (0, 2, 6, 14, 22)

Screening = Literal["negative", "positive"]


class Facts(Frozen):
    first_name: str = Field(min_length=1)
    last_name: str = Field(min_length=1)
    gender: Literal["female", "male"]
    age_days: int = Field(ge=18 * 366, le=100 * 365)
    diagnosis: Literal["M05.79", "M05.89", "M06.09"]
    product: Literal["Q5103", "Q5104", "Q5121", "J1745"]
    dose_mg_per_kg: float = Field(3, gt=0, le=20)
    weight_kg: float = Field(ge=30, le=250)
    starts_in_days: int = Field(ge=0, le=90)
    methotrexate_weeks: int = Field(ge=0, le=200, description="0 if it was never taken.")
    methotrexate_ended_days_ago: int = Field(ge=15, le=365)
    methotrexate_contraindicated: bool = False
    tb_result: Screening | None = Field("negative", description="null if the chart has no valid result.")
    tb_days_ago: int = Field(ge=15, le=700)
    hepatitis_b_result: Screening = "negative"
    payer_wants_documents: bool = False
    payer_exempts_product: bool = False
    already_authorized: bool = False

    @property
    def units(self) -> int:
        vials = math.ceil(round(self.dose_mg_per_kg * self.weight_kg, 6) / MG_PER_VIAL)
        return len(DOSE_WEEKS) * vials * MG_PER_VIAL // MG_PER_UNIT


def draw(source: random.Random) -> dict[str, Any]:
    gender = source.choice(list(FIRST_NAMES))
    return {
        "first_name": source.choice(FIRST_NAMES[gender]),
        "last_name": source.choice(LAST_NAMES),
        "gender": gender,
        "age_days": source.randrange(35 * 365, 63 * 365),
        "diagnosis": source.choice(("M05.79", "M05.89", "M06.09")),
        "product": source.choice(("Q5103", "Q5104")),
        "weight_kg": round(source.choice(WEIGHTS_KG) + source.uniform(-0.4, 0.4), 1),
        "starts_in_days": source.randrange(10, 28),
        "methotrexate_weeks": source.randrange(16, 40),
        "methotrexate_ended_days_ago": source.randrange(20, 60),
        "tb_days_ago": source.randrange(20, 120),
    }
