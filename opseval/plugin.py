"""What a plug-in is written with. Each name here is public, and keeps working in later releases.

A plug-in's module holds a `PLUGIN = Plugin(…)`. It is found by an entry point in the group `opseval.plugins`,
or by `plugins = ["module"]` in `opseval.toml`.
"""

from opseval.core.built_in import AgentInputs
from opseval.core.http import Reply, Request
from opseval.core.keys import ItemKey
from opseval.core.registry import Plugin
from opseval.core.system import Handled, System
from opseval.core.task import Item
from opseval.core.values import Call, Change
from opseval.core.world import World
from opseval.faults.effects.base import Effect, EffectContext, EffectResult
from opseval.scoring.check import Check, CheckFailure, NotJudged
from opseval.scoring.record import ItemRecord
from opseval.workflows.workflow import Case, Workflow

__all__ = [  # noqa: RUF022 - by what each is for
    "Plugin",
    # A system
    "System", "Request", "Reply", "Call", "Handled", "Change",
    # A workflow
    "Workflow", "World", "Case", "Item", "ItemKey", "ItemRecord", "AgentInputs",
    # A check
    "Check", "CheckFailure", "NotJudged",
    # An effect
    "Effect", "EffectContext", "EffectResult",
]  # fmt: skip
