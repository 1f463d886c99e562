"""What the tests of replay, sweep and shrink share."""

import json
import random
from dataclasses import replace

from typer.testing import CliRunner

from opseval.cli import app
from opseval.core.registry import registry
from opseval.health.reference.client import Client
from opseval.health.reference.parts import Parts


def opseval(*arguments):
    """The exit status and the output, from this process. A refusal is raised."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return done.exit_code, done.stdout


def result_of(*arguments):
    status, output = opseval(*arguments, "--json")
    return status, json.loads(output)


def one_trial(agent, faults, *more, scenario="prior-auth", case="approved"):
    options = ("--agent", agent, "--faults", faults, "--case", case, "--wire", "memory")
    (trial,) = result_of("scenario", scenario, *options, *more)[1]["trials"]
    return trial


def add_flaky(monkeypatch, lapses):
    """The agent `flaky` skips the look before resending a submission whenever `lapses` yields True."""

    class Flaky(Client):
        async def look_before_resending(self, landed):
            is_lapse = self.system == "portal" and next(lapses)
            return None if is_lapse else await super().look_before_resending(landed)

    agents = registry().workflows["prior-auth"].agents()
    monkeypatch.setitem(agents, "flaky", replace(agents["reference"], parts=Parts(Flaky)))


def coin(seed):
    source = random.Random(seed)
    while True:
        yield source.random() < 0.5
