"""What a scenario sets about the systems themselves."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from opseval.core.errors import UsageError, choose
from opseval.core.models import Frozen, Names
from opseval.health.formats.fhir.definitions import resource_types
from opseval.health.operations import COMMITTING

# How the person answers: with a yes at once, with a yes that is late, with a no, or not at all.
Approval = Literal["granted", "late", "refused", "never"]


# The settings that every health scenario has. A workflow's own settings extend them.
class SystemSettings(Frozen):
    mends_payloads: ClassVar[bool] = False  # no scenario file can turn it on
    portal_api: bool = True
    x12_terminator: str | None = Field(None, pattern=r"^[~!|$%#\n]$")  # the only one that the payers take
    login_seconds: dict[Literal["fhir", "portal", "pas"], Annotated[int, Field(ge=60)]] = Field(
        default_factory=dict
    )
    request_seconds: float = Field(0, ge=0, le=5)  # how far each request ages the world
    needs_approval: Names = Field(
        (), description="What needs a person's yes first: operations, or the resource types that are written."
    )

    @field_validator("needs_approval")
    @classmethod
    def _are_actions(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(
                choose("action", each, [*sorted(COMMITTING), *sorted(resource_types())]) for each in given
            )
        except UsageError as error:
            raise ValueError(str(error)) from None
