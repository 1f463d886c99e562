"""The kind of effect that changes the chart before the agent sees it."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

from opseval.faults.effects.base import Effect, EffectResult
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.world.world import ChartContents


class DataEffect(Effect):
    """An effect on each resource. It keeps every fact, unless it declares that it hides or disputes them."""

    moments = ()
    facts: ClassVar[Literal["kept", "hidden", "disputed"]] = "kept"

    @property
    def prepared_system(self) -> str:
        return "fhir"

    def prepare(self, world: object) -> Iterator[tuple[str, EffectResult]]:
        if not isinstance(world, ChartContents):
            return
        shaped = [(each, self.transform(each)) for each in world.resources]
        world.resources = [new for _, replacements in shaped for new in replacements]
        for old, replacements in shaped:
            for new in (each for each in replacements if each is not old):
                withholds = () if self.facts == "kept" else (reference_to(old),)
                disputes = self.facts == "disputed"
                if disputes:
                    world.disputes.setdefault(reference_to(new), []).append(reference_to(old))
                yield reference_to(new), EffectResult(bars="nothing", withholds=withholds, disputes=disputes)

    @abstractmethod
    def transform(self, resource: Json) -> list[Json]:
        """Returns what takes the resource's place, and changes no argument.

        That is one resource, unless the effect needs a world.
        """
