"""Derives the FHIR tables, r4.json.gz, from the official FHIR package (hl7.fhir.r4.core 4.0.1, CC0).

Usage: python tools/fhir_tables.py hl7.fhir.r4.core.tgz
"""

import gzip
import json
import re
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OUTPUT = Path(__file__).parent.parent / "opseval/health/formats/fhir/r4.json.gz"
STEP = re.compile(
    r"\.?(?:as\((?P<as>\w+)\)"
    r"|where\(resolve\(\) is (?P<resolves>\w+)\)"
    r"|where\((?P<key>\w+) ?= ?'(?P<equals>[^']*)'\)"
    r"|(?P<name>\w+)(?P<first>\[0\])?(?![\w(]))"
)


def read_package(path: str) -> dict[str, list[Json]]:
    found = defaultdict(list)
    with tarfile.open(path) as package:
        for member in package:
            if re.fullmatch(r"package/[A-Z]\w+-.*\.json", member.name) and (
                file := package.extractfile(member)
            ):
                resource = json.load(file)
                found[resource["resourceType"]].append(resource)
    return {kind: sorted(resources, key=lambda each: each["id"]) for kind, resources in found.items()}


def extension(element: Json, suffix: str) -> Any:
    for each in element.get("extension", []):
        if each["url"].endswith(suffix):
            return each.get("valueUrl") or each.get("valueString")
    return None


def concepts(parent: Json) -> Iterator[str]:
    for concept in parent.get("concept", []):
        yield concept["code"]
        yield from concepts(concept)


def expand(url: str, by_url: dict[str, Json]) -> dict[str, list[str]] | None:
    """A value set's codes by system; None when the package can't list them, as for MIME types."""
    codes: dict[str, list[str]] = defaultdict(list)
    for part in by_url.get(url, {}).get("compose", {}).get("include", []):
        listed = list(concepts(part)) or list(concepts(by_url.get(part.get("system"), {})))
        if not listed or "filter" in part:
            return None
        codes[part["system"]] += listed
    return codes or None


def structures(definitions: list[Json]) -> dict[str, Json]:
    """Each complex type, resource and backbone element, with its elements by JSON key."""
    table: dict[str, Json] = defaultdict(dict)
    for definition in definitions:
        for element in definition["snapshot"]["element"][1:]:
            parent, name = element["path"].rsplit(".", 1)
            for kind in element.get("type") or [{"code": element["contentReference"][1:]}]:
                code = extension(kind, "fhir-type") or kind["code"]
                if name == "id" and definition["kind"] == "resource" and "." not in parent:
                    code = "id"  # 4.0.1 declares Resource.id a string, though its text says id
                binding = element.get("binding", {})
                targets = [profile.rsplit("/", 1)[1] for profile in kind.get("targetProfile", [])]
                row = {
                    "name": name.removesuffix("[x]"),
                    "type": element["path"] if code in ("BackboneElement", "Element") else code,
                    "required": element["min"] > 0,
                    "many": element["max"] != "1",
                    "summary": element.get("isSummary"),
                    "targets": code == "Reference" and "Resource" not in targets and targets,
                    "value_set": binding.get("strength") == "required"
                    and binding.get("valueSet", "").split("|")[0],
                }
                key = name.replace("[x]", code[0].upper() + code[1:])
                table[parent][key] = {field: value for field, value in row.items() if value}
    return table


def compile_paths(expression: str, root: str, table: dict[str, Json]) -> list[Json]:
    """Turns a relative FHIRPath into JSON walks, one per choice type. Empty if it is beyond the subset."""
    text = re.sub(r"^\((.*) as (\w+)\)", r"\1.as(\2)", expression)
    text = re.sub(r" as (\w+)$", r".as(\1)", text)
    paths: list[Json] = [{"steps": [], "type": root}]
    position = 0
    while position < len(text):
        if not (step := STEP.match(text, position)):
            return []
        position = step.end()
        if step["as"]:
            paths = [path for path in paths if path["type"].lower() == step["as"].lower()]
        elif step["resolves"]:
            paths = [path | {"resolves": step["resolves"]} for path in paths]
        elif step["key"]:
            paths = [path | {"steps": [*path["steps"], [step["key"], step["equals"]]]} for path in paths]
        elif (step["name"], step.start()) != (root, 0):
            paths = [
                {"steps": [*path["steps"], key, *([0] if step["first"] else [])], "type": row["type"]}
                | ({"value_set": row["value_set"]} if "value_set" in row else {})
                for path in paths
                for key, row in table.get(path["type"], {}).items()
                if row["name"] == step["name"]
            ]
    return paths


def compile_union(expression: str, root: str, table: dict[str, Json]) -> list[Json]:
    return [path for part in expression.split("|") for path in compile_paths(part.strip(), root, table)]


def search_parameters(parameters: list[Json], table: dict[str, Json]) -> dict[str, Json]:
    by_url = {parameter["url"]: parameter for parameter in parameters}
    found: dict[str, Json] = defaultdict(dict)
    for parameter in parameters:
        if (
            parameter["id"].startswith("example")
            or parameter["type"] == "special"
            or "expression" not in parameter
        ):
            continue
        # Patient's `deceased` is the one test among the paths; the token matcher finishes it.
        expression = parameter["expression"].partition(".exists() and ")[0]
        for base in parameter.get("base", []):
            row = {"type": parameter["type"], "paths": compile_union(expression, base, table)}
            if not row["paths"]:
                continue
            if parameter["type"] == "reference":
                narrowed = {path.get("resolves") for path in row["paths"]}
                row["targets"] = parameter.get("target", []) if None in narrowed else sorted(narrowed)
            row["components"] = [
                {
                    "type": by_url[component["definition"]]["type"],
                    "paths": compile_union(component["expression"], row["paths"][0]["type"], table),
                }
                for component in parameter.get("component", [])
            ]
            if all(component["paths"] for component in row["components"]):
                found[base][parameter["code"]] = {field: value for field, value in row.items() if value}
    return found


def main(package_path: str) -> None:
    package = read_package(package_path)
    core = [
        definition
        for definition in package["StructureDefinition"]
        if definition.get("derivation") != "constraint" and definition["kind"] != "logical"
    ]
    table = structures([definition for definition in core if definition["kind"] != "primitive-type"])
    terminology = {each["url"]: each for each in package["ValueSet"] + package["CodeSystem"]}
    bound = {row["value_set"] for rows in table.values() for row in rows.values() if "value_set" in row}
    tables = {
        "resources": [each["type"] for each in core if each["kind"] == "resource" and not each["abstract"]],
        "primitives": {
            each["type"]: extension(each["snapshot"]["element"][-1]["type"][0], "regex")
            for each in core
            if each["kind"] == "primitive-type"
        },
        "structures": table,
        "value_sets": {url: codes for url in sorted(bound) if (codes := expand(url, terminology))},
        "search": search_parameters(package["SearchParameter"], table),
    }
    OUTPUT.write_bytes(gzip.compress(json.dumps(tables, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
