import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from unittest.mock import MagicMock

import pytest

from opseval.cli import main
from opseval.store.database import Database
from tests import peers
from tests.store.tools import PASSWORD, execute


@pytest.fixture(scope="session")
def server():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Debian's postgresql is not installed")
    with peers.postgresql(found[-1].parent, PASSWORD) as url:
        yield url


@pytest.fixture
def postgresql(server):
    """An empty database's URL."""
    url = f"{server}/postgres"
    execute(url, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def where(request, tmp_path):
    """What --store takes, for a store that is not made yet."""
    return str(tmp_path / "runs.db") if request.param == "sqlite" else request.getfixturevalue("postgresql")


@pytest.fixture
def opseval(monkeypatch, capsys):
    """The command, in this process. Whatever it is asked, it must not print the server's password."""
    monkeypatch.setattr("opseval.cli.take_over", MagicMock())
    opened, prepare = [], Database._prepare
    monkeypatch.setattr(Database, "_prepare", lambda self, *more: (opened.append(self), prepare(self, *more)))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["opseval", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        while opened:  # as the end of a process would
            opened.pop().close()
        out, err = capsys.readouterr()
        assert PASSWORD not in out + err and "Traceback" not in err, out + err
        return CompletedProcess(arguments, ending.value.code or 0, out, err)

    return call
