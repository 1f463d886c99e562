"""The kinds of value in a therapy's file: a code, a line of text, and a number that a seed draws."""

import random
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from opseval.core.errors import suggestion
from opseval.core.models import Frozen
from opseval.health.formats.fhir import names

NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
RANGE = re.compile(rf"\s*({NUMBER})\s*(?:to|\.\.|[-\u2013])\s*({NUMBER})\s*", re.IGNORECASE)
# By code system, what its codes look like, and an example.
SHAPES = {
    names.CPT: (r"[0-9]{4}[0-9A-Z]", "five characters"),
    names.HCPCS: (r"[A-Z][0-9]{4}", "J0129"),
    names.ICD10CM: (r"[A-Z][0-9][0-9A-Z](\.[0-9A-Z]{1,4})?", "M17.11"),
    names.ICD10PCS: (r"[0-9A-Z]{7}", "0SRC0J9"),
    names.LOINC: (r"[0-9]{1,7}-[0-9]", "39156-5"),
    names.NDC: (r"[0-9]{11}|(?=.{12,13}$)[0-9]{4,5}-[0-9]{3,4}-[0-9]{1,2}", "0169-4525-14, or eleven digits"),
    names.RXNORM: (r"[0-9]{1,8}", "6851"),
    names.SNOMED: (r"[0-9]{6,18}", "91251008"),
}
ANY_SHAPE = (r"[A-Za-z0-9][A-Za-z0-9._-]{0,29}", "AB-123")


def _as_line(text: str) -> str:
    if "|" in text:
        raise ValueError("leave out the |, since this goes into a table")
    return " ".join(text.split())


def _as_system(name: str) -> str:
    def letters(text: str) -> str:
        return re.sub(r"\W|_", "", text.lower()).removesuffix("ct")  # as in SNOMED CT

    by_name = {letters(each): uri for each, uri in names.CODE_SYSTEMS.items()}
    if letters(name) not in by_name and not re.fullmatch(r"(https?://|urn:)[^\s|]+", name.strip()):
        raise ValueError(f"give a code system's URI, or its name; {suggestion(name, names.CODE_SYSTEMS)}")
    return by_name.get(letters(name), name.strip())


Line = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_as_line)]
CodeSystem = Annotated[str, AfterValidator(_as_system)]
CodeText = Annotated[str, AfterValidator(lambda code: code.strip().upper())]
Word = Annotated[
    str,
    BeforeValidator(lambda value: {True: "yes", False: "no"}[value] if isinstance(value, bool) else value),
    AfterValidator(lambda word: word.strip().lower()),
]


def check_code(code: str, system: str) -> None:
    """Raises a ValueError unless this looks like a code of this system."""
    shape, example = SHAPES.get(system, ANY_SHAPE)
    if not re.fullmatch(shape, code):
        quotes = ", and put it in quotes if it starts with 0" if code.isdecimal() else ""
        raise ValueError(
            f"{code} is no {names.name_of(system)} code; write it like {example}{quotes}, or set `system`"
        )


class Spread(Frozen):
    """The numbers that a seed draws from. A file has one number, `31 to 42`, or a list of choices."""

    low: float = Field(0, ge=-99_999, le=99_999)
    high: float = Field(0, ge=-99_999, le=99_999)
    choices: tuple[Annotated[float, Field(ge=-99_999, le=99_999)], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_a_file(cls, value: Any) -> Any:
        if isinstance(value, list) and value:
            return {"choices": value}
        if isinstance(value, dict) and value.keys() <= cls.model_fields.keys():
            return value
        if ends := RANGE.fullmatch(str(value)):
            return {"low": ends[1], "high": ends[2]}
        if re.fullmatch(NUMBER, str(value).strip()):
            return {"low": value, "high": value}
        raise ValueError("give a number, a range such as `31 to 42`, or a list of numbers")

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("put the lower number first")
        return self

    @classmethod
    def of(cls, value: float) -> "Spread":
        return cls(low=value, high=value)

    @property
    def ends(self) -> tuple[float, float]:
        return (min(self.choices), max(self.choices)) if self.choices else (self.low, self.high)

    def draw(self, source: random.Random, decimals: int = 0) -> float:
        """Returns one of its numbers. One that is fixed takes nothing from the source."""
        if self.choices:
            return source.choice(self.choices)
        if self.low == self.high:
            return self.low
        if decimals:
            return round(source.uniform(self.low, self.high), decimals)
        return source.randint(round(self.low), round(self.high))


def within(lowest: int, highest: int) -> AfterValidator:
    """Returns a validator of a Spread of whole numbers between these."""

    def validate(spread: Spread) -> Spread:
        numbers = (*spread.ends, *spread.choices)
        if not all(lowest <= each <= highest and each == int(each) for each in numbers):
            raise ValueError(f"give whole numbers from {lowest} to {highest:,}")
        return spread

    return AfterValidator(validate)
