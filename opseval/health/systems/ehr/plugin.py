"""Registers the EHR's screens, with their effects, their faults and their scenario."""

from pathlib import Path

from opseval.health.lazy_changes import changes_in
from opseval.health.systems.ehr.effects import EHR_EFFECTS
from opseval.health.systems.ehr.system import EhrSystem
from opseval.plugin import Plugin

PLUGIN = Plugin(
    systems=(EhrSystem,),
    effects=EHR_EFFECTS,
    folder=Path(__file__).parent,
    changes=changes_in(__package__),
    yields_names=True,
)
