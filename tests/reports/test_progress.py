import io
from types import SimpleNamespace

import pytest

from opseval.reports import progress
from tests.reports.runs import failed


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """What stderr gets from four trials, of which the last two fail."""
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")

    def show(stream, seconds_each, soak=None, **options):
        clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
        monkeypatch.setattr(progress, "time", clock)
        monkeypatch.setattr("sys.stderr", stream)
        with progress.meter(**options) as meter:
            meter.expect_soak(*soak) if soak else meter.expect(4)
            for trial in failed().result.trials:
                clock.now += seconds_each
                meter.saved("abc", trial)
        return stream.getvalue()

    return show


LINES = "Run abc: 1 of 4 trials\nRun abc: 2 of 4 trials\nRun abc: 4 of 4 trials, 2 not passed\n"


def test_a_log_gets_plain_lines_at_widening_gaps(shown):
    assert shown(io.StringIO(), 5) == LINES


def test_a_log_in_colour_gets_plain_lines(shown, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert shown(io.StringIO(), 5) == LINES


def test_a_dumb_terminal_gets_plain_lines(shown, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    assert shown(Terminal(), 5) == LINES


def test_a_terminal_gets_a_bar(shown):
    text = shown(Terminal(), 5)
    assert "━━━" in text and "4/4, 2 not passed" in text and "of 4 trials" not in text


def test_quick_or_hidden_work_shows_nothing(shown):
    assert (shown(io.StringIO(), 1), shown(Terminal(), 5, hidden=True)) == ("", "")


def test_a_soak_also_shows_its_rate_its_time_left_and_the_axes(shown):
    figures = (
        "720 an hour · 0:00:10 left · completion 1.00 · correctness 1.00 · efficiency 1.00 · safety 1.00"
    )
    assert f"Run abc: 2 of 4 trials · {figures} · resilience -\n" in shown(io.StringIO(), 5, soak=(4, None))
    assert "Run abc: 1 trials · 720 an hour · 0:00:55 left" in shown(io.StringIO(), 5, soak=(None, 60))
    assert "safety 0.50" in shown(Terminal(), 5, soak=(4, None))
