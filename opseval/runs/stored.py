"""A stored run, as every report reads it."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from opseval import files
from opseval.errors import UsageError
from opseval.results import RunResult, TrialName, TrialResult
from opseval.runs.verdict import conclude
from opseval.scoreboards.rates import causes
from opseval.scoring.score import score
from opseval.store.records import Evidence, Plan
from opseval.store.store import LAST, Store
from opseval.workflows.scenario import Additions, Scenario
from opseval.workflows.scenario_file import load_scenario, restore_scenario

UNFINISHED = "The run has not finished. To continue it, repeat its command with --resume {}."


@dataclass(frozen=True)
class Run:
    store: Store
    plan: Plan
    result: RunResult

    def evidence(self, trial_id: str) -> Evidence:
        return self.store.evidence(trial_id)

    def trial(self, trial_id: str) -> TrialResult:
        return next(each for each in self.result.trials if each.id == trial_id)

    def command(self, verb: str, name: str) -> str:
        return _command(self.store, verb, name)

    def scenario(self, name: str) -> Scenario:
        """As it was run. An export may come from anyone, so it can't choose code to import."""
        source = self.plan.scenarios[name]
        if self.plan.benchmark and self.plan.benchmark.models:
            raise UsageError(f"{name} has no world to build again; to retry its errors, use --resume")
        if self.store.database.is_export and source.content.get("settings", {}).get("fhir_url"):
            raise UsageError("opseval contacts no server that only an exported file names; run the benchmark")
        named = {each.get("python") for each in source.content.get("checks", {}).values()} - {None}
        if named and self.store.database.is_export:
            own = load_scenario(name).own if name in files.catalogue("scenario") else Additions()
            if foreign := named - {each.python for each in own.checks.values()}:
                raise UsageError(
                    f"opseval imports nothing that only an exported file names; to run the check "
                    f"{min(foreign)}, use a project whose scenarios/{name}.yaml names it too"
                )
            source = source.model_copy(update={"check_folders": own.check_folders})
        return restore_scenario(name, source)

    def having(self, **changes: object) -> "Run":
        return replace(self, result=self.result.model_copy(update=changes))


def locate(name: str, where: str | None) -> tuple[Store, str, str | None]:
    """The store, the run, and the trial if one is named. The name may be that of an exported file."""
    if not name.strip():
        raise UsageError("the run's name is empty; give an id, `last` or an exported file")
    is_file = not name.strip().isalnum() or (name.lower() != LAST and Path(name[:255]).is_file())
    store = Store(name if is_file else where)
    return store, *store.find(LAST if is_file else name)


def open_run(name: str, where: str | None) -> Run:
    store, run_id, trial_id = locate(name, where)
    if trial_id:
        raise UsageError(f"{name} is a trial; give its run, {run_id}")
    return load_run(store, run_id)


def open_baseline(name: str, where: str | None, of: str, resumed: Plan | None) -> Run:
    """Here `last` is the newest gate of that name that passed, so that a red build sets no lower bar."""
    if name.strip().lower() != LAST:
        return open_run(name, where)
    if resumed and resumed.baseline:
        return open_run(resumed.baseline, where)
    store = Store(where)
    for each in store.listed():
        if (each.verb, each.name, each.verdict) == ("gate", of, "pass"):
            return load_run(store, each.run)
    raise UsageError(f"{store.database.name} has no gate {of} that passed; run one without --baseline first")


def load_run(store: Store, run_id: str) -> Run:
    plan, trials = store.plan(run_id), list(store.results(run_id).values())
    result = store.conclusion(run_id) or conclude(
        store.listed(run_id=run_id)[0], plan, trials, doubts=[UNFINISHED.format(run_id)]
    )
    return _assembled(store, plan, result, trials)


def rescore(run: Run) -> Run:
    """Scores its histories by today's checks. The store keeps the verdict that was given."""
    before = run.result
    scenario = cache(run.scenario)
    trials = [_rescored(each, run.evidence(each.id), scenario) for each in before.trials]
    changed = sum(old.verdict != new.verdict for old, new in zip(before.trials, trials, strict=True))
    notes = [f"Scored again from the stored histories. Verdicts changed: {changed} of {len(trials)}."]
    notes += ["The comparison with the baseline is left out."] * (before.comparison is not None)
    (listed,) = run.store.listed(run_id=before.run)
    doubts = [UNFINISHED.format(before.run)] * (listed.verdict is None)
    result = conclude(listed, run.plan, trials, planned=before.trial_count, doubts=doubts, notes=notes)
    return _assembled(run.store, run.plan, result, trials)


def _rescored(trial: TrialResult, evidence: Evidence, scenario: Callable[[str], Scenario]) -> TrialResult:
    if evidence.key is None or trial.verdict == "error":
        return trial
    own_chart = scenario(trial.scenario).chart(trial.case) if evidence.key.checks else ()
    earned = score(evidence.key, evidence.history, [each.name for each in evidence.schedule], own_chart)
    return TrialResult(**trial.model_dump(include=set(TrialName.model_fields)), **dict(earned))


def _assembled(store: Store, plan: Plan, result: RunResult, trials: list[TrialResult]) -> Run:
    trials = [
        each
        if each.verdict == "pass"
        else each.model_copy(update={"replay": _command(store, "replay", each.id)})
        for each in trials
    ]
    return Run(store, plan, result).having(trials=tuple(trials), failures=causes(trials))


def _command(store: Store, verb: str, name: str) -> str:
    database = store.database
    return shlex.join(["opseval", verb, name, *(() if database.is_default else ("--store", database.name))])
