"""What the store's tests share."""

import json
import shlex
import subprocess
import sys
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from opseval.store.store import Store
from tests.harness import complaints

PASSWORD = "Wq7-server-pw"
ONE = ("scenario", "prior-auth", "--wire", "memory", "--case", "approved")
# It passes with no fault, and submits twice when a reply is lost.
MIXED = (*ONE, "--faults", "none", "--faults", "timeout", "--agent", "mutant:blind-retry")


def printed(done, status=0):
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(done, status=2):
    assert (done.returncode, done.stdout, complaints(done.stderr).count("\n")) == (status, "", 1), done.stderr
    return done.stderr


def script(source):
    """The command of an agent, whose source begins with its `task` read and a way to `report`."""
    Path("agent.py").write_text(
        "import json, os, sys\n"
        "task = json.load(open(os.environ['OPSEVAL_TASK']))\n"
        "def report(usage=None, **more):\n"
        "    item = {'id': 'item-1', 'status': 'failed', **more}\n"
        "    json.dump({'items': [item], 'usage': usage}, open(os.environ['OPSEVAL_REPORT'], 'w'))\n"
        f"{source}\n"
    )
    return shlex.join([sys.executable, "agent.py"])


def start(*arguments, **options):
    command = [sys.executable, "-m", "opseval", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@contextmanager
def connected(where):
    """Past the store's own code."""
    url = where.replace("postgresql:", "postgresql+psycopg:") if "://" in where else f"sqlite:///{where}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def execute(where, *statements):
    with connected(where) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def rows(where):
    with connected(where) as connection:
        tables = sa.inspect(connection).get_table_names()
        return {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables}


def content(where):
    """Equal only if nothing was changed."""
    return rows(where) if "://" in where else Path(where).read_bytes()


def plain_text(where):
    """All that a store holds, with its records unpacked."""
    values = (value for table in rows(str(where)).values() for row in table for value in row)
    return "\n".join(zlib.decompress(each).decode() if type(each) is bytes else str(each) for each in values)


def stored_trials(where):
    """Those of the last run, by their places."""
    with closing(Store(where)) as store:
        return store.results(store.find("last")[0])
