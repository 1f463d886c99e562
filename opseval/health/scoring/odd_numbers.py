"""Reads the numbers of a team's own payer, which may have any shape, such as `A1234.01` or `UM 4471902`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from opseval.health.formats.statements.model import Passage
from opseval.health.formats.statements.reader import read
from opseval.health.formats.statements.spelling import respelled


def read_again(passages: tuple[Passage, ...], numbers: Iterable[str]) -> tuple[Passage, ...]:
    """Returns the passages, with each line that has one of these numbers read so that it stays whole."""
    odd = sorted({each.upper() for each in numbers if _is_odd(each)}, key=len, reverse=True)
    if not odd:
        return passages
    stand_ins = {number: f"PA-{9_000_000 + index}" for index, number in enumerate(odd)}
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, odd))})(?![\w-]|\.\w)", re.IGNORECASE)
    found: list[Passage] = []
    for line, own_passages in groupby(passages, key=lambda each: each.source):
        plain = pattern.sub(lambda number: stand_ins.get(number[0].upper(), number[0]), line)
        found += own_passages if plain == line else _restored(read(plain), line, stand_ins)
    return tuple(found)


def _is_odd(number: str) -> bool:
    """Whether the reader would cut it short, or take it for a date."""
    return not re.fullmatch(r"[\w/-]+", number) or respelled(number) != number


def _restored(passages: tuple[Passage, ...], line: str, stand_ins: dict[str, str]) -> Iterator[Passage]:
    numbers: dict[str | None, str] = {stand_in: number for number, stand_in in stand_ins.items()}
    for passage in passages:
        statements = (replace(each, value=numbers.get(each.value, each.value)) for each in passage.statements)
        yield replace(passage, statements=tuple(statements), source=line)
