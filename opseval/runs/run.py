"""A run from its start to its verdict: begins or resumes it in the store, runs it, and concludes it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from opseval import __version__
from opseval.agents import model_named
from opseval.agents.base import Agent
from opseval.agents.team import names_by_scenario
from opseval.analysis.verdict import conclude
from opseval.core.cells import set_name
from opseval.core.errors import Inconclusive, UsageError
from opseval.core.models import digest, well_formed
from opseval.core.operations import MODEL
from opseval.core.scoreboard import FaultedRow, GateRules
from opseval.engine.executors import executing
from opseval.engine.plan import Conditions, Planned, PlannedTrial
from opseval.engine.redaction import Redactor
from opseval.engine.runner import CapReached, ProgressListener, Runner
from opseval.runs.pairing import check_pairs, differences
from opseval.runs.spared import spared_faults
from opseval.runs.stored import Run, previous_soak, with_replay_commands
from opseval.store.database import StoreError
from opseval.store.plans import BenchmarkPlan, SoakPlan
from opseval.store.records import RunPlan
from opseval.store.store import Store


@dataclass(frozen=True)
class RunRequest:
    """What a verb wants run. A `script` runs `trials` and maybe more, and returns fields of the result."""

    verb: str
    name: str
    trials: Sequence[Planned]
    script: Callable[[Runner], Awaitable[Mapping[str, Any]]] | None = None
    standard: GateRules | None = None
    faults_must_fire: bool = True
    faulted_rows: tuple[FaultedRow, ...] = ()
    agents: Mapping[str, str] = field(default_factory=dict)  # by scenario, those that rows name
    subject: str | None = None
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    benchmark: BenchmarkPlan | None = None
    soak: SoakPlan | None = None  # its trials are then drawn from `trials`
    now: datetime | None = None  # if its tasks fix the time


@dataclass(frozen=True)
class PreparedRun:
    """A request, with the agent and the conditions that it will run under."""

    run_request: RunRequest
    agent: Agent
    conditions: Conditions
    labels: Mapping[str, str] = field(default_factory=dict)
    baseline: Run | None = None

    def checked_plan(self) -> RunPlan:
        """Returns the plan to store. It refuses a baseline that doesn't pair."""
        run_request = self.run_request
        conditions = self.conditions
        trials = run_request.trials
        self._check_agent_knows_workflows()
        self._check_model()
        notes = (*run_request.notes, *self._notes_on_conditions(), *self.notes_on_faults())
        sets = {each.fault_set: each.faults for each in trials}
        redactor = Redactor(self.agent.name, self.agent.secrets)
        plan = RunPlan(
            verb=run_request.verb,
            name=well_formed(run_request.name),
            agent=redactor.command,
            agents={name: Redactor(each).command for name, each in names_by_scenario(self.agent).items()},
            labels={well_formed(key): redactor.text(value) for key, value in self.labels.items()},
            version=__version__,
            now=conditions.now,
            wire=conditions.wire,
            time_limit_seconds=conditions.time_limit_seconds,
            model_url=conditions.model.url if conditions.model else None,
            model_record=conditions.model.kept if conditions.model else "all",
            profile=conditions.profile.source,
            scenarios={each.cell[0]: each.source for each in trials},
            fault_sets={
                set_name(text): tuple(each.scheduled for each in some) for text, some in sets.items()
            },
            cells=tuple(Counter(each.cell for each in trials).items()),
            order=digest([(*each.cell, each.seed) for each in trials]),
            standard=run_request.standard,
            faults_must_fire=run_request.faults_must_fire,
            faulted_rows=run_request.faulted_rows,
            baseline=self.baseline.result.run if self.baseline else None,
            subject=run_request.subject,
            left_out=run_request.left_out,
            notes=notes,
            benchmark=run_request.benchmark,
            soak=run_request.soak,
        )
        self._differences(plan)
        if self.baseline:
            check_pairs(self.baseline.result, trials)
        return plan

    def begin(self, store: Store, resume: str | None = None) -> str:
        """Begins or resumes the run, and returns its id. It refuses to resume one whose plan has changed."""
        plan = self.checked_plan()
        if resume is None:
            return store.begin(plan)
        stored = store.plan(resume)
        for name, about in RunPlan.model_fields.items():
            if getattr(stored, name) != getattr(plan, name):
                raise UsageError(
                    f"can't resume {resume}: the plan has changed, in its {about.title or name}; "
                    "repeat the run's command exactly, or start a new run"
                )
        store.conclude(resume, None)
        return resume

    async def execute(self, store: Store, run_id: str, progress: ProgressListener | None = None) -> Run:
        """Runs the trials that are due, stores the verdict, and returns the run."""
        plan = store.plan(run_id)
        doubts = []
        script_fields: Mapping[str, Any] = {}
        try:
            async with executing(run_id, plan, self.agent, self.conditions) as executor:
                runner = Runner(store, run_id, executor, self.conditions, progress)
                try:
                    if self.run_request.script:
                        script_fields = await self.run_request.script(runner)
                    else:
                        await runner.run_and_save(self.run_request.trials)
                except CapReached as stop:
                    doubts.append(str(stop))
            (listed,) = store.listed(run_id=run_id)
            result = conclude(
                listed,
                plan,
                store.timed(run_id),
                planned=runner.planned,
                baseline=self.baseline.result if self.baseline else None,
                previous=previous_soak(store, listed),
                doubts=doubts,
                notes=[*self._differences(plan), *executor.notes],
                is_capped=self.conditions.max_usd is not None,
            ).model_copy(update=script_fields)
            store.conclude(run_id, result)
            return replace(with_replay_commands(store, plan, result), baseline=self.baseline)
        except (StoreError, Inconclusive) as error:
            raise Inconclusive(
                f"{error}. Finished trials are kept: mend that, and repeat the command with --resume {run_id}"
            ) from None

    def warnings(self) -> list[str]:
        """Returns what the user should know before the run starts."""
        names = [] if self.agent.is_built_in else Redactor(self.agent.name, self.agent.secrets).too_plain
        places = ", ".join("the agent's command" if each == "command" else each for each in names)
        on_secrets = (
            f"A secret in {places} is too short to be told from other text, so it is stored if the agent "
            "prints or sends it. Use 8 or more characters with a digit, or any 16."
        )
        return [*self.notes_on_faults(), *([on_secrets] if names else [])]

    def notes_on_faults(self) -> list[str]:
        """Returns a note on each fault that can't act everywhere. It refuses one that can't and must."""
        spared = list(spared_faults(self.run_request.trials, self.agent))
        for each in spared:
            if each.is_whole and self.run_request.faults_must_fire and not self.run_request.script:
                raise UsageError(f"{each.message}; leave the fault out, or let the agent log in")
        return list(dict.fromkeys(f"{each.message}." for each in spared))

    def _notes_on_conditions(self) -> Iterator[str]:
        profile = self.conditions.profile
        sets = {each.fault_set: each.faults for each in self.run_request.trials}
        effects = {each.effect_name for some in sets.values() for fault in some for each in fault.injections}
        is_in_memory = self.conditions.is_in_memory(self.agent)
        if profile.pace == "fast" and not is_in_memory and effects & {"delay", "drip"}:
            yield "Delays were cut to 1 s. To test the agent's own timeouts, add --pace real."
        if staging := profile.staging():
            yield f"The records were on the staging server {staging.url}."

    def _check_agent_knows_workflows(self) -> None:
        trials = self.run_request.trials
        scenarios = {each.cell[0]: each.scenario for each in trials if isinstance(each, PlannedTrial)}
        for name, scenario in scenarios.items():
            agent = self.agent.for_scenario(name)
            if not agent.knows(scenario.workflow.agents()):
                raise UsageError(f"{agent.name} doesn't know the job of {name}; give your --agent")

    def _check_model(self) -> None:
        """Refuses a fault of the model's with no model behind the proxy, and a judge that can't be asked."""
        model = self.conditions.model
        trials = [each for each in self.run_request.trials if isinstance(each, PlannedTrial)]
        for fault in {each.name: each for trial in trials for each in trial.faults}.values():
            if fault.needs_model and model is None:
                raise UsageError(
                    f"the fault {fault.name} acts on the agent's model; give its provider as --model-url"
                )
        for scenario in {each.cell[0]: each.scenario for each in trials}.values():
            if model and MODEL in scenario.systems:
                raise UsageError(
                    f"{scenario.name} has a system of its own named {MODEL}; leave --model-url out"
                )
            asks = not (self.agent.for_scenario(scenario.name).is_built_in or (model and model.recording))
            for judge in (each for case in scenario.cases if asks for each in scenario.judges(case)):
                model_named(judge.model, f"the `model` of the check {judge.name}")

    def _differences(self, plan: RunPlan) -> list[str]:
        return list(differences(self.baseline.plan, plan)) if self.baseline else []
