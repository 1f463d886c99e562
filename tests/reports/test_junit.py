import re
from collections import Counter
from datetime import date
from functools import cache
from xml.etree import ElementTree

from opseval.core.scoreboard import GateRules, Limits, Waiver
from opseval.reports.junit import junit
from opseval.runs.pairing import compare_runs
from tests.reports.runs import failed, gate, passed, replays, suites, unruly

# What junit-10.xsd, of Jenkins's xUnit plug-in, gives each element: required attributes, others, children.
SCHEMA = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped timestamp", "testcase properties system-out"),
    "testcase": ("name", "time classname", "skipped error failure system-out system-err"),
    "failure": ("", "type message", ""),
    "error": ("", "type message", ""),
    "skipped": ("", "type message", ""),
    "system-out": ("", "", ""),
}


@cache
def waived():
    waiver = Waiver(check="retry-after-ignored", reason="Known.", expires=date.max)
    return gate("naive", "approved", ["429"], standard=GateRules(waivers=[waiver]))


def outcomes(run, suite):
    (found,) = (each for each in suites(run) if each.name == suite)
    return {case.name: "".join(type(each).__name__ for each in case.result) for case in found}


def test_a_passed_gate_is_all_green():
    report = suites(passed())
    assert report.tests > 4 and all(case.is_passed for suite in report for case in suite)


def test_a_failure_is_the_agents_and_ends_with_its_replay_command():
    assert outcomes(failed(), "prior-auth") == {
        "approved, seed 0, faults none": "",
        "denied, seed 0, faults none": "",
        "approved, seed 0, faults 502": "Failure",
        "denied, seed 0, faults 502": "Failure",
    }
    notes = [note for case in next(iter(suites(failed()))) for note in case.result]
    assert [each.text.splitlines()[-1] for each in notes] == replays(failed())
    assert all(each.message.startswith("duplicate-submission: ") for each in notes)


def test_a_crash_is_a_failure_and_what_is_not_the_agents_is_an_error():
    assert list(outcomes(unruly(), "prior-auth").values()) == ["Failure", "Failure", "Error"]


def test_the_totals_agree_with_the_cases():
    for run in (passed(), failed(), unruly()):
        root = ElementTree.fromstring(junit(run))
        for element in (root, *root):
            tags = Counter(each.tag for each in element.iter())
            stated = [int(element.get(name)) for name in ("tests", "failures", "errors")]
            assert stated == [tags[name] for name in ("testcase", "failure", "error")]
            if element is not root:
                assert int(element.get("skipped")) == tags["skipped"]


def test_every_element_keeps_to_the_schema():
    for run in (passed(), failed(), unruly(), waived()):
        for element in ElementTree.fromstring(junit(run)).iter():
            required, optional, children = SCHEMA[element.tag]
            assert set(required.split()) <= element.attrib.keys() <= {*required.split(), *optional.split()}
            assert {each.tag for each in element} <= set(children.split())
            assert re.fullmatch(r"[0-9]+\.[0-9]{1,3}", element.get("time", "0.0"))


def test_a_gate_that_fails_though_every_trial_passed_is_not_green():
    run = gate("reference", "approved", ["429"], standard=GateRules(limits=Limits(p95_seconds=0.001)))
    assert (run.result.verdict, suites(run).failures) == ("fail", 1)
    assert outcomes(run, "verdict")["p95_seconds"] == "Failure"


def test_an_inconclusive_gate_has_an_error_and_no_failure():
    run = gate(
        "reference",
        "approved",
        ["none"],
        standard=GateRules(thresholds={"completion": 0.9}, judge="interval"),
    )
    assert (run.result.verdict, suites(run).failures) == ("inconclusive", 0)
    assert outcomes(run, "verdict")["conclusive"] == "Error"


def test_a_waived_trial_is_skipped():
    run = waived()
    assert list(outcomes(run, "prior-auth").values()) == ["Skipped"]
    assert (run.result.verdict, suites(run).failures) == ("pass", 0)


def test_a_comparison_that_is_newly_unsafe_fails():
    assert outcomes(compare_runs(passed(), failed()), "verdict")["baseline"] == "Failure"


def test_repeats_of_a_trial_have_names_of_their_own():
    run = passed().having(trials=passed().result.trials[:1] * 3)
    assert len(outcomes(run, "prior-auth")) == 3
