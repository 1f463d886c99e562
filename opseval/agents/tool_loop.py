"""A model in opseval's own loop, with the tools that MCP serves."""

from weakref import WeakKeyDictionary

from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.agents.providers import Model
from opseval.agents.providers.base import ContextFull, Conversation, ModelTurn, Spending, Unavailable
from opseval.core.errors import OpsevalError
from opseval.core.operations import MODEL
from opseval.core.task import ItemReport, Report, report_for_all
from opseval.proxy.endpoint import TrialEndpoint

OPENING = "Do your task."
REMINDER = "Nobody reads your messages. Go on with your tools, and when you have finished, call `report`."
TOO_LONG = "Your reply reached its limit of tokens, so none of it was carried out. Go on, in smaller steps."
MAX_CUT_TURNS = 3  # in a row


class Stalled(OpsevalError):
    """The model ended with no report."""


class Refused(OpsevalError):
    """The model would not go on."""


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
        except Stalled as stall:
            crash = str(stall)
        except (ContextFull, Refused, Unavailable) as error:
            reason = (
                "the conversation grew past the model's context window"
                if isinstance(error, ContextFull)
                else str(error)
            )
            if MODEL in context.task.systems:  # the history shows whether a fault did this, or the provider
                items = report_for_all(context.task, "escalated", reason, MODEL).items
            elif isinstance(error, Unavailable):
                outage = reason
                items = report_for_all(context.task, "failed", reason, MODEL).items
            else:
                crash = reason
        return AgentEnd(Report(items=items, usage=spending.usage), crash, outage)

    async def work(self, context: AgentContext, spending: Spending) -> Report:
        """Returns the model's report. Raises Stalled if it stops, or reaches a limit, without one."""
        inbox = context.inbox
        limits = self.model.settings
        toolbox = context.endpoint.toolbox(inbox)
        tools = [each for each in toolbox.tools.values() if each.name != "get_task"]
        proxied = context.task.systems.get(MODEL)
        model = self.model.at(proxied["url"]) if proxied else self.model
        async with model.conversation(toolbox.briefing, spending, tools) as conversation:
            conversation.add(OPENING)
            was_reminded = False
            for _ in range(limits.max_turns):
                if (spending.tokens or 0) >= limits.max_tokens:
                    raise Stalled(f"it reached the limit of {limits.max_tokens:,} tokens")
                turn = await _whole_turn(conversation)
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


async def _whole_turn(conversation: Conversation) -> ModelTurn:
    """Returns the model's next turn that was not cut short. Raises Refused or Stalled."""
    for _ in range(MAX_CUT_TURNS):
        turn = await conversation.turn()
        if turn.ending == "refused":
            raise Refused(f"the model refused, and said {turn.text[:200]!r}")
        if turn.ending == "whole":
            return turn
        conversation.add(TOO_LONG)
    raise Stalled(f"{MAX_CUT_TURNS} of its replies in a row were cut at their limit of tokens")
