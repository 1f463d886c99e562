"""Reads a file of JSON values: one, an array of them, or one on each line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from pydantic_core import PydanticSerializationError, to_json

from opseval.core import files
from opseval.core.errors import UsageError

MAX_DEPTH = 64
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
GAP = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte-order marks


class JsonFile:
    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path = path
        content = files.read_bytes(path, most_bytes)
        try:
            self._text = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError:
            raise UsageError(f"{path}: not UTF-8 text, which JSON must be; save it as UTF-8") from None

    def error(self, position: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{self._text.count(chr(10), 0, position) + 1}: {message}")

    def find(self, key: str, value: object, start: int) -> int:
        """The position of a member at or after `start`, or else `start`."""
        found = re.compile(rf'"{re.escape(key)}"\s*:\s*{re.escape(json.dumps(value))}').search(
            self._text, start
        )
        return found.start() if found else start

    def values(self) -> Iterator[tuple[int, Any]]:
        """Each with its position in the text. An array stands for its members."""
        position = self._skip(0)
        if self._text.startswith("[", position):
            members, end = self._decode(position)
            if self._skip(end) < len(self._text):
                raise self.error(self._skip(end), "there is more after the array; remove it")
            for _ in members:
                position = self._skip(position + 1)
                value, end = self._decode(position)
                yield position, value
                position = self._skip(end)
            return
        while position < len(self._text):
            value, end = self._decode(position)
            yield position, value
            position = self._skip(end)

    def _skip(self, position: int) -> int:
        return gap.end() if (gap := GAP.match(self._text, position)) else position

    def _decode(self, position: int) -> tuple[Any, int]:
        decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_no_constant)
        try:
            value, end = decoder.raw_decode(self._text, position)
            if _depth(value) > MAX_DEPTH:
                raise RecursionError
            to_json(value)
        except json.JSONDecodeError as error:
            raise self.error(error.pos, f"not JSON: {error.msg}") from None
        except RecursionError:
            raise self.error(position, TOO_DEEP) from None
        except PydanticSerializationError:
            raise self.error(position, "a string has half a surrogate pair; remove it") from None
        except _Repeated as error:
            key, value = error.args
            raise self.error(self.find(key, value, position), f"the key {key!r} is repeated") from None
        except ValueError as error:
            raise self.error(position, f"not JSON: {error}") from None
        return value, end


class _Repeated(Exception):
    """Its arguments are the key and its second value."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise _Repeated(key, value)
        members[key] = value
    return members


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _depth(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
    return 0
