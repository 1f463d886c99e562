"""FHIRPath, through fhirpathpy. Importing that takes a third of a second, so it waits until it is needed."""

import json
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, NoReturn

from opseval.core.errors import suggestion
from opseval.health.formats.fhir import definitions
from opseval.health.formats.fhir.resources import Json

MAX_CHARACTERS = 4000
OWN_FUNCTIONS = ("resolve",)
# All that a patch's path may call. With no union, none makes more values than the resource has.
LOCATING_FUNCTIONS = (
    *("where", "first", "last", "single", "tail", "skip", "take", "ofType", "as", "is", "extension"),
    *("exists", "empty", "not", "count", "startsWith", "endsWith", "contains", "lower", "upper"),
)
_ONE_AT_A_TIME = threading.Lock()  # fhirpathpy and its parser keep global state

# The steps from a resource to one of its values: an element's name, and its place if it is a list.
Location = tuple[tuple[str, int | None], ...]


def lint(expression: str, variables: Collection[str], functions: Collection[str] = ()) -> None:
    """Raises a ValueError for the mistakes that fhirpathpy passes over, or finds only on some data."""
    from fhirpathpy.engine.invocations import invocation_registry

    if len(expression) > MAX_CHARACTERS:
        raise ValueError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        with _ONE_AT_A_TIME:
            nodes = list(_nodes(_strict_tree(expression)))
    except RecursionError:
        raise ValueError(
            "nested too deeply" + ("" if functions else "; split it into several checks")
        ) from None
    for node in nodes:
        kind = type(node).__name__.removesuffix("Context")
        if kind == "ExternalConstant":
            _must_know("variable", node.getText().replace("`", ""), [f"%{each}" for each in variables])
        elif kind == "Functn":
            name = node.getChild(0).getText()
            _must_know("function", name, functions or [*invocation_registry, *OWN_FUNCTIONS])
            argument = node.getText().removeprefix(name)
            if name in ("ofType", "is", "as") and (found := re.fullmatch(r"\((\w+)\)", argument)):
                _must_know("type", found[1], _types())
        elif kind == "MemberInvocation" and "%report" not in expression:  # an answer's keys are the agent's
            _must_know("element", node.getText().strip("`"), _members())


def exact(value: Any) -> Any:
    """Returns JSON with Decimals for floats, as `evaluate` needs it: no float equals the literal 4.2."""
    return json.loads(json.dumps(value), parse_float=Decimal)


def evaluate(
    expression: str,
    root: Any,
    variables: Mapping[str, Any],
    find: Callable[[str], Json | None],
    now: datetime,
) -> list[Any]:
    """Returns an expression's values. `resolve()` asks `find`, and `now()` and `today()` read `now`."""
    from fhirpathpy import apply_parsed_path
    from fhirpathpy.engine.nodes import FP_DateTime, ResourceNode
    from fhirpathpy.models import models

    from opseval.health.formats.fhir.path_functions import FUNCTIONS

    class Resource(ResourceNode):
        """A resource that fhirpathpy knows the type of."""

        def __getitem__(self, key: str) -> Any:
            """Returns an element. A step such as `Task.status` asks for this."""
            return self.data[key]

    def typed(value: Any) -> Any:
        """Wraps each resource. As a dict it is of no type, and `ofType` silently passes it over."""
        if isinstance(value, list):
            return list(map(typed, value))
        is_resource = isinstance(value, dict) and "resourceType" in value
        return Resource(value, None) if is_resource else value  # type: ignore[no-untyped-call]

    def resolve(links: list[Any]) -> Any:
        references = (each.get("reference") if isinstance(each, Mapping) else each for each in links)
        return typed([found for each in references if isinstance(each, str) and (found := find(each))])

    variables = {name: typed(each) for name, each in variables.items()}
    functions = FUNCTIONS | {
        "resolve": {"fn": resolve},
        "now": {"fn": lambda _: FP_DateTime(now.isoformat())},
        "today": {"fn": lambda _: FP_DateTime(now.date().isoformat())},
    }
    with _ONE_AT_A_TIME:
        options = {"userInvocationTable": functions}
        return list(apply_parsed_path(typed(root), _parsed(expression), variables, models["r4"], options))


def locations(expression: str, resource: Json) -> list[Location]:
    """Returns where in a resource an expression's values are. Raises a ValueError for a bad expression."""
    from fhirpathpy import apply_parsed_path
    from fhirpathpy.models import models

    expression = re.sub(
        r"(?<=\btext\.)div\b", "`div`", expression
    )  # a keyword, which HL7's own cases leave bare
    if re.search(r"[|%]", re.sub(r"'[^']*'", "", expression)):
        raise ValueError("its path may have no union and no variable")
    lint(expression, (), LOCATING_FUNCTIONS)
    # fhirpathpy's extension() forgets where its values were.
    plain = re.sub(r"\bextension\(\s*('[^']*')\s*\)", r"extension.where(url = \1)", expression)
    try:
        with _ONE_AT_A_TIME:
            nodes = apply_parsed_path(
                exact(resource), _parsed(plain), {}, models["r4"], {"returnRawData": True}
            )
    except Exception:  # fhirpathpy raises nothing narrower
        raise ValueError("its path can't be evaluated on this resource") from None
    found = []
    for node in nodes:
        is_whole_resource = getattr(node, "path", None) == resource["resourceType"]
        written = getattr(node, "propName", None)
        if not written and not is_whole_resource:
            raise ValueError("its path must lead to elements of the resource")
        steps = re.findall(r"\.(\w+)(?:\[(\d+)\])?", written or "")
        found.append(tuple((name, int(index) if index else None) for name, index in steps))
    return list(dict.fromkeys(found))


@lru_cache(maxsize=2000)
def _parsed(expression: str) -> Any:
    from fhirpathpy.parser import parse

    return parse(expression)


def _strict_tree(expression: str) -> Any:
    """Returns the parse tree. Unlike fhirpathpy's parser, it raises a ValueError for bad syntax."""
    from antlr4 import CommonTokenStream, InputStream, Token
    from antlr4.error.ErrorListener import ErrorListener
    from fhirpathpy.parser.generated.FHIRPathLexer import FHIRPathLexer
    from fhirpathpy.parser.generated.FHIRPathParser import FHIRPathParser

    def refuse(line: int, column: int) -> NoReturn:
        rest = expression.split("\n")[line - 1][column : column + 30]
        hint = "; a string takes single quotes" if rest.startswith(tuple('"\u2018\u201c')) else ""
        raise ValueError(
            f"can't read the FHIRPath from {rest!r}{hint}" if rest else "the FHIRPath ends too soon"
        )

    listener = ErrorListener()
    listener.syntaxError = lambda _, __, line, column, *___: refuse(line, column)
    lexer = FHIRPathLexer(InputStream(expression))
    parser = FHIRPathParser(CommonTokenStream(lexer))
    for each in (lexer, parser):
        each.removeErrorListeners()
        each.addErrorListener(listener)
    tree = parser.expression()
    last = parser.getCurrentToken()
    if last.type != Token.EOF:
        refuse(last.line, last.column)
    return tree


def _nodes(tree: Any) -> Iterator[Any]:
    yield tree
    for child in getattr(tree, "children", None) or ():
        yield from _nodes(child)


def _must_know(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ValueError(f"unknown {kind} {name!r}; {suggestion(name, known)}")


@cache
def _members() -> list[str]:
    return sorted({*definitions.element_names(), *_types(), "resourceType", "FHIR", "System"})


def _types() -> list[str]:
    from fhirpathpy.models import models

    system = ("Boolean", "String", "Integer", "Decimal", "Date", "DateTime", "Time")
    return sorted({*definitions.resource_types(), *models["r4"]["type2Parent"], "Resource", *system})
