"""The tables of faults and of their groups, from their files."""

from typing import Any
from urllib.parse import urlsplit

from tools.reference import sources
from tools.reference.effects import needs_world
from tools.reference.markdown import code, code_list, table


def fault_files() -> dict[str, dict[str, Any]]:
    """Return the content of each built-in fault's file, sorted by name."""
    paths = [*sources.ROOT.glob("faults/*.yaml"), *sources.ROOT.glob("opseval/**/faults/*.yaml")]
    by_name = {path.stem: path for path in paths}
    return {name: sources.read_yaml(by_name[name]) for name in sources.descriptions("faults")}


def fault_table() -> str:
    """Return each fault with what happens, what a careful agent does, and its witness."""
    rows = []
    for name, fault in fault_files().items():
        if "injections" not in fault:
            continue
        label = code(name)
        if any(needs_world(injection["effect"]) for injection in fault["injections"]):
            label += " †"
        description = fault["description"]
        if source := fault.get("source"):
            description += f" ([{urlsplit(source).hostname}]({source}))"
        witness = code(fault["witness"]["mutant"]) if "witness" in fault else "none"
        rows.append([label, description, fault["careful"], witness])
    return table(["Fault", "What happens", "A careful agent", "Witness"], rows)


def group_table() -> str:
    """Return each group with its members."""
    rows = [
        [code(name), group["description"], code_list(group["include"])]
        for name, group in fault_files().items()
        if "include" in group
    ]
    return table(["Group", "Description", "Faults"], rows)
