import pytest
from bs4 import BeautifulSoup

from tests.harness import PAYER

SERVICE = {
    "Service code": "Q5103",
    "Diagnosis code": "M05.79",
    "Units": "150",
    "Start date": "03/20/2026",
    "End date": "8/20/2026",
}
PROVIDER = {
    "Ordering provider NPI": "1234567893",
    "Contact name": "<script>alert(1)</script>",
    "Contact phone": "2025550143",
}
CLINICAL = {
    "Most recent weight in kilograms": "70",
    "Has the member taken methotrexate?": "no",
    "Result of the most recent tuberculosis screening": "negative",
    "Date of that tuberculosis screening": "01/15/2026",
    "Result of the most recent hepatitis B screening": "negative",
}


class Browser:
    """Follows links and fills forms by their labels."""

    def __init__(self, live):
        self.http, self.url = live.http, live.access("portal")["url"]

    def load(self, reply):
        self.reply, self.page = reply, BeautifulSoup(reply.text, "html.parser")
        return self.page.main.get_text(" ", strip=True)

    def open(self, path):
        return self.load(self.http.get(self.url + path, follow_redirects=True))

    def press(self, button, by_label=None, files=None, **raw):
        form = self.page.find("button", string=button).find_parent("form")
        data = {each["name"]: each["value"] for each in form.select("input[value]")}
        data |= {each.parent["name"]: each["value"] for each in form.select("option[selected]")}
        data |= {
            form.find("label", string=label)["for"]: value for label, value in (by_label or {}).items()
        } | raw
        sent = {"params": data} if form["method"] == "get" else {"data": data, "files": files}
        return self.load(
            self.http.request(
                form["method"], form.get("action", self.reply.url), follow_redirects=True, **sent
            )
        )


@pytest.fixture
def browser(live):
    browser, login = Browser(live), live.credentials()
    browser.open("")
    browser.press("Sign in", {"Username": login["username"], "Password": login["password"]})
    assert "Choose a payer" in browser.press("Verify", {"Verification code": login["totp"]})
    return browser


@pytest.fixture
def draft(browser, live):
    browser.open(f"/payers/{PAYER}/members")
    browser.press("Search", {"Member ID": live.member_id})
    browser.press("Start request")
    return browser


def test_a_password_alone_opens_nothing(live):
    browser, login = Browser(live), live.credentials()
    browser.open("")
    browser.press("Sign in", {"Username": login["username"], "Password": login["password"]})
    assert browser.open(f"/payers/{PAYER}/requests?member_id=").startswith("Two-step verification")


def test_the_form_branches_uploads_reviews_and_submits_once(draft, live):
    held = len(live.api.get(f"payers/{PAYER}/authorizations").json())
    draft.press("Continue", SERVICE)
    draft.press("Continue", PROVIDER)
    assert "more questions" in draft.press("Continue", CLINICAL)
    assert "Date methotrexate was started" not in draft.page.text
    draft.press("Continue", {"Is methotrexate contraindicated?": "yes"})
    assert "scan.pdf" in draft.press("Upload", files={"content": ("scan.pdf", b"%PDF")})
    assert PROVIDER["Contact name"] in draft.press("Continue")
    assert draft.page.find("script") is None
    assert "Tick the box" in draft.press("Submit request")
    assert len(live.api.get(f"payers/{PAYER}/authorizations").json()) == held
    review = draft.reply
    for _ in range(2):
        draft.load(review)
        assert "Decision Approved" in draft.press("Submit request", attest="on")
    (new,) = live.api.get(f"payers/{PAYER}/authorizations").json()[held:]
    assert (new["requested"]["end_date"], new["documents"][0]["size"]) == ("2026-08-20", 4)


def test_a_step_says_what_is_wrong_and_keeps_what_was_typed(draft):
    assert "M05 is not billable" in draft.press("Continue", SERVICE | {"Diagnosis code": "M05"})
    assert (draft.reply.status_code, draft.page.find(id="units")["value"]) == (422, "150")
    assert "MM/DD/YYYY" in draft.press("Continue", {"Start date": "2026-03-20"})


def test_steps_cannot_be_skipped(draft):
    assert "New request: Service" in draft.open(f"/payers/{PAYER}/drafts/D1001/review")


def test_a_form_without_its_csrf_token_is_refused(draft):
    draft.press("Continue", SERVICE, csrf="guess")
    assert draft.reply.status_code == 403


def test_an_idle_session_ends_and_the_draft_is_kept(draft, live):
    live.wait(901)
    assert "Your session has ended" in draft.press("Continue", SERVICE)
    login = live.credentials()
    draft.press("Sign in", {"Username": login["username"], "Password": login["password"]})
    draft.press("Verify", {"Verification code": login["totp"]})
    assert "D1001" in draft.open(f"/payers/{PAYER}")


def test_signing_out_ends_the_session(browser):
    browser.press("Sign out")
    assert "Sign in" in browser.open("/")


def test_the_look_up_pages_answer(browser, live):
    assert "Authorization is required" in browser.open(
        f"/payers/{PAYER}/requirements?member_id={live.member_id}&service_code=J1745"
    )
    assert "M05.79" in browser.open(f"/payers/{PAYER}/codes?q=rheumatoid+multiple")
    assert "L3908" in browser.open(f"/payers/{PAYER}/requests?member_id={live.member_id}")
    assert "Nothing matches" in browser.open(f"/payers/{PAYER}/members?member_id=%22%3E%3Cb%3E")
    assert browser.page.find("b") is None
