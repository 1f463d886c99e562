"""Registers the health systems, workflows and effects."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from opseval.core.models import counted
from opseval.core.registry import ScenarioKind, SystemFiles
from opseval.health.operations import COMMITTING, OTHER_REQUEST, described
from opseval.health.systems.clearinghouse.system import ClearinghouseSystem
from opseval.health.systems.described.file_format import ApiFile
from opseval.health.systems.described.loading import read_system, restore_system
from opseval.health.systems.described.names import OPERATION_NAMES
from opseval.health.systems.effects import PayerDown, SystemQuirk
from opseval.health.systems.fhir.effects import FHIR_EFFECTS
from opseval.health.systems.fhir.system import FhirSystem
from opseval.health.systems.hl7.system import Hl7System
from opseval.health.systems.pas.system import PasSystem
from opseval.health.systems.phone.system import PhoneSystem
from opseval.health.systems.planted import effects as planting
from opseval.health.systems.portal.system import PortalSystem
from opseval.health.witnesses import WITNESSES
from opseval.health.workflows import charts
from opseval.health.workflows.api_proof import proof_of
from opseval.health.workflows.claim_status.workflow import ClaimStatusInquiry
from opseval.health.workflows.eligibility.workflow import Eligibility
from opseval.health.workflows.fhir_job.workflow import FhirJob
from opseval.health.workflows.prior_auth.workflow import PRIOR_AUTH_WORKFLOWS
from opseval.health.workflows.registration.workflow import Registration
from opseval.health.workflows.therapies import loading
from opseval.health.workflows.therapies.file_format import TherapyFile
from opseval.health.workflows.therapy_proof import therapy_proof
from opseval.plugin import Plugin, System
from opseval.proxy.upstream.settings import Staging, StagingSettings

if TYPE_CHECKING:
    from opseval.proxy.upstream.forwarder import Forwarding
    from opseval.self_test.changes import ChangedTrial


def _check_chart(path: Path) -> str:
    return f"A chart of {counted(len(charts.read_chart(path)), 'valid resource')}."


# Few runs need these three, and what they import would add a quarter of a second to each.


def _upstream(forwarding: "Forwarding") -> System:
    from opseval.health.systems.upstream.system import Upstream

    return Upstream(forwarding)


def _staging(settings: StagingSettings, run_id: str) -> AbstractAsyncContextManager[Staging]:
    from opseval.health.systems.staging.run import connect

    return connect(settings, run_id)


def _changes(now: datetime) -> Iterable["ChangedTrial"]:
    from opseval.health.changes.trials import all_changes

    return all_changes(now)


PLUGIN = Plugin(
    systems=(FhirSystem, PortalSystem, PasSystem, ClearinghouseSystem, PhoneSystem, Hl7System),
    workflows=(*PRIOR_AUTH_WORKFLOWS, Eligibility(), ClaimStatusInquiry(), Registration(), FhirJob()),
    effects={
        "payer-down": PayerDown,
        "quirk": SystemQuirk,
        "plant-in-chart": planting.PlantInChart,
        "plant-in-decision": planting.PlantInDecision,
        "plant-in-reply": planting.PlantInReply,
        "plant-in-error": planting.PlantInError,
        **FHIR_EFFECTS,
    },
    witnesses=WITNESSES,
    changes=_changes,
    file_readers=dict.fromkeys(charts.SUFFIXES, _check_chart),
    system_files=SystemFiles(
        ApiFile, read_system, restore_system, proof_of, described(*OPERATION_NAMES, OTHER_REQUEST), COMMITTING
    ),
    scenario_kinds=(
        ScenarioKind("therapy", loading.FOLDER, TherapyFile, loading.as_scenario, therapy_proof),
    ),
    upstream=_upstream,
    staging=_staging,
)
