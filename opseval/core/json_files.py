"""Reads a file of JSON values: one, an array of them, or one on each line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from pydantic_core import PydanticSerializationError, to_json

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.stray_characters import hint_about, not_utf8

MAX_DEPTH = 64
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
GAP = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte-order marks


class JsonFile:
    """A file of JSON values, whose errors name their line."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path = path
        content = files.read_bytes(path, most_bytes)
        try:
            self._text = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            raise not_utf8(path, error) from None

    def error(self, position: int, message: str) -> UsageError:
        line = self._text.count("\n", 0, position) + 1
        return UsageError(f"{self.path}:{line}: {message}")

    def _syntax_error(self, error: json.JSONDecodeError) -> UsageError:
        stray = self._text[error.pos : error.pos + 1]
        return self.error(error.pos, f"not JSON: {error.msg}{hint_about(stray, error.lineno, error.colno)}")

    def find(self, key: str, value: object, start: int) -> int:
        """Returns the position of a key with this value at or after `start`, or else `start`."""
        pattern = re.compile(rf'"{re.escape(key)}"\s*:\s*{re.escape(json.dumps(value))}')
        found = pattern.search(self._text, start)
        return found.start() if found else start

    def values(self) -> Iterator[tuple[int, Any]]:
        """Yields each value after its position in the text. An array stands for its members."""
        position = self._skip_space(0)
        if self._text.startswith("[", position):
            members, end = self._decode(position)
            if self._skip_space(end) < len(self._text):
                raise self.error(self._skip_space(end), "there is more after the array; remove it")
            for _ in members:
                position = self._skip_space(position + 1)
                value, end = self._decode(position)
                yield position, value
                position = self._skip_space(end)
            return
        while position < len(self._text):
            value, end = self._decode(position)
            yield position, value
            position = self._skip_space(end)

    def _skip_space(self, position: int) -> int:
        gap = GAP.match(self._text, position)
        return gap.end() if gap else position

    def _decode(self, position: int) -> tuple[Any, int]:
        """Returns the value that starts at a position, and the position of its end."""
        decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_no_constant)
        try:
            value, end = decoder.raw_decode(self._text, position)
            if _depth(value) > MAX_DEPTH:
                raise RecursionError
            to_json(value)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise self.error(position, TOO_DEEP) from None
        except PydanticSerializationError:
            raise self.error(position, "a string has half a surrogate pair; remove it") from None
        except _RepeatedKey as error:
            key, value = error.args
            raise self.error(self.find(key, value, position), f"the key {key!r} is repeated") from None
        except ValueError as error:
            raise self.error(position, f"not JSON: {error}") from None
        return value, end


class _RepeatedKey(Exception):
    """An object has a key twice. The arguments are the key and its second value."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise _RepeatedKey(key, value)
        members[key] = value
    return members


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    children = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_depth, children), default=0)
