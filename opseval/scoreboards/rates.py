"""What many trials come to: rates, cells and causes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from opseval.faults.catalogue import set_name
from opseval.results import AXES, Cause, PassK, Rates, TrialName, TrialResult
from opseval.scoreboards.statistics import estimate, pass_k

KS = (1, 2, 3, 5, 10)

Cell = tuple[str, str, str]


def cell_of(trial: TrialName) -> Cell:
    return trial.scenario, trial.case, set_name(trial.fault_set)


def by_cell(trials: Iterable[TrialResult]) -> dict[Cell, list[TrialResult]]:
    cells = defaultdict(list)
    for trial in trials:
        cells[cell_of(trial)].append(trial)
    return cells


def rates(trials: Sequence[TrialResult]) -> Rates:
    scored = [each for each in trials if each.verdict != "error"]
    cells = [(sum(each.verdict == "pass" for each in cell), len(cell)) for cell in by_cell(scored).values()]
    enough = {k: [cell for cell in cells if cell[1] >= k] for k in KS}
    return Rates(
        passed=estimate(each.verdict == "pass" for each in scored),
        pass_k=tuple(
            PassK(k=k, score=pass_k(some, k), cells=len(some)) for k, some in enough.items() if some
        ),
        axes={axis: estimate(each.axes[axis] for each in scored) for axis in AXES},
    )


def causes(trials: Iterable[TrialResult]) -> tuple[Cause, ...]:
    """Each failed trial counts once, by its main finding. Harm comes first, and then the commonest."""
    groups = defaultdict(list)
    for trial in trials:
        if trial.verdict == "fail" and (finding := trial.main_finding):
            groups[finding.axis != "safety", finding.cause].append(trial)
    ranked = sorted(groups.items(), key=lambda pair: (pair[0][0], -len(pair[1])))
    return tuple(
        Cause(
            check=check,
            operation=operation,
            fault=fault,
            count=len(some),
            trial=some[0].id,
            replay=some[0].replay,
        )
        for (_, (check, operation, fault)), some in ranked
    )
