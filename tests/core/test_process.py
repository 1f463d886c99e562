"""How the command takes a signal to stop."""

import subprocess
import sys

import pytest

SIGNALLED_TWICE = """
import signal, sys
from opseval.core import process
process.CLEAN_UP_SECONDS = float(sys.argv[1])
process.take_over()
for _ in range(2):
    try:
        signal.raise_signal(signal.SIGTERM)
        print("ignored")
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize(("clean_up_seconds", "second"), [("60", "ignored"), ("0", "interrupted")])
def test_a_repeated_sigterm_interrupts_only_a_clean_up_that_has_had_its_time(clean_up_seconds, second):
    printed = subprocess.check_output([sys.executable, "-c", SIGNALLED_TWICE, clean_up_seconds], text=True)
    assert printed.split() == ["interrupted", second]
