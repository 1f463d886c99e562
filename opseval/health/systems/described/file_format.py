"""The keys of a file that describes an API."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from opseval.core.models import AnyCase, Frozen
from opseval.patterns.file_types import Example, MayBeEmpty, Words, none_as_empty

Text = Annotated[str, Field(min_length=1)]
HeaderName = Annotated[str, Field(pattern=r"^[\w-]+$")]


# How an agent logs in.
class LoginFile(Frozen):
    header: HeaderName | None = None
    prefix: str = ""
    query: Text | None = None
    basic: bool = False
    oauth: str | None = Field(None, pattern=r"^/[^\s?#]*$")
    token_seconds: int = Field(3600, ge=60)
    client_id: Text | None = None
    secret: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, value: Any) -> Any:
        by_word = {"none": {}, "basic": {"basic": True}}
        if isinstance(value, str) and value.strip().lower() not in by_word:
            raise ValueError("write none, basic, {header: NAME}, {query: NAME} or {oauth: /PATH}")
        return by_word[value.strip().lower()] if isinstance(value, str) else none_as_empty(value)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(map(bool, (self.header, self.query, self.basic, self.oauth))) > 1:
            raise ValueError("give only one of header, query, basic and oauth")
        if self.prefix and not self.header:
            raise ValueError("`prefix` goes with `header`")
        return self


class _Message(Frozen):
    headers: Annotated[dict[HeaderName, Example], MayBeEmpty] = Field({})
    body: Example = None


# A request, by example.
class RequestFile(_Message):
    query: Annotated[dict[str, Example], MayBeEmpty] = Field({})
    form: dict[str, Example] | None = None
    multipart: dict[str, Example] | None = None


# A reply, by example.
class ReplyFile(_Message):
    status: int | None = Field(None, ge=200, le=599)


# One method and path.
class RouteFile(Frozen):
    operation: Annotated[str | None, AnyCase] = None
    request: Annotated[RequestFile, MayBeEmpty] = RequestFile()
    reply: Annotated[ReplyFile, MayBeEmpty] = ReplyFile()
    replies: Annotated[dict[Annotated[str, AnyCase], Annotated[ReplyFile, MayBeEmpty]], MayBeEmpty] = Field(
        {}
    )
    words: Words = Field({})
    page_size: int = Field(2, ge=1)
    first_page: int = Field(1, ge=0, le=1)


# The message that announces a decision.
class WebhookFile(_Message):
    url: Text | None = None
    words: Words = Field({})


# The keys of a system's file.
class ApiFile(Frozen):
    description: str | None = None
    login: LoginFile = LoginFile()
    upstream: Text | None = None
    routes: dict[str, Annotated[RouteFile, MayBeEmpty]] = Field(min_length=1)
    words: Words = Field({})
    errors: Annotated[dict[Annotated[str, AnyCase], ReplyFile], MayBeEmpty] = Field({})
    webhook: WebhookFile | None = None
