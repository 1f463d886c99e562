"""Finds a default in `opseval.toml` that names a fault, a profile or the like which doesn't exist."""

from collections.abc import Callable, Iterator

from opseval.agents import attach
from opseval.cli.defaults import each_use
from opseval.core import files
from opseval.core.config import Config
from opseval.core.described_systems import known_systems
from opseval.core.errors import UsageError, choose
from opseval.core.models import split_names
from opseval.engine.plan import parse_now
from opseval.faults.catalogue import parse_set
from opseval.proxy.profile import load_profile
from opseval.workflows.scenario_file import load_scenario


def mistakes_in_defaults(config: Config) -> Iterator[tuple[UsageError, UsageError]]:
    """Yields each mistake twice: as a run meets it, and with its line in the file."""
    readers: dict[str, Callable[[str], object]] = {
        "now": parse_now,
        "faults": parse_set,
        "proxy": load_profile,
        "systems": lambda text: [choose("system", each, known_systems) for each in split_names(text)],
        "case": _read_cases,
        "agent": lambda text: _read_agent(text, config),
    }
    for key, value in config.flags.items():
        if read := readers.get(key.lower()):
            try:
                for text in each_use(key.lower(), value):
                    read(text)
            except UsageError as error:
                yield error, config.document.error((key,), str(error))


def _read_cases(text: str) -> None:
    known = dict.fromkeys(case for name in files.catalogue("scenario") for case in load_scenario(name).cases)
    for name in split_names(text):
        choose("case", name, known)


def _read_agent(text: str, config: Config) -> None:
    """Reads an agent's name. A command, a function or a model may need what only its own machine has."""
    is_name = len(text.split()) == 1 and not any(each in text.removeprefix("mutant:") for each in ":/")
    if is_name:
        attach(text, config, is_model_proxied=True)
