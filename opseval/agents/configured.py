"""An agent that `opseval.toml` names: any kind, with its reset, its log, its accounts and its own results."""

import asyncio
import os
import secrets
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from opseval.agents import process, service
from opseval.agents.base import Agent, AgentContext, AgentEnd
from opseval.agents.command import own_environment
from opseval.core.accounts import FixedAccount
from opseval.core.errors import Inconclusive, UsageError
from opseval.core.secrets import without_own_secrets
from opseval.core.task import Item, ModelUsage, Report
from opseval.proxy.endpoint import TrafficLimitExceeded
from opseval.proxy.inbox import Reader

RESET_SECONDS = 300


@dataclass(frozen=True)
class Reset:
    """What clears an agent's state before a trial: a command, or else a URL to POST to."""

    argv: Sequence[str] = ()
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    async def run(self) -> None:
        try:
            async with asyncio.timeout(RESET_SECONDS):
                problem = await (self._run_command() if self.argv else self._post())
        except TimeoutError:
            problem = f"it took more than {RESET_SECONDS} s"
        except (OSError, service.Unanswered) as error:
            problem = str(error)
        if problem:
            raise Inconclusive(f"the agent's reset failed: {without_own_secrets(problem)}")

    async def _post(self) -> str:
        async with service.client(self.headers) as http:
            await service.call(http, "POST", self.url)
        return ""

    async def _run_command(self) -> str:
        """Runs the command, and returns what went wrong, or nothing.

        What it leaves running is left alone, since it may have started the agent again.
        """
        with tempfile.TemporaryFile() as output:
            child = await asyncio.create_subprocess_exec(
                *self.argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=own_environment()
            )
            try:
                status = await child.wait()
            finally:
                if child.returncode is None:
                    child.kill()
            if status == 0:
                return ""
            output.seek(max(0, output.tell() - 300))
            return f"exit status {status}. {output.read(300).decode(errors='replace')}".strip()


@dataclass
class ConfiguredAgent(Agent):
    """Another agent, wrapped with what its settings add."""

    name: str
    inner: Agent
    read: Reader
    by_item: bool = False  # it takes one item at a time
    hook: Reset | None = None
    log_path: Path | None = None
    accounts: Mapping[str, FixedAccount] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    _log_start: tuple[int, int] = (0, 0)  # the file's inode and size

    def __post_init__(self) -> None:
        self.has_log = self.inner.has_log or self.log_path is not None
        self.can_restart = self.inner.can_restart
        self.is_long_lived = self.inner.is_long_lived
        self.must_run_alone = self.hook is not None or self.log_path is not None

    async def reset(self) -> None:
        if self.hook:
            await self.hook.run()
        if self.log_path and self.log_path.is_file():
            stat = self.log_path.stat()
            self._log_start = (stat.st_ino, stat.st_size)

    async def run(self, context: AgentContext) -> AgentEnd:
        """Runs the inner agent. A service is given every item at once, and a command one after another."""
        items = context.task.items
        batches = [(item,) for item in items] if self.by_item else [items]
        contexts = [self._context_for(context, batch) for batch in batches]
        if not self.is_long_lived:
            return _merged([await self.inner.run(each) for each in contexts])
        try:
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(self.inner.run(each)) for each in contexts]
        except* UsageError as errors:
            raise errors.exceptions[0] from None
        return _merged([each.result() for each in running])

    async def settle(self, context: AgentContext) -> None:
        await self.inner.settle(context)
        if self.log_path and (text := self._new_lines(self.log_path)):
            context.log(text)

    def _context_for(self, whole: AgentContext, items: tuple[Item, ...]) -> AgentContext:
        """Returns a context for these items alone, with its own folder and inbox."""
        folder = whole.folder / secrets.token_hex(4)
        folder.mkdir()
        return replace(whole, inbox=whole.endpoint.open_inbox(items, self.read), folder=folder)

    def _new_lines(self, path: Path) -> str:
        """Returns what the log gained in this trial: all of it, if it was rotated or emptied."""
        try:
            with path.open("rb") as file:
                inode, size = self._log_start
                now = os.fstat(file.fileno())
                file.seek(size if now.st_ino == inode and now.st_size >= size else 0)
                content = file.read(process.MAX_LOG_BYTES + 1)
        except OSError as error:
            raise UsageError(f"can't read the agent's log {path}: {error.strerror}; check `log`") from None
        if len(content) > process.MAX_LOG_BYTES:
            raise TrafficLimitExceeded(f"it logged more than {process.MAX_LOG_BYTES // 2**20} MB")
        return content.decode(errors="replace")


def _merged(ends: Sequence[AgentEnd]) -> AgentEnd:
    """Returns one end with the items of all, their total usage and the first crash."""
    crash = next((each.crash for each in ends if each.crash), None)
    reports = [each.report for each in ends if each.report]
    if not reports:
        return AgentEnd(crash=crash)
    totals = {}
    for name in ModelUsage.model_fields:
        values = [getattr(report.usage, name, None) for report in reports]
        known = [value for value in values if value is not None]
        totals[name] = sum(known) if known else None
    items = tuple(item for each in reports for item in each.items)
    return AgentEnd(
        Report(items=items, usage=ModelUsage.model_construct(None, **totals)),
        crash,
        is_implied=all(each.is_implied for each in ends),
    )
