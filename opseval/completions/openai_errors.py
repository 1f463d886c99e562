"""The errors of OpenAI's two APIs."""

from abc import ABC

from opseval.completions.base import ModelApi
from opseval.completions.event_stream import Json

# By status, an error's type and its code.
KINDS = {401: ("invalid_request_error", "invalid_api_key"), 429: ("requests", "rate_limit_exceeded")}


class OpenAiApi(ModelApi, ABC):
    """An API whose errors are `{"error": {...}}`."""

    overloaded = (503, "The engine is currently overloaded, please try again later.")

    def error(self, status: int, message: str) -> Json:
        kind, code = KINDS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def overflow(self) -> Json:
        message = "This model's maximum context length is 128000 tokens. Your messages have 131204 tokens."
        details = {"param": self.conversation_key, "code": "context_length_exceeded"}
        return {"error": self.error(400, message)["error"] | details}
