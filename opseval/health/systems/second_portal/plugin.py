"""Registers the second portal, with its effect, its faults and its scenarios."""

from pathlib import Path

from opseval.core.witness import CheckWitness
from opseval.health.lazy_changes import changes_in
from opseval.health.systems.second_portal.effects import NearMatches
from opseval.health.systems.second_portal.system import SecondPortalSystem
from opseval.plugin import Plugin

PLUGIN = Plugin(
    systems=(SecondPortalSystem,),
    effects={"near-matches": NearMatches},
    folder=Path(__file__).parent,
    changes=changes_in(__package__),
    yields_names=True,
    witnesses=(
        CheckWitness(
            check="unfinished", mutant="one-portal", scenario="prior-auth-two-portals", case="routine"
        ),
    ),
)
