"""The result of the scorer's self-test."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from rich.console import Console

from opseval.models import Frozen, Versioned
from opseval.reports.terminal import table, verdict_line
from opseval.runs.self_test import Claim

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
    name: str
    trials: int
    broken: int


class SelfTest(Versioned):
    verdict: Literal["pass", "fail"]
    groups: tuple[Group, ...]
    problems: tuple[str, ...]


def summarize(claims: Sequence[Claim], broken: Mapping[Claim, str], unwitnessed: Sequence[str]) -> SelfTest:
    problems = [f"The fault {name} has no witness." for name in unwitnessed]
    problems += [f"{claim.command}: {problem}" for claim, problem in broken.items()]
    failures = Counter(claim.group for claim in claims if claim in broken)
    counts = Counter(claim.group for claim in claims)
    groups = tuple(Group(name=name, trials=count, broken=failures[name]) for name, count in counts.items())
    return SelfTest(verdict="fail" if problems else "pass", groups=groups, problems=tuple(problems))


def print_self_test(result: SelfTest, console: Console) -> None:
    groups = table("self-test", "trials", "broken", "what must hold")
    for each in result.groups:
        groups.add_row(each.name, str(each.trials), str(each.broken), MEANINGS[each.name])
    console.print(groups, "")
    for problem in result.problems[:MAX_PROBLEMS_SHOWN]:
        console.print(problem, soft_wrap=True)
    count = len(result.problems)
    console.print(verdict_line(result.verdict, f"{count or 'No'} problem{'s' * (count != 1)} in the scorer."))
