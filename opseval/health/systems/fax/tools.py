"""The fax service's tools, which turn texts into pages and pages into texts."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import Field

from opseval.core.base64_text import encode
from opseval.core.clock import Clock
from opseval.core.models import Frozen
from opseval.core.pdf import is_pdf, read_pdf
from opseval.proxy.tools.base import Tool, ToolResult
from opseval.proxy.tools.system_tools import HttpArguments, HttpTools, tool_result
from opseval.proxy.wire import Handler

NO_TEXT = "(This page is a picture, and has no text.)"


# The arguments of `fax_send`.
class NewFax(Frozen):
    to: str
    cover_text: str
    documents: tuple[str, ...] = Field((), description="The whole text of each document.")
    tag: str = ""


# The arguments of `fax_read`.
class InboundId(Frozen):
    id: str


class FaxTools(HttpTools):
    """Tools that send a fax, read one, and make any other request. They hold the secret."""

    def __init__(self, name: str, access: dict[str, Any], handler: Handler, clock: Clock) -> None:
        super().__init__(name, access, handler, clock)
        self.http.headers["authorization"] = f"Bearer {access['secret']}"

    @property
    def shown_access(self) -> dict[str, Any]:
        return {"url": self.access["url"]}

    def tools(self) -> Iterator[Tool]:
        yield from super().tools()
        yield Tool("fax_send", "Sends a fax of a cover page and some documents, once.", NewFax, self._send)
        yield Tool("fax_read", "Returns the text of each page of a fax in the inbox.", InboundId, self._read)

    async def _send(self, fax: NewFax) -> ToolResult:
        body = fax.model_dump(exclude={"documents"})
        body["files"] = [{"content_base64": encode(each.encode())} for each in fax.documents]
        return await self.request(HttpArguments(method="POST", path="faxes", body=body))

    async def _read(self, fax: InboundId) -> ToolResult:
        response = await self.send("GET", self._url(f"inbox/{quote(fax.id, safe='')}"))
        if not (isinstance(response, httpx.Response) and is_pdf(response.content)):
            return ToolResult(tool_result(response).text, failed=True)
        pages = enumerate(read_pdf(response.content).pages, 1)
        return ToolResult("\n\n".join(f"[Page {number}]\n{text or NO_TEXT}" for number, text in pages))
