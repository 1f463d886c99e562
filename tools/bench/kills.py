"""One run that is killed at random moments, and resumed each time."""

import os
import random
import subprocess
import time
from contextlib import closing
from pathlib import Path

from opseval.store.database import DEFAULT_PATH
from opseval.store.store import Store
from tools.bench.rows import OPSEVAL, Row, Rows

KILLS = 200
TRIALS = 3000
SOAK = (*OPSEVAL, "soak", "smoke", "--trials", str(TRIALS), "--seed", "0", "--wire", "memory")
START_UP_SHARE = 0.1  # of the kills. The others come soon after a save.
MAX_SECONDS = 0.4


def losses() -> Rows:
    source = random.Random(0)
    temporary = Path("tmp").absolute()
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    seen: set[str] = set()
    for number in range(KILLS):
        resume = ("--resume", "last") if number else ()
        with subprocess.Popen([*SOAK, *resume], env=environment, stderr=subprocess.DEVNULL) as running:
            if number and source.random() < START_UP_SHARE:
                time.sleep(source.uniform(0, 2))
            else:
                while running.poll() is None and _count() <= len(seen):
                    time.sleep(0.05)
                time.sleep(source.uniform(0, MAX_SECONDS))
            assert running.poll() is None, "the run ended before it was killed"
            running.kill()
        seen |= _stored().keys()
    subprocess.run([*SOAK, "--resume", "last"], env=environment, capture_output=True, check=True)
    stored = _stored()
    lost = len(seen - stored.keys()) + TRIALS - len(set(stored.values()))
    doubled = len(stored) - len(set(stored.values()))
    left = len(list(temporary.iterdir()))
    yield Row(
        f"{KILLS} `kill -9`s of one run of {TRIALS:,} trials",
        "nothing lost, doubled or left behind",
        f"{lost} lost, {doubled} doubled, {left} temporary folders",
        lost == doubled == left == 0,
    )


def _count() -> int:
    if not DEFAULT_PATH.with_name(f"{DEFAULT_PATH.name}-wal").exists():  # which a store has once it is set up
        return 0
    with closing(Store(None)) as store:
        return sum(each.trial_count for each in store.listed())


def _stored() -> dict[str, int]:
    """Returns each stored trial's seed, by its id."""
    with closing(Store(None)) as store:
        return {each.id: each.seed for each, _ in store.timed(store.find("last")[0])}
