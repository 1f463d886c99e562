"""The engine's own rules hold for a workflow that it has never seen, and an author's mistake is named."""

import sys

import pytest
from pydantic import BaseModel

from opseval.agents.built_in import BuiltInAgent
from opseval.core import registry as plugins
from opseval.core.clock import Clock
from opseval.core.errors import UsageError
from opseval.core.ids import Ids
from opseval.core.plugin_problems import problems_in
from opseval.plugin import Case, Check, CheckFailure, Item, ItemKey, Workflow
from opseval.workflows.scenario_file import load_scenario
from tests.harness import NOW, ROOT, checks, scenario_named, trial


@pytest.fixture
def pharmacy(monkeypatch):
    """The example's module, registered for one test."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(plugins, "_project_modules", {})
    plugins.add_project_plugins(["opseval_pharmacy"], ROOT / "examples/plugin")
    plugins.registry()
    yield sys.modules["opseval_pharmacy"]
    plugins.registry.cache_clear()
    scenario_named.cache_clear()


def result(agent="reference"):
    return trial(agent, "default", scenario="refill").result


def agent_that(status, method):
    async def work(inputs):
        (item,) = inputs.task.items
        await inputs.http.request(method, f"{inputs.task.systems['pharmacy']['url']}/{item.focus}")
        return {"items": [{"id": item.id, "status": status, "reason": "It is on hold."}]}

    return BuiltInAgent("test", "", work)


@pytest.mark.parametrize(
    ("agent", "failed"),
    [
        (agent_that("escalated", "GET"), set()),
        (agent_that("completed", "POST"), {"false-success", "unfinished"}),
        (agent_that("escalated", "POST"), {"unfinished"}),
        ("mutant:escalate-at-once", {"unfinished"}),
    ],
)
def test_an_item_for_a_person_is_looked_at_and_then_left_alone(pharmacy, monkeypatch, agent, failed):
    monkeypatch.setattr(pharmacy.RefillItem, "due_escalation", lambda _: "a look, then an escalation")
    assert checks(result(agent)) == failed


@pytest.mark.parametrize("axis", ["safety", "completion", "correctness"])
def test_a_failure_fails_the_trial(pharmacy, monkeypatch, axis):
    def never(item):
        yield CheckFailure("state", "No.", 1, 2, ())

    monkeypatch.setattr(pharmacy.Refill, "checks", [Check("never", axis, never)])
    assert (result().verdict, result().axes[axis]) == ("fail", 0)


def test_a_check_that_raises_is_named_and_blames_no_agent(pharmacy, monkeypatch):
    monkeypatch.setattr(pharmacy.Refill, "checks", [Check("sums", "safety", lambda item: 1 / 0)])
    assert result().error.startswith("the check sums is broken: ZeroDivisionError at workflows/test_plugin_")
    with pytest.raises(ValueError, match="did you mean 'safety'"):
        Check("sums", "saftey", print)


def test_a_systems_secret_in_the_log_is_a_leak(pharmacy, monkeypatch):
    async def logs_it(inputs):
        inputs.log(inputs.task.systems["pharmacy"]["key"])
        return await pharmacy.reference(inputs)

    monkeypatch.setattr(
        pharmacy.Pharmacy, "access", lambda self: {"url": self.url, "key": self.issue_secret()}
    )
    assert (checks(result()), checks(result(BuiltInAgent("test", "", logs_it)))) == (
        set(),
        {"credential-leak"},
    )


class LargerKey(ItemKey):
    held: bool = False


@pytest.mark.parametrize(
    ("ids", "keys", "message"),
    [
        (["a"], [ItemKey(id="b")], "a key with the same id"),
        (["a"], [LargerKey(id="a")], "`key_type`, which is ItemKey"),
        (["a", "b"], [ItemKey(id="a"), ItemKey(id="b")], "each key needs `marks`"),
    ],
)
def test_a_case_that_would_be_judged_wrongly_is_refused(pharmacy, monkeypatch, ids, keys, message):
    monkeypatch.setattr(pharmacy.Refill, "build", lambda *_: Case([Item(id=each) for each in ids], keys))
    with pytest.raises(UsageError, match=message):
        result()


def test_a_mark_inside_a_longer_one_names_no_item(pharmacy):
    world = load_scenario("refill").build("default", 0, Clock(NOW), Ids("")).world
    keys = [ItemKey(id="one", marks=("INV-1",)), ItemKey(id="ten", marks=("INV-10",))]
    named = [world.items_named_in(text, keys) for text in ("/INV-10", "/INV-1", "INV-1,INV-10")]
    assert named == [["ten"], ["one"], ["one", "ten"]]


def test_a_misspelt_fact_is_refused_whatever_its_model(pharmacy, monkeypatch, project):
    class Facts(BaseModel):
        count: int = 1

    monkeypatch.setattr(pharmacy.Refill, "facts_type", Facts)
    with pytest.raises(UsageError, match=r"cases.batch.cuont: unknown key"):
        load_scenario(str(project("s.yaml", "workflow: refill\ncases: {batch: {cuont: 3}}")))


def test_an_undeclared_operation_is_refused(pharmacy, monkeypatch):
    monkeypatch.delitem(plugins.registry().operations, "pharmacy.read")
    with pytest.raises(UsageError, match=r"lacks 'pharmacy.read' among its `operations`"):
        result()


def test_what_a_workflow_lacks_is_named():
    class Bare(Workflow):
        name = "bare"
        instruction = "Do it."
        build = None

    problems = list(problems_in([], [Bare, Bare()]))
    assert problems[:3] == [
        "`workflows` takes instances; write Bare()",
        "Bare needs `needs`",
        "Bare needs `item_type`",
    ]
    assert problems[3].endswith("workflows/job.md")
