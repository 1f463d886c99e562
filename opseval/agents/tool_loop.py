"""A model in opseval's own loop, with the tools that MCP serves."""

from weakref import WeakKeyDictionary

from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.agents.providers import Model
from opseval.agents.providers.base import ContextFull, Spending, Unavailable
from opseval.core.errors import OpsevalError
from opseval.core.task import ItemReport, Report
from opseval.proxy.endpoint import TrialEndpoint

OPENING = "Do your task."
REMINDER = "Nobody reads your messages. Go on with your tools, and when you have finished, call `report`."


class Stalled(OpsevalError):
    """The model ended with no report."""


class ToolLoop(Agent):
    """An agent that is a model, which calls tools until it reports."""

    has_log = False  # what it says between calls goes nowhere

    def __init__(self, name: str, model: Model) -> None:
        self.name = name
        self.model = model
        # By trial, so that what was spent before a restart still counts.
        self._spent: WeakKeyDictionary[TrialEndpoint, Spending] = WeakKeyDictionary()

    async def run(self, context: AgentContext) -> AgentEnd:
        spending = self._spent.setdefault(context.endpoint, Spending())
        items: tuple[ItemReport, ...] = ()
        crash = outage = None
        try:
            items = (await self.work(context, spending)).items
        except ContextFull:
            crash = "the conversation grew past the model's context window"
        except Stalled as stall:
            crash = str(stall)
        except Unavailable as error:
            outage = str(error)
            items = tuple(
                ItemReport(id=each.id, status="failed", blocked_by="model", reason=outage)
                for each in context.task.items
            )
        return AgentEnd(Report(items=items, usage=spending.usage), crash, outage)

    async def work(self, context: AgentContext, spending: Spending) -> Report:
        """Returns the model's report. Raises Stalled if it stops, or reaches a limit, without one."""
        inbox = context.inbox
        limits = self.model.settings
        toolbox = context.endpoint.toolbox(inbox)
        tools = [each for each in toolbox.tools.values() if each.name != "get_task"]
        async with self.model.conversation(toolbox.briefing, spending, tools) as conversation:
            conversation.add(OPENING)
            was_reminded = False
            for _ in range(limits.max_turns):
                if (spending.tokens or 0) >= limits.max_tokens:
                    raise Stalled(f"it reached the limit of {limits.max_tokens:,} tokens")
                turn = await conversation.turn()
                outcomes = []
                for call in turn.calls:
                    outcomes.append((call, await toolbox.call(call.name, call.arguments)))
                    if isinstance(inbox.report, Report):
                        return inbox.report
                if outcomes:
                    conversation.answer(outcomes)
                elif was_reminded:
                    raise Stalled(f"it stopped without calling `report`, and said {turn.text[:200]!r}")
                else:
                    conversation.add(REMINDER)
                was_reminded = not outcomes
        raise Stalled(f"it reached the limit of {limits.max_turns} turns")
