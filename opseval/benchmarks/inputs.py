"""A benchmark's cases, from the user's file, and opseval's own wording."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.json_files import JsonFile
from opseval.core.models import Frozen, first_problem

MAX_BYTES = 256 * 2**20
Case = TypeVar("Case")


class Lenient(Frozen):
    """The files have more keys than are read."""

    model_config = ConfigDict(extra="ignore")


def read_cases(path: Path, parse: Callable[[Any], Case]) -> list[Case]:
    """`parse` raises a ValueError for a malformed row."""
    file = JsonFile(path, MAX_BYTES)

    def cases() -> Iterator[Case]:
        for position, row in file.values():
            try:
                if not isinstance(row, dict):
                    raise ValueError("a case must be a JSON object")
                yield parse(row)
            except ValueError as error:
                raise file.error(
                    position, first_problem(error) if isinstance(error, ValidationError) else str(error)
                ) from None

    if found := list(cases()):
        return found
    raise UsageError(f"{path}:1: there is no case in it")


@cache
def wording(benchmark: str) -> dict[str, Any]:
    return files.read(Path(__file__).with_name("wording") / f"{benchmark}.yaml")
