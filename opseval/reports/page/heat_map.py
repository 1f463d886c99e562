"""The passes among the trials that met each fault, by scenario."""

from collections import defaultdict
from dataclasses import dataclass

from opseval.reports.page.rows import heat_rows_of
from opseval.runs.stored import Run

SHADES = 4
Column = tuple[str, str]  # a scenario, and one of its cases or "" for all


@dataclass
class Square:
    """The counts of one fault in one column."""

    met: int = 0
    passed: int = 0  # with the waived ones, as the rules count them
    waived: int = 0

    @property
    def shade(self) -> int:
        """From 0 to SHADES, which only a square with no failure has."""
        return SHADES * self.passed // self.met


@dataclass(frozen=True)
class HeatMap:
    """The squares, by their fault and their column."""

    squares: dict[tuple[str, Column], Square]

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(fault for fault, _ in self.squares))

    @property
    def columns(self) -> list[Column]:
        return list(dict.fromkeys(column for _, column in self.squares))


def heat_map(run: Run) -> HeatMap:
    """Returns a run's heat map. A lone scenario with several cases is also shown by case."""
    result = run.result
    squares: dict[tuple[str, Column], Square] = defaultdict(Square)
    if result.soak:
        for each in result.soak.squares:
            squares[each.fault, (each.scenario, "")] = Square(
                each.met, each.passed + each.waived, each.waived
            )
        return HeatMap(dict(squares))
    scenarios = {each.scenario for each in result.trials}
    cases = {each.case for each in result.trials}
    is_by_case = len(scenarios) == 1 and len(cases) > 1 and not result.benchmark
    for trial in result.trials:
        is_waived = run.is_waived(trial)
        for fault in heat_rows_of(run, trial):
            for case in ("", trial.case) if is_by_case else ("",):
                square = squares[fault, (trial.scenario, case)]
                square.met += 1
                square.passed += trial.verdict == "pass" or is_waived
                square.waived += is_waived
    return HeatMap(dict(squares))
