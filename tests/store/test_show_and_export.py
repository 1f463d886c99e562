import shlex
import shutil
from pathlib import Path

from tests.store.tools import MIXED, ONE, PASSWORD, execute, printed, refusal, rows, script, start

BOARD = """
scenarios:
  - {name: prior-auth, cases: [approved]}
  - {name: prior-auth, cases: [approved], faults: [timeout]}
"""


def without_commands(run):
    """They name the store."""
    return run | {name: [each | {"replay": None} for each in run[name]] for name in ("trials", "failures")}


def test_the_default_store_needs_no_set_up_and_stays_out_of_git(opseval):
    assert printed(opseval("show", "--json")) == [] and not any(Path().iterdir())
    run = printed(opseval(*ONE, "--json"))
    assert [each["run"] for each in printed(opseval("show", "--json"))] == [run["run"]]
    assert Path(".opseval/runs.db").is_file() and Path(".opseval/.gitignore").read_text() == "*\n"


def test_a_run_is_shown_as_it_was_given_by_any_of_its_names(opseval, where):
    first, run = (printed(opseval(*MIXED, "--store", where, "--json"), 1) for _ in range(2))
    listed = printed(opseval("show", "--store", where, "--json"))
    assert [(each["run"], each["trial_count"]) for each in listed] == [(run["run"], 2), (first["run"], 2)]
    assert run["run"] in opseval("show", "--store", where).stdout
    for name in (run["run"], run["run"][:8].upper(), "last"):
        assert printed(opseval("show", name, "--store", where, "--json")) == run


def test_a_prefix_needs_four_characters_and_one_match(opseval, where):
    opseval(*MIXED, "--store", where)
    execute(where, "UPDATE opseval_trials SET id = 'ghij' || place")
    assert "several runs or trials" in refusal(opseval("show", "ghij", "--store", where))
    for name in ("ghi", "ghik"):
        assert "no run or trial" in refusal(opseval("show", name, "--store", where))


def test_a_trial_is_shown_with_its_timeline_and_its_printed_command_replays_it(opseval, where, monkeypatch):
    failed = printed(opseval(*MIXED, "--store", where, "--json"), 1)["trials"][1]
    text = opseval("show", failed["id"], "--store", where).stdout
    assert "duplicate-submission" in text and "timeout" in text and "committed" in text
    shown = printed(opseval("show", failed["id"], "--store", where, "--json"))
    assert {"sent", "injected", "committed", "shown", "ended"} <= {each["kind"] for each in shown["history"]}
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    again = printed(opseval(*shlex.split(failed["replay"])[1:], "--trials", 2, "--json"), 1)
    assert again["replayed"]["reproduced"] == 2


def test_rescoring_reads_the_history_and_leaves_the_store_alone(opseval, where):
    run = printed(opseval(*MIXED, "--store", where, "--json"), 1)
    assert (
        printed(opseval("show", "last", "--rescore", "--store", where, "--json"))["trials"] == run["trials"]
    )
    clean = "SELECT evidence FROM opseval_trials WHERE place = 0"
    execute(where, f"UPDATE opseval_trials SET evidence = ({clean})")
    before = rows(where)
    rescored = printed(opseval("show", "last", "--rescore", "--store", where, "--json"))
    assert [each["verdict"] for each in rescored["trials"]] == ["pass", "pass"]
    assert "Verdicts changed: 1 of 2." in " ".join(rescored["notes"]) and rows(where) == before


def test_an_export_is_one_file_that_serves_elsewhere_and_is_never_written(
    opseval, where, tmp_path, monkeypatch
):
    Path("board.yaml").write_text(BOARD)
    gate = ("gate", Path("board.yaml").resolve(), "--wire", "memory", "--json")
    opseval(*ONE, "--store", where)
    run = printed(opseval(*gate, "--agent", "mutant:blind-retry", "--store", where, "--export", "run.db"), 1)
    assert [path.name for path in Path().glob("*run.db*")] == ["run.db"]
    assert len(rows("run.db")["opseval_runs"]) == 1

    shelf = tmp_path / "reçu #1?"
    shelf.mkdir()
    file = Path(shutil.move("run.db", shelf))
    file.chmod(0o444)
    shelf.chmod(0o555)
    before = file.read_bytes(), file.stat().st_mtime_ns, shelf.stat().st_mtime_ns
    monkeypatch.chdir(tmp_path)

    shown = printed(opseval("show", file, "--json"))
    assert without_commands(shown) == without_commands(run)
    assert printed(opseval("show", file, "--rescore", "--json"))["trials"] == shown["trials"]
    for command in (("replay", file), shlex.split(shown["failures"][0]["replay"])[1:]):
        assert printed(opseval(*command, "--trials", 1, "--json"), 1)["replayed"]["reproduced"] == 1
    comparison = printed(opseval(*gate, "--baseline", file))["comparison"]
    assert (comparison["baseline"], comparison["pairs"], len(comparison["fixed"])) == (run["run"], 2, 1)
    assert "never written to" in refusal(opseval(*ONE, "--store", file))
    assert (file.read_bytes(), file.stat().st_mtime_ns, shelf.stat().st_mtime_ns) == before


def test_an_export_is_written_though_nobody_reads_the_output():
    with start(*ONE, "--export", "run.db") as process:
        process.stdout.close()
        process.stderr.read()
    assert len(rows("run.db")["opseval_trials"]) == 1


def test_no_command_is_started_from_an_export(opseval):
    opseval(*ONE, "--agent", script("open('ran', 'w'); report()"), "--export", "run.db")
    Path("ran").unlink()
    assert "give it as --agent" in refusal(opseval("replay", "run.db")) and not Path("ran").exists()
