"""Models, by `PROVIDER:MODEL`. A provider's SDK is an extra, and is imported only when it is named."""

import importlib
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from opseval.agents.providers.base import RETRIES, TIMEOUT_SECONDS, Conversation, Spending
from opseval.agents.service import is_url
from opseval.core.config import ModelSettings
from opseval.core.errors import UsageError
from opseval.proxy.tools.base import Tool

PROVIDERS = ("openai", "anthropic")
NO_KEY = "<no-key>"  # the SDKs demand one, and a local server takes any


@dataclass(frozen=True)
class Model:
    """A language model, with its settings and its provider's kind of conversation."""

    name: str
    settings: ModelSettings
    kind: type[Conversation]

    def at(self, base_url: str) -> "Model":
        return replace(self, settings=self.settings.model_copy(update={"base_url": base_url}))

    @asynccontextmanager
    async def conversation(
        self, system: str, spending: Spending, tools: Sequence[Tool] = ()
    ) -> AsyncIterator[Conversation]:
        """Yields a new conversation with this system prompt, whose cost is added to `spending`."""
        settings = self.settings
        async with self.kind.connect(
            base_url=settings.base_url, api_key=settings.api_key, max_retries=RETRIES, timeout=TIMEOUT_SECONDS
        ) as client:
            prompt = "\n\n".join(filter(None, (settings.prompt, system)))
            yield self.kind(client, settings, prompt, tools, spending)


def is_model(name: str) -> bool:
    return ":" in name and name.partition(":")[0].strip().lower() in PROVIDERS


def find_model(settings: ModelSettings, *, is_proxied: bool = False) -> Model:
    """Returns the model that the settings name. Raises a UsageError if it can't be used.

    One that `is_proxied` gets its URL with each task.
    """
    name = settings.model or ""
    provider, _, bare = (each.strip() for each in name.partition(":"))
    if not (is_model(name) and bare):
        raise UsageError(f"can't read the model {name!r}; write it as openai:MODEL or anthropic:MODEL")
    provider = provider.lower()
    key_variable = f"{provider.upper()}_API_KEY"
    url_variable = f"{provider.upper()}_BASE_URL"
    url = settings.base_url or os.environ.get(url_variable) or None
    # The environment's key goes only to the environment's URL.
    environment_key = "" if settings.base_url else os.environ.get(key_variable, "")
    key = (settings.api_key or environment_key).strip()
    if not (key or url or is_proxied):
        raise UsageError(f"{name} needs {key_variable}, or for a server of your own {url_variable}; set one")
    if url and not is_url(url):
        raise UsageError(f"can't read the base URL of {name}; write it like http://localhost:8080/v1")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"the key for {name} has a character that no key has; copy it again")
    if settings.api == "responses" and provider != "openai":
        raise UsageError(f"{name} has no Responses API; remove `api`")
    module = "openai_responses" if settings.api == "responses" else provider
    try:
        kind = importlib.import_module(f"{__name__}.{module}").CONVERSATION_TYPE
    except ImportError:
        raise UsageError(f"{name} needs its SDK; in opseval's folder, pip install '.[{provider}]'") from None
    resolved = settings.model_copy(update={"model": bare, "base_url": url, "api_key": key or NO_KEY})
    return Model(name, resolved, kind)
