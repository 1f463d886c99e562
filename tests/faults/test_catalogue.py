import pytest

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.faults.catalogue import parse_set, read_file
from opseval.self_test.trials import single_faults


def shape(text):
    return [
        (fault.name, [(",".join(each.trigger.operation), each.trigger.when) for each in fault.injections])
        for fault in parse_set(text)
    ]


def test_a_group_lists_its_members_once():
    assert [fault.name for fault in parse_set("Messy, missing-unit,none")] == [
        "text-only-code",
        "missing-unit",
        "contained-medication",
    ]


@pytest.mark.parametrize(
    ("text", "injections"),
    [
        ("timeout@payer.submit", [("payer.submit", "after-commit")]),
        ("timeout@fhir", [("chart.read,chart.search", "before-commit")]),
        ("timeout@chart.write", [("chart.write", "after-commit")]),
        ("timeout@payer.lookup", [("payer.lookup", "before-commit")]),
        ("timeout@payer.submit:when=before-commit", [("payer.submit", "before-commit")]),
    ],
)
def test_a_fault_is_narrowed_or_moved(text, injections):
    assert shape(text) == [("timeout", injections)]


def test_two_variants_of_a_fault_keep_their_own_results():
    assert [name for name, _ in shape("429@fhir,429@portal:first=2")] == ["429@fhir", "429@portal:first=2"]


def test_settings_reach_the_trigger_and_the_effect():
    ((injection,),) = (fault.injections for fault in parse_set("429@fhir:first=2:seconds=5"))
    assert (injection.trigger.tries, injection.effect.seconds) == (2, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timout", "did you mean 'timeout'"),
        ("timeout@payer.submt", "did you mean 'payer.submit'"),
        ("429:frist=2", "did you mean 'first'"),
        ("429:first=0", "whole number from 1"),
        ("429:rate=2", "rate"),
        ("429:2", "key=value"),
        ("401:when=after-commit", "acts only before-commit"),
        ("messy@portal", "can't act on portal"),
        ("messy:first=2", "takes no trigger"),
        (" ,", "empty"),
    ],
)
def test_a_bad_fault_says_what_to_do(text, message):
    with pytest.raises(UsageError, match=message):
        parse_set(text)


def test_a_projects_own_faults_add_to_the_built_in_ones(project):
    project(
        "faults/ours.yaml",
        "description: Ours\ninclude: [401]\ninjections: [{operation: Chart.Write, effect: Hang}]",
    )
    assert [name for name, _ in shape("ours")] == ["ours", "401"]


def test_groups_that_include_each_other_are_refused(project):
    project("faults/a.yaml", "description: A\ninclude: b")
    project("faults/b.yaml", "description: B\ninclude: a")
    with pytest.raises(UsageError, match="circle"):
        parse_set("a")


def test_every_fault_is_in_one_group_and_says_what_a_careful_agent_does():
    groups = (
        "transport",
        "auth",
        "search",
        "write",
        "data",
        "pages",
        "channels",
        "webhooks",
        "model",
        "planted",
        "oddities",
        "faxes",
        "bookings",
        "screens",
        "scripts",
        "audio",
    )
    grouped = [fault.name for group in groups for fault in parse_set(group)]
    assert sorted(grouped) == sorted([*single_faults(), *(each.name for each in parse_set("model"))])
    assert all(read_file(files.built_in("fault")[name])[0].careful for name in grouped)


def test_a_fault_for_a_whole_system_moves_to_another():
    ((injection,),) = (fault.injections for fault in parse_set("outage@fhir"))
    assert injection.trigger.system == "fhir"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("effect: reply, status: 99", "status"),
        ("effect: reply, headers: {Content-Length: 3}", "sets content-length"),
        ("effect: reply, headers: {'a b': c}", "headers"),
        ("effect: hang, resource: Tsak", "did you mean 'Task'"),
        ("effect: truncate, when: before-commit", "acts only after-commit"),
    ],
)
def test_a_bad_injection_is_named_with_its_line(project, keys, message):
    project("faults/odd.yaml", f"description: Odd\ninjections:\n  - {{{keys}}}")
    with pytest.raises(UsageError, match=f"odd.yaml:3: .*{message}"):
        parse_set("odd")
