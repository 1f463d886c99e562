"""Turns an agent's own result, with its own fields and status words, into a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic_core import to_json

from opseval.agents.templates import dig
from opseval.core.http import parse_json
from opseval.core.task import MAX_REPORT_BYTES, ItemReport, ModelUsage, Report, Status, Task, parse_report
from opseval.proxy.inbox import NotFinal

ALWAYS_READ = ("items", "id", "status", "reason")


class NoStatus(NotFinal):
    """A result that does not say how the work stands."""


@dataclass(frozen=True)
class Translation:
    """A reader of an agent's own results, by its `report` and `statuses` settings."""

    fields: Mapping[Any, str] = field(default_factory=dict)  # the agent's path, by the report's name
    statuses: Mapping[str, Status] = field(default_factory=dict)

    def __call__(self, content: bytes, task: Task) -> Report:
        if len(content) > MAX_REPORT_BYTES:
            return parse_report(content, task)  # which refuses it
        try:
            result = parse_json(content)
        except ValueError:
            raise NoStatus("it is not JSON") from None
        rows = self._value(result, "items")
        is_one_result = (
            self.fields and "items" not in self.fields and self._value(result, "status") is not None
        )
        if is_one_result or not isinstance(rows, list) or not rows:
            items = [self._item(result) | {"id": each.id} for each in task.items]
        elif not self.fields and not self.statuses and self._value(result, "status") is None:
            return parse_report(content, task)
        else:
            items = [self._item(row) | {"id": self._id(row, task)} for row in rows]
        usage = {name: self._value(result, name) for name in ModelUsage.model_fields}
        own_usage = usage if self.fields else dig(result, "usage")
        return parse_report(to_json({"items": items, "usage": own_usage}), task)

    def _item(self, row: Any) -> dict[str, Any]:
        """Returns the fields of one item's report. Raises NotFinal unless its status is final."""
        item = {name: self._value(row, name) for name in ItemReport.model_fields}
        if item["status"] is None:
            raise NoStatus(f"it has no {self.fields.get('status', 'status')}")
        word = str(item["status"]).strip()
        known = {own.casefold(): status for own, status in self.statuses.items()}
        item["status"] = known.get(word.casefold(), word.casefold())
        if item["status"] not in get_args(Status):
            raise NotFinal(f"its status is {word[:80]!r}, which `statuses` doesn't name")
        if self.fields and "reason" not in self.fields and item["status"] != "completed":
            item["reason"] = item["reason"] or word  # the settings don't say where its reason is
        if isinstance(item["reason"], dict | list):
            item["reason"] = to_json(item["reason"]).decode() if item["reason"] else None
        return item

    def _id(self, row: Any, task: Task) -> Any:
        """Returns the id of the item that a row is about. An agent may know an item by its focus."""
        given = self._value(row, "id")
        for item in task.items:
            if item.focus and given in (item.focus, item.focus.rpartition("/")[2]):
                return item.id
        return task.items[0].id if given is None and len(task.items) == 1 else given

    def _value(self, data: Any, name: str) -> Any:
        """Returns the agent's value for one of the report's fields, or None."""
        # Once any field is mapped, another of the agent's may share a name with the report's by chance.
        is_read = name in self.fields or name in ALWAYS_READ or not self.fields
        return dig(data, self.fields.get(name, name)) if is_read else None
