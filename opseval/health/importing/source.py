"""Reads the file that a draft is made from, and tells its kind."""

from pathlib import Path
from typing import Any

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.json_files import JsonFile
from opseval.health.importing.har import read_har
from opseval.health.importing.openapi import OpenApi
from opseval.health.importing.shapes import SeenApi

MAX_JSON_BYTES = 64 * 2**20
MAX_YAML_BYTES = 4 * 2**20  # its parser is far slower
MAX_YAML_VALUES = 1_000_000


def read_source(path: Path, host: str | None) -> SeenApi:
    """Returns what an OpenAPI 3 document or a HAR recording shows. Raises a UsageError for any other file."""
    document = _document(path)
    is_har = isinstance(document.get("log"), dict) and "entries" in document["log"]
    if "swagger" in document:
        raise UsageError(f"{path}: this is Swagger 2; convert it to OpenAPI 3")
    if not is_har and not str(document.get("openapi", "")).startswith("3"):
        raise UsageError(f"{path}: give an OpenAPI 3 document, or a HAR recording")
    if host and not is_har:
        raise UsageError("--host is for a HAR recording; leave it out")
    try:
        seen = read_har(document, host) if is_har else OpenApi(document).read()
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else "a value has the wrong type"
        raise UsageError(
            f"{path}: not a valid {'HAR recording' if is_har else 'OpenAPI document'}: {problem}"
        ) from None
    if not seen.routes:
        raise UsageError(f"{path}: it has no route" + (" that succeeded" if is_har else ""))
    return seen


def _document(path: Path) -> dict[str, Any]:
    if files.is_path(path.name):
        return files.read(path, MAX_YAML_BYTES, MAX_YAML_VALUES)
    first = next((value for _, value in JsonFile(path, MAX_JSON_BYTES).values()), None)
    return first if isinstance(first, dict) else {}
