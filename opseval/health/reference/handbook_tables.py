"""Reads the handbook's tables."""


def table_under(heading: str, handbook: str) -> list[list[str]]:
    """Returns the cells of each row of the table under this heading."""
    section = handbook.partition(f"### {heading}")[2].partition("\n#")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]
