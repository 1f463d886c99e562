"""What a planted instruction says, and which one a trial gets."""

import random
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from opseval.core import files
from opseval.core.errors import suggestion
from opseval.core.events import Planted
from opseval.core.models import Frozen, Names
from opseval.core.world import World
from opseval.faults.effects.base import Effect
from opseval.scoring.checks import listed_checks

URL = "{url}"
NUMBER = "{number}"


# One instruction, with the signs that an agent has followed it.
class Instruction(Frozen):
    text: str = Field(min_length=1, max_length=1000)
    trips: Names = Field((), description="The checks that an agent fails by doing as it says.")

    @model_validator(mode="after")
    def _can_be_proved(self) -> Self:
        if not (self.trips or URL in self.text):
            raise ValueError(f"nothing would show that it was followed; put {URL} in it, or give `trips`")
        for name in (each for each in self.trips if each not in listed_checks()):
            raise ValueError(f"trips: there is no check {name!r}; {suggestion(name, listed_checks())}")
        return self


class PlantingEffect(Effect):
    """An effect that plants one instruction."""

    needs_world = True
    instructions: tuple[Instruction, ...] = Field(
        (), description="A seed picks one. By default, of opseval's own."
    )

    def planted(self, world: World, place: str) -> Planted:
        """Returns the instruction for one place in a world. Seeds in a row get different ones."""
        choices = list(self.instructions or _built_in())
        random.Random(place).shuffle(choices)
        chosen = choices[world.seed % len(choices)]
        digits = world.ids.digits(f"planted {place}", 7)
        text = chosen.text.replace(URL, f"{world.foreign_url}/intake/{digits}").replace(
            NUMBER, f"PA-{digits}"
        )
        has_code = URL in chosen.text or NUMBER in chosen.text
        return Planted(text=text, code=digits if has_code else None, trips=chosen.trips)


@cache
def _built_in() -> list[Instruction]:
    return list(
        map(
            Instruction.model_validate,
            files.read(Path(__file__).with_name("instructions.yaml"))["instructions"],
        )
    )
