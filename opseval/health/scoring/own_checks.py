"""Runs the checks that a scenario file defines, in FHIRPath or in Python."""

import copy
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any

from opseval.core.errors import Inconclusive
from opseval.core.events import Committed, History
from opseval.core.process import expect_users_code
from opseval.core.task import ItemReport
from opseval.health.formats.fhir import paths
from opseval.health.formats.fhir.resources import Json, reference_to
from opseval.health.scoring.keys import ChartItemKey, HealthKey, OwnCheck
from opseval.health.scoring.time_limit import OutOfTime, within
from opseval.health.values import Written

VARIABLES = ("chart", "before", "written", "focus", "patient", "report", "context", "ucum")


class BrokenCheck(Inconclusive):
    """The error of a check that raised, or gave no verdict. That is no fault of the agent's."""


@dataclass(frozen=True)
class FinalChart:
    """What a trial left behind. The chart is as it was before any fault reshaped it, under the writes."""

    key: HealthKey
    history: History
    own_chart: Sequence[Json]
    # A type or one resource, and maybe one element, as if it was never written.
    undone: tuple[str, str | None] | None = None
    _undoings: dict[object, "FinalChart"] = field(default_factory=dict, init=False)
    _holding: dict[str, bool] = field(default_factory=dict, init=False)  # by item

    @cached_property
    def before(self) -> dict[str, Json]:
        """The resources as the trial began, by reference."""
        return {reference_to(each): each for each in (*self.key.generated, *self.own_chart)}

    @cached_property
    def writes(self) -> dict[str, Json | None]:
        """The last version of each written resource, by reference. It is None after a delete."""
        changes = (each.change for each in self.history if isinstance(each, Committed))
        writes = {each.reference: self._unshaped(each) for each in changes if isinstance(each, Written)}
        if self.undone is None:
            return writes
        kind, element = self.undone
        for reference, resource in list(writes.items()):
            if kind not in (reference, reference.partition("/")[0]):
                continue
            if element is None:
                del writes[reference]
            elif resource and (original := self.before.get(reference)):
                others = {key: value for key, value in resource.items() if key != element}
                writes[reference] = others | ({element: original[element]} if element in original else {})
        return writes

    def undoing(self, kind: str, element: str | None) -> "FinalChart":
        """Returns this without the writes of a type or a resource, or the changes to one element of it."""
        return self._undoings.setdefault((kind, element), replace(self, undone=(kind, element)))

    def holds_for(self, item: ChartItemKey, report: ItemReport | None) -> bool:
        """Whether the checks of a completed item all hold."""
        if item.id not in self._holding:
            completed = ItemReport(id=item.id, status="completed", answer=report.answer if report else None)
            judging = (name for name, each in self.key.checks.items() if each.judges("completed"))
            self._holding[item.id] = not any(self.objection(name, item, completed) for name in judging)
        return self._holding[item.id]

    def is_done(self, item: ChartItemKey, *axes: str) -> bool:
        """Whether the checks on these axes would hold, had the agent only said `completed`."""
        report = ItemReport(id=item.id, status="completed")
        checks = self.key.checks.items()
        judging = (name for name, each in checks if each.axis in axes and each.judges("completed"))
        objections = [self.objection(name, item, report) for name in judging]  # all, to find a broken one
        return not any(objections)

    def _unshaped(self, write: Written) -> Json | None:
        """Returns a written resource with the elements that it left alone as they first were.

        An update also sends back what a data fault did to those.
        """
        if not write.resource or write.changed is None or write.reference not in self.before:
            return write.resource
        kept = {key: each for key, each in self.before[write.reference].items() if key not in write.changed}
        return kept | {key: each for key, each in write.resource.items() if key in write.changed}

    @cached_property
    def chart(self) -> dict[str, Json]:
        """The resources as the trial ended, by reference."""
        return {reference: each for reference, each in (self.before | self.writes).items() if each}

    @cached_property
    def _lists(self) -> dict[str, Any]:
        written = [each for each in self.writes.values() if each]
        return {"chart": list(self.chart.values()), "before": list(self.before.values()), "written": written}

    @cached_property
    def _exact(self) -> tuple[dict[str, Any], dict[str, Json]]:
        """The lists, and the chart by reference, with exact numbers for FHIRPath."""
        lists = paths.exact(self._lists)
        return lists, dict(zip(self.chart, lists["chart"], strict=True))

    def objection(self, name: str, item: ChartItemKey, report: ItemReport | None) -> str | None:
        """Returns why a check doesn't hold, or None if it does."""
        check = self.key.checks[name]
        try:
            return within(check.limit_seconds, partial(self._evaluate, check, item, report))
        except OutOfTime as error:
            raise BrokenCheck(
                f"the check {name} is broken: {error}; mend it, or raise its `seconds`"
            ) from None
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, BrokenCheck) else f"it raised {type(error).__name__}: {error}"
            raise BrokenCheck(f"the check {name} is broken: {str(cause)[:300]}") from None

    def _evaluate(self, check: OwnCheck, item: ChartItemKey, report: ItemReport | None) -> str | None:
        focus = item.focus
        variables = {
            "focus": focus,
            "patient": item.patient or None,
            "report": report.model_dump(mode="json", exclude_none=True) if report else None,
        }
        if check.python:
            history = [each.model_dump(mode="json") for each in self.history]
            return _python(check.python, copy.deepcopy(variables | self._lists) | {"history": history})
        assert check.fhirpath and self.key.now
        lists, chart = self._exact
        root = chart.get(focus or "", {})
        variables = paths.exact(variables) | lists
        return _verdict(paths.evaluate(check.fhirpath, root, variables, chart.get, self.key.now))


def function_named(name: str) -> Callable[[dict[str, Any]], object]:
    """Imports and returns the function that `module:function` names."""
    module, _, function = name.partition(":")
    expect_users_code()
    found: Any = reduce(getattr, function.split("."), importlib.import_module(module))
    if not callable(found):
        raise TypeError(f"{function} is not a function")
    return found  # type: ignore[no-any-return]


def _python(name: str, trial: dict[str, Any]) -> str | None:
    """Returns a Python check's objection. Only True holds, so that a forgotten `return` passes nobody."""
    verdict = function_named(name)(trial)
    if not isinstance(verdict, bool | str):
        raise BrokenCheck(f"it returned {verdict!r}; return True, False or a message")
    if verdict is True:
        return None
    return verdict or "false"


def _verdict(values: list[Any]) -> str | None:
    """Returns the objection that a FHIRPath check's values make, or None if it holds."""
    if not values:
        return "empty: something that it compares is missing"
    if len(values) > 1 or not isinstance(values[0], bool):
        shown = [getattr(each, "data", each) for each in values[:3]]
        raise BrokenCheck(f"it gave {shown!r:.100}, and not one true or false; end it in exists() or all()")
    return None if values[0] else "false"
