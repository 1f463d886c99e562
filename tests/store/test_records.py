import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from subprocess import PIPE, Popen

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from opseval import __version__
from opseval.agents import attach
from opseval.core.results import AXES, TrialResult
from opseval.engine.plan import Conditions, plan_trials
from opseval.runs.run import PreparedRun, RunRequest
from opseval.store import schema
from opseval.store.database import StoreError
from opseval.store.records import TrialEvidence
from opseval.store.store import Store, TrialRow
from tests.harness import NOW, ROOT, scenario_named, trial
from tests.store.tools import ONE, connected, execute, printed, rows, script

NO_EVIDENCE = TrialEvidence(version="0", scenario_version="0", schedule=(), key=None, history=())


def a_plan():
    run_request = RunRequest(
        "scenario", "prior-auth", plan_trials(scenario_named("prior-auth"), "approved", ["none"])
    )
    return PreparedRun(run_request, attach("reference"), Conditions(NOW)).checked_plan()


def a_result(trial_id, verdict="pass", **more):
    name = {"id": trial_id, "scenario": "prior-auth", "case": "approved", "fault_set": "none", "seed": 0}
    return TrialResult(**name, verdict=verdict, **more)


@pytest.fixture
def store(where):
    with closing(Store(where, to_write=True)) as opened:
        yield opened


def read_back(store, where, done):
    run_id = store.begin(a_plan())
    store.save(run_id, [TrialRow.of(0, done.result, done.evidence)])
    with closing(Store(where)) as again:
        assert again.plan(run_id) == a_plan()
        return again.results(run_id)[0], again.evidence(done.result.id)


@pytest.mark.slow
def test_a_trial_of_every_scenario_reads_back_equal(store, where):
    for path in sorted((ROOT / "scenarios").glob("*.yaml")):
        done = trial(
            "reference", next(iter(scenario_named(path.stem).cases)), "timeout,401", scenario=path.stem
        )
        result, evidence = read_back(store, where, done)
        assert (result, evidence) == (done.result, done.evidence), path.stem
        assert [each.name for each in evidence.schedule] == ["timeout", "401"]
        assert evidence.version == __version__ and evidence.key and evidence.history


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        (r"os.write(1, b'a\0b \xed\xa0\x80 \xff'); report(reason='c\0d é 🩺')", r"c\u0000d é 🩺"),
        (r"report(reason='half \ud800')", "its report is malformed"),
        (
            "from urllib.request import urlopen; "
            r"urlopen(task['systems']['portal']['url'] + '/api/login', br'[\"\ud800\"]')",
            "ud800",
        ),
        ("report(answer=json.loads('[' * 195 + ']' * 195))", "[" * 195),
        ("report(answer=json.loads('{\"a\":' * 195 + '1' + '}' * 195))", '{"a":' * 195),
        ("report(answer=json.loads('[' * 900 + ']' * 900))", "its report is malformed"),
        ("report(answer=[10**400, 0.1, -0.0])", "1" + "0" * 400),
    ],
    ids=["bytes", "surrogate-reported", "surrogate-sent", "deep-list", "deep-object", "too-deep", "numbers"],
)
def test_odd_text_from_an_agent_reads_back_equal_and_can_be_shown(store, where, opseval, source, kept):
    done = trial(script(source))
    result, evidence = read_back(store, where, done)
    assert (result.verdict, result, evidence) == ("fail", done.result, done.evidence)
    assert kept in evidence.model_dump_json()
    assert opseval("show", result.id, "--store", where, "--rescore", "--html", "page.html").returncode == 0
    assert printed(opseval("show", result.id, "--store", where, "--json"))["history"]


def test_odd_text_in_a_label_and_a_command_is_kept(where, opseval):
    agent = script("report()") + " é\udcff"
    printed(opseval(*ONE, "--agent", agent, "--label", "by=é'; --\udcff", "--store", where, "--json"), 1)
    shown = printed(opseval("show", "last", "--store", where, "--json"))
    assert shown["labels"] == {"by": r"é'; --\udcff"} and shown["agent"].endswith(r"é\udcff")


def test_a_server_with_no_encoding_gives_text_back(server, opseval):
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE plain ENCODING 'SQL_ASCII' TEMPLATE template0")
    assert printed(opseval(*ONE, "--store", f"{server}/plain", "--json"))["verdict"] == "pass"


def test_a_trial_may_have_a_score_and_no_axes(store, where, opseval):
    store.save(store.begin(a_plan()), [TrialRow.of(0, a_result("abcdef012345", score=0.75), NO_EVIDENCE)])
    reports = ("--html", "r.html", "--junit", "r.xml", "--markdown", "r.md", "--export", "r.db")
    assert opseval("show", "last", "--store", where, *reports).returncode == 0
    assert opseval("show", "abcd", "--store", where).returncode == 0
    (shown,) = printed(opseval("show", "r.db", "--rescore", "--json"))["trials"]
    assert (shown["score"], shown["axes"]) == (0.75, dict.fromkeys(AXES))


def test_a_place_is_filled_once_unless_it_holds_an_error(store):
    run_id = store.begin(a_plan())
    store.save(run_id, [TrialRow.of(0, a_result("spoilt", "error"), NO_EVIDENCE)])
    store.save(run_id, [TrialRow.of(0, a_result("first", "fail"), NO_EVIDENCE)])
    store.save(run_id, [TrialRow.of(0, a_result("second"), NO_EVIDENCE)])
    assert [each.id for each in store.results(run_id).values()] == ["first"]


def test_a_save_that_fails_changes_nothing(store, where):
    run_id = store.begin(a_plan())
    store.save(run_id, [TrialRow.of(0, a_result("spoilt", "error"), NO_EVIDENCE)])
    store.save(run_id, [TrialRow.of(1, a_result("taken"), NO_EVIDENCE)])
    before = rows(where)
    with pytest.raises(StoreError):
        store.save(run_id, [TrialRow.of(0, a_result("taken"), NO_EVIDENCE)])
    assert rows(where) == before


def test_two_writers_of_one_run_fill_each_place_once(store, where):
    run_id = store.begin(a_plan())

    def write(name):
        with closing(Store(where, to_write=True)) as own:
            for place in range(30):
                own.save(run_id, [TrialRow.of(place, a_result(f"{name}{place}"), NO_EVIDENCE)])

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "ab"))
    assert list(store.results(run_id)) == list(range(30))


@pytest.mark.slow
def test_two_processes_that_create_a_store_at_once_both_keep_their_runs(where):
    # Each loads its modules and then waits, so that they reach the store together.
    source = (
        "import alembic.command, psycopg, opseval.cli.running; print(flush=True); input(); opseval.cli.main()"
    )
    command = [sys.executable, "-c", source, *ONE, "--trials", "4", "--store", where, "--json"]
    writers = [Popen(command, stdin=PIPE, stdout=PIPE, text=True) for _ in range(2)]
    for each in writers:
        each.stdout.readline()
    for each in writers:
        print(file=each.stdin, flush=True)
    runs = {json.loads(each.communicate(timeout=120)[0])["run"] for each in writers}
    with closing(Store(where)) as store:
        assert {(each.run, each.verdict, each.trial_count) for each in store.listed()} == {
            (run, "pass", 4) for run in runs
        }


def test_the_migrations_give_exactly_the_schema(store, where):
    options = {"version_table": schema.VERSION_TABLE, "compare_server_default": True}
    with connected(where) as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_the_revision_is_the_head():
    config = Config()
    config.set_main_option("script_location", "opseval.store:migrations")
    assert ScriptDirectory.from_config(config).get_heads() == [schema.REVISION]


def test_a_server_database_may_be_shared(postgresql, opseval):
    execute(postgresql, "CREATE TABLE runs (id text)", "INSERT INTO runs VALUES ('theirs')")
    assert opseval(*ONE, "--store", postgresql).returncode == 0
    assert rows(postgresql)["runs"] == [("theirs",)]
