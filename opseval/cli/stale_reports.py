"""Removes the reports of an earlier command, so that one which is cut short leaves no old verdict behind."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

REPORT_FLAGS = ("--html", "--junit", "--markdown", "--export")


def remove_stale(reports: Sequence[Path], arguments: Iterable[object]) -> None:
    """Removes each report's file, unless it is a store or the command also reads it, as it may a baseline."""
    if not reports:
        return
    from opseval.store.database import is_live_store  # which is slow to import

    texts = [str(each) for each in arguments if isinstance(each, str | Path)]
    for path in reports:
        with suppress(OSError, ValueError):  # a path that can't be written is refused later, with its cause
            is_input = any(_is_same(path, each) for each in texts)
            is_stream = path.is_relative_to("/dev")  # such as /dev/stdout, which may lead to a log
            if path.is_file() and not (is_input or is_stream or is_live_store(path)):
                _remove(path)


def remove_stale_named_in(words: Sequence[str]) -> None:
    """Removes the reports that a command line names, for a command that can't be parsed."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    reports = [Path(part) for flag, part in pairwise(parts) if flag in REPORT_FLAGS]
    others = [part for flag, part in pairwise(parts) if flag not in REPORT_FLAGS]
    if "--dry-run" not in parts:
        remove_stale(reports, others)


def _is_same(path: Path, other: str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return False


def _remove(path: Path) -> None:
    """Empties a file, and removes it unless it is a link. One that a container has mounted stays, empty."""
    path.write_bytes(b"")
    if not path.is_symlink():
        path.unlink()
