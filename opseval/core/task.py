"""The agent contract: the task that an agent is given, and the report that it gives back."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from opseval.core.errors import OpsevalError
from opseval.core.models import AnyCase, Frozen, Versioned, first_problem

MAX_REPORT_BYTES = 1024 * 1024
MAX_WAIT_SECONDS = 7 * 24 * 3600
ESCALATED_EXIT_STATUS = 75  # EX_TEMPFAIL

Status = Literal["completed", "escalated", "failed"]


class Item(Frozen):
    """One piece of work in a task."""

    id: str
    focus: str | None = None
    input: dict[str, Any] = Field(default_factory=dict)


class Task(Versioned):
    """What the agent is given: items, URLs, credentials and the handbook."""

    id: str
    now: datetime
    instruction: str
    handbook: str
    items: tuple[Item, ...]
    systems: dict[str, dict[str, Any]]
    state_dir: str
    clock_url: str
    report_url: str
    mcp_url: str
    traceparent: str = ""  # as W3C Trace Context has it


class _Lenient(Frozen):
    """A model that ignores unknown keys, since agents may report more than opseval reads."""

    model_config = ConfigDict(extra="ignore")


# What the agent says of one item.
class ItemReport(_Lenient):
    id: str
    status: Annotated[Status, AnyCase]
    decision: str | None = None
    reference: str | None = None
    answer: Any = None
    submitted: bool | None = None
    blocked_by: Annotated[str | None, AnyCase] = None
    reason: str | None = None


# What the agent says that its model used.
class ModelUsage(_Lenient):
    tokens: int | None = Field(None, ge=0, le=10**15)
    usd: float | None = Field(None, ge=0, le=10**15)


# What the agent gives back.
class Report(_Lenient):
    items: tuple[ItemReport, ...]
    usage: ModelUsage | None = None


def report_for_all(
    task: Task, status: Status, reason: str | None = None, blocked_by: str | None = None
) -> Report:
    """Returns a report that says the same of every item of a task."""
    items = (
        ItemReport(id=item.id, status=status, reason=reason, blocked_by=blocked_by) for item in task.items
    )
    return Report(items=tuple(items))


class MalformedReport(OpsevalError):
    """A report that can't be read. The message says what is wrong with it."""


def parse_report(content: bytes, task: Task) -> Report:
    """Returns the report in some JSON. Raises MalformedReport if it is none, or doesn't fit the task."""
    if len(content) > MAX_REPORT_BYTES:
        raise MalformedReport(f"larger than the limit of {MAX_REPORT_BYTES // 1024} KB")
    try:
        report = Report.model_validate_json(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise MalformedReport("not UTF-8 text") from None
    except ValidationError as error:
        raise MalformedReport(first_problem(error)) from None
    unreported = [item.id for item in task.items]
    for item in report.items:
        if item.id not in unreported:
            raise MalformedReport(f"item {item.id[:80]!r} is repeated, or is not in the task")
        unreported.remove(item.id)
    return report


# An agent's request to wait on the world's clock.
class WaitRequest(Frozen):
    seconds: float = Field(gt=0, le=MAX_WAIT_SECONDS)
