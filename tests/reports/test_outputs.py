import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opseval.cli.stale_reports import remove_stale
from opseval.core.errors import UsageError
from opseval.reports.outputs import prepare, write
from opseval.store.store import Store
from tests.harness import cli
from tests.reports.runs import gate, passed


@pytest.mark.parametrize(
    ("paths", "said"),
    [
        ({"html": "."}, "it is a folder"),
        ({"html": "runs.db"}, "it is a store"),
        ({"html": "r", "junit": "./r"}, "another report goes there"),
        ({"html": "runs.db/r.html"}, "can't write --html runs.db/r.html"),
    ],
)
def test_a_bad_path_is_refused_before_the_run(paths, said):
    store = Store("runs.db", to_write=True)
    store.begin(passed().plan)
    store.close()
    with pytest.raises(UsageError, match=said):
        prepare({option: Path(name) for option, name in paths.items()})


def test_a_write_that_fails_says_how_to_get_the_report_later():
    with pytest.raises(UsageError, match=f"opseval show {passed().result.run} .*--junit FILE"):
        write(passed(), {"junit": Path("gone/r.xml")})


REPORTS = {"--html": "r.html", "--junit": "r.xml", "--markdown": "r.md", "--export": "r.db"}


@pytest.mark.parametrize("ending", ["interrupted", "no-such-scenario", "--no-such-flag"])
@pytest.mark.slow
def test_a_run_that_gives_no_verdict_leaves_no_earlier_one_on_disk(ending):
    for name in REPORTS.values():
        Path(name).write_text("PASS")
    flags = [word for pair in REPORTS.items() for word in pair]
    if ending != "interrupted":
        assert cli("scenario", ending, *flags).returncode == 2
    else:
        arguments = ["scenario", "prior-auth", "--agent", "sh -c 'touch started; sleep 60'", *flags]
        with subprocess.Popen([sys.executable, "-m", "opseval", *arguments]) as running:
            while not Path("started").exists() and running.poll() is None:
                time.sleep(0.05)
            running.send_signal(signal.SIGINT)
        assert running.returncode == 130
    assert [name for name in REPORTS.values() if Path(name).exists()] == []


def test_a_store_and_a_file_that_the_command_reads_are_not_taken_for_stale_reports():
    Store("runs.db", to_write=True).close()
    for name in ("baseline.db", "page.html"):
        Path(name).write_text("PASS")
    Path("link.html").symlink_to("page.html")
    remove_stale(
        [*map(Path, ("runs.db", "baseline.db", "link.html", "none/r.html"))],
        ["./baseline.db", None, "x" * 999],
    )
    assert Store("runs.db").listed() == []
    assert (Path("baseline.db").read_text(), Path("link.html").read_text()) == ("PASS", "")


@pytest.mark.parametrize(
    ("store", "words"),
    [(None, ""), ("my runs.db", " --store 'my runs.db'"), (".opseval/runs.db", " --store .opseval/runs.db")],
)
def test_a_replay_line_has_the_store_that_was_named(store, words):
    result = gate("naive", "approved", ["502"], where=store).result
    assert result.failures[0].replay == f"opseval replay {result.trials[0].id}{words}"
