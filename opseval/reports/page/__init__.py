"""A run as one HTML file that needs no network."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from opseval.analysis.soak_trend import faults_met
from opseval.core.results import AXES, RunResult, TrialResult
from opseval.reports import headline, soaks, tables
from opseval.reports.benchmarks import benchmark
from opseval.reports.page.details import CHUNK, packed_details
from opseval.reports.page.plots import plots
from opseval.reports.text import one_line
from opseval.runs.stored import Run

MAX_ROWS = 200


def page(run: Run) -> str:
    result = run.result
    script, style = ((files(__name__) / name).read_text("utf-8") for name in ("page.js", "page.css"))
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html").render(
        run=run,
        result=result,
        headline=headline,
        tables=tables,
        benchmark=benchmark(result),
        plots=list(plots(result.soak)),
        trend=soaks.trend(result, MAX_ROWS),
        axes=AXES,
        most=MAX_ROWS,
        heat=_heat_map(result),
        index={"chunk": CHUNK, "trials": [_index_entry(each) for each in result.trials]},
        chunks=packed_details(run),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _faults_met(trial: TrialResult) -> list[str]:
    return [one_line(each, 200) for each in faults_met(trial)]


def _index_entry(trial: TrialResult) -> dict[str, Any]:
    finding = trial.main_finding
    return {
        "id": trial.id,
        "scenario": trial.scenario,
        "case": trial.case,
        "seed": str(trial.seed),
        "faults": one_line(trial.fault_set, 200),
        "met": _faults_met(trial),
        "verdict": trial.verdict,
        "outcome": trial.outcome or ("" if trial.score is None else f"score {trial.score:.2f}"),
        "check": finding.check if finding else "",
    }


def _heat_map(result: RunResult) -> dict[str, Any]:
    """Returns the passes among the trials that met each fault. A lone scenario is also shown by case."""
    met: Counter[tuple[str, tuple[str, str]]] = Counter()
    passed = met.copy()
    if result.soak:
        for cell in result.soak.squares:
            key = one_line(cell.fault, 200), (cell.scenario, "")
            met[key] = cell.met
            passed[key] = cell.passed
    else:
        is_lone = len({each.scenario for each in result.trials}) == 1 and not result.benchmark
        for trial in result.trials:
            cases = ("", trial.case) if is_lone else ("",)
            keys = [(fault, (trial.scenario, case)) for fault in _faults_met(trial) for case in cases]
            if trial.verdict != "error":
                met.update(keys)
            if trial.verdict == "pass":
                passed.update(keys)
    rows, columns = (list(dict.fromkeys(key[side] for key in met)) for side in (0, 1))
    return {"faults": rows, "places": columns, "met": met, "passed": passed}
