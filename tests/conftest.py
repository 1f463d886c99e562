import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import served

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"


@pytest.fixture
def live():
    with served() as world:
        yield world


@pytest.fixture
def program():
    """Finds an outside program. CI installs them all, so there a missing one is a failure."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
        return path

    return find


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
