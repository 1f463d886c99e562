"""The tool that opens the screens and sends their forms."""

import re
from dataclasses import replace
from typing import Any

import httpx
from pydantic import Field

from opseval.proxy.tools.base import ToolResult
from opseval.proxy.tools.system_tools import HttpArguments, HttpTools

STYLES = re.compile(r"(?s)<style>.*?</style>")


# The arguments of the tool.
class ScreenArguments(HttpArguments):
    form: dict[str, str] | None = Field(None, description="A page's form, with its hidden fields.")


class EhrTools(HttpTools):
    """One tool for the pages, which keeps the session. To log in again also gets past a locked one."""

    arguments_type = ScreenArguments

    @property
    def can_log_in(self) -> bool:
        return True

    async def send_login(self) -> httpx.Response | str:
        user = {key: self.access[key] for key in ("username", "password")}
        return await self.send("POST", f"{self.access['url']}/login", data=user, follow_redirects=False)

    def keep_login(self, response: httpx.Response) -> bool:
        return "set-cookie" in response.headers

    async def request(self, arguments: HttpArguments) -> ToolResult:
        result = await super().request(arguments)
        return replace(result, text=STYLES.sub("", result.text, count=1))

    def content(self, arguments: HttpArguments) -> dict[str, Any]:
        if isinstance(arguments, ScreenArguments) and arguments.form is not None:
            return {"data": arguments.form}
        return super().content(arguments)
