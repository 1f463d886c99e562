"""Puts a real Toxiproxy in front of the listener, for faults below HTTP."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from opseval.core.errors import UsageError
from opseval.core.models import Frozen
from opseval.proxy.wire import Origins


class _Toxic(Frozen):
    """A toxic, in Toxiproxy's own names and units.

    Toxiproxy would take a misspelt attribute, so they are checked here.
    """

    stream: Literal["downstream", "upstream"] = "downstream"
    toxicity: float = Field(1, gt=0, le=1)  # the share of connections


# Delays all data.
class Latency(_Toxic):
    type: Literal["latency"]
    latency: int = Field(ge=0)  # ms
    jitter: int = Field(0, ge=0)  # ms


# Limits a connection's speed.
class Bandwidth(_Toxic):
    type: Literal["bandwidth"]
    rate: int = Field(gt=0)  # KB/s


# Cuts data into small packets.
class Slicer(_Toxic):
    type: Literal["slicer"]
    average_size: int = Field(gt=0)  # bytes
    size_variation: int = Field(0, ge=0)  # bytes
    delay: int = Field(0, ge=0)  # µs


# Resets a connection.
class ResetPeer(_Toxic):
    type: Literal["reset_peer"]
    timeout: int = Field(0, ge=0)  # ms


# Where a Toxiproxy server is, and the toxics to give it.
class Toxiproxy(Frozen):
    host: str = "127.0.0.1"
    port: int = Field(8474, gt=0, lt=65536)
    toxics: tuple[Annotated[Latency | Bandwidth | Slicer | ResetPeer, Field(discriminator="type")], ...] = ()

    @contextmanager
    def in_front_of(self, origins: Origins) -> Iterator[Origins]:
        """Yields the origins with a new proxy before the systems, which lasts as long as the block."""
        try:
            import toxiproxy
            from toxiproxy import exceptions
        except ImportError:
            raise UsageError(
                "this profile needs Toxiproxy's client; run: pip install toxiproxy-python"
            ) from None
        # KeyError is how the client says that the server could not listen.
        failures = (
            OSError,
            KeyError,
            ValueError,
            AttributeError,
            TypeError,
            exceptions.NotFound,
            exceptions.InvalidToxic,
            exceptions.ProxyExists,
        )
        server = toxiproxy.Toxiproxy()
        server.update_api_consumer(self.host, self.port)
        proxy = None
        try:
            try:
                proxy = server.create(
                    origins.direct.removeprefix("http://"), f"opseval-{secrets.token_hex(6)}"
                )
                for place, toxic in enumerate(self.toxics):
                    common = toxic.model_dump(include={"type", *_Toxic.model_fields})
                    proxy.add_toxic(
                        name=str(place), attributes=toxic.model_dump(exclude=set(common)), **common
                    )
                # The client passes over a 5xx, and the run would go on without its faults.
                if len(proxy.toxics()) != len(self.toxics):
                    raise ValueError("a toxic was not added")
            except failures:
                raise UsageError(
                    f"no working Toxiproxy is at {self.host}:{self.port}; start one on this machine with: "
                    f"toxiproxy-server -host 127.0.0.1 -port {self.port}"
                ) from None
            yield replace(origins, systems=f"http://{proxy.listen}")
        finally:
            if proxy:
                with suppress(*failures):
                    proxy.destroy()
