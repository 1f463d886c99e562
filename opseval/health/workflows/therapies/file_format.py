"""The keys of a therapy's file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from opseval.core.models import CommaSeparated, Frozen
from opseval.health.workflows.therapies.order import Order
from opseval.health.workflows.therapies.therapy import MAX_EVIDENCE, AnyEvidence
from opseval.health.workflows.therapies.values import CodeText, Line, Word
from opseval.health.world.intake import MAX_UNITS
from opseval.health.world.policy import Rule, WantedDocument

# It is read later, once its `resource` is known. An editor is still shown its keys.
UnreadEvidence = Annotated[
    dict[str, Any], BeforeValidator(lambda each: each, json_schema_input_type=AnyEvidence)
]


def _as_texts(value: Any) -> Any:
    """Returns one value, or a list of them, as texts. YAML's true and false are yes and no."""
    if isinstance(value, str):
        return value
    values = value if isinstance(value, list) else [value]
    return [{True: "yes", False: "no"}[each] if isinstance(each, bool) else each for each in values]


# A question. What it leaves out follows from its evidence.
class QuestionFile(Frozen):
    id: Word
    text: Line | None = None
    help: Line | None = None
    when: dict[Word, Word] | None = None


class RuleFile(Rule):
    one_of: Annotated[tuple[str, ...], CommaSeparated, BeforeValidator(_as_texts)] = ()
    any_of: "tuple[RuleFile, ...]" = ()
    all_of: "tuple[RuleFile, ...]" = ()


class CriterionFile(RuleFile):
    denial: Line | None = None


# The payer's rules.
class PolicyFile(Frozen):
    title: Line | None = None
    questions: (
        tuple[
            Annotated[
                QuestionFile, BeforeValidator(lambda each: {"id": each} if isinstance(each, str) else each)
            ],
            ...,
        ]
        | None
    ) = None
    criteria: tuple[CriterionFile, ...] = Field(min_length=1, max_length=30)
    documents: tuple[WantedDocument, ...] = ()
    max_units: int | None = Field(None, gt=0, le=MAX_UNITS)
    valid_days: int | None = Field(None, gt=0, le=3650)


# The keys of a therapy's file.
class TherapyFile(Frozen):
    description: Line | None = None
    specialty: Line = "primary care"
    order: Order
    diagnoses: dict[CodeText, Line] = Field(min_length=1)
    evidence: dict[Word, UnreadEvidence] = Field({}, max_length=MAX_EVIDENCE)
    routine_results: bool = True
    policy: PolicyFile
    cases: dict[str, dict[str, Any] | Literal[False] | None] = Field({})
