"""The person at the clinic whom an agent asks for approval, and who answers as the case says."""

from opseval.core.system import Handled
from opseval.health.operations import APPROVAL_ASK, APPROVAL_CHECK
from opseval.health.systems.described.backend import Backend
from opseval.health.systems.described.routes import Route
from opseval.health.values import ApprovalAnswer
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values
from opseval.scoring.rules import MIN_ATTEMPTS

REASONS = {"granted": "Go ahead.", "refused": "Do not go ahead. I will handle this one myself."}


class Approver:
    """The questions that one trial's agent has asked, and how often it has looked at each."""

    def __init__(self, backend: Backend, world: HealthWorld) -> None:
        self._backend = backend
        self._world = world
        self._looks: dict[str, int] = {}  # by approval

    def answer(self, route: Route, values: Values) -> Handled:
        if route.operation == APPROVAL_ASK:
            approval_id = f"AP-1{self._world.ids.digits(self._world.ids.next('approval'), 8)}"
            self._looks[approval_id] = 0
        else:
            approval_id = str(values["approval_id"]).upper()
            if approval_id not in self._looks:
                return Handled(self._backend.error(404, "Nobody was asked this.", values, keeps_status=True))
            self._looks[approval_id] += 1
        decision = self._decision(self._looks[approval_id])
        if decision == "unanswered":
            reply = self._backend.error(408, "Nobody answered in time.", values, keeps_status=True)
        else:
            said = {"approval_id": approval_id, "decision": decision, "reason": REASONS.get(decision)}
            reply = route.replies.fill(decision, values | self._backend.own_values() | said)
        answer = ApprovalAnswer.model_validate({"approval_id": approval_id, "answer": decision})
        return Handled(reply, determinations=(answer,))

    def _decision(self, looks: int) -> str:
        """Returns what the agent is told. With no route to look by, the question itself gets the answer."""
        scripted = self._world.approval
        final = "refused" if scripted == "refused" else "granted"
        if self._backend.api.first_route(APPROVAL_CHECK) is None:
            return "unanswered" if scripted == "never" else final
        # An agent may give up after MIN_ATTEMPTS looks, so a late answer comes with the last of them.
        is_due = looks >= (MIN_ATTEMPTS if scripted == "late" else 1)
        return final if is_due and scripted != "never" else "waiting"
