"""Lets known findings through a gate, until a date."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from opseval.core.models import counted
from opseval.core.results import TrialResult
from opseval.core.scoreboard import Waiver


class WaiverFilter:
    """Turns each trial into what a gate counts: one whose every finding is waived has passed."""

    def __init__(self, waivers: Sequence[Waiver], today: date) -> None:
        self._waivers = waivers
        self._live = [each for each in waivers if today <= each.expires]
        self._uses = Counter[Waiver]()

    def __call__(self, trial: TrialResult) -> TrialResult:
        for waiver in set(self._live):
            if any(waiver.covers(trial, each) for each in trial.findings):
                self._uses[waiver] += 1
        return _forgiven(trial) if _is_covered(trial, self._live) else trial

    @property
    def notes(self) -> Iterator[str]:
        for waiver in self._waivers:
            name = f"The waiver of {waiver.check} ({waiver.reason})"
            if waiver in self._live:
                trials = counted(self._uses[waiver], "trial")
                yield f"{name} covers findings in {trials}, until {waiver.expires}."
            else:
                yield f"{name} expired on {waiver.expires}, so it covers nothing."


def _is_covered(trial: TrialResult, waivers: Sequence[Waiver]) -> bool:
    """Whether a trial failed, and some waiver covers each of its findings."""
    return (
        trial.verdict == "fail"
        and bool(trial.findings)
        and all(any(waiver.covers(trial, each) for waiver in waivers) for each in trial.findings)
    )


def _forgiven(trial: TrialResult) -> TrialResult:
    """Returns a trial as a pass, with a full score on each axis that it has but efficiency."""
    axes = {
        axis: score if score is None or axis == "efficiency" else 1.0 for axis, score in trial.axes.items()
    }
    return trial.model_copy(update={"verdict": "pass", "axes": axes})
