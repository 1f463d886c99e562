"""Runs to report on, each made once, and ways to read a report."""

import io
from functools import cache

import cmarkgfm
import httpx
from bs4 import BeautifulSoup
from junitparser import JUnitXml

from opseval.agents.base import Agent, AgentEnd
from opseval.core.scoreboard import GateRules
from opseval.core.task import ItemReport, Report
from opseval.engine.plan import plan_trials
from opseval.reports.junit import junit
from opseval.reports.markdown import markdown
from opseval.reports.terminal import print_run
from opseval.reports.text import console
from opseval.runs.run import RunRequest
from tests.harness import execute, scenario_named

# Short enough that no report cuts it.
MARKUP = "</script><img src=x onerror=alert(1)> [a](//a.invalid) www.a.invalid ``` | \\| **b** [red]c ]]> @d"
CONTROLS = "\x00\x1b[2J\x1b]0;t\x07\x9b\u202e\r\n::error::e\n##[error]f\n# g"
UNRULY = f"{MARKUP} {CONTROLS}"
TAME = "T-1234567"


def gate(agent, cases="approved,denied", faults=("none", "502"), seeds=1, standard=None, **more):
    trials = plan_trials(scenario_named("prior-auth"), cases, faults, 0, seeds)
    return execute(RunRequest("gate", "small", trials, standard=standard or GateRules()), agent, **more)


@cache
def passed():
    return gate("reference")


@cache
def failed():
    """`naive` passes the two clean trials, and submits twice after each 502."""
    return gate("naive", baseline=passed())


class Unruly(Agent):
    """Writes `text` wherever it can. Its trials end in a false report, a crash and an error, in turn."""

    is_built_in = has_log = True
    can_restart = False

    def __init__(self, text):
        self.name = self.text = text
        self.trials = 0

    async def run(self, context):
        self.trials += 1
        turn, text = self.trials, self.text
        context.log(f"{text}\n")
        async with httpx.AsyncClient(transport=context.transport) as client:
            url = context.task.systems["fhir"]["url"]
            await client.post(f"{url}/Task", params={"q": text}, content=text, headers={"x-note": MARKUP})
        if turn == 2:
            return AgentEnd(crash=text)
        said = (
            {"status": "completed", "reference": text}
            if turn == 1
            else {"status": "failed", "blocked_by": "model"}
        )
        return AgentEnd(
            Report(items=[ItemReport(id="item-1", reason=text, **said)]), None, text if turn > 2 else None
        )


@cache
def unruly(text=UNRULY):
    return gate(Unruly(text), "approved", ["none"], seeds=3, at_once=1, labels={text: text})


def printed(run, width=120, draw=print_run):
    output = console()
    output.file, output.width = io.StringIO(), width
    draw(run, output)
    return output.file.getvalue()


def suites(run):
    return JUnitXml.fromstring(junit(run).encode())


def rendered(run):
    """With raw HTML let through, so that only opseval's own escaping is on trial."""
    html = cmarkgfm.github_flavored_markdown_to_html(markdown(run), cmarkgfm.Options.CMARK_OPT_UNSAFE)
    return BeautifulSoup(html, "html.parser")


def replays(run):
    return [each.replay for each in run.result.trials if each.verdict != "pass"]
