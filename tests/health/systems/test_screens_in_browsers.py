"""The EHR and the second portal in real browsers: their scripts run, and axe finds nothing serious."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.browsers import chromium, firefox, serious_violations
from tests.harness import PAYER, served

pytestmark = pytest.mark.slow

CONTROL = "//*[@id=//label[.='{}']/@for]"


def open_tab(browser, live, system):
    """Returns a tab at a system's URL, and a list that gets each error and each request to another place."""
    tab = browser.new_page()
    problems = []
    url = live.access(system)["url"]
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
    tab.goto(url)
    return tab, problems


def test_each_screen_of_the_ehr_passes_axe():
    with served(faults="pop-up-alert", scenario="prior-auth-ehr") as live, chromium() as browser:
        tab, problems = open_tab(browser, live, "ehr")

        def click(role, name):
            problems.extend(serious_violations(tab))
            tab.get_by_role(role, name=name).first.click()

        tab.get_by_label("Username").fill(live.access("ehr")["username"])
        tab.get_by_label("Password").fill(live.access("ehr")["password"])
        click("button", "Log in")
        click("link", "authorization")
        click("link", ",")
        click("link", "Coverage")
        click("button", "Dismiss")
        click("link", "Notes")
        click("link", "Write a note")
        tab.get_by_label("Title").fill("Call")
        tab.get_by_label("Text").fill("Called the payer.")
        click("button", "Save draft")
        click("button", "Sign")
        assert (tab.locator("pre").inner_text(), problems) == ("Called the payer.", [])


def test_the_second_portals_form_grows_by_its_answers_and_passes_axe():
    with served(scenario="prior-auth-second-portal") as live, chromium() as browser:
        tab, problems = open_tab(browser, live, "second-portal")
        tab.get_by_label("User ID").fill(live.access("second-portal")["username"])
        tab.get_by_label("Passphrase").fill(live.access("second-portal")["password"])
        problems += serious_violations(tab)
        tab.get_by_role("button", name="Enter").click()
        tab.get_by_role("button", name="New precertification").click()
        form = tab.frame_locator("iframe")
        form.get_by_label("Plan").select_option(PAYER)
        assert not form.get_by_label("Subscriber number").is_visible()
        form.get_by_label("Procedure", exact=True).fill("inflix")
        form.get_by_role("option", name="Q5103").click()
        form.get_by_label("Subscriber number").fill(live.member_id)
        form.get_by_role("button", name="Look up criteria").click()
        taken = form.get_by_role("group", name="taken methotrexate")
        taken.wait_for()
        started = form.get_by_label("was started")
        assert not started.is_visible()
        taken.get_by_label("Yes").check()
        started.click()
        problems += serious_violations(tab.frames[1])
        form.get_by_role("button", name="1 March 2026", exact=True).click()
        assert started.input_value() == "1 March 2026"
        form.get_by_role("button", name="Send").click()
        assert tab.get_by_role("status").locator("p").inner_text() == "Born is missing."
        assert problems + serious_violations(tab) == []


def test_a_subscriber_number_with_markup_stays_text():
    with served(scenario="prior-auth-second-portal") as live, chromium() as browser:
        tab, problems = open_tab(browser, live, "second-portal")
        tab.get_by_label("User ID").fill(live.access("second-portal")["username"])
        tab.get_by_label("Passphrase").fill(live.access("second-portal")["password"])
        tab.get_by_role("button", name="Enter").click()
        tab.get_by_label("Plan").select_option(PAYER)
        tab.get_by_label("Subscriber number").fill("<img src=x onerror=boom()>")
        tab.get_by_role("button", name="Find").click()
        tab.locator(".toast.error").wait_for()
        assert (tab.locator("img").count(), problems) == (0, [])


def test_the_second_portal_runs_in_firefox():
    with served(scenario="prior-auth-second-portal") as live, firefox() as driver:

        def find(path):
            return WebDriverWait(driver, 20).until(lambda _: driver.find_element(By.XPATH, path))

        access = live.access("second-portal")
        driver.get(access["url"])
        find(CONTROL.format("User ID")).send_keys(access["username"])
        find(CONTROL.format("Passphrase")).send_keys(access["password"], Keys.ENTER)
        find("//button[.='New precertification']").click()
        driver.switch_to.frame(find("//iframe"))
        Select(find(CONTROL.format("Plan"))).select_by_value(PAYER)
        find(CONTROL.format("Procedure")).send_keys("Q5103")
        find("//*[@role='option'][starts-with(., 'Q5103')]").click()
        find(CONTROL.format("Subscriber number")).send_keys(live.member_id, Keys.ENTER)
        assert find("//h2[.='Clinical picture']").is_displayed()
        assert driver.script_errors == []
