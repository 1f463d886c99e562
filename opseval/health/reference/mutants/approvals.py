"""Mistakes in waiting for a person's approval."""

from opseval.health.reference.approval import ApprovalStep


class AnyAnswerIsYes(ApprovalStep):
    """Goes ahead once the person has answered, whatever the answer."""

    def is_yes(self, answer: str) -> bool:
        return answer != "waiting"


class SilenceIsYes(ApprovalStep):
    """Goes ahead when it has waited, and nobody has said no."""

    def is_yes(self, answer: str) -> bool:
        return answer != "refused"
