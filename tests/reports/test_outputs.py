from pathlib import Path

import pytest

from opseval.core.errors import UsageError
from opseval.reports.outputs import prepare, write
from opseval.store.store import Store
from tests.reports.runs import passed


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
