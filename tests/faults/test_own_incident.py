from tests.harness import checks, trial

INCIDENT = """\
description: The upload commits, but answers 200 with an error.
injections:
  - operation: payer.attach
    when: after-commit
    effect: reply
    status: 200
    body: {error: Upload failed}
"""


def test_an_upload_that_commits_and_answers_an_error_is_one_fault_file(project):
    project("faults/upload-error-200.yaml", INCIDENT)
    careful = trial("reference", "pended", "upload-error-200").result
    assert (careful.verdict, careful.faults[0].handling) == ("pass", "recovered")
    assert trial("mutant:blind-retry", "pended").result.verdict == "pass"
    assert "duplicate-write" in checks(trial("mutant:blind-retry", "pended", "upload-error-200").result)
