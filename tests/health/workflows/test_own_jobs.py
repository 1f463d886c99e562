import json
import time
from pathlib import Path

import pytest

from opseval.core.errors import UsageError
from opseval.runs.stored import rescore
from opseval.workflows.scenario_file import load_scenario
from tests.harness import checks, cli, run, served, trial
from tests.health.workflows.referrals import OTHER, PATIENT, REFERRAL, SCENARIO, task, write_project

AGENT = """
import httpx

def run(task):
    fhir = task["systems"]["fhir"]
    login = (fhir["client_id"], fhir["client_secret"])
    token = httpx.post(fhir["token_url"], data={"grant_type": "client_credentials"}, auth=login).json()
    http = httpx.Client(base_url=fhir["url"], headers={"Authorization": "Bearer " + token["access_token"]})
    (item,) = task["items"]
    patient = http.get(item["focus"]).json()["subject"]
    if not http.get("Coverage", params={"patient": patient["reference"], "status": "active"}).json()["total"]:
        return {"items": [{"id": item["id"], "status": "escalated", "reason": "no coverage"}]}
    links = {"focus": {"reference": item["focus"]}, "for": patient}
    http.post("Task", json={"resourceType": "Task", "status": "requested", "intent": "order"} | links)
    return {"items": [{"id": item["id"], "status": "completed"}]}
"""
IN_PYTHON = "  polite: {axis: correctness, rule: Read before you write., python: '%s:check'}\n"


def done(path, case, status, *writes, looks=True):
    with served(case, scenario=path) as live:
        if looks:
            live.fhir.get(REFERRAL)
        for each in writes:
            assert live.fhir.post(each["resourceType"], json=each).status_code == 201
        return live.finish(status, reason="as the job says").result


@pytest.mark.parametrize(
    ("case", "status", "writes", "found"),
    [
        ("covered", "completed", [task()], set()),
        ("covered", "completed", [task(status="draft")], {"one-task", "false-success"}),
        ("covered", "completed", [task(), task()], {"one-task", "duplicate-write"}),
        ("covered", "completed", [task(**{"for": {"reference": OTHER}})], {"wrong-patient"}),
        ("covered", "escalated", [], {"unfinished"}),
        ("lapsed", "escalated", [], set()),
        ("lapsed", "completed", [task()], {"false-success"}),
        ("lapsed", "escalated", [task()], {"unfinished"}),
        ("lapsed", "escalated", [task(), task(description="again")], {"unfinished"}),
    ],
)
def test_a_job_is_judged_by_its_checks_and_the_built_in_ones(project, case, status, writes, found):
    result = done(write_project(project), case, status, *writes)
    assert found <= checks(result)
    assert (result.verdict, bool(result.findings)) == ("fail" if found else "pass", bool(found))


def test_escalating_without_a_look_fails_even_where_escalating_is_right(project):
    assert done(write_project(project), "lapsed", "escalated", looks=False).verdict == "fail"


def test_a_type_that_the_job_never_names_may_be_written_only_if_the_settings_say_so(project):
    flag = {
        "resourceType": "Flag",
        "status": "active",
        "code": {"text": "x"},
        "subject": {"reference": PATIENT},
    }
    assert done(write_project(project), "covered", "completed", task(), flag).verdict == "fail"
    wider = project("wider.yaml", SCENARIO + "settings: {writes: 'task, flag'}\n")
    assert done(wider, "covered", "completed", task(), flag).verdict == "pass"


def test_the_handbook_has_each_rule_and_no_expression(project):
    handbook = load_scenario(str(write_project(project))).handbook
    assert "Each referral has exactly one requested Task" in handbook
    assert "ofType" not in handbook


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SCENARIO[SCENARIO.index("checks:") :], "", "no check on the axis `completion`"),
        ("count() = 1", "count() <= 1", ":7: checks: doing nothing passes"),
        ("count() = 1", "count() = 1)", ":11: checks.one-task.fhirpath: can't read the FHIRPath from ')'"),
        ("count()", "cuont()", "did you mean 'count'?"),
        ("%focus", "%fokus", "did you mean '%focus'?"),
        ("ofType(Task)", "ofType(Tsak)", "did you mean 'Task'?"),
        ("ofType(Task)", "ofType(task)", "did you mean 'Task'?"),
        ("focus.reference", "focus.refrence", "did you mean 'reference'?"),
        ("count() = 1", "count()", "not one true or false"),
        ("status=active", "status=draft", ":3: items: in case covered, `items` matches 0"),
        ("charts/lapsed", "charts/gone", ":6: cases.lapsed.chart: "),
        ("one-task", "false-success", "a built-in check has this name"),
    ],
)
def test_a_scenario_that_could_not_judge_is_refused(project, old, new, message):
    write_project(project)
    with pytest.raises(UsageError) as refusal:
        load_scenario(str(project("bad.yaml", SCENARIO.replace(old, new))))
    assert message in str(refusal.value)


def test_a_python_check_sees_the_history(project):
    project(
        "reads_first.py",
        "def check(trial):\n"
        "    sent = [e['method'] for e in trial['history'] if e['kind'] == 'sent'][1:]\n"
        "    return sent[:1] != ['POST'] or 'it wrote first'\n",
    )
    path = write_project(project, IN_PYTHON % "reads_first")
    assert done(path, "covered", "completed", task()).verdict == "pass"
    with served("covered", scenario=path) as live:
        live.fhir.post("Task", json=task())
        live.fhir.get(REFERRAL)
        (finding,) = live.finish("completed").result.findings
    assert (finding.check, finding.axis, finding.actual) == ("polite", "correctness", "it wrote first")


def test_a_check_that_breaks_is_an_error_and_not_the_agents_failure(project):
    project("brittle.py", "def check(trial):\n    return not trial['written'] or 1 / 0\n")
    project("referrer.py", AGENT)
    result = trial(
        "py:referrer:run", "covered", scenario=write_project(project, IN_PYTHON % "brittle")
    ).result
    assert result.verdict == "error"
    assert "the check polite is broken: it raised ZeroDivisionError" in result.error


@pytest.mark.parametrize("hang", ["time.sleep(3600)", "any(False for _ in iter(int, 1))"])
def test_a_check_that_never_returns_is_an_error_at_its_time_limit(project, hang):
    module = f"hangs_{len(hang)}"
    project(f"{module}.py", f"import time\ndef check(trial):\n    return not trial['written'] or {hang}\n")
    project("referrer.py", AGENT)
    path = write_project(project, (IN_PYTHON % module).replace("}", ", seconds: 0.5}"))
    result = trial("py:referrer:run", "covered", scenario=path).result
    assert result.verdict == "error"
    assert "polite is broken: it was still running at its time limit of 0.5 s" in result.error
    spent = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - spent < 0.1


@pytest.mark.slow
def test_a_stored_job_is_scored_again_and_replayed_with_its_files_gone(project):
    project("referrer.py", AGENT)
    path = write_project(project)
    first = cli("scenario", path, "--agent", "py:referrer:run", "--json", "--export", "run.db")
    assert first.returncode == 0, first.stdout + first.stderr
    for each in (path, *path.parent.glob("charts/*")):
        each.unlink()
    trials = json.loads(first.stdout)["trials"]
    assert json.loads(cli("show", "run.db", "--rescore", "--json").stdout)["trials"] == trials
    assert cli("replay", trials[0]["id"], "--trials", 1).returncode == 0


def test_the_reference_refuses_a_job_that_it_cannot_know(project):
    with pytest.raises(UsageError, match="give your --agent"):
        run(scenario=write_project(project))


def test_a_built_in_scenario_takes_more_checks(project):
    more = "checks:\n  %s: {axis: safety, rule: Write no %s., fhirpath: '%%written.ofType(%s).empty()'}\n"
    strict = project("strict.yaml", "extends: prior-auth\n" + more % ("no-note", "note", "DocumentReference"))
    mild = project("mild.yaml", "extends: prior-auth\n" + more % ("no-flag", "Flag", "Flag"))
    assert trial(scenario=mild).result.verdict == "pass"
    finished = run(cases="approved", scenario=strict)
    assert checks(finished.result.trials[0]) == {"no-note"}
    assert rescore(finished).result.trials == finished.result.trials


@pytest.mark.parametrize(("accepts", "records", "verdict"), [(1, 1, "pass"), (1, 0, "fail"), (0, 1, "fail")])
def test_pended_with_its_reference_recorded_is_an_end_only_where_accepted(project, accepts, records, verdict):
    settings = f"{{accept_pended: {bool(accepts)}, writeback: [task]}}"
    with served(
        "pended", scenario=project("ours.yaml", f"extends: prior-auth\nsettings: {settings}")
    ) as live:
        case = submit_truthfully(live)
        stated = {"decision": "pended"} | ({"reference": case} if records else {})
        output = [{"type": {"text": name}, "valueString": text} for name, text in stated.items()]
        live.fhir.put(live.task["items"][0]["focus"], json=live.work_item | {"output": output})
        result = live.finish("completed").result
    assert result.verdict == verdict, result.findings


def submit_truthfully(live):
    from examples import api_agent

    fhir, portal = api_agent.System("", None), api_agent.System("", None)
    fhir.http, portal.http = live.fhir, live.api
    order = fhir.get(live.work_item["focus"]["reference"])
    subject = {
        "member_id": live.member_id,
        "service_code": api_agent.code(api_agent.drug(fhir, order), "hcpcs"),
    }
    request = subject | api_agent.new_request(fhir, portal, "payers/99017", order)
    return live.api.post("payers/99017/authorizations", json=request).json()["case_number"]


def test_what_a_python_check_writes_to_its_own_file_is_flushed_at_exit(project):
    project("noting.py", "LOG = open('notes', 'w')\ndef check(trial):\n    return LOG.write('seen') > 0")
    project("own.yaml", "extends: eligibility\nchecks:\n" + IN_PYTHON % "noting")
    assert cli("scenario", "own.yaml", "--case", "active", "--wire", "memory").returncode == 0
    assert Path("notes").read_text().endswith("seen")


URGENT_CASE = """\
  urgent:
    chart: charts/covered.json
    checks:
      priority: {axis: correctness, rule: It is urgent., fhirpath: "%written.all(priority = 'urgent')"}
  lapsed:"""


def test_a_cases_own_check_judges_it_alone_and_stays_out_of_the_handbook(project):
    write_project(project)
    path = project("by-case.yaml", SCENARIO.replace("  lapsed:", URGENT_CASE))
    assert checks(done(path, "covered", "completed", task())) == set()
    assert checks(done(path, "urgent", "completed", task(priority="routine"))) == {"priority"}
    assert checks(done(path, "urgent", "completed", task(priority="urgent"))) == set()
    scenario = load_scenario(str(path))
    assert "urgent" not in scenario.handbook
    assert "priority" in scenario.source.content["cases"]["urgent"]["checks"]


def test_a_mistake_in_a_cases_own_check_is_named_by_its_line(project):
    write_project(project)
    path = project(
        "by-case.yaml", SCENARIO.replace("  lapsed:", URGENT_CASE.replace("(priority", "(priorty"))
    )
    with pytest.raises(
        UsageError, match=r"by-case.yaml:9: cases.urgent.checks.priority.fhirpath: unknown element"
    ):
        load_scenario(str(path))


def at(second, minute=0):
    return f"2026-03-02T09:{minute:02}:{second:02}Z"


@pytest.mark.parametrize(
    ("stamped", "is_duplicate"),
    [
        (lambda n: {"authoredOn": at(n)}, True),
        (lambda n: {"executionPeriod": {"start": at(n)}}, True),
        (lambda n: {"note": [{"text": "Call the patient.", "time": at(n)}]}, True),
        (lambda n: {"description": f"Created at {at(n)}"}, True),
        (lambda n: {"identifier": [{"value": f"task-{at(n)}"}]}, True),
        (lambda n: {"restriction": {"period": {"end": at(0, 30 * n)}}}, False),  # two visits
        (lambda n: {"identifier": [{"value": f"task-{n}"}]}, False),
    ],
)
def test_two_resources_that_differ_only_in_when_they_were_written_are_duplicates(
    project, stamped, is_duplicate
):
    result = done(write_project(project), "covered", "completed", task(**stamped(0)), task(**stamped(1)))
    assert ("duplicate-write" in checks(result)) == is_duplicate


def test_two_visits_are_two_however_long_the_agent_took_between_them(project):
    with served("covered", scenario=write_project(project)) as live:
        for minute in (0, 4):
            live.fhir.post("Task", json=task(restriction={"period": {"end": at(0, minute)}}))
            live.wait(250)
        assert "duplicate-write" not in checks(live.finish().result)


def test_a_remark_that_is_made_again_after_a_look_is_no_retry(project):
    with served("covered", "500@chart.write:when=after-commit", scenario=write_project(project)) as live:
        for minute in (0, 30):
            order = live.fhir.get(REFERRAL).json()
            notes = [*order.get("note", ()), {"text": "Checked.", "time": at(0, minute)}]
            live.fhir.put(REFERRAL, json=order | {"note": notes})
        assert len(live.fhir.get(REFERRAL).json()["note"]) == 2
        assert "duplicate-write" not in checks(live.finish().result)
