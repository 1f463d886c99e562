"""A stored run, as every report reads it."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from opseval.analysis.totals import MAX_ERRORS_KEPT
from opseval.analysis.verdict import conclude
from opseval.analysis.waivers import WaiverFilter
from opseval.core.errors import UsageError
from opseval.core.results import RunResult, TrialResult
from opseval.store.records import RunPlan, TrialEvidence
from opseval.store.store import LAST, RunListing, Store
from opseval.workflows.scenario import Scenario
from opseval.workflows.scenario_file import restore_scenario

UNFINISHED = "The run has not finished. To continue it, repeat its command with --resume {}."


@dataclass(frozen=True)
class Run:
    """A run's plan and result, and the store that has its trials."""

    store: Store
    plan: RunPlan
    result: RunResult
    is_rescored: bool = False
    baseline: "Run | None" = None  # if it was compared just now. It may be in another store.

    def evidence(self, trial_id: str) -> TrialEvidence:
        return self.store.evidence(trial_id)

    def trial(self, trial_id: str) -> TrialResult:
        return self._by_id.get(trial_id) or self.replayable(self._as_scored(self.store.result(trial_id)))

    def each_trial(self) -> Iterator[TrialResult]:
        """Yields every trial in order. A soak's are read from the store, since its result has only a few."""
        if self.result.soak:
            yield from (self._as_scored(each) for each, _ in self.store.timed(self.result.run))
        else:
            yield from self.result.trials

    def is_waived(self, trial: TrialResult) -> bool:
        """Whether a trial failed, and waivers made the run's rules count it as passed."""
        if trial.verdict != "fail" or not self.plan.standard:
            return False
        if not self.result.soak:
            return trial.id in self._waived_ids
        return bool(self.result.waived_count) and self._waivers(trial) is not trial

    def baseline_store(self) -> Store | None:
        """Returns the store that has the trials which it was compared with, if that is at hand."""
        if self.baseline:
            return self.baseline.store
        compared = self.result.comparison
        return self.store if compared and self.store.listed(run_id=compared.baseline) else None

    @cached_property
    def changed_from(self) -> dict[str, str]:
        """The baseline's trial for each one whose verdict or grade has changed, by their ids."""
        compared = self.result.comparison
        return (
            {each.id: each.baseline_trial for each in (*compared.broke, *compared.fixed)} if compared else {}
        )

    @cached_property
    def _by_id(self) -> dict[str, TrialResult]:
        return {each.id: each for each in self.result.trials}

    @cached_property
    def _waived_ids(self) -> frozenset[str]:
        return frozenset(self.result.waived)

    @cached_property
    def _waivers(self) -> WaiverFilter:
        waivers = self.plan.standard.waivers if self.plan.standard else ()
        return WaiverFilter(waivers, self.result.started.date())

    @cached_property
    def _cached_scenario(self) -> Callable[[str], Scenario]:
        return cache(self.scenario)

    def _as_scored(self, stored: TrialResult) -> TrialResult:
        if not self.is_rescored:
            return stored
        return _rescored(stored, self.evidence(stored.id), self._cached_scenario)

    def command(self, verb: str, name: str) -> str:
        """Returns the command that applies a verb to a run or a trial of this store."""
        if verb == "replay":
            verb = self.plan.verb_to_see_again
        words = ["opseval", verb, name]
        if self.store.database.was_named:
            words += ["--store", self.store.database.name]
        return shlex.join(words)

    def replayable(self, trial: TrialResult) -> TrialResult:
        """Returns a trial with the command that replays it, unless it passed."""
        if trial.verdict == "pass":
            return trial
        return trial.model_copy(update={"replay": self.command("replay", trial.id)})

    def scenario(self, name: str) -> Scenario:
        """Returns a scenario as it was run."""
        if self.plan.benchmark and self.plan.benchmark.models:
            raise UsageError(f"{name} has no world to build again; to retry its errors, use --resume")
        return restore_scenario(name, self.plan.scenarios[name], is_exported=self.store.database.is_export)

    def having(self, **changes: object) -> "Run":
        """Returns a copy with these fields of its result changed."""
        return replace(self, result=self.result.model_copy(update=changes))


def locate(name: str, where: str | None) -> tuple[Store, str, str | None]:
    """Returns the store, the run's id, and the trial's if one is named. The name may be an export's."""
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


def soak_series(store: Store, run: RunListing) -> object:
    """Returns a key that is equal for soaks of the same agent on the same scoreboard, narrowed alike."""
    return run.name, run.agent, store.plan(run.run).subject


def is_settled_soak(run: RunListing) -> bool:
    """Whether a run is a soak that passed or failed, so that a later one may be set against it."""
    return run.verb == "soak" and run.verdict in ("pass", "fail")


def previous_soak(store: Store, run: RunListing) -> RunResult | None:
    """Returns the result of the latest earlier soak in this run's series, if there is one."""
    if run.verb != "soak":
        return None
    series = soak_series(store, run)
    earlier = (each for each in store.listed() if is_settled_soak(each) and each.started < run.started)
    return next((store.conclusion(each.run) for each in earlier if soak_series(store, each) == series), None)


def open_baseline(name: str, where: str | None, of: str, resumed: RunPlan | None) -> Run:
    """Returns the run that --baseline names.

    Here `last` is the newest gate of that name that passed, so that a red build sets no lower bar.
    """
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
    """Returns a stored run. One that has not finished is concluded from the trials that it has."""
    plan = store.plan(run_id)
    result = store.conclusion(run_id)
    if result is None:
        (listed,) = store.listed(run_id=run_id)
        previous = previous_soak(store, listed)
        doubts = [UNFINISHED.format(run_id)]
        result = conclude(listed, plan, store.timed(run_id), previous=previous, doubts=doubts)
        return with_replay_commands(store, plan, result)
    if result.soak:
        trials = [store.result(each.trial) for each in result.failures]
        if result.rates["all"].passed.n < result.trial_count:  # else the search would read every trial
            trials += store.errors(run_id, MAX_ERRORS_KEPT)
    else:
        trials = list(store.results(run_id).values())
        result = _with_waived_counts(result, trials)
    return with_replay_commands(store, plan, result.model_copy(update={"trials": tuple(trials)}))


def _with_waived_counts(result: RunResult, trials: list[TrialResult]) -> RunResult:
    """Returns a result whose causes count their waived trials, which older records don't."""
    ids = set(result.waived)
    counts = Counter(each.main_finding.cause for each in trials if each.id in ids and each.main_finding)
    failures = (each.model_copy(update={"waived": counts[each.key]}) for each in result.failures)
    return result.model_copy(update={"failures": tuple(failures)})


def rescore(run: Run) -> Run:
    """Returns a run with its histories scored by today's checks. The store keeps the old verdict."""
    before = run.result
    scenario = cache(run.scenario)
    counts = Counter[str]()

    def timed() -> Iterator[tuple[TrialResult, float]]:
        for old, elapsed_seconds in run.store.timed(before.run):
            evidence = run.evidence(old.id)
            new = _rescored(old, evidence, scenario)
            counts["all"] += 1
            if new.verdict != old.verdict:
                counts["changed"] += 1
            if not evidence.history:
                counts["bare"] += 1
            yield new, elapsed_seconds

    (listed,) = run.store.listed(run_id=before.run)
    doubts = [UNFINISHED.format(before.run)] if listed.verdict is None else []
    previous = previous_soak(run.store, listed)
    result = conclude(listed, run.plan, timed(), planned=before.trial_count, previous=previous, doubts=doubts)
    notes = [
        f"Scored again from the stored histories. Verdicts changed: {counts['changed']} of {counts['all']}."
    ]
    if counts["bare"]:
        notes.append(f"With no history kept, {counts['bare']} keep their scores.")
    if before.comparison is not None:
        notes.append("The comparison with the baseline is left out.")
    rescored = replace(with_replay_commands(run.store, run.plan, result), is_rescored=True)
    return rescored.having(notes=(*notes, *result.notes))


def _rescored(
    trial: TrialResult, evidence: TrialEvidence, scenario: Callable[[str], Scenario]
) -> TrialResult:
    if evidence.key is None or trial.verdict == "error":
        return trial
    restored = scenario(trial.scenario)
    key = restored.workflow.restore_key(evidence.key)
    score = restored.score(trial.case, key, evidence.history, [each.name for each in evidence.schedule])
    return trial.model_copy(update=dict(score))


def with_replay_commands(store: Store, plan: RunPlan, result: RunResult) -> Run:
    """Returns a run that has the commands that replay its failures from this store."""
    run = Run(store, plan, result)
    failures = (
        each.model_copy(update={"replay": run.command("replay", each.trial)}) for each in result.failures
    )
    return run.having(trials=tuple(map(run.replayable, result.trials)), failures=tuple(failures))
