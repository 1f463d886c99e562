"""Effects on the credential that a request carries."""

from dataclasses import replace

from pydantic import Field

from opseval.faults.effects.base import BEFORE, Effect, EffectContext, EffectResult


class Revoke(Effect):
    """The token or session dies just before the request arrives."""

    moments = BEFORE
    needs_login = True
    as_page: bool = Field(False, description="Answer with a sign-in page whose status is 200.")

    def act(self, context: EffectContext) -> EffectResult | None:
        if not context.system.revoke(context.request):
            return None
        if not self.as_page:
            return EffectResult()
        return EffectResult(replace(context.system.sign_in_page(context.request), refused=True))


class Challenge(Effect):
    """The session is good for nothing more until a new one-time code is given."""

    moments = BEFORE
    needs_login = True
    needs_world = True

    def act(self, context: EffectContext) -> EffectResult | None:
        return EffectResult() if context.system.challenge(context.request) else None
