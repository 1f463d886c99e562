"""Building a world, starting up, and one search."""

import asyncio
import random
import subprocess
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import cycle
from pathlib import Path

from opseval.agents import attach
from opseval.benchmarks.medagentbench.patients import NOW, filled_roster, resources_of
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.engine.trial_context import TrialContext
from opseval.health.formats.fhir.matching import SearchContext
from opseval.health.formats.fhir.outcome import SearchBudget
from opseval.health.formats.fhir.search import Search
from opseval.health.world.chart import BaseChart, Chart
from opseval.health.world.cohort import Cohort
from opseval.proxy.memory import ORIGINS
from opseval.runs.requests import Selection, scenario_request
from tools.bench.rows import OPSEVAL, Row, Rows, median_seconds


def world() -> Rows:
    planned = scenario_request("prior-auth", Selection(["timeout,401"], seeds=30)).trials
    turns, conditions = (
        cycle(each for each in planned if isinstance(each, PlannedTrial)),
        Conditions(datetime.now(UTC)),
    )

    async def measure() -> float:
        return median_seconds(
            lambda: TrialContext(
                next(turns), conditions, attach("reference"), ORIGINS, "task", "salt"
            ).open_endpoint(Path(), {}),
            len(planned),
        )

    seconds = asyncio.run(measure())
    yield Row("Building a `prior-auth` world", "under 5 ms", f"{seconds * 1000:.1f} ms", seconds < 0.005)


def start_up() -> Rows:
    seconds = median_seconds(
        lambda: subprocess.run([*OPSEVAL, "--help"], capture_output=True, check=True), 20
    )
    yield Row("`opseval --help`", "under 0.3 s", f"{seconds:.2f} s", seconds < 0.3)


def lab_search() -> Rows:
    roster, found = filled_roster([], random.Random(0)), []
    for people in (roster[: len(roster) // 10], roster):
        cohort, patients = Cohort(resources_of(people, "full", 0)), cycle(each.mrn for each in roster[:10])
        found.append(
            median_seconds(partial(_potassium, Chart(BaseChart([], cohort)), patients.__next__), 200)
        )
    tenth, whole = found
    yield Row(
        f"A patient's lab search among {len(cohort):,} resources",
        "under 5 ms, and at most 2 times that in a tenth",
        f"{whole * 1000:.1f} ms, {whole / tenth:.2f} times",
        whole < 0.005 and whole <= 2 * tenth,
    )


def _potassium(chart: Chart, next_patient: Callable[[], str]) -> None:
    search = Search(chart, SearchContext("", NOW), SearchBudget())
    assert search.matches("Observation", [("patient", next_patient()), ("code", "K")])
