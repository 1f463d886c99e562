"""The effects that work on any system, and the table of all effects."""

from opseval.core.registry import registry
from opseval.faults.effects import logins, model, replies, transport
from opseval.faults.effects.base import Effect

COMMON_EFFECTS: dict[str, type[Effect]] = {
    "reply": replies.CannedReply,
    "rate-limit": replies.RateLimit,
    "amend": replies.Amend,
    "hang": transport.Hang,
    "disconnect": transport.Disconnect,
    "truncate": transport.Truncate,
    "delay": transport.Delay,
    "drip": transport.Drip,
    "repeat": transport.Repeat,
    "crash": transport.Crash,
    "revoke": logins.Revoke,
    "challenge": logins.Challenge,
    "model-error": model.ModelError,
    "model-reply": model.ModelReply,
}


def all_effects() -> dict[str, type[Effect]]:
    """Returns these and the plug-ins' effects, by name."""
    return registry().named("effect", lambda plugin: plugin.effects.items(), COMMON_EFFECTS.items())
