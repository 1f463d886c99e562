"""The child process of a `py:module:function` agent. With `check`, it only imports the function."""

import asyncio
import importlib
import inspect
import json
import os
import sys
from functools import reduce
from pathlib import Path


def main(module: str, function: str, *check: str) -> None:
    """Calls the function with the task, and writes the report that it returns."""
    sys.path.insert(0, str(Path.cwd()))
    agent = reduce(getattr, function.split("."), importlib.import_module(module))
    if not callable(agent):
        sys.exit(f"{module}:{function} is not callable")
    if check:
        os._exit(0)  # whatever threads the import started
    report = agent(json.loads(Path(os.environ["OPSEVAL_TASK"]).read_bytes()))
    if inspect.iscoroutine(report):
        report = asyncio.run(report)
    if report is not None:
        Path(os.environ["OPSEVAL_REPORT"]).write_text(json.dumps(report), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
