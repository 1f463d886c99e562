"""The effects that stand in a trial's chart or systems from its start, until an agent meets them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from opseval.faults.effects.base import Acted, DataEffect
from opseval.faults.effects.quirks import SystemQuirk
from opseval.faults.fault import Fault, Firing
from opseval.formats.fhir.resources import Json, reference_to
from opseval.formats.fhir.subsets import content_shown
from opseval.world.quirks import Quirk


class Standing:
    def __init__(self, faults: Sequence[Fault]) -> None:
        injections = [(fault.name, each) for fault in faults for each in fault.injections]
        self._data = [
            (name, each.effect_name, each.effect)
            for name, each in injections
            if isinstance(each.effect, DataEffect)
        ]
        self._marks: dict[str, list[Firing]] = defaultdict(list)  # by resource or quirk
        self._met: set[tuple[str | None, str, tuple[str, ...]]] = set()
        self.quirks: set[Quirk] = set()
        for name, each in injections:
            if isinstance(each.effect, SystemQuirk):
                self.quirks.add(each.effect.quirk)
                self._marks[each.effect.quirk].append(
                    Firing(name, each.effect_name, Acted(bars=each.effect.bars))
                )

    def shape(self, resources: list[Json]) -> list[Json]:
        """The chart with every data effect applied."""
        for fault, effect_name, effect in self._data:
            shaped = [(each, effect.transform(each)) for each in resources]
            resources = [new for _, replacements in shaped for new in replacements]
            for old, new in (
                (old, new) for old, replacements in shaped for new in replacements if new is not old
            ):
                acted = Acted(
                    bars="nothing", withholds=() if effect.facts == "kept" else (reference_to(old),)
                )
                firing = Firing(fault, effect_name, acted, disputes=effect.facts == "disputed")
                if firing not in self._marks[reference_to(new)]:
                    self._marks[reference_to(new)].append(firing)
        return resources

    def contradicted(self, shaped: Iterable[Json]) -> dict[str, str]:
        """For each result whose twin disputes it and can be read, that twin."""
        return {
            original: reference_to(twin)
            for twin in shaped
            for firing in self._marks.get(reference_to(twin), ())
            if firing.disputes and content_shown(twin)
            for original in firing.acted.withholds
        }

    def met(self, item: str | None, resources: Iterable[Json], quirks: Iterable[Quirk]) -> list[Firing]:
        """What is news to an item in a reply that shows these. Each fault fires once for an item."""
        marks = [firing for quirk in quirks for firing in self._marks.get(quirk, ())]
        for resource in resources:
            found = self._marks.get(reference_to(resource), ())
            marks += [each for each in found if not each.disputes or content_shown(resource)]
        news = []
        for firing in marks:
            fault, facts = (item, firing.fault, ()), (item, firing.fault, firing.acted.withholds)
            if facts not in self._met:
                news.append(replace(firing, acted=replace(firing.acted, repeat=fault in self._met)))
                self._met |= {fault, facts}
        return news
