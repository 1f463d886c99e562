"""The APIs by which an agent calls a language model, as pure code."""

from opseval.completions.base import ModelApi
from opseval.completions.chat import ChatCompletions
from opseval.completions.messages import Messages
from opseval.completions.responses import Responses
from opseval.core.http import Request

CHAT = ChatCompletions()
MESSAGES = Messages()
APIS = (CHAT, Responses(), MESSAGES)


def api_of(request: Request) -> ModelApi | None:
    """Returns the API by which a request asks for a completion, or None if it asks for something else."""
    path = request.path.rstrip("/")
    is_assistants_thread = "/threads/" in path  # whose path also ends in /messages
    asked = (each for each in APIS if path.endswith(each.path))
    return next(asked, None) if request.method == "POST" and not is_assistants_thread else None


def errors_of(request: Request) -> ModelApi:
    """Returns the API in whose shape any request's errors come."""
    return api_of(request) or (MESSAGES if "anthropic-version" in request.headers else CHAT)
