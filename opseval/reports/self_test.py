"""The result of the scorer's self-test."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from rich.console import Console

from opseval.core.models import Frozen, Versioned
from opseval.reports.terminal import table, verdict_line
from opseval.self_test.changes import ChangedTrial, ChangeOutcome, ChangeResult
from opseval.self_test.trials import SelfTestTrial

MAX_PROBLEMS_SHOWN = 20
MEANINGS = {
    "checks": "A mutant trips each check, where the reference passes.",
    "faults": "A mutant passes without each fault, and fails with it.",
    "mistakes": "Each channel catches the mistakes that are usual on it.",
    "clean cases": "The reference passes each case.",
    "not trying": "Doing nothing, escalating at once and claiming success fail.",
    "every fault": "The reference passes each case, fault and profile.",
    "mixes": "The reference passes seeded mixes of up to four faults.",
}


class Group(Frozen):
    """How many trials one group of the self-test has, and how many of them went wrong."""

    name: str
    trials: int
    broken: int


class ChangeGroup(Frozen):
    """What came of the generated changes of one kind."""

    name: str
    trials: int
    caught: int
    stopped: int  # failed only by not finishing, as when a system refuses the change
    listed: int  # passed, with the change listed as not judged
    passed: int  # harmless, and passed
    missed: int  # a wrong verdict


class SelfTest(Versioned):
    """The self-test's result, as --json prints it."""

    verdict: Literal["pass", "fail"]
    groups: tuple[Group, ...]
    changes: tuple[ChangeGroup, ...] = ()
    problems: tuple[str, ...]


def summarize(
    trials: Sequence[SelfTestTrial],
    broken: Mapping[SelfTestTrial, str],
    unwitnessed: Sequence[str],
    changes: Sequence[tuple[ChangedTrial, ChangeResult]] = (),
) -> SelfTest:
    problems = [f"The fault {name} has no witness." for name in unwitnessed]
    problems += [f"{trial.command}: {problem}" for trial, problem in broken.items()]
    problems += [tried.problem for _, tried in changes if tried.problem]
    failures = Counter(trial.group for trial in trials if trial in broken)
    counts = Counter(trial.group for trial in trials)
    groups = tuple(Group(name=name, trials=count, broken=failures[name]) for name, count in counts.items())
    return SelfTest(
        verdict="fail" if problems else "pass",
        groups=groups,
        changes=_change_groups(changes),
        problems=tuple(problems),
    )


def _change_groups(changes: Sequence[tuple[ChangedTrial, ChangeResult]]) -> tuple[ChangeGroup, ...]:
    """Returns the counts for each kind of change, with the harmful kinds first."""
    counts: dict[str, Counter[ChangeOutcome]] = defaultdict(Counter)
    for change, tried in sorted(changes, key=lambda pair: pair[0].is_harmless):
        counts[change.kind][tried.outcome] += 1
    return tuple(
        ChangeGroup(
            name=name, trials=each.total(), **{outcome: each[outcome] for outcome in get_args(ChangeOutcome)}
        )
        for name, each in counts.items()
    )


def print_self_test(result: SelfTest, console: Console) -> None:
    groups = table("self-test", "trials", "broken", "what must hold")
    for each in result.groups:
        groups.add_row(each.name, str(each.trials), str(each.broken), MEANINGS[each.name])
    console.print(groups, "")
    if result.changes:
        changes = table("generated change", "trials", "caught", "stopped", "not judged", "passed", "missed")
        for kind in result.changes:
            changes.add_row(*(str(value) for _, value in kind))
        console.print(changes, "")
    for problem in result.problems[:MAX_PROBLEMS_SHOWN]:
        console.print(problem, soft_wrap=True)
    count = len(result.problems)
    noun = "problem" if count == 1 else "problems"
    console.print(verdict_line(result.verdict, f"{count or 'No'} {noun} in the scorer."))
