import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from junitparser import JUnitXml

from opseval.analysis.rates import Tally
from opseval.analysis.soak_trend import SoakTrend
from opseval.core.errors import UsageError
from opseval.engine import canary
from opseval.faults.catalogue import parse_set
from opseval.runs.requests import Selection, gate_request
from opseval.runs.soak import draw
from opseval.store.plans import SoakPlan
from opseval.store.store import Store
from tests.harness import NOW, cli, trial
from tests.runs.investigating import opseval, result_of
from tests.store.tools import stored_trials

QUICK = "scenarios: [{name: eligibility, faults: [401, 429, empty-201]}]\n"
PAIR = "timeout@payer.submit, '500@payer.lookup:follows=payer.submit'"


@pytest.fixture
def soak(project):
    def go(*options, board=QUICK, trials=20):
        project("scoreboards/ours.yaml", board)
        return result_of(
            "soak", "ours", "--wire", "memory", *(["--trials", trials] if trials else []), *options
        )

    return go


def test_every_subset_of_a_rows_faults_is_drawn_and_its_name_means_the_same(project):
    project("scoreboards/ours.yaml", "scenarios: [{name: prior-auth, faults: ['502:rate=0.1', messy]}]")
    deck = gate_request("ours", Selection()).trials
    drawn = [draw(deck, 7, place) for place in range(400)]
    sets = {each.fault_set: each.faults for each in drawn}
    assert (len(sets), len({each.seed for each in drawn})) == (2**4, 400)
    for name, faults in sets.items():
        assert [each.injections for each in parse_set(name)] == [each.injections for each in faults]
    assert drawn[5] == draw(deck, 7, 5) != draw(deck, 8, 5)


def test_its_json_has_counts_in_place_of_trials_and_its_seed_is_fresh(soak):
    (status, first), (_, second) = soak(), soak(trials=2)
    assert (status, first["trial_count"], first["failures"], "trials" in first) == (0, 20, [], False)
    assert first["soak"]["seed"] != second["soak"]["seed"]
    assert result_of("show", first["run"])[1] == first


def test_it_leads_with_the_causes_that_the_soak_before_lacked(soak):
    _, before = soak("--agent", "naive", "--seed", 0, board=QUICK.replace("429, ", ""))
    soak(trials=2)  # neither another agent's nor a narrowed one is the one before
    soak("--agent", "naive", "--faults", "429", trials=2)
    reports = ("--html", "r.html", "--junit", "r.xml", "--markdown", "r.md")
    status, after = soak("--agent", "naive", "--seed", 1, *reports, trials=40)
    causes = after["failures"]
    assert (status, after["soak"]["previous"]) == (1, before["run"])
    assert {each["check"] for each in causes if each["new"]} == {"retry-after-ignored"}
    assert (causes[0]["new"], causes[-1]["new"]) == (True, False)
    assert sum(each["count"] for each in causes) == 40 - after["soak"]["passed"]
    assert [each["run"] for each in after["soak"]["nights"]] == [before["run"], after["run"]]
    assert opseval("show", "last")[1].split("\n\n")[1].startswith(f"New since run {before['run']}")
    assert f"### New since run {before['run']}" in Path("r.md").read_text()
    assert JUnitXml.fromfile("r.xml").failures >= len(causes)
    assert len(BeautifulSoup(Path("r.html").read_text(), "html.parser").select("#plots figure")) == 4
    assert opseval(*causes[0]["replay"].split()[1:], "--trials", 1)[0] == 1
    with pytest.raises(UsageError, match="don't pair"):
        opseval("compare", before["run"], after["run"])


def test_it_finds_what_takes_two_faults_and_shrink_names_them(soak):
    row = f"{{name: prior-auth, cases: [approved], faults: [{PAIR}, messy, empty-201, short-pages]}}"
    status, result = soak("--agent", "mutant:hasty-look", "--seed", 0, board=f"scenarios: [{row}]")
    for each in stored_trials(None).values():
        assert (each.verdict == "fail") == ({"timeout", "500"} <= {fault.name for fault in each.faults})
    assert (status, [each["check"] for each in result["failures"]]) == (1, ["duplicate-submission"])
    assert result_of("shrink", result["run"], "--trials", 1)[1]["shrunk"]["faults"] == ["timeout", "500"]


def test_a_canary_that_gets_through_makes_it_inconclusive(soak, monkeypatch):
    monkeypatch.setattr(canary, "EVERY", 2)
    assert soak(trials=4)[1]["soak"]["canaries"] == 2
    monkeypatch.setattr("opseval.health.values.Submission.duplicates", lambda *_: False)
    status, result = soak(trials=4)
    assert (status, result["soak"]["passed"]) == (3, 4)
    assert "canary got through 2 times" in result["doubts"][0]


def test_a_duration_ends_it_and_a_resumed_one_has_only_the_time_left(soak):
    status, first = soak("--duration", "0.5s", "--concurrency", 2, trials=None)
    assert (status, first["trial_count"]) == (0, first["soak"]["passed"])
    assert first["soak"]["slices"][-1]["elapsed_seconds"] >= 0.5
    with closing(sqlite3.connect(".opseval/runs.db")) as database, database:
        database.execute("DELETE FROM opseval_trials WHERE place = 0")
    _, again = soak("--duration", 0.5, "--resume", "last", trials=None)
    assert (again["trial_count"], again["soak"]["passed"]) == (first["trial_count"],) * 2


def test_retention_keeps_every_failures_history_and_every_score(soak):
    _, result = soak("--agent", "naive", "--keep-passes", 0.3, "--seed", 0, trials=60)
    store, trials = Store(None), stored_trials(None).values()
    kept = Counter((each.verdict, bool(store.evidence(each.id).history)) for each in trials)
    assert set(kept) == {("fail", True), ("pass", True), ("pass", False)}
    bare = next(each.id for each in trials if not store.evidence(each.id).history)
    assert "No history of it was kept" in opseval("show", bare)[1]
    assert result_of("show", result["run"], "--rescore")[1]["axes"] == result["axes"]
    assert opseval("replay", bare, "--trials", 1)[0] == 0


def test_pruning_keeps_what_the_next_run_is_compared_with(soak):
    old, newest = (soak(trials=2)[1]["run"] for _ in range(2))
    gate = result_of("gate", "ours", "--wire", "memory", "--faults", "none")[1]["run"]
    Store(None, to_write=True).begin(Store(None).plan(old))
    assert result_of("prune", "--older-than", "1d")[1] == []
    for options in (["--dry-run"], []):
        assert [each["run"] for each in result_of("prune", "--older-than", "0s", *options)[1]] == [old]
    assert len(result_of("prune", "--older-than", "0s", "--unfinished")[1]) == 1
    assert [each["run"] for each in result_of("show")[1]] == [gate, newest]
    assert len(soak(trials=2)[1]["soak"]["nights"]) == 3
    assert "write it like 90s" in cli("prune", "--older-than", 14).stderr


def test_an_agent_that_degrades_shows_in_the_slices():
    passed, course = trial().result, SoakTrend(400)
    for place in range(400):
        usage = passed.usage.model_copy(update={"wall_seconds": 1 + place // 100})
        course.add(
            passed.model_copy(update={"usage": usage, "verdict": "pass" if place < 380 else "fail"}), place
        )
    slices = course.summary(SoakPlan(seed=0), "run", NOW, Tally(), None).slices
    assert [each.p50_seconds for each in slices[::5]] == [1, 2, 3, 4]
    assert [(each.passed, each.elapsed_seconds) for each in slices[-2:]] == [(1, 379), (0, 399)]


def test_a_gates_trials_in_the_configuration_do_not_cut_a_soak_short(project):
    project("opseval.toml", "trials = 3\n")
    assert json.loads(opseval("soak", "smoke", "--dry-run", "--json")[1])["trial_count"] == 1000
