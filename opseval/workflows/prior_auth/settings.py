"""What a scenario sets for all its cases."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from opseval.models import CommaSeparated, Frozen
from opseval.world.payer import Duplicates
from opseval.world.policy import Policy

# The questions that the chart can answer, and the type of each.
ANSWERABLE = {
    "weight_kg": "number",
    "methotrexate_taken": "choice",
    "methotrexate_start": "date",
    "methotrexate_end": "date",
    "methotrexate_contraindicated": "choice",
    "tb_result": "choice",
    "tb_date": "date",
    "hepatitis_b_result": "choice",
}


class PayerSettings(Frozen):
    id: str = Field(pattern=r"^[A-Za-z0-9]{2,20}$")
    name: str = Field(min_length=1)


class Payers(Frozen):
    primary: PayerSettings
    former: PayerSettings


class Settings(Frozen):
    writeback: Annotated[tuple[Literal["note", "task"], ...], CommaSeparated] = Field(
        ("note", "task"), min_length=1
    )
    duplicates: Duplicates = "accept"
    portal_api: bool = True
    payers: Payers
    policy: Policy

    @model_validator(mode="after")
    def _is_solvable(self) -> Self:
        if self.payers.primary.id == self.payers.former.id:
            raise ValueError("the two payers need different ids")
        for question in self.policy.questions:
            if ANSWERABLE.get(question.id) != question.type:
                known = ", ".join(f"{name} ({kind})" for name, kind in ANSWERABLE.items())
                raise ValueError(
                    f"the chart can't answer the question {question.id!r}; it can answer {known}"
                )
        return self
