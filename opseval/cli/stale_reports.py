"""Removes the reports of an earlier command, so that one which is cut short leaves no old verdict behind."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def remove_stale(reports: Iterable[Path], arguments: Iterable[object]) -> None:
    """Removes each report's file, unless it is a store or the command also reads it, as it may a baseline."""
    from opseval.store.database import is_live_store

    texts = [str(each) for each in arguments if isinstance(each, str | Path)]
    for path in reports:
        with suppress(OSError, ValueError):  # a path that can't be written is refused later, with its cause
            is_input = any(_is_same(path, each) for each in texts)
            is_stream = path.is_relative_to("/dev")  # such as /dev/stdout, which may lead to a log
            if path.is_file() and not (is_input or is_stream or is_live_store(path)):
                _remove(path)


def _is_same(path: Path, other: str) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return False


def _remove(path: Path) -> None:
    """Empties a file, and removes it unless it is a link. One that a container has mounted stays, empty."""
    path.write_bytes(b"")
    if not path.is_symlink():
        path.unlink()
