"""The table of checks."""

from tools.reference import sources
from tools.reference.markdown import code, table

NOTES = sources.NOTES / "checks.yaml"


def check_table() -> str:
    """Return each check with its axis, its description and any further detail."""
    descriptions = sources.descriptions("checks")
    notes = sources.read_yaml(NOTES)
    sources.require_same_names(NOTES, set(notes), set(descriptions))
    rows = [
        [code(name), notes[name]["axis"], f"{description} {notes[name].get('detail', '')}"]
        for name, description in descriptions.items()
    ]
    return table(["Check", "Axis", "Finds"], rows)
