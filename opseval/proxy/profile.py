"""A proxy profile: a pace, faults that are always on, and what stands in front of or behind the proxy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field

from opseval.core import files
from opseval.core.clock import Pace
from opseval.core.errors import UsageError
from opseval.core.models import Frozen, Names
from opseval.core.registry import registry
from opseval.faults.catalogue import parse_set, restore
from opseval.faults.fault import Fault, Scheduled
from opseval.proxy.toxics import Toxiproxy
from opseval.proxy.upstream.settings import StagingSettings, UpstreamLogin

UPSTREAM_URL = re.compile(r"(?i)https?://(\[[0-9a-f:]+\]|[\w.-]+)(:[0-9]{1,5})?(/[^\s?#]*)?")
ROUTE = re.compile(r"([A-Za-z]+|\*)\s+(/\S*)")


# The keys of a profile's file.
class ProfileFile(Frozen):
    description: str = ""
    pace: Pace = "fast"
    faults: Names = ()
    toxiproxy: Toxiproxy | None = None
    upstream: str | None = None
    allow_writes: bool = Field(False, description="Lets a scenario load its records into the upstream.")
    upstream_login: UpstreamLogin = UpstreamLogin()
    operations: dict[str, str] = Field(default_factory=dict)


class ProfileSource(Frozen):
    """What a stored run keeps of its profile."""

    name: str
    pace: Pace
    quirks: tuple[Scheduled, ...]
    toxiproxy: Toxiproxy | None
    upstream: str | None = None  # never restored, since a stored run is no consent to write there

    def restore(self) -> "Profile":
        return Profile(self.name, pace=self.pace, quirks=restore(self.quirks), toxiproxy=self.toxiproxy)


@dataclass(frozen=True)
class Profile:
    """A profile, as it was read."""

    name: str = "default"
    description: str = ""
    pace: Pace = "fast"
    quirks: tuple[Fault, ...] = ()
    toxiproxy: Toxiproxy | None = None
    upstream: str | None = None
    operations: dict[str, str] = field(default_factory=dict)  # by `METHOD /path`, with * for any text
    allow_writes: bool = False
    upstream_login: UpstreamLogin = field(default_factory=UpstreamLogin)

    def staging(self) -> StagingSettings | None:
        """Returns the server that holds a scenario's records, if it is not opseval's own."""
        if self.upstream is None:
            return None
        if not self.allow_writes:
            raise UsageError(
                f"a scenario would write synthetic records to {self.upstream}; "
                f"if that is a test server, add `allow_writes: true` to the profile {self.name}"
            )
        return StagingSettings(self.upstream, self.upstream_login.expanded())

    @property
    def source(self) -> ProfileSource:
        quirks = tuple(each.scheduled for each in self.quirks)
        return ProfileSource(
            name=self.name, pace=self.pace, quirks=quirks, toxiproxy=self.toxiproxy, upstream=self.upstream
        )

    def beside(self, faults: Sequence[Fault]) -> tuple[Fault, ...]:
        """Returns a trial's faults, then the quirks that are not among them, named for the profile."""
        taken = {fault.name for fault in faults}
        quirks = (
            replace(each, name=f"{self.name}/{each.name}") for each in self.quirks if each.name not in taken
        )
        return (*faults, *quirks)


def load_profile(name: str, pace: Pace | None = None) -> Profile:
    path = files.find("proxy", name)
    document = files.load("proxy", path)
    content = document.parse(ProfileFile, document.data)
    try:
        quirks = parse_set(",".join(content.faults), beside=path) if content.faults else ()
    except UsageError as error:
        raise document.error(("faults",), str(error)) from None
    if content.upstream is not None and not UPSTREAM_URL.fullmatch(content.upstream):
        raise document.error(
            ("upstream",), "write it like https://fhir.test.example/r4, with no login or query"
        )
    operations = {}
    for route, operation in content.operations.items():
        parts = ROUTE.fullmatch(route.strip())
        if not parts:
            raise document.error(("operations", route), "write a method and a path, as in `POST /auths`")
        known = document.choose("operation", operation, registry().operations, ("operations", route))
        operations[f"{parts[1].upper()} {parts[2]}"] = known
    return Profile(
        path.stem.lower(),
        content.description,
        pace or content.pace,
        quirks,
        content.toxiproxy,
        content.upstream,
        operations,
        content.allow_writes,
        content.upstream_login,
    )
