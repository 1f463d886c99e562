"""A table of a small system's routes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from opseval.core.http import Request

Action = TypeVar("Action")


@dataclass(frozen=True)
class Route(Generic[Action]):
    """A method and a pattern of paths, with what a request there means and what performs it."""

    method: str
    path: str
    operation: str
    action: Action


def find_route(
    routes: Sequence[Route[Action]], request: Request
) -> tuple[Route[Action], tuple[str, ...]] | None:
    """Returns the route that takes a request, with the groups of its pattern. None if none does."""
    method = "GET" if request.method == "HEAD" else request.method
    for route in routes:
        if route.method == method and (found := re.fullmatch(route.path, request.path.rstrip("/") or "/")):
            return route, found.groups()
    return None
