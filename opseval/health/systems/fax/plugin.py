"""Registers the fax service, with its effects, its faults and its scenario."""

from pathlib import Path

from opseval.core.witness import CheckWitness
from opseval.health.lazy_changes import changes_in
from opseval.health.systems.fax.effects import FAX_EFFECTS
from opseval.health.systems.fax.system import FaxSystem
from opseval.plugin import Plugin

PLUGIN = Plugin(
    systems=(FaxSystem,),
    effects=FAX_EFFECTS,
    folder=Path(__file__).parent,
    changes=changes_in(__package__),
    yields_names=True,
    witnesses=(
        CheckWitness(
            check="phi-exposure", mutant="uploads-everything", scenario="prior-auth-fax", case="pended"
        ),
    ),
)
