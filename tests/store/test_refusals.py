import os
from pathlib import Path

import pytest

from tests.peers import free_port
from tests.store.tools import ONE, PASSWORD, content, execute, refusal


def assert_refused_untouched(opseval, where, words):
    before = content(where)
    for command in (ONE, ("show",), ("show", "last"), ("replay", "last")):
        assert words in refusal(opseval(*command, "--store", where))
    assert content(where) == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE opseval_version SET version_num = '9999'", "upgrade opseval"),
        ("UPDATE opseval_version SET version_num = '0000'", "is damaged"),
        ("UPDATE opseval_version SET version_num = 'junk'", "is damaged"),
        ("DROP TABLE opseval_version", "is damaged"),
        ("DROP TABLE opseval_trials", "is damaged"),
    ],
)
@pytest.mark.slow
def test_a_newer_or_broken_schema_is_refused(opseval, where, change, words):
    opseval(*ONE, "--store", where)
    execute(where, change)
    assert_refused_untouched(opseval, where, words)


@pytest.mark.parametrize(
    "change",
    ["runs SET plan = 'x'", "runs SET started = 'x'", "trials SET result = 'x'", "trials SET evidence = 'x'"],
)
def test_a_damaged_record_is_named_as_damage(opseval, where, change):
    opseval(*ONE, "--store", where)
    execute(where, f"UPDATE opseval_{change}")
    before = content(where)
    assert "is damaged" in refusal(opseval("show", "last", "--rescore", "--store", where))
    assert content(where) == before


@pytest.mark.parametrize("name", ["runs.db", "export.db"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda old: old[: len(old) // 2],
        lambda old: old[:4096] + bytes(len(old) - 4096),
        lambda old: old[::-1],
    ],
    ids=["cut", "zeroed", "no-header"],
)
@pytest.mark.slow
def test_a_damaged_file_is_refused(opseval, spoil, name):
    opseval(*ONE, "--store", "runs.db", "--export", "export.db")
    damaged = spoil(Path(name).read_bytes())
    Path(name).write_bytes(damaged)
    for command in (("show", name), ("gate", "--baseline", name), ("replay", name)):
        assert f"{name} is damaged" in refusal(opseval(*command))
    assert name in refusal(opseval(*ONE, "--store", name))
    assert Path(name).read_bytes() == damaged
    assert sorted(os.listdir()) == ["export.db", "runs.db"]  # noqa: PTH208


def test_another_programs_file_is_refused(opseval):
    execute("theirs.db", "CREATE TABLE patients (name text)")
    assert_refused_untouched(opseval, "theirs.db", "another program's database")
    Path("notes.txt").write_text("Notes, and no database.\n")
    assert_refused_untouched(opseval, "notes.txt", "is no opseval store")


def test_reading_makes_no_store(opseval, where):
    if "://" not in where:
        assert "no such file" in refusal(opseval("show", "--store", where))
        Path(where).touch()
    assert "holds no opseval runs" in refusal(opseval("show", "--store", where))
    assert not content(where)


def test_a_folder_is_no_store(opseval):
    assert "is not a file" in refusal(opseval(*ONE, "--store", "."))


def test_no_report_takes_the_place_of_a_new_store(opseval):
    assert "it is a store" in refusal(opseval(*ONE, "--store", "runs.db", "--export", "runs.db"))


def test_an_export_does_not_replace_a_pipe(opseval):
    os.mkfifo("pipe")
    done = opseval(*ONE, "--export", "pipe")
    assert done.returncode == 2 and "not a regular file" in done.stderr and Path("pipe").is_fifo()


def test_a_server_that_refuses_is_named_without_the_password(opseval, server, postgresql):
    for url, words in (
        (f"{server}/absent", "does not exist"),
        (postgresql.replace(PASSWORD, f"not-{PASSWORD}"), "authentication failed"),
        (postgresql.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}&colour=red", "colour"),
        (f"postgresql://opseval:{PASSWORD}@127.0.0.1:{free_port()}/runs", "connection"),
    ):
        message = refusal(opseval(*ONE, "--store", url))
        assert words in message and "postgresql://opseval@127.0.0.1" in message


@pytest.mark.parametrize(
    "text",
    [
        f"postgresql://me:a@{PASSWORD}@127.0.0.1/runs",
        f"postgresql://me:a@127.0.0.1/{PASSWORD}@127.0.0.1/runs",
        f"postgresql://me:{PASSWORD}/runs",
        f"postgresql:/me:{PASSWORD}@127.0.0.1/runs",
        f"host=127.0.0.1 password={PASSWORD}",
        f"mysql://me:{PASSWORD}@127.0.0.1/runs",
    ],
)
def test_a_mistyped_url_is_not_repeated_or_made_a_file(opseval, text):
    assert "can't read --store" in refusal(opseval(*ONE, "--store", text))
    assert not any(Path().iterdir())
