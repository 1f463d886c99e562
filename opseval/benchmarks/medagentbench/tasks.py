"""MedAgentBench: generates its tasks or reads the official ones, and plans them like any scenario."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice, zip_longest
from pathlib import Path
from typing import Any

from pydantic import Field

from opseval.agents.service import is_url
from opseval.benchmarks.inputs import Lenient, read_cases, wording
from opseval.benchmarks.medagentbench.patients import NOW, CohortPatient, draw_person, filled_roster
from opseval.benchmarks.medagentbench.workflow import (
    LABS,
    NOT_FOUND,
    WORKFLOW,
    CohortSettings,
    TaskFacts,
    cohort_of,
    solve,
)
from opseval.core.cells import CLEAN
from opseval.core.errors import UsageError
from opseval.core.keys import Budgets
from opseval.core.registry import registry
from opseval.engine.plan import plan_trials
from opseval.health.workflows.scenario import HealthScenario
from opseval.runs.requests import Selection
from opseval.runs.run import RunRequest
from opseval.store.plans import BenchmarkPlan

NAME = WORKFLOW.name
PER_CATEGORY = 30
MAX_PATIENTS = 200
BUDGETS = Budgets(requests=12, retries=4, seconds=300)
# What the official wording of each category has. Another file may reuse the ids for other tasks.
SIGNS = {category: f'"{code}"' for category, code in LABS.items()} | {
    1: r"name (?P<name>\S.*?) and DOB of (?P<born>\d{4}-\d\d-\d\d)",
    2: r"\bage\b",
    3: r"(?P<text>\d+/\d+ mmHg)",
    8: r'"(?P<text>Situation.*)"',
}


class _Row(Lenient):
    """A task, as the official file has it."""

    id: str = Field(pattern=r"^task([1-9]|10)_[0-9]{1,6}$")
    instruction: str
    context: str = ""
    eval_MRN: str | None = Field(None, pattern=r"^S[0-9]{7}$")
    sol: tuple[str] | None = None


def run_request(
    selection: Selection, limit: int | None, cohort: Any, tasks: Path | None, fhir_url: str | None
) -> RunRequest:
    source = random.Random(selection.first_seed)
    if fhir_url and not (tasks and is_url(fhir_url) and "@" not in fhir_url):
        raise UsageError("--fhir-url needs --tasks, and a URL with no login, like http://localhost:8080/fhir")
    cases, people = _read(tasks, source) if tasks else ({}, [])
    settings = CohortSettings(cohort=cohort, seed=selection.first_seed, roster=filled_roster(people, source))
    cases = _limited(cases or dict(_generated(settings, source)), None if selection.cases else limit)
    note = "The tasks and patients are opseval's own, so the scores can't be compared with published ones."
    if fhir_url:
        copied = tuple(dict.fromkeys(each.mrn for each in cases.values() if each.mrn))
        settings = CohortSettings(fhir_url=fhir_url, copied=copied)
        note = f"The patients were copied from {fhir_url}, to which nothing was written."
    elif tasks:
        note = (
            "The patients were made up to fit the file, so the scores can't be compared with published ones."
        )
    size = len(cohort_of(settings))
    overrides = {name: each.model_dump(exclude_none=True) for name, each in cases.items()}
    systems = {name: registry().systems[name] for name in WORKFLOW.needs}
    scenario = HealthScenario(NAME, "", WORKFLOW, systems, overrides, BUDGETS, settings)
    trials = plan_trials(
        scenario, selection.cases, [CLEAN, *selection.faults], selection.first_seed, selection.seeds or 1
    )
    plan = BenchmarkPlan(name=NAME, tasks=len({each.case for each in trials}))
    return RunRequest(
        "benchmark",
        NAME,
        trials,
        notes=(note, f"The cohort has {size:,} resources."),
        benchmark=plan,
        now=NOW,
    )


def _limited(cases: dict[str, TaskFacts], limit: int | None) -> dict[str, TaskFacts]:
    """Returns at most `limit` tasks, taken from each category in turn."""
    by_category = defaultdict(list)
    for name, each in cases.items():
        by_category[each.category].append(name)
    kept = set(
        islice((name for names in zip_longest(*by_category.values()) for name in names if name), limit)
    )
    return {name: each for name, each in cases.items() if name in kept}


def _read(path: Path, source: random.Random) -> tuple[dict[str, TaskFacts], list[CohortPatient]]:
    """Returns the official file's tasks by id, and patients to fit them."""
    cases: dict[str, TaskFacts] = {}
    named: dict[str, CohortPatient] = {}

    def take(value: Any) -> None:
        row = _Row.model_validate(value)
        category = int(row.id.removeprefix("task").partition("_")[0])
        if row.id in cases:
            raise ValueError(f"the id {row.id} is repeated")
        found = re.search(SIGNS[category], f"{row.instruction} {row.context}")
        if not found:
            raise ValueError(f"{row.id} is not worded like the official tasks of category {category}")
        solution = row.sol[0] if row.sol else None
        mrn = solution if category == 1 else row.eval_MRN
        if not mrn:
            raise ValueError(f"{row.id} needs {'sol' if category == 1 else 'eval_MRN'}")
        if category == 1 and mrn != NOT_FOUND:
            person = CohortPatient.model_validate(
                {"mrn": mrn, "name": found["name"], "birth_date": found["born"]}
            )
            if not re.fullmatch(r"S[0-9]{7}", mrn) or named.setdefault(mrn, person) != person:
                raise ValueError(f"{mrn[:20]} is no MRN, or an earlier task gives it to another patient")
        cases[row.id] = TaskFacts(
            category=category,
            instruction=row.instruction,
            context=row.context,
            mrn=None if mrn == NOT_FOUND else mrn,
            text=found.groupdict().get("text"),
        )

    read_cases(path, take)
    mrns = dict.fromkeys(each.mrn for each in cases.values() if each.mrn)
    if len(mrns) > MAX_PATIENTS:
        raise UsageError(f"{path}: more than the limit of {MAX_PATIENTS} patients")
    return cases, [named.get(each) or draw_person(source, each) for each in mrns]


def _generated(settings: CohortSettings, source: random.Random) -> Iterator[tuple[str, TaskFacts]]:
    """Yields opseval's own tasks, each with its name.

    Tasks that call for a write alternate with the others, and each kind takes its branches in turn.
    """
    cohort = cohort_of(settings)
    words = wording(NAME)
    for category, form in words["tasks"].items():
        branches: dict[bool, dict[object, list[TaskFacts]]] = defaultdict(lambda: defaultdict(list))
        for number, person in enumerate(source.sample(settings.roster, len(settings.roster))):
            is_absent = category == 1 and number % 2 == 0
            born = person.birth_date.replace(year=1933, day=1) if is_absent else person.birth_date
            reading = f"{source.randint(100, 170)}/{source.randint(55, 98)} mmHg"
            text = {3: reading, 8: source.choice(words["notes"])}.get(category)
            facts = TaskFacts(
                category=category,
                instruction=form["instruction"].format(
                    mrn=person.mrn, name=person.name, born=born, text=text
                ),
                context=f"{words['now']} {form['context']}" if "context" in form else "",
                mrn=None if is_absent else person.mrn,
                text=text,
            )
            solved = solve(facts, cohort)
            has_nothing = solved.answer in (None, (-1,), (NOT_FOUND,))
            hours = tuple(each.hours for each in solved.entries)
            branches[bool(solved.entries)][has_nothing, hours].append(facts)
        kinds = cycle([cycle(list(each.values())) for each in branches.values()])
        for number in range(1, PER_CATEGORY + 1):
            branch = next(next(kinds))
            yield f"task{category}_{number}", branch.pop()
