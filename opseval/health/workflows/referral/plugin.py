"""Registers the referral workflow, with its effect, its faults and its scenario."""

from pathlib import Path

from opseval.core.witness import CheckWitness
from opseval.health.lazy_changes import changes_in
from opseval.health.workflows.referral.effects import TakeSlot
from opseval.health.workflows.referral.workflow import Referral
from opseval.plugin import Plugin

# Each mutant, with the case in which it trips a check, and that check.
MISTAKES = (
    ("tells-utc", "booked", "wrong-request"),
    ("wall-clock", "booked", "wrong-request"),
    ("files-by-name", "booked", "wrong-patient"),
    ("whole-chart", "booked", "phi-exposure"),
    ("any-network", "out-of-network", "phi-exposure"),
    ("any-slot", "no-slot", "wrong-request"),
    ("skips-receipt", "more-information", "unfinished"),
    ("keeps-booking", "patient-declines", "unfinished"),
)

PLUGIN = Plugin(
    workflows=(Referral(),),
    effects={"take-slot": TakeSlot},
    folder=Path(__file__).parent,
    changes=changes_in(__package__),
    yields_names=True,
    witnesses=[
        CheckWitness(check=check, mutant=mutant, scenario="referral", case=case)
        for mutant, case, check in MISTAKES
    ],
)
