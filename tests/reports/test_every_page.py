"""The page of every command and every verdict, as a file and from `opseval view`, in two browsers."""

import json
import os
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect
from selenium.webdriver.support.ui import WebDriverWait

from tests.agents.models import model_server
from tests.benchmarks.test_graded import NEJM, ROLES, clinic
from tests.browsers import chromium, firefox, serious_violations
from tests.harness import cli

pytestmark = pytest.mark.slow
APPROVED = ("--case", "approved", "--wire", "memory")
EXAMPLE = {"prompt": [{"role": "user", "content": "Hi"}], "rubrics": [{"criterion": "Greets.", "points": 5}]}
VERDICTS = {
    "scenario": "pass",
    "unmet": "inconclusive",
    "gate": "fail",
    "compare": "fail",
    "replay": "fail",
    "shrink": "fail",
    "rescore": "fail",
    "sweep": "fail",
    "first-soak": "pass",
    "soak": "pass",
    "medagentbench": "pass",
    "healthbench": "pass",
    "healthbench-error": "inconclusive",
    "agentclinic": "pass",
    "graded-compare": "fail",
}


def write_pages():
    """Runs each command, and returns its result by the name of its page."""
    results = {}

    def go(name, *arguments, script=lambda _: ""):
        with model_server(script) as (url, _):
            variables = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
            done = cli(*arguments, "--json", "--html", f"{name}.html", env=variables)
        assert done.stdout, done.stderr
        results[name] = json.loads(done.stdout)
        return results[name]

    Path("board.yaml").write_text("scenarios: [{name: prior-auth, faults: '502,slow'}]")
    good = go("scenario", "scenario", "prior-auth", *APPROVED, "--faults", "502,slow")
    go(
        "unmet",
        "scenario",
        "eligibility",
        "--case",
        "active",
        "--wire",
        "memory",
        "--faults",
        "502@payer.submit",
    )
    bad = go("gate", "gate", "board.yaml", *APPROVED, "--agent", "naive", "--baseline", good["run"])
    go("compare", "compare", good["run"], bad["run"])
    go("replay", "replay", bad["trials"][0]["id"], "--trials", "1")
    go("shrink", "shrink", bad["trials"][0]["id"], "--trials", "1")
    go("rescore", "show", bad["run"], "--rescore")
    go(
        "sweep",
        "sweep",
        "eligibility",
        "--case",
        "active",
        "--wire",
        "memory",
        "--faults",
        "401",
        "--agent",
        "naive",
    )
    for name in ("first-soak", "soak"):
        go(name, "soak", "board.yaml", *APPROVED, "--trials", "6", "--keep-passes", "0")
    go("medagentbench", "benchmark", "medagentbench", "--limit", "2", "--wire", "memory")
    Path("examples.jsonl").write_text(json.dumps(EXAMPLE))
    health = (
        "benchmark",
        "healthbench",
        "--cases",
        "examples.jsonl",
        "--agent",
        "openai:a",
        "--grader",
        "openai:b",
    )
    go("healthbench", *health, script=lambda _: '{"criteria_met": true}')
    go("healthbench-error", *health, script=lambda _: "No grade.")
    Path("cases.jsonl").write_text("\n".join([json.dumps(NEJM)] * 6))
    doctor = ("benchmark", "agentclinic", "--cases", "cases.jsonl", "--agent", "openai:doctor", *ROLES)
    right = go("agentclinic", *doctor, script=clinic("Scabies"))
    wrong = go("agentclinic", *doctor, script=clinic("Eczema"))
    go("graded-compare", "compare", right["run"], wrong["run"])
    return results


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with chdir(folder):
        results = write_pages()
    command = [sys.executable, "-m", "opseval", "view", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            origin = viewer.stdout.readline().split()[-1].rstrip("/")
            files = {name: (folder / f"{name}.html").as_uri() for name in VERDICTS}
            served = {
                name: f"{origin}/runs/{results[name]['run']}" for name in ("gate", "soak", "healthbench")
            }
            yield SimpleNamespace(origin=origin, results=results, pages=[*files.items(), *served.items()])
        finally:
            viewer.send_signal(signal.SIGINT)
    assert viewer.returncode == 0


def test_each_page_opens_with_a_trial_in_chromium(site):
    noise = []
    with chromium() as browser:
        tab = browser.new_page()
        tab.on("console", lambda each: noise.append(each.text))
        tab.on("pageerror", noise.append)
        for name, url in site.pages:
            tab.goto(url)
            assert (name, tab.text_content("h1 .badge")) == (name, VERDICTS[name])
            tab.wait_for_selector("#trials[aria-busy=false]")
            if name in ("compare", "soak", "medagentbench", "graded-compare"):
                assert serious_violations(tab) == []
            tab.click("#rows a")
            expect(tab.locator("#detail .badge")).to_be_visible()
            expect(tab.locator(".pair")).to_have_count(int(name in ("gate", "compare", "graded-compare")))
        tab.goto(site.origin)
        assert serious_violations(tab) == []
        tab.check(f"[name=baseline][value='{site.results['scenario']['run']}']")
        tab.check(f"[name=run][value='{site.results['gate']['run']}']")
        tab.click("text=Compare the two")
        tab.click("#comparison a")
        expect(tab.locator(".pair .parting")).to_have_count(2)
    assert noise == []


def test_each_page_opens_with_a_trial_in_firefox(site):
    with firefox() as driver:
        wait = WebDriverWait(driver, 20, poll_frequency=0.05)

        def shown(selector):
            return wait.until(
                lambda _: next(
                    (each for each in driver.find_elements("css selector", selector) if each.is_displayed()),
                    None,
                )
            )

        for name, url in site.pages:
            driver.get(url)
            assert (name, shown("h1 .badge").text.lower()) == (name, VERDICTS[name])
            shown("[data-column=seconds] button").click()
            shown("#trials[aria-busy=false] #rows a").click()
            shown("#detail .badge")
        driver.refresh()
        shown("#detail .badge")
        driver.back()
        wait.until(lambda _: not driver.find_element("id", "trial").is_displayed())
        assert driver.find_element("css selector", "[aria-sort=ascending]").text.startswith("seconds")
        assert driver.script_errors == []


def test_graded_runs_are_compared_by_their_scores(site):
    compared = site.results["graded-compare"]["comparison"]
    # Six drops of six: the sign test's chance is 1 in 64.
    assert (compared["score"]["baseline"], compared["score"]["score"], compared["score"]["p_value"]) == (
        1,
        0,
        1 / 64,
    )
    assert [each["scores"] for each in compared["broke"]] == [[1, 0]] * 6


def test_the_viewer_lists_a_soaks_trials_and_refuses_what_is_not_its_own(site):
    soak, gate = (site.results[name] for name in ("soak", "gate"))
    with httpx.Client(base_url=site.origin, trust_env=False) as client:
        assert len(client.get(f"/runs/{soak['run']}/rows").json()["rows"]) == 6
        statuses = [
            client.get("/", headers={"host": "evil.invalid"}),
            client.get("/runs/nope"),
            client.get(f"/runs/{soak['run']}/trials/{gate['trials'][0]['id']}"),
            client.get(f"/runs/{soak['run']}/rows?start=x"),
            client.get(f"/runs/{soak['run']}/against/{gate['run']}"),
            client.post("/"),
        ]
    assert [each.status_code for each in statuses] == [421, 404, 404, 400, 422, 405]
    assert "a soak&#39;s trials are random" in statuses[4].text
