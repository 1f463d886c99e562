"""What the job needs from any way to a payer."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from opseval.reference.chart import Order

# Gives the value of a request's field, or the answer to a clinical question, by its name. Dates are ISO.
Ask = Callable[[str], Awaitable[str | float]]
REQUEST_FIELDS = (
    *("member_id", "service_code", "diagnosis_code", "units", "start_date", "end_date"),
    *("provider_npi", "contact_name", "contact_phone"),
)


@dataclass(frozen=True)
class Standing:
    """Where a request stands at the payer. `result` has the handbook's names for the writeback."""

    case_number: str | None
    result: dict[str, Any]
    wants_documents: bool = False

    @property
    def decision(self) -> str:
        return str(self.result["decision"])


class Channel(ABC):
    may_have_submitted = False

    @abstractmethod
    async def is_required(self, order: Order) -> bool: ...

    @abstractmethod
    async def code_for(self, order: Order, description: str) -> str | None: ...

    @abstractmethod
    async def lookup(self, order: Order) -> Standing | None: ...

    @abstractmethod
    async def submit(self, order: Order, ask: Ask) -> Standing: ...

    @abstractmethod
    async def attach(self, order: Order, case_number: str, filename: str, content: bytes) -> None: ...


def covers(order: Order, service_code: str, start_date: str, end_date: str) -> bool:
    return (
        service_code == order.service_code and start_date <= order.end_date and order.start_date <= end_date
    )
