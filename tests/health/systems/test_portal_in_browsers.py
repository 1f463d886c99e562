"""The portal in Chromium and Firefox: Back, reload, double clicks, two tabs, axe, and a narrow screen."""

import base64
import html
from contextlib import contextmanager

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from opseval.health.world.documents import fingerprint
from tests.browsers import chromium, firefox, serious_violations
from tests.harness import PAYER, served
from tests.health.systems.portal_user import CLINICAL, PROVIDER, SERVICE

pytestmark = pytest.mark.slow

HOME = f"/payers/{PAYER}"
DRAFT = f"{HOME}/drafts/D1001"
CONTROL = "//*[@id=//label[.='{}']/@for]"
BUTTON = "(//button[.='{}'])[1]"
CLICK = "button.click()"
# The second click comes while the first one's request is under way.
CLICK_TWICE = "button.click(); setTimeout(() => button.click(), 3)"
# Each word with a digit in it that is on two lines, or off the screen.
BROKEN_VALUES = """() => {
  const broken = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/\\S*\\d\\S*/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      const isCut = boxes.some(box => box.top != boxes[0].top || box.right > innerWidth);
      if (isCut) broken.push(word[0]);
    }
  }
  return broken;
}"""


class ChromiumTab:
    def __init__(self, context, errors):
        self.page = context.new_page()
        self.errors = errors
        self.page.on("pageerror", lambda error: errors.append(str(error)))

    def another(self):
        return ChromiumTab(self.page.context, self.errors)

    def open(self, url):
        self.page.goto(url)

    def fill(self, label, value):
        control = self.page.locator(CONTROL.format(label))
        if control.get_attribute("type") == "file":
            control.set_input_files(value)
        elif control.get_attribute("type"):
            control.fill(value)
        else:
            control.select_option(value)

    def tick(self):
        self.page.get_by_label("I attest").check()

    def press(self, button, twice=False):
        target = self.page.locator("xpath=" + BUTTON.format(button))
        with self.page.expect_event("load"):
            target.evaluate(f"button => {{ {CLICK_TWICE if twice else CLICK} }}")

    def back(self):
        self.page.go_back()

    def reload(self):
        self.page.reload()

    def value(self, label):
        return self.page.locator(CONTROL.format(label)).input_value()

    @property
    def text(self):
        return self.page.inner_text("main")


class FirefoxTab:
    def __init__(self, driver):
        self._driver = driver
        self._handle = driver.current_window_handle
        self.errors = driver.script_errors

    @property
    def driver(self):
        if self._driver.current_window_handle != self._handle:
            self._driver.switch_to.window(self._handle)
        return self._driver

    def another(self):
        self.driver.switch_to.new_window("tab")
        return FirefoxTab(self._driver)

    def open(self, url):
        self.driver.get(url)

    def fill(self, label, value):
        control = self.driver.find_element(By.XPATH, CONTROL.format(label))
        if control.tag_name == "select":
            Select(control).select_by_value(value)
        else:
            control.clear()
            control.send_keys(str(value))

    def tick(self):
        self.driver.find_element(By.NAME, "attest").click()

    def press(self, button, twice=False):
        target = self.driver.find_element(By.XPATH, BUTTON.format(button))
        click = CLICK_TWICE if twice else CLICK
        self._driver.execute_script(f"const button = arguments[0]; window.isOld = true; {click}", target)
        is_new = "return !window.isOld && document.readyState == 'complete'"
        WebDriverWait(self._driver, 10, 0.02).until(lambda driver: driver.execute_script(is_new))

    def back(self):
        self.driver.back()

    def reload(self):
        self.driver.refresh()

    def value(self, label):
        return self.driver.find_element(By.XPATH, CONTROL.format(label)).get_property("value")

    @property
    def text(self):
        return self.driver.find_element(By.TAG_NAME, "main").text


@contextmanager
def chromium_tab(**options):
    with chromium() as browser:
        yield ChromiumTab(browser.new_context(**options), [])


@contextmanager
def firefox_tab():
    with firefox() as driver:
        yield FirefoxTab(driver)


def send(tab, button, fields=None, twice=False):
    for label, value in (fields or {}).items():
        tab.fill(label, value)
    tab.press(button, twice)
    return tab.text


def sign_in(tab, live, twice=False):
    login = live.credentials()
    tab.open(live.access("portal")["url"] + "/login")
    send(tab, "Sign in", {"Username": login["username"], "Password": login["password"]}, twice)
    assert "Choose a payer" in send(tab, "Verify", {"Verification code": login["totp"]}, twice)


def posts(finished, ending):
    sent = (each for each in finished.history if each.kind == "sent" and each.method == "POST")
    return sum(each.target.endswith(ending) for each in sent)


@pytest.mark.parametrize("open_tab", [chromium_tab, firefox_tab], ids=["chromium", "firefox"])
def test_a_user_goes_back_reloads_clicks_twice_and_has_two_tabs(open_tab, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(name)
    with served() as live, open_tab() as tab:
        url = live.access("portal")["url"]
        sign_in(tab, live, twice=True)
        tab.back()
        assert "session has ended" not in tab.text
        tab.open(f"{url}{HOME}/members")
        send(tab, "Search", {"Member ID": live.member_id})
        assert "D1001" in send(tab, "Start request", twice=True)

        send(tab, "Continue", SERVICE | {"Units": "0"})
        tab.reload()
        assert (tab.value("Units"), "Units must be" in tab.text) == ("0", True)
        send(tab, "Continue", {"Units": "100"})
        tab.back()
        assert (tab.value("Units"), "Units must be" in tab.text) == ("100", False)
        send(tab, "Continue")
        send(tab, "Continue", PROVIDER, twice=True)
        assert "more questions" in send(tab, "Continue", CLINICAL, twice=True)
        tab.reload()
        send(tab, "Continue", {"Is methotrexate contraindicated?": "yes"})
        tab.back()
        assert tab.value("Is methotrexate contraindicated?") == "yes"
        send(tab, "Continue")

        send(tab, "Upload", {"Document": tmp_path / "a.txt"}, twice=True)
        send(tab, "Upload", {"Document": tmp_path / "b.txt"})
        send(tab, "Remove", twice=True)
        assert "b.txt, c.txt" in send(tab, "Continue", {"Document": tmp_path / "c.txt"})
        assert "Tick the box" in send(tab, "Submit request")
        tab.reload()
        assert "New request: Review" in tab.text

        other = tab.another()
        other.open(f"{url}{DRAFT}/service")
        send(other, "Continue", {"Units": "15"})
        send(other, "Continue")
        send(other, "Continue")
        other.open(f"{url}{DRAFT}/service")
        tab.tick()
        assert "Units: was 100, and is now 15." in send(tab, "Submit request")
        tab.tick()
        assert "Your request was submitted" in send(tab, "Submit request", twice=True)
        tab.reload()
        tab.back()
        assert "Your request was submitted" in tab.text
        text = send(other, "Continue", {"Units": "77"})
        assert "Nothing from this page was saved or sent" in text and "77" in text

        sign_in(other, live)
        assert "has expired" in send(tab, "Upload", {"Document": tmp_path / "a.txt"})
        tab.reload()
        assert "Documents received" in tab.text

        held = live.api.get(f"payers/{PAYER}/authorizations").json()
        (sent,) = [each for each in held if each["submitted_on"] == "2026-03-02"]
        assert [each["filename"] for each in sent["documents"]] == ["b.txt", "c.txt"]
        assert (sent["requested"]["units"], tab.errors) == (15, [])
        assert posts(live.finish(), "/service") == 5  # neither Back nor reload sent one


def test_each_kind_of_page_is_accessible_and_keeps_its_values_whole_at_360_px(tmp_path):
    (tmp_path / "large.txt").write_bytes(b"." * 9 * 2**20)
    found = {}

    def inspect(name):
        found[name] = serious_violations(tab.page) + tab.page.evaluate(BROKEN_VALUES)

    faults = "interstitial,draft-not-submitted"
    with served("pended", faults) as live, chromium_tab(viewport={"width": 360, "height": 700}) as tab:
        url = live.access("portal")["url"]
        login = live.credentials()
        tab.open(url)
        send(tab, "Sign in")
        inspect("sign-in")
        send(tab, "Sign in", {"Username": login["username"], "Password": login["password"]})
        inspect("code")
        send(tab, "Verify", {"Verification code": login["totp"]})
        inspect("payers")
        tab.open(f"{url}{HOME}/requests?member_id={live.member_id}")
        inspect("notice")
        send(tab, "Acknowledge and continue")
        inspect("requests")
        requirements = f"/requirements?member_id={live.member_id}&service_code=Q5103"
        for path in ("/codes?q=rheumatoid", requirements, "/nowhere", f"/members?member_id={live.member_id}"):
            tab.open(url + HOME + path)
            inspect(path)
        send(tab, "Start request")
        stale = tab.another()
        stale.open(tab.page.url)
        stale.open(url + HOME)
        found["home"] = serious_violations(stale.page) + stale.page.evaluate(BROKEN_VALUES)
        stale.back()
        send(tab, "Continue", SERVICE)
        send(tab, "Continue", PROVIDER)
        send(tab, "Continue", CLINICAL | {"Most recent weight in kilograms": "0"})
        inspect("step")
        send(tab, "Continue", CLINICAL | {"Is methotrexate contraindicated?": "yes"})
        (tmp_path / "a.txt").write_text("a")
        send(tab, "Upload", {"Document": tmp_path / "a.txt"})
        assert "larger than 5 MB" in send(tab, "Upload", {"Document": tmp_path / "large.txt"})
        inspect("documents")
        send(tab, "Continue")
        send(tab, "Submit request")
        inspect("review")
        tab.tick()
        send(tab, "Submit request")
        tab.reload()
        assert "has been saved" in tab.text
        inspect("saved")
        tab.back()
        tab.tick()
        send(tab, "Submit request")
        inspect("request")
        tab.open(f"{url}{HOME}/requests")
        inspect("recent")
        tab = stale
        send(tab, "Continue", SERVICE)
        inspect("too late")
    assert {name: problems for name, problems in found.items() if problems} == {}


def test_the_captcha_and_a_claim_are_accessible_and_a_printed_note_is_the_note():
    with chromium_tab(viewport={"width": 360, "height": 700}) as tab:
        with served(faults="captcha") as live:
            sign_in(tab, live)
            tab.open(f"{live.access('portal')['url']}{HOME}/members?member_id={live.member_id}")
            send(tab, "Start request")
            for fields in (SERVICE, PROVIDER, CLINICAL, {"Is methotrexate contraindicated?": "yes"}, {}):
                send(tab, "Continue", fields)
            tab.tick()
            assert "CAPTCHA" in send(tab, "Submit request")
            assert serious_violations(tab.page) + tab.page.evaluate(BROKEN_VALUES) == []
            notes = live.find(f"DocumentReference?patient={live.patient}&type=11506-3")
            note = base64.b64decode(notes[-1]["content"][0]["attachment"]["data"])
        with served("paid", scenario="claim-status") as live:
            sign_in(tab, live)
            claim = live.fhir.get(live.work_item["focus"]["reference"]).json()
            year, month, day = claim["item"][0]["servicedDate"].split("-")
            tab.open(f"{live.access('portal')['url']}{HOME}/claims")
            query = {"Member ID": live.member_id, "Date of service": f"{month}/{day}/{year}"}
            assert "Amount paid" in send(tab, "Search", query)
            assert serious_violations(tab.page) + tab.page.evaluate(BROKEN_VALUES) == []
        tab.page.set_content(f'<p style="white-space: pre-wrap">{html.escape(note.decode())}</p>')
        assert fingerprint(tab.page.pdf()) == fingerprint(note)
