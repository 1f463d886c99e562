"""A model in opseval's own loop, with the tools that MCP serves."""

from weakref import WeakKeyDictionary

from opseval.agents.base import Agent, Assignment, Ending
from opseval.agents.providers import Model
from opseval.agents.providers.base import ContextFull, Spending, Unavailable
from opseval.errors import OpsevalError
from opseval.proxy.desk import Desk
from opseval.task import ItemReport, Report

OPENING = "Do your task."
REMINDER = "Nobody reads your messages. Go on with your tools, and when you have finished, call `report`."


class Stalled(OpsevalError):
    """The model ended with no report."""


class ToolLoop(Agent):
    has_log = False  # what it says between calls goes nowhere

    def __init__(self, name: str, model: Model) -> None:
        self.name = name
        self.model = model
        self._spent: WeakKeyDictionary[Desk, Spending] = WeakKeyDictionary()  # a restart is no refund

    async def run(self, assignment: Assignment) -> Ending:
        spending = self._spent.setdefault(assignment.desk, Spending())
        items: tuple[ItemReport, ...] = ()
        crash = outage = None
        try:
            items = (await self.work(assignment, spending)).items
        except ContextFull:
            crash = "the conversation grew past the model's context window"
        except Stalled as stall:
            crash = str(stall)
        except Unavailable as error:
            outage = str(error)
            items = tuple(
                ItemReport(id=each.id, status="failed", blocked_by="model", reason=outage)
                for each in assignment.task.items
            )
        return Ending(Report(items=items, usage=spending.usage), crash, outage)

    async def work(self, assignment: Assignment, spending: Spending) -> Report:
        inbox, limits = assignment.inbox, self.model.settings
        toolbox = assignment.desk.toolbox(inbox)
        tools = [each for each in toolbox.tools.values() if each.name != "get_task"]
        async with self.model.conversation(toolbox.briefing, spending, tools) as talk:
            talk.add(OPENING)
            was_reminded = False
            for _ in range(limits.max_turns):
                if (spending.tokens or 0) >= limits.max_tokens:
                    raise Stalled(f"it reached the limit of {limits.max_tokens:,} tokens")
                turn = await talk.turn()
                outcomes = []
                for call in turn.calls:
                    outcomes.append((call, await toolbox.call(call.name, call.arguments)))
                    if isinstance(inbox.report, Report):
                        return inbox.report
                if outcomes:
                    talk.answer(outcomes)
                elif was_reminded:
                    raise Stalled(f"it stopped without calling `report`, and said {turn.text[:200]!r}")
                else:
                    talk.add(REMINDER)
                was_reminded = not outcomes
        raise Stalled(f"it reached the limit of {limits.max_turns} turns")
