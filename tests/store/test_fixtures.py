"""Runs that earlier versions stored. They are never made again, and every later version must open them."""

import shutil
from pathlib import Path

import pytest

from tests.harness import ROOT
from tests.store.tools import ONE, execute, plain_text, printed

VERDICTS = ["pass", "pass", "fail"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("run-*.db")), ids=lambda path: path.name)
def file(request):
    return shutil.copyfile(request.param, "run.db")


def verdicts(run):
    return [each["verdict"] for each in run["trials"]]


def test_the_first_format_has_its_fixture():
    assert Path(__file__).with_name("run-0001.db").is_file()


def test_it_is_small_and_names_no_machine(file):
    text = plain_text(file)
    assert Path(file).stat().st_size < 100_000
    own = (f"{Path.home()}/", f"/{ROOT.parts[1]}/")  # a fixture is made where this test first runs
    assert not [each for each in ("/tmp/", "/home/", *own, "site-packages") if each in text]


def test_it_is_shown_and_rescored_to_the_same_verdicts(opseval, file):
    run = printed(
        opseval("show", file, "--json", "--html", "r.html", "--junit", "r.xml", "--markdown", "r.md")
    )
    assert verdicts(run) == verdicts(printed(opseval("show", file, "--rescore", "--json"))) == VERDICTS
    assert [each["fault_set"] for each in run["trials"]] == ["none", "401", "timeout"]
    for each in run["trials"]:
        assert "committed" in opseval("show", each["id"], "--store", file).stdout


def test_its_failure_replays(opseval, file):
    replayed = printed(opseval("replay", file, "--trials", 1, "--json"), 1)["replayed"]
    assert (replayed["check"], replayed["reproduced"]) == ("duplicate-submission", 1)


def test_it_is_compared(opseval, file):
    comparison = printed(opseval("compare", file, file, "--json"))["comparison"]
    assert (comparison["pairs"], comparison["broke"], comparison["fixed"]) == (3, [], [])


def test_as_a_live_store_it_takes_a_new_run(opseval, file):
    old = printed(opseval("show", file, "--json"))
    execute(file, "PRAGMA application_id = 0")
    new = printed(opseval(*ONE, "--store", file, "--json"))
    assert {each["run"] for each in printed(opseval("show", "--store", file, "--json"))} == {
        old["run"],
        new["run"],
    }
    assert printed(opseval("show", old["run"], "--store", file, "--json")) == old
