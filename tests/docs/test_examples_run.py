"""Each page's commands and code do what the page says."""

from contextlib import suppress
from unittest import SkipTest

import pytest
from sybil import Sybil
from sybil.parsers.markdown import CodeBlockParser, SkipParser

from tests.docs.pages import USER_PAGES, name_of
from tests.docs.reader import Reader, first_missing_line

ACTIONS = {
    "diff": Reader.apply_diff,
    "json": Reader.compare_json,
    "python": Reader.use_python,
    "sh": Reader.run_commands,
    "text": Reader.compare_text,
    "toml": Reader.save_settings,
    "yaml": Reader.save_settings,
}


def follow(page, scratch):
    """Act on a page's blocks in order. They are one test, since each builds on those before it."""
    reader = Reader(scratch)

    def parser(language, action):
        return CodeBlockParser(language, lambda example: action(reader, str(example.parsed)))

    parsers = [parser(language, action) for language, action in ACTIONS.items()]
    for example in Sybil([SkipParser(), *parsers]).parse(page).examples():
        try:
            with suppress(SkipTest):
                example.evaluate()
        except AssertionError as error:
            raise AssertionError(f"{page}:{example.line}: {error}") from None


@pytest.mark.slow
@pytest.mark.parametrize("page", USER_PAGES, ids=name_of)
def test_a_reader_can_follow_the_page(page, tmp_path):
    follow(page, tmp_path)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("```sh\nfalse\n```", "exited with 1"),
        ("```sh\ntrue   # exits 1\n```", "exited with 0"),
        ("```sh\necho FAIL\n```\n```text\nPASS\n```", "'PASS' is not in its place"),
        ('```sh\necho {}\n```\n```json\n{"run": 1}\n```', "has no .'run'"),
        ("```python\n# my_agent.py, in part\nnever written\n```", "the file has changed"),
        ('<!-- skip: next "why" -->\n```sh\nexit 2\n```\n```sh\nfalse\n```', "exited with 1"),
    ],
)
def test_a_stale_page_fails(text, problem, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text + "\n")
    with pytest.raises(AssertionError, match=problem):
        follow(page, tmp_path)


def test_ids_and_times_may_differ_but_scores_and_order_may_not():
    output = "#1  0.5s  RQ-123\nscore  1.00"
    assert first_missing_line("#1 12.7s RQ-987\n…\nscore 1.00", output) is None
    assert first_missing_line("score 0.00", output) == "score 0.00"
    assert first_missing_line("score 1.00\n#1 0.5s RQ-123", output) == "#1 0.5s RQ-123"
