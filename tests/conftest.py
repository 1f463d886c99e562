import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from opseval.core.process import YOUNG_OBJECTS
from tests.harness import find_program, served

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
os.environ.pop("GITHUB_STEP_SUMMARY", None)
gc.set_threshold(YOUNG_OBJECTS)


@pytest.fixture(autouse=True)
def _without_stalls(monkeypatch):
    """A full collection of all that the tests import takes over a second, in which an agent may time out.

    Nor may a busy machine make a trial run twice, under a test that counts what its agent was sent.
    """
    gc.collect()
    gc.freeze()
    monkeypatch.setattr("opseval.engine.lag.SPOILING_SECONDS", float("inf"))


@pytest.fixture(autouse=True)
def _away_from_the_project(tmp_path_factory, monkeypatch):
    """So that no run is stored in it."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture
def live():
    with served() as world:
        yield world


@pytest.fixture
def program():
    return find_program


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current folder, and a way to write files into it."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
