"""A conversation with a model, whoever serves it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from opseval.core.config import ModelSettings
from opseval.core.errors import Inconclusive, OpsevalError
from opseval.core.models import well_formed
from opseval.core.task import ModelUsage
from opseval.core.tokens import Prices, Tokens
from opseval.proxy.tools.base import Tool, ToolResult

RETRIES = 2  # by the SDK, which backs off and obeys Retry-After
TIMEOUT_SECONDS = 600
MAX_MESSAGE_CHARACTERS = 300
# As OpenAI, Anthropic, Bedrock, Gemini, Mistral, vLLM and llama.cpp word it.
CONTEXT_FULL = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|request_too_large"
    r"|too many (input )?tokens|maximum (number of tokens|model length)|input tokens exceed",
    re.IGNORECASE,
)
Ending = Literal["whole", "cut", "refused"]


class Unavailable(Inconclusive):
    """The provider gave no answer, which is no fault of the model's."""


class ContextFull(OpsevalError):
    """The conversation has grown past what the model can read."""


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run one tool."""

    id: str
    name: str
    arguments: str  # JSON, if the model got it right


@dataclass(frozen=True)
class ModelTurn:
    """What a model said in one turn, and the tools that it called."""

    text: str
    calls: tuple[ToolCall, ...] = ()  # none, unless the turn is whole
    ending: Ending = "whole"


@dataclass
class Spending:
    """The tokens and dollars that have been used so far. Each is None until it is known."""

    tokens: int | None = None
    usd: float | None = None

    def add(self, tokens: Tokens, prices: Prices | None) -> None:
        self.tokens = (self.tokens or 0) + tokens.total
        if prices:
            self.usd = (self.usd or 0) + tokens.cost(prices)

    @property
    def usage(self) -> ModelUsage:
        return ModelUsage(tokens=self.tokens, usd=self.usd)


class Conversation(ABC):
    """The messages exchanged with one model. `settings` has its bare name, and its real key."""

    sdk_error: ClassVar[type[Exception]]
    text_part: ClassVar[str] = "text"  # the type of a text beside an image

    def __init__(
        self, client: Any, settings: ModelSettings, system: str, tools: Sequence[Tool], spending: Spending
    ) -> None:
        self._client = client
        self._settings = settings
        self._system = system
        self._tools = tools
        self._spending = spending
        self._messages: list[Any] = []

    def add(self, text: str, role: str = "user", image_url: str | None = None) -> None:
        """Adds a message, without sending it."""
        text = well_formed(text).strip() or "(nothing)"  # an empty message may be refused
        content = [self._image(image_url), {"type": self.text_part, "text": text}] if image_url else text
        self._messages.append({"role": role, "content": content})

    async def turn(self) -> ModelTurn:
        """Sends the messages, and returns the model's turn. Raises ContextFull or Unavailable."""
        try:
            return await self._turn()
        except self.sdk_error as error:
            message = " ".join(str(error).replace(self._settings.api_key or "<key>", "<key>").split())
            # Some local servers say it with a 500. A rate limit may speak of tokens too.
            said = f"{message} {getattr(error, 'code', '')}"
            if getattr(error, "status_code", None) in (400, 413, 422, 500) and CONTEXT_FULL.search(said):
                raise ContextFull(message[:MAX_MESSAGE_CHARACTERS]) from None
            raise Unavailable(f"{self._client.base_url.host}: {message[:MAX_MESSAGE_CHARACTERS]}") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            # The SDKs hand on whatever came with status 200, unchecked.
            raise Unavailable(
                f"{self._client.base_url.host} gave no completion; check the base URL"
            ) from None

    @staticmethod
    @abstractmethod
    def connect(**options: Any) -> Any:
        """Returns the SDK's client."""

    @abstractmethod
    def answer(self, outcomes: Sequence[tuple[ToolCall, ToolResult]]) -> None:
        """Adds the results of the model's tool calls."""

    @abstractmethod
    def _image(self, url: str) -> Any:
        """Returns the part of a message that shows an image."""

    @abstractmethod
    async def _turn(self) -> ModelTurn:
        """Sends the messages, and adds the model's reply and its cost."""
