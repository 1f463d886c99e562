"""Lets known findings through a gate, until a date."""

from collections.abc import Iterator, Sequence
from datetime import date

from opseval.models import counted
from opseval.results import TrialResult
from opseval.scoreboards.scoreboard import Waiver


def waive(trials: Sequence[TrialResult], waivers: Sequence[Waiver], today: date) -> list[TrialResult]:
    """The trials as a gate counts them: one whose every finding is waived has passed."""
    live = [each for each in waivers if today <= each.expires]
    return [_forgiven(trial) if _is_covered(trial, live) else trial for trial in trials]


def notes_on(trials: Sequence[TrialResult], waivers: Sequence[Waiver], today: date) -> Iterator[str]:
    for waiver in waivers:
        count = sum(any(waiver.covers(trial, each) for each in trial.findings) for trial in trials)
        name = f"The waiver of {waiver.check} ({waiver.reason})"
        if today > waiver.expires:
            yield f"{name} expired on {waiver.expires}, so it covers nothing."
        else:
            yield f"{name} covers findings in {counted(count, 'trial')}, until {waiver.expires}."


def _is_covered(trial: TrialResult, waivers: Sequence[Waiver]) -> bool:
    return (
        trial.verdict == "fail"
        and bool(trial.findings)
        and all(any(waiver.covers(trial, each) for waiver in waivers) for each in trial.findings)
    )


def _forgiven(trial: TrialResult) -> TrialResult:
    axes = {
        axis: score if score is None or axis == "efficiency" else 1.0 for axis, score in trial.axes.items()
    }
    return trial.model_copy(update={"verdict": "pass", "axes": axes})
