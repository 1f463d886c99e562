"""Checks FHIR JSON against the snapshots of the StructureDefinitions in an unpacked package.

It checks cardinality, slices, fixed and pattern values, the types of a choice, the profiles of types and of
a reference's target, an extension's context, and a guide's own invariants. A required binding is checked
if the package lists its systems. Profiles that the package lacks are known only by their resource type.
"""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import fhirpathpy
from fhirpathpy.models import models

CORE = "http://hl7.org/fhir/StructureDefinition/"


class Package:
    """The definitions and the examples of one implementation guide."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.manifest = json.loads((self.folder / "package.json").read_bytes())
        files = (*self.folder.glob("StructureDefinition-*.json"), *self.folder.glob("ValueSet-*.json"))
        self.by_url = {each["url"]: each for each in (json.loads(file.read_bytes()) for file in files)}

    def find(self, canonical):
        return self.by_url.get(canonical.partition("|")[0])

    def example(self, name):
        return json.loads((self.folder / "example" / f"{name}.json").read_bytes())

    def problems(self, resource, profile):
        """Returns a sentence for each way in which a resource breaks the profile of this name."""
        definition = self.find(f"{self.manifest['canonical']}/StructureDefinition/{profile}")
        check = _Check(self, [each for each in resource.get("entry", ()) if "resource" in each])
        return sorted(set(check.against(definition, resource, resource["resourceType"])))


@dataclass(frozen=True)
class _Check:
    package: Package
    entries: list  # of the Bundle in which references are resolved
    elements: dict = field(default_factory=dict)  # of the current profile, by id
    followed: tuple = ()  # the references that led here

    def against(self, definition, node, where):
        if definition["kind"] == "resource" and node.get("resourceType") != definition["type"]:
            return [f"{where}: is no {definition['type']}"]
        elements = {each["id"]: each for each in definition["snapshot"]["element"]}
        return list(replace(self, elements=elements).value(elements[definition["type"]], None, node, where))

    def value(self, element, kind, node, where):
        """Yields the problems of one value. `kind` is its type, if the element is a choice."""
        if not _has_set_value(element, node):
            yield f"{where}: lacks its fixed or pattern value"
        yield from self.invariants(element, node, where)
        yield from self.binding(element, node, where)
        types = [each for each in element.get("type", ()) if kind in (None, _title(each["code"]))]
        if kind and not types:
            yield f"{where}: may not be a {kind}"
        if not isinstance(node, dict):
            return
        yield from self.children(element["id"], node, where)
        for each in types:
            yield from self.one_of(each.get("profile", ()), node, where)
            if "reference" in node and "targetProfile" in each:
                yield from self.target(each["targetProfile"], node["reference"], where)

    def children(self, parent, node, where):
        child_id = re.compile(rf"{re.escape(parent)}\.([^.:]+)")
        children = {
            found[1]: each for key, each in self.elements.items() if (found := child_id.fullmatch(key))
        }
        known = {"resourceType"}
        for name, element in children.items():
            keys = _keys(node, name)
            known |= set(keys)
            values = [(kind, each) for key, kind in keys.items() for each in _listed(node[key])]
            yield from self.repeats(element, values, f"{where}.{name}")
            yield from self.slices(element, values, f"{where}.{name}")
        if children:
            yield from (f"{where}.{key}: is unknown" for key in node if key.lstrip("_") not in known)
            # The root of a data type's profile doesn't know in which element it stands.
            host = self.elements[parent] if "." in parent or "resourceType" in node else None
            for extension in node.get("extension", ()):
                yield from self.extension(extension, host, where)

    def repeats(self, element, values, where):
        if len(values) < element["min"] or len(values) > float(element["max"].replace("*", "inf")):
            yield f"{where}: has {len(values)}, and needs {element['min']}..{element['max']}"
        for kind, each in values:
            yield from self.value(element, kind, each, where)

    def slices(self, element, values, where):
        slice_id = re.compile(rf"{re.escape(element['id'])}:[^.:]+")
        discriminators = element.get("slicing", {}).get("discriminator", ())
        for each in (each for key, each in self.elements.items() if slice_id.fullmatch(key)):
            members = [
                value for value in values if all(self.fits(each, rule, *value) for rule in discriminators)
            ]
            yield from self.repeats(each, members, f"{where}:{each['sliceName']}")

    def fits(self, part, discriminator, kind, node):
        """Whether a value belongs to a slice."""
        path = discriminator["path"]
        if path.startswith("extension("):
            (fixed,) = (
                each
                for key, each in self.elements.items()
                if key.startswith(f"{part['id']}.extension:") and "fixedBoolean" in each
            )
            return fhirpathpy.evaluate(node, path.partition(".value")[0] + ".valueBoolean") == [
                fixed["fixedBoolean"]
            ]
        element = part if path == "$this" else self.elements.get(f"{part['id']}.{path}")
        found = node if path == "$this" else node.get(path)
        if discriminator["type"] == "type":
            return (kind or found["resourceType"]) in {_title(each["code"]) for each in element["type"]}
        if path == "url" and "profile" in part["type"][0]:
            return found == part["type"][0]["profile"][0].partition("|")[0]
        if any(key.startswith(("fixed", "pattern")) for key in element):
            return _has_set_value(element, found)
        # What is left is sliced by a list of X12's, which is not public. Its URL ends in the list's number.
        return found.get("system", "").split("/")[-1] == element["binding"]["valueSet"].split("/")[-1]

    def extension(self, node, host, where):
        if not node["url"].startswith(self.package.manifest["canonical"]):
            return
        where = f"{where}.extension({node['url'].split('/')[-1]})"
        definition = self.package.find(node["url"])
        if definition is None:
            yield f"{where}: is not defined"
            return
        contexts = {each["expression"] for each in definition["context"]}
        if host and not host["path"].endswith(".extension"):
            names = {host["path"], *(each["code"] for each in host.get("type", ()))}
            if contexts.isdisjoint(names):
                yield f"{where}: may not be on {host['path']}"
        yield from self.against(definition, node, where)

    def one_of(self, canonicals, node, where):
        """Returns nothing if a value meets one of the profiles, and else the fewest problems."""
        results = []
        for each in canonicals:
            if definition := self.package.find(each):
                results.append(self.against(definition, node, where))
            elif _is_of_type(each, node.get("resourceType", "")):
                results.append([])
            else:
                results.append([f"{where}: is no {each}"])
        return min(results, key=lambda each: (f"{where}: is no " in "".join(each), len(each)), default=[])

    def target(self, canonicals, reference, where):
        if not self.entries or reference in self.followed:
            return []
        for entry in self.entries:
            if f"/{entry.get('fullUrl')}".endswith(f"/{reference}"):
                deeper = replace(self, followed=(*self.followed, reference))
                return deeper.one_of(canonicals, entry["resource"], entry["resource"]["resourceType"])
        return []  # a profile doesn't say that a target must be in the Bundle

    def binding(self, element, node, where):
        binding = element.get("binding", {})
        value_set = self.package.find(binding.get("valueSet", ""))
        if binding.get("strength") != "required" or not value_set:
            return
        codings = node.get("coding", ()) if isinstance(node, dict) else [{"code": node}]
        if not any(_includes(rule, each) for rule in value_set["compose"]["include"] for each in codings):
            yield f"{where}: has no code from {value_set['id']}"

    def invariants(self, element, node, where):
        for each in element.get("constraint", ()):
            if each["severity"] != "error" or each.get("source", "").startswith(CORE):
                continue
            if each["key"] == "FullDateRule":  # the evaluator can't start from a bare string
                holds = len(node) == len("2026-03-02")
            else:
                holds = fhirpathpy.evaluate(node, each["expression"], {}, models["r4"]) != [False]
            if not holds:
                yield f"{where}: breaks {each['key']}"


def _keys(node, name):
    """Returns the keys that a node has for an element, each with its type if the element is a choice."""
    if not name.endswith("[x]"):
        return {name: None} if name in node else {}
    stem = name.removesuffix("[x]")
    return {key: key.removeprefix(stem) for key in node if re.match(rf"{stem}[A-Z]", key)}


def _listed(value):
    return value if isinstance(value, list) else [value]


def _title(word):
    return word[0].upper() + word[1:]


def _has_set_value(element, node):
    fixed = (node == value for key, value in element.items() if key.startswith("fixed"))
    patterns = (_contains(node, value) for key, value in element.items() if key.startswith("pattern"))
    return all(fixed) and all(patterns)


def _contains(node, pattern):
    if isinstance(pattern, dict):
        return isinstance(node, dict) and all(_contains(node.get(key), each) for key, each in pattern.items())
    if isinstance(pattern, list):
        return all(any(_contains(found, each) for found in node or ()) for each in pattern)
    return node == pattern


def _is_of_type(canonical, resource_type):
    name = canonical.partition("|")[0].split("/")[-1].lower()
    return name == "resource" or resource_type.lower() in name


def _includes(rule, coding):
    codes = [each["code"] for each in rule.get("concept", ())]
    is_of_system = "system" not in rule or coding.get("system", rule["system"]) == rule["system"]
    return is_of_system and (not codes or coding.get("code") in codes)
