"""Writes a draft as YAML, with a comment at each guess."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from opseval.health.importing.draft import Draft
from opseval.health.importing.messages import Guess

MARK = "confirm"
HEADING = """\
# A draft. Check each line that is marked `{mark}`, since its operation, name or words are a guess.
# A route with no `operation` gives its fixed reply.
# "example", "0" and false stand in for values of unknown meaning.
# The task's URL for this system takes the place of {base_url}.
"""


def as_yaml(draft: Draft, description: str, base_url: str) -> str:
    content = {"description": description} | {key: each for key, each in draft.content.items() if each}
    document = _commented(content)
    for key, doubt in draft.doubts.items():
        document["routes"].yaml_add_eol_comment(" ".join(doubt.split()), key, column=0)
    yaml = YAML(pure=True)
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1000
    text = io.StringIO()
    yaml.dump(document, text)
    return (
        HEADING.format(mark=MARK, base_url=" ".join(base_url.split()) or "the API's base URL")
        + text.getvalue()
    )


def _commented(content: Any) -> Any:
    if isinstance(content, Guess):
        content = content.text
    if isinstance(content, str):
        return DoubleQuotedScalarString(content) if "{" in content else content
    if not isinstance(content, dict | list):
        return content
    members = dict(content.items() if isinstance(content, dict) else enumerate(content))
    written = {
        key: _words(each) if key == "words" and _is_words(content) else _commented(each)
        for key, each in members.items()
    }
    node = CommentedMap(written) if isinstance(content, dict) else CommentedSeq(written.values())
    for key, each in members.items():
        if isinstance(each, Guess):
            node.yaml_add_eol_comment(MARK, key, column=0)
    return node


def _is_words(content: Any) -> bool:
    """Whether the `words` of this content are the file's own key, and no part of an example."""
    return "operation" in content or "body" in content


def _words(words: dict[str, dict[str, list[Any]]]) -> CommentedMap:
    """Returns the words with one line for each name."""
    node = CommentedMap()
    for name, by_value in words.items():
        node[name] = CommentedMap(
            {value: each[0] if len(each) == 1 else each for value, each in by_value.items()}
        )
        node[name].fa.set_flow_style()
        node.yaml_add_eol_comment(MARK, name, column=0)
    return node
