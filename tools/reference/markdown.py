"""Small pieces of Markdown."""

from collections.abc import Iterable


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    """Return a table. A cell may hold line breaks and bars."""
    lines = [table_row(headings), "|---" * len(headings) + "|"]
    lines.extend(table_row(row) for row in rows)
    return "\n".join(lines)


def table_row(cells: list[str]) -> str:
    """Return one line of a table."""
    return "| " + " | ".join(one_line(cell).replace("|", r"\|") for cell in cells) + " |"


def one_line(text: str) -> str:
    """Return the text with each run of white space as one space."""
    return " ".join(text.split())


def code(value: object) -> str:
    """Return a value as a code span, spelt as YAML and TOML spell it."""
    if isinstance(value, bool):
        return "`true`" if value else "`false`"
    return f"`{value}`"


def code_list(values: Iterable[object]) -> str:
    """Return the values as code spans, sorted and parted by commas."""
    return ", ".join(code(value) for value in sorted(values, key=str))
