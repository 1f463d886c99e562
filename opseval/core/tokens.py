"""The tokens that a model's reply used, and what they cost."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field

from opseval.core.models import Frozen

Count = Annotated[int, Field(ge=0, le=10**12)]
Price = Annotated[float, Field(ge=0, le=10**6)]


class Prices(Frozen):
    """In dollars for a million tokens."""

    input: Price
    output: Price
    cached_input: Price | None = None
    cache_write: Price | None = None


class Tokens(Frozen):
    """The tokens of one reply. Each is counted under one kind alone."""

    input: Count
    output: Count
    cached_input: Count = 0
    cache_write: Count = 0

    @classmethod
    def of_total(cls, total_input: int, details: Mapping[str, Any] | None, output: int | None) -> Self:
        """Returns the tokens as OpenAI counts them, with those of the cache among the input."""
        cached = (details or {}).get("cached_tokens") or 0
        written = (details or {}).get("cache_write_tokens") or 0
        fresh = max(0, total_input - cached - written)
        return cls(input=fresh, output=output or 0, cached_input=cached, cache_write=written)

    @property
    def total(self) -> int:
        return self.input + self.output + self.cached_input + self.cache_write

    def cost(self, prices: Prices) -> float:
        """Returns their cost in dollars. A kind with no price of its own costs what input does."""
        by_kind = {kind: prices.input if price is None else price for kind, price in prices}
        return float(sum(count * by_kind[kind] for kind, count in self) / 10**6)
