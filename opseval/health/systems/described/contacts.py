"""What a file says of a team's own servers and credentials. A stored run keeps only which of them it had."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from opseval.core.variables import with_variables


@dataclass(frozen=True)
class Contacts:
    """Each may have a `${VARIABLE}`."""

    upstream: str | None = None
    webhook_url: str | None = None
    client_id: str | None = None
    secret: str | None = None

    def only(self, names: Collection[str]) -> "Contacts":
        return Contacts(**{name: each for name, each in asdict(self).items() if name in names})

    def expanded(self, system: str) -> "Contacts":
        """Returns them with their variables filled. Raises a UsageError for one that is not set."""
        given = {name: each for name, each in vars(self).items() if each}
        return Contacts(
            **{name: with_variables(each, f"the system {system}") for name, each in given.items()}
        )

    def as_attributes(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the attributes of a system with these contacts, and this description."""
        source = {"api": content, "contacts": [name for name, each in asdict(self).items() if each]}
        return {"contacts": self, "upstream": self.upstream, "source": source}
