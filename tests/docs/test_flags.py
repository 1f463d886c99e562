"""Each opseval command in the docs has a real verb and real flags, even where it is not run."""

import re
import shlex

import pytest
import typer

from opseval.cli import app
from tests.docs.pages import ALL_PAGES, name_of
from tests.docs.reader import commands_in

VERBS = typer.main.get_group(app).commands


def commands_on(page):
    """Return the words after `opseval` of each command in a page's shell blocks and code spans."""
    text = page.read_text("utf-8")
    lines = re.findall(r"`(opseval [^`]+)`", text)
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        lines.extend(commands_in(block))
    return [shlex.split(line, comments=True)[1:] for line in lines if re.match(r"opseval [a-z]", line)]


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_verbs_and_flags_exist(page):
    for verb, *words in commands_on(page):
        assert verb in VERBS
        known = {flag for parameter in VERBS[verb].params for flag in parameter.opts} | {"--help"}
        used = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert used <= known, f"opseval {verb} has no {sorted(used - known)}"
