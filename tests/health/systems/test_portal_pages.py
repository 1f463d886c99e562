import pytest

from tests.harness import PAYER
from tests.health.systems.portal_user import CLINICAL, PROVIDER, SERVICE, Browser


@pytest.fixture
def browser(live):
    return Browser(live).sign_in(live)


@pytest.fixture
def draft(browser, live):
    return browser.start(live)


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
