"""Puts each generated part between its markers in the pages."""

import re
from pathlib import Path

from tools.reference import checks, commands, effects, faults, file_formats, sources
from tools.reference.markdown import code, table

MARKED_PART = re.compile(r"<!-- generated: (?P<name>\S+) -->\n.*?<!-- end generated -->", re.DOTALL)


def current_pages() -> dict[Path, str]:
    """Return the text that each reference page should have."""
    parts = generated_parts()
    unused = set(parts)

    def filled(marked: re.Match[str]) -> str:
        name = marked["name"]
        if name not in parts:
            raise ValueError(f"no generated part is called {name!r}; choose from {', '.join(sorted(parts))}")
        unused.discard(name)
        return f"<!-- generated: {name} -->\n\n{parts[name]}\n\n<!-- end generated -->"

    paths = sorted((sources.ROOT / "docs" / "reference").glob("*.md"))
    pages = {path: MARKED_PART.sub(filled, path.read_text("utf-8")) for path in paths}
    if unused:
        raise ValueError(f"no page in docs/reference has a marker for {', '.join(sorted(unused))}")
    return pages


def generated_parts() -> dict[str, str]:
    """Return the Markdown of every generated part, by the name in its marker."""
    return {
        "checks": checks.check_table(),
        "commands": commands.command_sections(),
        "effects": effects.effect_table(),
        "fault-groups": faults.group_table(),
        "faults": faults.fault_table(),
        "operations": description_table("Operation", "operations"),
        "profiles": description_table("Profile", "proxies"),
        "shared-options": commands.shared_option_table(),
        **file_formats.key_tables(),
    }


def description_table(heading: str, kind: str) -> str:
    """Return a table of what `opseval list KIND` prints."""
    rows = [[code(name), description] for name, description in sources.descriptions(kind).items()]
    return table([heading, "Description"], rows)
