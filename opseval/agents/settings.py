"""Builds an agent from its table in `opseval.toml`, and refuses at once what could not work."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import jwt

from opseval.agents import templates
from opseval.agents.base import Agent
from opseval.agents.command import CommandAgent, is_script, parse_command
from opseval.agents.configured import ConfiguredAgent, Reset
from opseval.agents.function import parse_function
from opseval.agents.providers import Model, find_model
from opseval.agents.service import ServiceAgent, is_url
from opseval.agents.tool_loop import ToolLoop
from opseval.agents.translation import Translation
from opseval.core import files
from opseval.core.accounts import FixedAccount, totp_for
from opseval.core.config import Config, Words
from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError
from opseval.core.secrets import SECRET_NAME
from opseval.core.task import parse_report

MIN_TOTP_CHARACTERS = 16
TOKEN_PATH = re.compile(r"systems\.([\w-]+)\.token")


class AgentTable:
    """One `[agents.NAME]` table. Its errors name their place in the file."""

    def __init__(self, config: Config, name: str) -> None:
        self._name = name
        self._document = config.document
        self._settings = config.agents[name]
        self._paths: list[str] = []  # those that its templates use

    def agent(self, *, is_model_proxied: bool = False) -> Agent:
        settings = self._settings
        inner: Agent
        if settings.model:
            inner = ToolLoop(self._name, self.model(is_proxied=is_model_proxied))
        elif settings.url:
            inner = self._service(settings.url)
        else:
            inner = self._command(settings.command or "")
        by_item = any(path.partition(".")[0] == "item" for path in self._paths)
        is_plain = not (settings.url or settings.report or settings.statuses or by_item)
        read = parse_report if is_plain else Translation(settings.report, settings.statuses)
        return ConfiguredAgent(
            self._name, inner, read, by_item, self._reset(), settings.log, self.accounts(), self._secrets()
        )

    def _secrets(self) -> dict[str, str]:
        """Returns the secrets in `env` and `headers`, by name. Of `Bearer abc`, it is the last word."""
        return {
            name: _expanded(each).rpartition(" ")[2]
            for name, each in (self._settings.env | self._settings.headers).items()
            if isinstance(each, str)
            and (SECRET_NAME.search(name) or name.lower() == "authorization")
            and not templates.paths_in(each)
        }

    def model(self, *, is_proxied: bool = False) -> Model:
        given = self._settings.model_dump(include={"base_url", "api_key"}, exclude_none=True)
        expanded = {key: self._constant(text, key) for key, text in given.items()}
        with self._at("model"):
            return find_model(self._settings.model_copy(update=expanded), is_proxied=is_proxied)

    def accounts(self) -> dict[str, FixedAccount]:
        """Returns the accounts that it fixes. Naming a system's token in a template asks for one."""
        settings = self._settings
        paths = templates.paths_in(
            [settings.command, settings.env, settings.url, settings.body, settings.headers]
        )
        named = (found[1] for path in paths if (found := TOKEN_PATH.fullmatch(path)))
        with_tokens = [
            each for each in named if each in known_systems and "token" in known_systems[each].credential_keys
        ]
        accounts = dict.fromkeys(with_tokens, FixedAccount(auth="token"))
        for system, given in settings.credentials.items():
            fixed = {key: self._constant(text, "credentials", system, key) for key, text in given if text}
            with self._at("credentials", system):
                accounts[system] = FixedAccount(
                    fixed.get("client_id") or fixed.get("username"),
                    fixed.get("client_secret") or fixed.get("password") or fixed.get("secret"),
                    _totp_secret(fixed["totp_secret"]) if "totp_secret" in fixed else None,
                    _public_keys(Path(fixed["jwks"])) if "jwks" in fixed else (),
                    given.auth or ("token" if given.token or system in with_tokens else None),
                    fixed.get("token"),
                )
        return accounts

    def _service(self, url: str) -> ServiceAgent:
        settings = self._settings
        for key in ("url", "body", "headers", "poll"):
            self._check(getattr(settings, key), key)
        if not is_url(templates.as_url(url, {})):
            raise self._error("write it like http://localhost:8080/jobs", "url")
        reads_status = bool(settings.report or settings.statuses)
        return ServiceAgent(self._name, url, settings.body, settings.headers, settings.poll, reads_status)

    def _command(self, words: Words) -> CommandAgent:
        settings = self._settings
        text = _command_line(words)
        env = {
            name: each if isinstance(each, str) else json.dumps(each) for name, each in settings.env.items()
        }
        for name, each in env.items():
            self._check(each, "env", name)
        with self._at("command"):
            command = parse_function(text) if text.startswith("py:") else parse_command(text, _expanded)
        for place, word in enumerate(command.argv):
            if is_script(command.argv, place):
                self._check_script(word)
            else:
                self._check(word, "command")
        prints_result = bool(settings.report or settings.statuses)
        return replace(
            command,
            name=self._name,
            env=env,
            prints_result=prints_result,
            escalated_exits=settings.escalated_exits,
        )

    def _reset(self) -> Reset | None:
        if self._settings.reset is None:
            return None
        text = _command_line(self._settings.reset)
        if is_url(_expanded(text)):
            headers = {name: _expanded(each) for name, each in self._settings.headers.items()}
            return Reset(url=self._constant(text, "reset"), headers=headers)
        with self._at("reset"):
            argv = parse_command(text, _expanded).argv
        return Reset(
            [each if is_script(argv, n) else self._constant(each, "reset") for n, each in enumerate(argv)]
        )

    def _check(self, template: object, *at: str) -> None:
        """Refuses a template that can't be filled, and notes the paths that it uses."""
        if problem := templates.problem_in(template, takes_reply=at == ("poll",)):
            raise self._error(problem, *at)
        self._paths += templates.paths_in(template)

    def _check_script(self, script: str) -> None:
        """Refuses a shell's script that has a field of the task in it."""
        for path in templates.paths_in(script):
            if not templates.problem_in(f"{{{path}}}"):
                raise self._error(f"a shell would run what {{{path}}} holds; pass it in `env`", "command")

    def _constant(self, template: str, *at: str) -> str:
        """Returns a filled template that may use the environment, but not the task."""
        if problem := templates.problem_in(template, takes_task=False):
            raise self._error(problem, *at)
        text = templates.as_text(template, {})
        if template and not text:
            raise self._error(f"{template} is empty; set it", *at)
        return text

    def _error(self, problem: str, *at: str) -> UsageError:
        return self._document.error(("agents", self._name, *at), problem)

    @contextmanager
    def _at(self, *at: str) -> Iterator[None]:
        """Adds this place in the table to any UsageError that the block raises."""
        try:
            yield
        except UsageError as error:
            raise self._error(str(error), *at) from None


def _command_line(words: Words) -> str:
    return words.strip() if isinstance(words, str) else shlex.join(words)


def _expanded(word: str) -> str:
    """Returns a word with its variables filled in, or as it is if it can't be filled."""
    return word if templates.problem_in(word) else templates.as_text(word, {})


def _totp_secret(text: str) -> str:
    secret = "".join(text.split()).upper()
    try:
        if len(secret) < MIN_TOTP_CHARACTERS or not totp_for(secret).byte_secret():
            raise ValueError
    except ValueError:
        raise UsageError(f"totp_secret must be at least {MIN_TOTP_CHARACTERS} characters of base32") from None
    return secret


def _public_keys(path: Path) -> tuple[jwt.PyJWK, ...]:
    try:
        content = json.loads(files.read_bytes(path))
        keys = content.get("keys", [content])
        if any("d" in each or each.get("kty") == "oct" for each in keys):
            raise UsageError(f"{path} holds a private key; register only the public ones")
        return tuple(jwt.PyJWKSet(keys).keys)
    except (ValueError, TypeError, AttributeError, RecursionError, jwt.PyJWTError):
        raise UsageError(
            f'{path} is not a JWK Set; it should be like {{"keys": [{{"kty": "RSA", …}}]}}'
        ) from None
