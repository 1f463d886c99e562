"""The portal's tools, which also fill in its pages."""

from collections.abc import Iterator
from typing import Any

import httpx
import pyotp
from pydantic import Field

from opseval.core.base64_text import decode
from opseval.core.models import Frozen
from opseval.proxy.tools.base import Tool, ToolMisuse, ToolResult
from opseval.proxy.tools.system_tools import HttpArguments, HttpTools, NoArguments


class FileUpload(Frozen):
    field: str
    filename: str
    content_base64: str


class PageArguments(HttpArguments):
    form: dict[str, str] | None = Field(None, description="A page's form, with its hidden fields.")
    upload: FileUpload | None = Field(None, description="A file that goes with the form.")


class PortalTools(HttpTools):
    """With the JSON API, they log in for the caller. With pages alone, the caller signs in."""

    arguments_type = PageArguments

    @property
    def can_log_in(self) -> bool:
        return "openapi_url" in self.access

    @property
    def shown_access(self) -> dict[str, Any]:
        return {key: value for key, value in super().shown_access.items() if key != "totp_secret"}

    def tools(self) -> Iterator[Tool]:
        yield from super().tools()
        yield Tool("portal_code", "The portal's current TOTP code.", NoArguments, self._tell_code)

    async def send_login(self) -> httpx.Response | str:
        user = {key: self.access[key] for key in ("username", "password")}
        return await self.send("POST", f"{self.access['url']}/api/login", json=user | {"totp": self._code()})

    def content(self, ask: HttpArguments) -> dict[str, Any]:
        if isinstance(ask, PageArguments) and ask.upload:
            try:
                file = (ask.upload.filename, decode(ask.upload.content_base64))
            except ValueError:
                raise ToolMisuse("upload.content_base64 is not base64.") from None
            return {"data": ask.form, "files": {ask.upload.field: file}}
        if isinstance(ask, PageArguments) and ask.form is not None:
            return {"data": ask.form}
        return super().content(ask)

    def _code(self) -> str:
        return pyotp.TOTP(self.access["totp_secret"]).now()

    async def _tell_code(self, _: NoArguments) -> ToolResult:
        return ToolResult(self._code())
