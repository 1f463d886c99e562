"""Chooses what one file holds of a run's trials, so that it stays small enough to open and to send."""

from collections import Counter
from dataclasses import dataclass

from opseval.core.results import TrialResult
from opseval.reports.page.details import Depth
from opseval.reports.page.rows import heat_rows_of
from opseval.runs.stored import Run

MAX_WITH_SOUND = 25  # a call takes about 200 KB a minute
MAX_WITH_BODIES = 400
# Of a soak:
MAX_LISTED = 10_000  # of the trials that passed, and as many of the others
MIN_LISTED_IN_A_SQUARE = 20  # beyond those, of each verdict
MAX_WITH_TIMELINES = 1000


@dataclass(frozen=True)
class Selection:
    """The trials to list, in the run's order, and how much of each to hold."""

    trials: list[TrialResult]
    ranks: dict[str, int]  # by a trial's id, from 0 for the one most worth reading
    is_soak: bool

    def depth_of(self, trial: TrialResult) -> Depth:
        rank = self.ranks[trial.id]
        if rank < MAX_WITH_BODIES:
            return "sound" if rank < MAX_WITH_SOUND else "bodies"
        return "findings" if self.is_soak and rank >= MAX_WITH_TIMELINES else "timeline"


def select(run: Run) -> Selection:
    """Returns the selection. The first trial of each cause ranks first, and then those that did not pass."""
    result = run.result
    firsts = {each.trial for each in result.failures}
    listed = Counter[bool]()
    in_square = Counter[object]()
    trials = []
    order = {}
    for trial in run.each_trial():
        has_passed = trial.verdict == "pass"
        squares = [(fault, trial.scenario, trial.verdict) for fault in heat_rows_of(run, trial)]
        place_in_square = min((in_square[each] for each in squares), default=listed[has_passed])
        has_room = listed[has_passed] < MAX_LISTED or place_in_square < MIN_LISTED_IN_A_SQUARE
        if has_room or trial.id in firsts or not result.soak:
            trials.append(trial)
            order[trial.id] = (
                trial.id not in firsts,
                trial.id not in run.changed_from,
                has_passed,
                place_in_square,
            )
            listed[has_passed] += 1
            in_square.update(squares)
    ranks = {name: rank for rank, name in enumerate(sorted(order, key=order.__getitem__))}
    return Selection(trials, ranks, is_soak=bool(result.soak))
