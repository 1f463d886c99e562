"""A folder that a Bulk Data client downloaded is a chart, as it stands."""

import gzip
import json

import pytest

from opseval.core.errors import UsageError
from opseval.health.workflows.charts import files_at
from tests.harness import served

PATIENT = {"resourceType": "Patient", "id": "p1"}
CONDITION = {"resourceType": "Condition", "id": "c1", "subject": {"reference": "Patient/p1"}}
MANIFEST = {"transactionTime": "2026-03-02T09:00:00Z", "requiresAccessToken": True, "output": []}
DELETION = {"request": {"method": "DELETE", "url": "Patient/gone"}}
OTHER_FILES = {
    "log.ndjson": {"exportId": "e1", "eventId": "kickoff", "eventDetail": {}},
    "log.jsonl": {"level": "info", "message": "Export started"},
    "manifest.json": MANIFEST,
    "status.json": MANIFEST | {"resourceType": "http://hl7.org/fhir/uv/bulkdata/BulkDataManifest"},
    "1.Bundle.ndjson": {"resourceType": "Bundle", "type": "transaction", "entry": [DELETION]},
}
SCENARIO = """\
workflow: fhir-job
instruction: Create one Task for each Condition.
chart: export
items: Condition
checks:
  one-task: {axis: completion, rule: There is one Task., fhirpath: "%chart.ofType(Task).count() = 1"}
"""


@pytest.fixture
def export(project):
    project("export/Condition.000.ndjson", json.dumps(CONDITION) + "\n")
    return project("export/Patient.000.ndjson", json.dumps(PATIENT) + "\n").parent


def names_in(folder):
    return [each.name for each in files_at(folder)]


def test_an_export_loads_with_its_log_its_manifest_its_deletions_and_its_empty_files(project, export):
    for name, content in OTHER_FILES.items():
        project(f"export/{name}", json.dumps(content) + "\n")
    project("export/Device.000.ndjson", "")
    project("export/error/OperationOutcome.000.ndjson", '{"resourceType": "OperationOutcome"}')
    assert names_in(export) == ["Condition.000.ndjson", "Patient.000.ndjson"]
    with served(None, scenario=project("job.yaml", SCENARIO)) as live:
        assert [each["focus"] for each in live.task["items"]] == ["Condition/c1"]
        assert live.fhir.get("Patient/p1").status_code == 200


def test_a_file_of_resources_is_never_passed_over(project, export):
    project("export/log.ndjson", json.dumps(PATIENT))
    project("export/typeless.ndjson", '{"id": "p2"}')  # which is then refused, with its line
    assert {"log.ndjson", "typeless.ndjson"} <= set(names_in(export))


def test_a_compressed_file_is_refused_only_if_the_chart_would_lack_it(project, export):
    packed = gzip.compress(json.dumps(PATIENT).encode())
    for name in ("Patient.000.ndjson.gz", "backup.json.gz", "log.ndjson.gz"):
        project(f"export/{name}", packed)
    assert len(names_in(export)) == 2
    for name in ("export/Patient.001.ndjson.gz", "alone/all.ndjson.gz"):
        with pytest.raises(UsageError, match=f"{name} is compressed; unpack it"):
            files_at(project(name, packed).parent)
