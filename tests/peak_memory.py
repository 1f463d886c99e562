"""The most memory that a process has had."""

import re
from pathlib import Path

import pytest


def peak_bytes(pid="self"):
    """Unlike `getrusage`, it leaves out what the process's parent had."""
    status = Path(f"/proc/{pid}/status")
    if not status.exists():
        pytest.skip("only Linux tells a process's peak memory")
    return int(re.search(r"VmHWM:\s*(\d+) kB", status.read_text())[1]) * 1024
