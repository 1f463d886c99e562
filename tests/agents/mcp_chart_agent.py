"""Creates one Task for a referral, and reaches the chart only through the MCP server that it is given."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main(program, referral_id):
    server = StdioServerParameters(command=program, args=["--transport", "stdio"], env=dict(os.environ))
    with Path(os.devnull).open("w") as server_log:
        async with stdio_client(server, server_log) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(tool, **arguments):
                return json.loads((await session.call_tool(tool, arguments)).content[0].text)

            assert (await call("get_capabilities", type="Task"))["searchParam"]
            patient = (await call("read", type="ServiceRequest", id=referral_id))["subject"]
            assert await call("search", type="Coverage", searchParam={"patient": patient["reference"]})
            links = {"focus": {"reference": f"ServiceRequest/{referral_id}"}, "for": patient}
            draft = {"resourceType": "Task", "status": "draft", "intent": "order"} | links
            task = await call("create", type="Task", payload=draft)
            await call("update", type="Task", id=task["id"], payload=task | {"status": "requested"})


asyncio.run(main(*sys.argv[1:]))
