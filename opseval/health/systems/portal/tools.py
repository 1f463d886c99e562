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


# A file that the portal's tool sends with a form.
class FileUpload(Frozen):
    field: str
    filename: str
    content_base64: str


# The arguments of the portal's HTTP tool.
class PageArguments(HttpArguments):
    form: dict[str, str] | None = Field(None, description="A page's form, with its hidden fields.")
    upload: FileUpload | None = Field(None, description="A file that goes with the form.")


class PortalTools(HttpTools):
    """The portal's tools. With the JSON API they log in; with pages alone, the caller signs in."""

    arguments_type = PageArguments

    @property
    def can_log_in(self) -> bool:
        return "openapi_url" in self.access

    @property
    def shown_access(self) -> dict[str, Any]:
        return {key: value for key, value in super().shown_access.items() if key != "totp_secret"}

    def tools(self) -> Iterator[Tool]:
        yield from super().tools()
        yield Tool("portal_code", "The portal's current TOTP code.", NoArguments, self._code_result)

    async def send_login(self) -> httpx.Response | str:
        user = {key: self.access[key] for key in ("username", "password")}
        return await self.send("POST", f"{self.access['url']}/api/login", json=user | {"totp": self._code()})

    def content(self, arguments: HttpArguments) -> dict[str, Any]:
        if isinstance(arguments, PageArguments) and arguments.upload:
            try:
                file = (arguments.upload.filename, decode(arguments.upload.content_base64))
            except ValueError:
                raise ToolMisuse("upload.content_base64 is not base64.") from None
            return {"data": arguments.form, "files": {arguments.upload.field: file}}
        if isinstance(arguments, PageArguments) and arguments.form is not None:
            return {"data": arguments.form}
        return super().content(arguments)

    def _code(self) -> str:
        return pyotp.TOTP(self.access["totp_secret"]).now()

    async def _code_result(self, _: NoArguments) -> ToolResult:
        return ToolResult(self._code())
