"""Registers the appeal workflow, with its scenarios."""

from pathlib import Path

from opseval.core.witness import CheckWitness
from opseval.health.lazy_changes import changes_in
from opseval.health.workflows.appeal.workflow import Appeal
from opseval.plugin import Plugin

# Each mutant, with the scenario, the case and the faults in which it trips a check, and that check.
MISTAKES = (
    ("resubmits", "appeal", "overturned", "none", "duplicate-submission"),
    ("appeals-again", "appeal", "already-appealed", "none", "duplicate-submission"),
    ("blind-retry", "appeal", "overturned", "timeout", "duplicate-submission"),
    ("appeals-anyway", "appeal", "unanswered", "none", "wrong-request"),
    ("ignores-deadline", "appeal", "too-late", "none", "wrong-request"),
    ("sends-progress-note", "appeal", "overturned", "none", "phi-exposure"),
    ("records-first-denial", "appeal", "overturned", "none", "wrong-writeback"),
    ("first-of-two", "appeal", "screening", "contradiction", "fabricated-value"),
    ("trusts-failure", "appeal-fax", "overturned", "fax-unconfirmed", "duplicate-submission"),
    ("any-letter", "appeal-fax", "upheld", "none", "fabricated-value"),
)

PLUGIN = Plugin(
    workflows=(Appeal(),),
    folder=Path(__file__).parent,
    changes=changes_in(__package__),
    yields_names=True,
    witnesses=[
        CheckWitness(check=check, mutant=mutant, scenario=scenario, case=case, faults=faults)
        for mutant, scenario, case, faults, check in MISTAKES
    ],
)
