"""What a scenario sets about the systems themselves."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from opseval.core.models import Frozen


# The settings that every health scenario has. A workflow's own settings extend them.
class SystemSettings(Frozen):
    mends_payloads: ClassVar[bool] = False  # no scenario file can turn it on
    portal_api: bool = True
    x12_terminator: str | None = Field(None, pattern=r"^[~!|$%#\n]$")  # the only one that the payers take
    login_seconds: dict[Literal["fhir", "portal", "pas"], Annotated[int, Field(ge=60)]] = Field(
        default_factory=dict
    )
    request_seconds: float = Field(0, ge=0, le=5)  # how far each request ages the world
