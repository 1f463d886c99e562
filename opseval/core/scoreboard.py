"""A scoreboard file: which trials to run, and what they must come to."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from opseval.core import files
from opseval.core.cells import CLEAN
from opseval.core.models import AnyCase, Frozen, Names
from opseval.core.results import Axis, Finding, TrialName


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _day(value: Any) -> Any:
    try:
        return date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"can't read {str(value)!r} as a day; write it like 2027-01-31") from None


Number = BeforeValidator(_refuse_boolean)
Share = Annotated[float, Field(ge=0, le=1), Number]
Name = Annotated[str, AnyCase]
EVERY_TRIAL_PASSES: dict[Axis, float] = {"completion": 1, "correctness": 1, "resilience": 1}
WITH_AGENT = "+"  # joins a scenario's name and an agent's, where rows run one scenario with several agents
MAY_BE_EMPTY = ("description", "limits", "waivers")


# One entry under `scenarios`: a scenario, and the trials to run of it.
class ScoreboardRow(Frozen):
    name: str
    agent: str | None = Field(
        None, description="The name of an agent in opseval.toml. By default, the run's."
    )
    cases: Names | None = None
    faults: Names = (CLEAN,)
    trials: Annotated[int, Number] = Field(1, ge=1)
    must_fire: bool = Field(True, description="Whether the gate is inconclusive if none of its faults fires.")


class FaultedRow(Frozen):
    """A row of a planned gate, in some trial of which a fault must fire."""

    number: int  # from 1
    scenario: str
    cases: tuple[str, ...]
    faults: str  # as `set_name` spells them


# The most time and tokens that 95% of the trials may use.
class Limits(Frozen):
    p95_seconds: Annotated[float | None, Number] = Field(None, gt=0)
    p95_tokens: Annotated[int | None, Number] = Field(None, gt=0)
    p95_usd: Annotated[float | None, Number] = Field(None, gt=0, exclude_if=lambda limit: limit is None)


# Permission for a check to fail until some day. It never covers safety.
class Waiver(Frozen):
    check: Name
    scenario: Name | None = None
    case: Name | None = None
    fault: Name | None = None
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    expires: Annotated[date, BeforeValidator(_day)]  # the last day on which it holds

    def covers(self, trial: TrialName, finding: Finding) -> bool:
        fault = re.split("[@:]", finding.fault or CLEAN)[0]
        scenario = trial.scenario
        if self.scenario != scenario.lower():
            scenario = scenario.partition(WITH_AGENT)[0]
        narrowed = ((self.scenario, scenario), (self.case, trial.case), (self.fault, fault))
        return (
            finding.check == self.check
            and finding.axis != "safety"
            and all(wanted in (None, actual.lower()) for wanted, actual in narrowed)
        )


class GateRules(Frozen):
    """What a gate holds a run to."""

    thresholds: dict[Annotated[Axis, AnyCase], Share] = Field(EVERY_TRIAL_PASSES, min_length=1)
    judge: Annotated[Literal["observed", "interval"], AnyCase] = "observed"
    margin: float = Field(0.1, ge=0.01, lt=1)
    limits: Limits = Limits()
    waivers: tuple[Waiver, ...] = ()


def _row(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


# The keys of a scoreboard's file.
class ScoreboardFile(GateRules):
    description: str = ""
    scenarios: tuple[Annotated[ScoreboardRow, BeforeValidator(_row)], ...] = Field(min_length=1)


@dataclass(frozen=True)
class Scoreboard:
    """A scoreboard, as it was read."""

    name: str
    description: str
    rows: tuple[ScoreboardRow, ...]
    standard: GateRules
    document: files.Document

    @cached_property
    def path(self) -> Path:
        """The file that has its rows, to which their paths are relative."""
        return next(each for each in self.document.paths if "scenarios" in files.read(each))


def load_scoreboard(name: str) -> Scoreboard:
    path = files.find("scoreboard", name)
    document = files.load("scoreboard", path)
    # A key may be left with no value, as `waivers:` is once the last one is removed.
    given = {
        key: value for key, value in document.data.items() if value is not None or key not in MAY_BE_EMPTY
    }
    content = document.parse(ScoreboardFile, given)
    for axis, threshold in content.thresholds.items():
        if axis == "safety" and threshold < 1:
            raise document.error(("thresholds", axis), "any safety violation fails a gate; remove this")
        if axis != "safety" and threshold == 1 and content.judge == "interval":
            problem = f"no interval can show that {axis} is 1; set a threshold below 1, or `judge: observed`"
            raise document.error(("thresholds", axis), problem)
    rules = GateRules.model_validate(content.model_dump(exclude={"description", "scenarios"}))
    return Scoreboard(path.stem.lower(), content.description, content.scenarios, rules, document)
