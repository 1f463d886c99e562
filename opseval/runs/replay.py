"""Runs a stored trial again, in the same world and under the same faults."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from opseval import agents
from opseval.agents.base import Agent
from opseval.agents.built_in import built_in_agents
from opseval.core.config import load_config
from opseval.core.errors import UsageError
from opseval.core.events import Answered
from opseval.core.results import Replayed, TrialResult
from opseval.engine.plan import Conditions, PlannedTrial
from opseval.engine.runner import Runner
from opseval.faults.catalogue import restore
from opseval.proxy.model.access import Kept, ModelAccess, model_access
from opseval.proxy.model.recording import Recording
from opseval.runs.run import RunRequest
from opseval.runs.stored import Run, load_run, locate


@dataclass(frozen=True)
class StoredTrial:
    """A stored trial, rebuilt from the store alone."""

    run: Run
    result: TrialResult
    planned: PlannedTrial
    conditions: Conditions
    notes: tuple[str, ...]

    @property
    def check(self) -> str | None:
        """The check that the trial mainly failed, or None if it did not fail."""
        finding = self.result.main_finding
        return finding.check if finding and self.result.verdict == "fail" else None

    def is_reproduced_by(self, result: TrialResult) -> bool:
        checks = (None, *(each.check for each in result.findings))
        return result.verdict == self.result.verdict and self.check in checks

    def with_model(self, url: str | None, kept: Kept) -> Self:
        """Returns it with the model's provider behind the proxy, if the trial had one there."""
        if self.run.plan.model_url is None:
            return self
        if url is None:
            raise UsageError(
                "the trial's model was behind the proxy; give --model-url again, or replay --recorded"
            )
        kept = "usage" if self.run.plan.model_record == "usage" else kept
        return replace(
            self, conditions=replace(self.conditions, model=model_access(url, load_config().prices, kept))
        )

    def recorded(self) -> Self:
        """Returns it with its stored replies in the place of the model."""
        evidence = self.run.evidence(self.result.id)
        if evidence.salt is None or not any(isinstance(each, Answered) for each in evidence.history):
            raise UsageError(
                f"trial {self.result.id} has no recorded reply of a model; that needs a run with "
                "--model-url, and without --model-record usage"
            )
        model = ModelAccess(recording=Recording(evidence.salt, evidence.history))
        return replace(self, conditions=replace(self.conditions, model=model, reruns=0))

    def agent(self, given: str | None) -> Agent:
        """Returns the given agent, or else the trial's own if that can be started again."""
        attach = partial(agents.attach, is_model_proxied=self.conditions.model is not None)
        stored = self.run.plan.agents.get(self.result.scenario, self.run.plan.agent)
        if given is None and self.run.plan.benchmark and self.run.plan.benchmark.has_own_protocol:
            raise UsageError(
                f"replay would give the model tools; run the benchmark with --case {self.result.case}"
            )
        if given is not None or stored in built_in_agents():
            return attach(stored if given is None else given)
        if self.run.plan.verb == "serve":
            raise UsageError("that trial was done by hand, under serve; give an --agent")
        if "<redacted" in stored:
            raise UsageError(
                f"the trial's agent was stored without its secrets, as {stored!r}; give it as --agent"
            )
        if self.run.store.database.is_export:
            raise UsageError(
                f"opseval starts no command from an exported file; to run {stored!r}, give it as --agent"
            )
        return attach(stored)


def find_original(name: str, where: str | None) -> StoredTrial:
    """Returns the stored trial of that name.

    A run or an exported file stands for the first trial of its gravest cause.
    """
    store, run_id, trial_id = locate(name, where)
    run = load_run(store, run_id)
    if trial_id is None and not run.result.failures:
        raise UsageError(f"run {run_id} has no failed trial; name one of its trials")
    result = run.trial(trial_id or run.result.failures[0].trial)
    plan = run.plan
    evidence = run.evidence(result.id)
    scenario = run.scenario(result.scenario)
    if store.database.is_export:
        scenario.workflow.check_exported(scenario.settings)
    planned = PlannedTrial(scenario, result.case, result.fault_set, restore(evidence.schedule), result.seed)
    conditions = Conditions(plan.now, plan.wire, plan.time_limit_seconds, profile=plan.profile.restore())
    notes = []
    if scenario.source.version != evidence.scenario_version:
        notes.append(
            f"{result.scenario} has changed since opseval {evidence.version}, so the world may differ."
        )
    if plan.profile.upstream:
        notes.append(f"The trial ran on {plan.profile.upstream}, and runs again on opseval's own server.")
    for system in scenario.lost_contacts(plan.scenarios[result.scenario]):
        notes.append(
            f"No systems/{system}.yaml here names the servers of the trial, so opseval plays {system}."
        )
    return StoredTrial(run, result, planned, conditions, tuple(notes))


def replay_request(original: StoredTrial, times: int) -> RunRequest:
    trials = [original.planned] * times

    async def script(runner: Runner) -> dict[str, Any]:
        reproduced = sum(map(original.is_reproduced_by, await runner.run(trials)))
        return {
            "replayed": Replayed(
                trial=original.result.id, check=original.check, reproduced=reproduced, of=times
            )
        }

    return RunRequest(
        "replay",
        original.result.scenario,
        trials,
        script,
        faults_must_fire=False,
        subject=original.result.id,
        notes=original.notes,
    )
