"""Reads YAML as its author meant it, and says on which lines a value stands."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from opseval.core.errors import UsageError
from opseval.core.spelt_numbers import as_spelt
from opseval.core.stray_characters import is_invisible, not_utf8, stray_character_hint

MAX_DEPTH = 32
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
TAG = "tag:yaml.org,2002:"
LINE_END = re.compile(r"\r\n|[\r\n]")
QUOTE_IT = "put the value in quotes"
# The parser's words for a mistake, and the user's.
PLAIN_PROBLEMS = {
    r"mapping values are not allowed": f"a colon is out of place; line up the keys, or {QUOTE_IT}",
    r"could not find expected ':'": "expected `key: value`, with a space after the colon",
    r"found character '\\t'": "indent with spaces, not tabs",
    r"found character '`'": f"remove the lines of the Markdown fence, or {QUOTE_IT}",
    r"found character '(.)'": rf"a value can't start with \1; {QUOTE_IT}",
    r"expected <block end>": "this line doesn't fit those above; line it up, or quote the whole value",
    r"expected ',' or '([\]}])'": rf"a comma or \1 is missing here or above; add it, or {QUOTE_IT}",
    r"found unexpected (?:end of stream|document separator)": "a quote that opens here is never closed",
    r"found unknown escape character|expected escape sequence": "in double quotes, write a backslash twice",
    r"found undefined alias": f"a value that starts with * needs an anchor; {QUOTE_IT}",
    r"could not determine a constructor": f"a value can't start with !; {QUOTE_IT}",
    r"found unhashable key": f"a value that starts with {{ is read as keys; {QUOTE_IT}",
    r"but found another document": "a second document starts here; remove the ---",
}
# For these, the parser gives up well after the line that has the mistake.
FOUND_LATE = ("could not find expected ':'", "found unexpected ")


@dataclass(frozen=True)
class Position:
    """Where a file has a value, or the nearest value that holds it."""

    depth: int  # how many steps of the place the file has
    line: int
    hint: str = ""  # about a character there that can't be seen


class _Constructor(SafeConstructor):
    """Builds JSON's kinds of value. A date stays text, and a number keeps its spelling."""

    def construct_number(self, node: ScalarNode) -> float | str:
        is_whole = node.tag == f"{TAG}int"
        try:
            number = self.construct_yaml_int(node) if is_whole else self.construct_yaml_float(node)
        except (ValueError, IndexError):  # such as a lone _, or thousands of digits
            return str(node.value)
        return as_spelt(number, node.value)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, MappingNode):
            for key, _ in node.value:
                if _is_plain(key) and key.value and is_invisible(key.value[0]):
                    raise ConstructorError(problem="a key starts invisibly", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)

    def check_mapping_key(self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any) -> bool:
        if key in mapping:
            raise ConstructorError(problem=f"the key {key} is repeated", problem_mark=key_node.start_mark)
        return True


for _name in ("int", "float"):
    _Constructor.add_constructor(TAG + _name, _Constructor.construct_number)
for _name in ("timestamp", "value"):
    _Constructor.add_constructor(TAG + _name, _Constructor.construct_yaml_str)


def load(path: Path, content: bytes) -> Any:
    """Returns the data in a file's content. Raises a UsageError that names the line of a mistake."""
    text = _decoded(path, content)
    try:
        return _yaml().load(text)
    except MaxDepthExceededError as error:
        raise UsageError(f"{path}:{error.problem_mark.line + 1}: {TOO_DEEP}") from None
    except MarkedYAMLError as error:
        raise _syntax_error(path, LINE_END.split(text.rstrip()), error) from None
    except ReaderError as error:
        line = len(LINE_END.split(text[: error.position]))
        hint = stray_character_hint(LINE_END.split(text), line, line)
        raise UsageError(f"{path}:{line}: YAML doesn't allow a character here{hint}") from None
    except (ValueError, TypeError, KeyError, AssertionError) as error:  # from a tag, as in `!!bool maybe`
        line = len(LINE_END.split(text[: max(0, text.find("!!"))]))
        raise UsageError(f"{path}:{line}: not readable as YAML: {error}") from None


def locate(path: Path, content: bytes, at: tuple[str | int, ...], word: str = "") -> Position:
    """Returns where a file, which is known to load, has a place. A `word` within it narrows the line."""
    text = _decoded(path, content)
    node = _yaml().compose(text)
    depth = 0
    line = 1
    for step in at:
        children = _children(node)
        if str(step) not in children:
            break
        marked, node = children[str(step)]
        depth += 1
        line = marked.start_mark.line + 1
    named = (each for each in _scalars(node) if word.lower() in re.split(r"\s*[,:@]\s*", each.value.lower()))
    if word and depth and (found := next(named, None)):
        node = found
        line = found.start_mark.line + 1
    is_one_value = isinstance(node, ScalarNode) or node.flow_style
    last_line = node.end_mark.line + 1 if depth and is_one_value else line
    return Position(depth, line, stray_character_hint(LINE_END.split(text), line, last_line))


def _children(node: Node) -> dict[str, tuple[Node, Node]]:
    """Returns the node that marks each child, and the child itself, by key or by index."""
    if isinstance(node, MappingNode):
        return {key.value: (key, value) for key, value in node.value if isinstance(key.value, str)}
    if isinstance(node, SequenceNode):
        return {str(index): (value, value) for index, value in enumerate(node.value)}
    return {}


def _scalars(node: Node) -> Iterator[ScalarNode]:
    """Yields each key and each single value within a node."""
    if isinstance(node, ScalarNode):
        yield node
    for marked, child in _children(node).values():
        if isinstance(node, MappingNode):
            yield from _scalars(marked)
        yield from _scalars(child)


def _is_plain(node: Node) -> bool:
    """Whether it is one value, with no quotes."""
    return isinstance(node, ScalarNode) and not node.style


def _decoded(path: Path, content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise not_utf8(path, error) from None


def _syntax_error(path: Path, lines: list[str], error: MarkedYAMLError) -> UsageError:
    problem = str(error.problem)
    mark = error.context_mark if problem.startswith(FOUND_LATE) and error.context_mark else error.problem_mark
    line = min(mark.line + 1, len(lines))
    for pattern, plain in PLAIN_PROBLEMS.items():
        if found := re.match(pattern, problem):
            problem = found.expand(plain)
            break
    hint = stray_character_hint(lines, line, line) or stray_character_hint(lines, line - 1, line)
    return UsageError(f"{path}:{line}: {problem}{hint}")


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    yaml.max_depth = MAX_DEPTH
    return yaml
