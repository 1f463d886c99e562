"""A stored run, as every report reads it."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from opseval.analysis.totals import MAX_ERRORS_KEPT
from opseval.analysis.verdict import conclude
from opseval.core.errors import UsageError
from opseval.core.results import RunResult, TrialResult
from opseval.store.records import RunPlan, TrialEvidence
from opseval.store.store import LAST, RunListing, Store
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import restore_scenario

UNFINISHED = "The run has not finished. To continue it, repeat its command with --resume {}."


@dataclass(frozen=True)
class Run:
    store: Store
    plan: RunPlan
    result: RunResult
    is_rescored: bool = False

    def evidence(self, trial_id: str) -> TrialEvidence:
        return self.store.evidence(trial_id)

    def trial(self, trial_id: str) -> TrialResult:
        known = (each for each in self.result.trials if each.id == trial_id)
        if found := next(known, None):
            return found
        stored = self.store.result(trial_id)
        return self.replayable(
            _rescored(stored, self.evidence(trial_id), self.scenario) if self.is_rescored else stored
        )

    def command(self, verb: str, name: str) -> str:
        database, verb = self.store.database, self.plan.verb_to_see_again if verb == "replay" else verb
        return shlex.join(
            ["opseval", verb, name, *(() if database.is_default else ("--store", database.name))]
        )

    def replayable(self, trial: TrialResult) -> TrialResult:
        if trial.verdict == "pass":
            return trial
        return trial.model_copy(update={"replay": self.command("replay", trial.id)})

    def scenario(self, name: str) -> Scenario:
        """Returns a scenario as it was run."""
        if self.plan.benchmark and self.plan.benchmark.models:
            raise UsageError(f"{name} has no world to build again; to retry its errors, use --resume")
        return restore_scenario(name, self.plan.scenarios[name], is_exported=self.store.database.is_export)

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
    return load_run(*_locate_run(name, where))


def open_plan(name: str, where: str | None) -> RunPlan:
    store, run_id = _locate_run(name, where)
    return store.plan(run_id)


def _locate_run(name: str, where: str | None) -> tuple[Store, str]:
    store, run_id, trial_id = locate(name, where)
    if trial_id:
        raise UsageError(f"{name} is a trial; give its run, {run_id}")
    return store, run_id


def line_of_soak(store: Store, run: RunListing) -> object:
    """Equal for soaks of the same agent on the same scoreboard, narrowed alike."""
    return run.name, run.agent, store.plan(run.run).subject


def is_a_night(run: RunListing) -> bool:
    """Whether a later soak may be set against it."""
    return run.verb == "soak" and run.verdict in ("pass", "fail")


def previous_soak(store: Store, run: RunListing) -> RunResult | None:
    if run.verb != "soak":
        return None
    line = line_of_soak(store, run)
    nights = (each for each in store.listed() if is_a_night(each) and each.started < run.started)
    return next((store.conclusion(each.run) for each in nights if line_of_soak(store, each) == line), None)


def open_baseline(name: str, where: str | None, of: str, resumed: RunPlan | None) -> Run:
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
    plan, result = store.plan(run_id), store.conclusion(run_id)
    if result is None:
        (listed,) = store.listed(run_id=run_id)
        before, doubts = previous_soak(store, listed), [UNFINISHED.format(run_id)]
        return assembled(
            store, plan, conclude(listed, plan, store.timed(run_id), previous=before, doubts=doubts)
        )
    if result.soak:
        trials = [
            *(store.result(each.trial) for each in result.failures),
            *store.errors(run_id, MAX_ERRORS_KEPT),
        ]
    else:
        trials = list(store.results(run_id).values())
    return assembled(store, plan, result.model_copy(update={"trials": tuple(trials)}))


def rescore(run: Run) -> Run:
    """Scores its histories by today's checks. The store keeps the verdict that was given."""
    before, scenario, counts = run.result, cache(run.scenario), Counter[str]()

    def timed() -> Iterator[tuple[TrialResult, float]]:
        for old, elapsed_seconds in run.store.timed(before.run):
            new = _rescored(old, evidence := run.evidence(old.id), scenario)
            counts.update(all=1, changed=int(new.verdict != old.verdict), bare=int(not evidence.history))
            yield new, elapsed_seconds

    (listed,) = run.store.listed(run_id=before.run)
    doubts = [UNFINISHED.format(before.run)] * (listed.verdict is None)
    previous = previous_soak(run.store, listed)
    result = conclude(listed, run.plan, timed(), planned=before.trial_count, previous=previous, doubts=doubts)
    notes = [
        f"Scored again from the stored histories. Verdicts changed: {counts['changed']} of {counts['all']}."
    ]
    notes += [f"With no history kept, {counts['bare']} keep their scores."] * bool(counts["bare"])
    notes += ["The comparison with the baseline is left out."] * (before.comparison is not None)
    return replace(assembled(run.store, run.plan, result), is_rescored=True).having(
        notes=(*notes, *result.notes)
    )


def _rescored(
    trial: TrialResult, evidence: TrialEvidence, scenario: Callable[[str], Scenario]
) -> TrialResult:
    if evidence.key is None or trial.verdict == "error":
        return trial
    restored = scenario(trial.scenario)
    key = restored.workflow.restore_key(evidence.key)
    earned = restored.score(trial.case, key, evidence.history, [each.name for each in evidence.schedule])
    return trial.model_copy(update=dict(earned))


def assembled(store: Store, plan: RunPlan, result: RunResult) -> Run:
    """With the commands that replay its failures from this store."""
    run = Run(store, plan, result)
    failures = (
        each.model_copy(update={"replay": run.command("replay", each.trial)}) for each in result.failures
    )
    return run.having(trials=tuple(map(run.replayable, result.trials)), failures=tuple(failures))
