"""Renders prose from Jinja templates, such as a handbook."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

PACKAGE = Path(__file__).parent.parent


def render(template: str, **context: Any) -> str:
    """Returns a filled template. Its path is absolute, or starts in opseval's own folder."""
    return _environment().get_template(template).render(**context)


def exists(template: str) -> bool:
    return (PACKAGE / template).is_file()


def beside(owner: type, name: str) -> str:
    """Returns the path of a file in the folder where a class is defined."""
    return str(Path(inspect.getfile(owner)).resolve().with_name(name))


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([PACKAGE, "/"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
