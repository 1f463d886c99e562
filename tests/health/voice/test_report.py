"""A call in the store and in the HTML report."""

import pytest

from opseval.agents.base import Agent, AgentEnd
from opseval.core.base64_text import encode
from opseval.core.events import Spoken, SpokenLine
from opseval.health.systems.voice.audio import sound
from opseval.reports.page import page
from opseval.reports.timeline import describe
from tests.browsers import chromium, serious_violations
from tests.harness import run

LINES = (
    SpokenLine(seconds=0, speaker="payer", text="What is the case number?"),
    SpokenLine(seconds=2, speaker="agent", text="<b>69085866</b>", delay_seconds=0.5),
    SpokenLine(seconds=3, speaker="payer", text="Thanks.", delay_seconds=9),
    SpokenLine(seconds=3.5, speaker="agent", text="Hello?", delay_seconds=-0.2),
    SpokenLine(seconds=5, speaker="agent", text="Goodbye.", delay_seconds=1.5),
)


class LeavesACall(Agent):
    name = "leaves-a-call"

    async def run(self, context):
        call = {"system": "voice", "subject": "call to 8005550100", "length_seconds": 6, "lines": LINES}
        context.endpoint._recorder.add(Spoken, **call, mp3_base64=encode(sound.to_mp3(sound.music(6))))
        return AgentEnd.of(None)


@pytest.fixture
def finished():
    return run(LeavesACall(), "approved")


def test_a_stored_call_gives_the_agents_own_delays(finished):
    history = finished.evidence(finished.result.trials[0].id).history
    (spoken,) = (each for each in history if each.kind == "spoken")
    assert describe(spoken).endswith("The agent answered after 1.0 s at the median, and 1.5 s at most.")


@pytest.mark.slow
def test_the_page_plays_a_call_from_any_line_of_its_transcript(finished, tmp_path):
    (tmp_path / "page.html").write_text(page(finished), "utf-8")
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto(f"{(tmp_path / 'page.html').as_uri()}#trial={finished.result.trials[0].id}")
        tab.get_by_role("button", name="0:02").click()
        row = tab.locator(".call .playing")
        assert row.inner_text().split() == ["0:02", "agent", "after", "0.5", "s", "<b>69085866</b>"]
        assert tab.locator("audio").evaluate("player => player.duration") == pytest.approx(6, abs=0.3)
        assert "talks over" in tab.locator(".call").inner_text()
        assert serious_violations(tab) == []
