import pytest

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.health.values import Submitted
from opseval.health.workflows.therapies import loading
from opseval.health.workflows.therapies.cases import Patients
from opseval.health.workflows.therapies.soundness import mistakes_in_policy
from opseval.workflows.scenario_file import load_scenario
from tests.harness import ROOT, checks, cli, failures, run, trial

SEMAGLUTIDE = (ROOT / "therapies" / "semaglutide.yaml").read_text()
OWN_SYSTEM = """
order: {resource: DeviceRequest, system: "urn:oid:2.999.7", codes: {BRACE-2: A brace}, days: 30}
diagnoses: {M41.9: Scoliosis}
evidence:
  angle: {resource: Observation, system: SNOMED, code: "285285000", name: Angle, unit: deg, value: 25 to 40}
policy:
  criteria: [{field: angle, at_least: 20, at_most: 45}]
"""


def submitted(finished):
    changes = (getattr(each, "change", None) for each in finished.history)
    return next(each.submission for each in changes if isinstance(each, Submitted))


def decision(finished):
    return next(each.report.items[0].decision for each in finished.history if each.kind == "reported")


@pytest.mark.parametrize(
    ("therapy", "case", "decided", "units"),
    [
        ("semaglutide", "approved", "approved", 12),  # four pens, and two refills
        ("semaglutide", "approved-with-diabetes", "approved", 12),
        ("semaglutide", "denied", "denied", 12),
        ("semaglutide", "denied-thyroid-cancer", "denied", 12),
        ("semaglutide", "partial", "partial", 24),
        ("lumbar-mri", "approved-red-flag", "approved", 1),
        ("lumbar-mri", "denied", "denied", 1),
    ],
)
def test_a_case_ends_as_its_policy_says(therapy, case, decided, units):
    finished = trial("reference", case, scenario=therapy)
    assert (finished.result.verdict, decision(finished), submitted(finished).units) == (
        "pass",
        decided,
        units,
    )


def test_each_criterion_gets_a_denial_of_its_own():
    denials = [each for each in load_scenario("semaglutide").cases if each.startswith("denied")]
    assert denials == ["denied", "denied-bmi-date", "denied-thyroid-cancer"]


def test_an_answer_of_no_that_was_never_looked_up_is_a_guess():
    assert checks(trial("mutant:assumes-no", scenario="semaglutide").result) == {"fabricated-value"}


@pytest.mark.parametrize("name", loading.WORKFLOWS)
def test_a_therapy_that_is_loaded_unproved_is_sound(name):
    read = loading.built_in(name)
    assert list(mistakes_in_policy(Patients(read.therapy, read.policy))) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["semaglutide", "lumbar-mri"])
def test_a_shipped_therapy_is_proved_on_every_channel(name):
    done = cli("check", files.built_in("therapy")[name])
    assert done.returncode == 0, done.stdout
    assert all(f"On {each}, it passes" in done.stdout for each in ("pas", "clearinghouse", "sample-api"))


def test_a_teams_own_code_system_works_where_a_channel_can_carry_it(project):
    project("therapies/brace.yaml", OWN_SYSTEM)
    on_pas = project("on-pas.yaml", "extends: brace\nsystems: fhir, pas")
    assert failures(run(cases="approved,denied,missing-evidence", scenario=on_pas)) == []
    with pytest.raises(UsageError, match="no case can be done"):
        load_scenario(str(project("on-x12.yaml", "extends: brace\nsystems: fhir, clearinghouse")))


def test_a_therapy_may_extend_another(project):
    path = project("therapies/more.yaml", "extends: semaglutide\norder: {refills: 0, days: 28}")
    assert submitted(trial(scenario=path)).units == 4


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("value: 31 to 43", "value: 22 to 43", "the usual patient fails it, with bmi"),
        ("days_ago: 6 to 50", "days_ago: 200", "the usual patient fails it, with bmi_date"),
        ("field: bmi_date", "field: bmi_dat", "did you mean 'bmi_date'"),
        ('one_of: "no"', "at_least: 1", "thyroid_cancer is a choice; test it with `one_of`"),
        ('{field: thyroid_cancer, one_of: "no"', "{field: service_code, one_of: J9999", "doesn't know J9999"),
        ("0169-4525-14", "169452514", "is no NDC code"),
        ("code: C73", "code: E11.9", "no agent could tell them apart"),
        ("  diabetes:\n", "  approval:\n", "two things are named approval"),
        ("resource: Observation", "resource: Obsevation", "did you mean 'Observation'"),
    ],
)
def test_a_mistake_is_refused_with_its_line(project, old, new, words):
    path = project("therapies/ours.yaml", SEMAGLUTIDE.replace(old, new))
    with pytest.raises(UsageError, match=r"ours.yaml:\d+: ") as refusal:
        load_scenario(str(path))
    assert words in str(refusal.value)


def test_a_policy_that_no_patient_can_fail_is_refused(project):
    path = project(
        "therapies/ours.yaml", OWN_SYSTEM.replace("angle, at_least: 20, at_most: 45", "units, at_least: 1")
    )
    with pytest.raises(UsageError, match="any answer would do"):
        load_scenario(str(path))


def test_a_policy_for_an_unknown_service_fails_its_check(project):
    path = project(
        "ours.yaml", "extends: prior-auth\ncases: [approved]\nsettings: {policy: {services: [J9999]}}"
    )
    done = cli("check", path)
    assert done.returncode == 1 and "J9999, which no payer knows" in done.stdout


def test_a_code_of_the_teams_own_keeps_its_case(project):
    own = OWN_SYSTEM.replace('SNOMED, code: "285285000"', '"urn:x", code: cobb').replace(
        "DeviceRequest", "devicerequest"
    )
    assert (
        "urn:x cobb"
        in load_scenario(str(project("therapies/brace.yaml", own))).settings.policy.questions[0].help
    )


def test_a_folder_named_therapies_may_hold_other_files(project):
    project("therapies/our-own-list.yaml", "drugs: [aspirin]")
    path = project("therapies/heavy.yaml", "extends: prior-auth\ncases: [approved]")
    assert list(load_scenario(str(path)).cases) == ["approved"]
    assert cli("check", ".").returncode == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [("```yaml\na: 1", "Markdown fence"), ("a:\n\tb: 1", "not tabs"), ("a:\xa01\nb: 2", "no-break space")],
)
def test_what_an_editor_left_in_a_file_is_named(project, text, words):
    with pytest.raises(UsageError, match=words):
        load_scenario(str(project("therapies/ours.yaml", text)))
