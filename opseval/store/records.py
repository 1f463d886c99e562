"""What is stored. Every later release must read these, so a new field needs a default."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny

from opseval.core.cells import Cell
from opseval.core.events import Event
from opseval.core.models import Frozen
from opseval.core.scoreboard import FaultedRow, GateRules
from opseval.faults.fault import Scheduled
from opseval.proxy.profile import ProfileSource
from opseval.store.plans import BenchmarkPlan, SoakPlan
from opseval.workflows.scenario import ScenarioSource

AnySource = Annotated[SerializeAsAny[ScenarioSource], BeforeValidator(ScenarioSource.restore)]


class RunPlan(Frozen):
    """What a run set out to do. It resumes only if this is unchanged. A refusal names a field's title."""

    verb: str
    name: str = Field(title="scenario or scoreboard")
    agent: str
    agents: dict[str, str] = Field({}, exclude_if=lambda some: not some)  # by scenario, if rows name them
    labels: dict[str, str]
    version: str = Field(title="version of opseval")
    now: datetime = Field(title="--now")
    wire: Literal["socket", "memory"]
    time_limit_seconds: float | None = Field(title="time limit")
    # The provider behind the proxy. It is never restored, since a stored run is no consent to call it.
    model_url: str | None = Field(None, title="--model-url", exclude_if=lambda url: url is None)
    model_record: Literal["all", "usage"] = Field(
        "all", title="--model-record", exclude_if=lambda kept: kept == "all"
    )
    profile: ProfileSource = Field(title="profile or pace")
    scenarios: dict[str, AnySource] = Field(title="scenarios' content or systems")
    fault_sets: dict[str, tuple[Scheduled, ...]] = Field(title="faults")
    cells: tuple[tuple[Cell, int], ...] = Field(title="cases or number of trials")
    order: str = Field(title="seeds or order of trials")  # a digest
    standard: GateRules | None = Field(None, title="scoreboard's rules")
    # Each fault from --faults must fire. Of a scoreboard's, one in each of `faulted_rows` must.
    faults_must_fire: bool = Field(True, title="faults")
    faulted_rows: tuple[FaultedRow, ...] = Field((), title="scoreboard's rows")
    baseline: str | None = None
    subject: str | None = Field(None, title="trial or faults to study")
    left_out: tuple[str, ...] = Field((), title="cases left out")
    notes: tuple[str, ...] = ()
    benchmark: BenchmarkPlan | None = Field(None, title="benchmark's tasks or models")
    soak: SoakPlan | None = Field(None, title="seed, --trials or --duration")

    @property
    def verb_to_see_again(self) -> str:
        """The verb to suggest for a trial: `replay`, or `show` if only its benchmark's command can run it."""
        if self.benchmark and (self.benchmark.models or self.benchmark.has_own_protocol):
            return "show"
        return "replay"

    @property
    def trial_count(self) -> int:
        """The number of trials, as far as it is known at the start."""
        if not self.soak:
            return sum(count for _, count in self.cells)
        # A soak's cells are only what its trials are drawn from.
        if self.soak.seconds:
            return 0
        return self.soak.trials or 0


class TrialEvidence(Frozen):
    """All that it takes to score a trial again, and with its run's plan, to run it again."""

    version: str  # opseval's
    scenario_version: str
    schedule: tuple[Scheduled, ...]
    # As JSON data, since only its workflow knows its type. None if it had no world, or no history was kept.
    key: dict[str, Any] | None
    history: tuple[Annotated[Event, Field(discriminator="kind")], ...]
    salt: str | None = Field(
        None, exclude_if=lambda salt: salt is None
    )  # with which a recorded replay has its ids
