"""How a run reaches the agent's model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from opseval.core.errors import UsageError
from opseval.core.tokens import Prices
from opseval.proxy.model.recording import Recording
from opseval.proxy.profile import UPSTREAM_URL

# What the store keeps of each call: all that was said, or only its tokens and its cost.
Kept = Literal["all", "usage"]


@dataclass(frozen=True)
class ModelAccess:
    """The provider's URL, or else the recording that answers in its place."""

    url: str = ""
    prices: Mapping[str, Prices] = field(default_factory=dict)  # by a model's name, with * for any text
    kept: Kept = "all"
    recording: Recording | None = None

    def prices_of(self, *names: str | None) -> Prices | None:
        """Returns the prices of the first of a model's names that has any. The longest pattern wins."""
        patterns = sorted(self.prices, key=lambda each: ("*" in each, -len(each)))
        found = (each for name in names if name for each in patterns if fnmatchcase(name, each))
        return next((self.prices[each] for each in found), None)


def model_access(url: str | None, prices: Mapping[str, Prices], kept: Kept = "all") -> ModelAccess | None:
    """Returns the access that --model-url asks for, if it was given."""
    if url is None:
        return None
    if not UPSTREAM_URL.fullmatch(url.strip()):
        raise UsageError(
            "can't read --model-url; write it like https://api.openai.com/v1, with no key or query"
        )
    return ModelAccess(url.strip().rstrip("/"), prices, kept)
