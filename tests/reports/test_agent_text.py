"""Whatever an agent wrote stays text. The page's share of this is in test_page.py."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.reports.junit import junit
from opseval.reports.markdown import markdown
from opseval.reports.page import page as html_page
from opseval.reports.terminal import print_runs, print_trial
from opseval.reports.text import one_line
from tests.health.scoring.agents import then
from tests.reports.runs import MARKUP, TAME, UNRULY, gate, printed, rendered, suites, unruly

# A control character, or a CI runner's command. GitHub's may follow white space.
ACTS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^\s*::[\w-]+( .*)?::|##(vso)?\[", re.MULTILINE)
PIECES = [
    *"`|\\*_~<>[]()!#&@$:-+=.\"' \t\r\n\x00a1é",
    *("www.", "a.invalid", "http://", "&lt;", "<b>", "```", "<0.1"),
]


def shape(page):
    return [each.name for each in page.find_all() if each.name != "code"]


def everything(run, output):
    for trial in run.result.trials:
        print_trial(run, trial, output)
    print_runs(run.store.listed(), output)


def test_on_a_terminal():
    for text in (printed(unruly(), 1000), printed(unruly(), 1000, everything)):
        assert MARKUP in text and r"\x00\x1b[2J" in text
        assert not ACTS.search(text)


@pytest.mark.parametrize("command", ["::error::", "::ADD-MASK::", "::stop-commands::", "::notice file=a::"])
@pytest.mark.slow
def test_a_wrap_never_starts_a_line_with_a_runners_command(command):
    run = unruly(("x" + command) * 8)
    assert not any(ACTS.search(printed(run, width)) for width in range(60, 80))


def test_in_junit():
    notes = [note for suite in suites(unruly()) for case in suite for note in case.result]
    assert MARKUP in suites(unruly()).name and any(MARKUP in each.text for each in notes)
    assert not ACTS.search(junit(unruly()))


def test_in_markdown():
    page = rendered(unruly())
    assert shape(page) == shape(rendered(unruly(TAME)))
    assert MARKUP in page.select("p")[1].text and any(MARKUP in each.text for each in page.select("pre"))
    assert not ACTS.search(markdown(unruly()))


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_changes_the_shape_of_the_markdown(text):
    def saying(text):
        run = unruly(TAME)
        rule = run.result.rules[0].model_copy(update={"actual": text})
        return rendered(run.having(agent=text, notes=[text], rules=[rule], trials=(), failures=()))

    page = saying(text)
    assert shape(page) == shape(saying("tame"))
    assert page.select("td")[3].text == one_line(text, 100)


def test_every_report_shows_what_a_pass_did_not_judge_as_text():
    run = gate(then(lambda done: done.remark(UNRULY)), "approved", ["none"])
    assert run.result.verdict == "pass"
    assert "Task.note in 1 passed trial" in " ".join(run.result.notes)
    texts = [printed(run, 1000), printed(run, 1000, everything), rendered(run).text]
    texts += [case.system_out for suite in suites(run) for case in suite if case.system_out]
    assert [MARKUP in each and not ACTS.search(each) for each in texts] == [True] * 4
    assert "&lt;img src=x" in html_page(run).partition('id="not-judged"')[2]
