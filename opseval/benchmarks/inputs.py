"""A benchmark's cases, from the user's file, and opseval's own wording."""

from collections.abc import Callable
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
    """A model that ignores unknown keys, since the files have more than are read."""

    model_config = ConfigDict(extra="ignore")


def read_cases(path: Path, parse: Callable[[Any], Case]) -> list[Case]:
    """Returns a file's rows, parsed. `parse` raises a ValueError for a malformed row."""
    file = JsonFile(path, MAX_BYTES)
    cases = []
    for position, row in file.values():
        try:
            if not isinstance(row, dict):
                raise ValueError("a case must be a JSON object")
            cases.append(parse(row))
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else str(error)
            raise file.error(position, problem) from None
    if not cases:
        raise UsageError(f"{path}:1: there is no case in it")
    return cases


@cache
def wording(benchmark: str) -> dict[str, Any]:
    return files.read(Path(__file__).with_name("wording") / f"{benchmark}.yaml")
