"""The portal's pages with two tabs, forms that are sent twice, and input that can't be right."""

import pytest

from tests.harness import PAYER, served, trial
from tests.health.systems.portal_user import CLINICAL, PROVIDER, SERVICE, Browser

DRAFT = f"/payers/{PAYER}/drafts/D1001"


@pytest.fixture
def user(live):
    return Browser(live).sign_in(live).start(live)


def file(name, content=b"text"):
    return {"content": (name, content)}


def sent_units(live):
    held = live.api.get(f"payers/{PAYER}/authorizations").json()
    return [each["requested"]["units"] for each in held if each["submitted_on"] == "2026-03-02"]


def change_units(tab, units):
    tab.open(f"{DRAFT}/service")
    tab.press("Continue", {"Units": units})


def test_a_review_that_is_out_of_date_submits_nothing_and_says_what_changed(user, live):
    user.go_to_documents().press("Continue")
    other = user.tab()
    change_units(other, "15")
    assert "Units: was 150, and is now 15." in user.tab().press("Submit request", attest="on")
    for _ in range(2):
        other.press("Continue")
    other.press("Upload", files=file("late.txt"))
    stale = user.tab()
    assert "late.txt was added" in user.press("Submit request", attest="on")
    assert (user.reply.status_code, sent_units(live)) == (409, [])
    assert "Your request was submitted" in user.press("Submit request", attest="on")
    text = stale.press("Submit request", attest="on")
    assert "What went differs" in text and "Your request was submitted" not in text
    assert sent_units(live) == [15]


def test_a_program_that_sends_only_the_fields_it_knows_is_still_served(user, live):
    user.go_to_documents()
    csrf = {"csrf": user.page.find(attrs={"name": "csrf"})["value"]}
    for action, fields, files in (
        ("upload", {}, file("a.txt")),
        ("remove", {"position": "0"}, None),
        ("documents", {}, None),
        ("submit", {"attest": "on"}, None),
    ):
        assert (
            user.http.post(f"{user.url}{DRAFT}/{action}", data=csrf | fields, files=files).status_code == 303
        )
    assert live.api.get(f"payers/{PAYER}/authorizations").json()[-1]["documents"] == []
    assert sent_units(live) == [150]


def test_a_follow_up_question_comes_by_a_redirect_even_after_a_double_click(user):
    user.press("Continue", SERVICE)
    user.press("Continue", PROVIDER)
    for tab in (user.tab(), user):
        assert "more questions" in tab.press("Continue", CLINICAL)
        assert [each.status_code for each in tab.reply.history] == [303]
        assert tab.reply.headers["cache-control"] == "no-store"


def test_a_refused_step_has_its_answers_and_its_errors_at_its_own_address(user):
    user.press("Continue", SERVICE | {"Units": "0"})
    user.open(f"{DRAFT}/service")
    assert (user.reply.status_code, user.page.find(id="units")["value"]) == (200, "0")
    assert "from 1 to" in user.error_by("units")


def test_remove_takes_out_its_own_file_however_often_it_is_sent(user):
    user.go_to_documents()
    for name in ("a.txt", "b.txt"):
        user.press("Upload", files=file(name, name.encode()))
    for tab in (user.tab(), user):
        text = tab.press("Remove")
        assert "a.txt" not in text and "b.txt" in text


def test_a_file_is_attached_once_by_upload_or_by_continue(user):
    user.go_to_documents()
    user.tab().press("Upload", files=file("a.txt"))
    user.tab().press("Upload", files=file("b.txt"))
    user.tab().press("Upload", files=file("a.txt"))
    for tab in (user.tab(), user):
        assert "Documents a.txt, b.txt, c.txt I attest" in tab.press("Continue", files=file("c.txt"))


def test_a_file_on_continue_is_an_upload_to_a_fault():
    with served(faults="503@payer.attach") as live:
        user = Browser(live).sign_in(live).start(live).go_to_documents()
        assert "Review" in user.tab().press("Continue")
        user.press("Continue", files=file("a.txt"))
        assert user.reply.status_code == 503
        assert user.page.find("script") is None  # so a reload sends it again


def test_a_form_of_a_submitted_draft_says_so_and_shows_its_input(user, live):
    service = user.tab()
    documents = user.go_to_documents().tab()
    user.press("Continue")
    user.press("Submit request", attest="on")
    text = service.press("Continue", SERVICE | {"Units": "77"})
    assert "Nothing from this page was saved or sent" in text and "Units 77" in text
    assert "did not get Document a.txt" in documents.press("Upload", files=file("a.txt"))
    assert (service.reply.status_code, documents.reply.status_code, sent_units(live)) == (409, 409, [150])


def test_a_stale_step_keeps_its_input_and_says_what_it_met(user):
    stale = user.tab()
    user.press("Continue", SERVICE)
    provider = user.tab()
    assert "Units: was 150, and is now 100." in stale.press("Continue", SERVICE | {"Units": "100"})
    change_units(stale, "0")
    assert "under Provider is kept" in provider.press("Continue", PROVIDER)
    provider.press("Continue", {"Units": "15"})
    assert provider.page.find(id="contact_phone")["value"] == PROVIDER["Contact phone"]


def test_the_redesign_names_a_change_by_its_own_label():
    with served(faults="layout-change") as live:
        user = Browser(live).sign_in(live).start(live)
        stale = user.tab()
        fields = {"f31": "2025550143", "f08": "1234567893"}
        user.press("Next", f17="Ann", **fields)
        assert "Name of contact person: was Ann, and is now Bo." in stale.press("Next", f17="Bo", **fields)


def test_start_request_twice_makes_one_draft(live):
    user = Browser(live).sign_in(live)
    user.open(f"/payers/{PAYER}/members?member_id={live.member_id}")
    assert all("D1001" in tab.press("Start request") for tab in (user.tab(), user))
    assert "D1002" in user.start(live).page.text


def test_an_impossible_answer_has_an_error_by_its_field(user):
    user.press("Continue", SERVICE)
    user.press("Continue", PROVIDER)
    wrong = {"weight_kg": "0", "methotrexate_taken": "yes", "tb_date": "01/15/1826"}
    wrong |= {"methotrexate_start": "06/01/2025", "methotrexate_end": "05/31/2025"}
    user.press("Continue", CLINICAL, **{f"answers.{name}": text for name, text in wrong.items()})
    assert user.error_by("answers.weight_kg") == "Enter a number from 0.2 to 700."
    assert "before the member was born" in user.error_by("answers.tb_date")
    user.press("Continue", **{"answers.weight_kg": "7000", "answers.tb_date": "02/30/2026"})
    assert "0.2 to 700" in user.error_by("answers.weight_kg")
    assert "MM/DD/YYYY" in user.error_by("answers.tb_date")
    assert "before the date that the treatment started" in user.error_by("answers.methotrexate_end")


def test_the_api_refuses_the_same_answers(live):
    body = live.request_body(answers={"weight_kg": 0, "tb_date": "1826-01-15"})
    refusal = live.api.post(f"payers/{PAYER}/authorizations", json=body).json()
    assert refusal["fields"].keys() == {"answers.weight_kg", "answers.tb_date"}


def test_a_value_that_a_case_makes_true_is_never_refused(project):
    path = project("odd.yaml", "extends: semaglutide\ncases:\n  odd: {bmi: 300}\n")
    assert trial(case="odd", scenario=path).result.verdict == "pass"


def test_the_errors_of_an_upload_and_of_the_attestation_are_by_their_fields(user):
    user.go_to_documents()
    user.press("Continue", files=file("a.exe"))
    assert "ends in .txt" in user.error_by("content")
    user.press("Continue")
    user.press("Submit request")
    assert "Tick the box" in user.error_by("attest")
    user.press("Submit request", attest="on")
    user.press("Upload")
    assert user.error_by("content") == "Choose a file to upload."


def test_a_body_over_the_limit_has_its_error_by_the_field(user, monkeypatch):
    monkeypatch.setattr("opseval.proxy.proxy.MAX_BODY_BYTES", 2000)
    documents = user.go_to_documents().tab()
    documents.press("Upload", files=file("a.txt", b"." * 2001))
    user.press("Continue")
    user.press("Submit request", attest="on")
    assert "Decision Approved" in user.press("Upload", files=file("a.txt", b"." * 2001))
    for tab in (documents, user):
        assert (tab.reply.status_code, "5 MB" in tab.error_by("content")) == (413, True)


def test_an_expired_form_has_a_way_out(user, live):
    service = user.tab()
    documents = user.go_to_documents().tab()
    user.sign_in(live)
    assert "had expired" in service.press("Continue", SERVICE | {"Units": "77"})
    assert (service.reply.status_code, service.page.find(id="units")["value"]) == (403, "77")
    documents.press("Upload", files=file("a.txt"))
    link = documents.reply.url.join(documents.page.find("a", string="Reload the page")["href"])
    documents.load(user.http.get(link))
    assert "a.txt" in documents.press("Upload", files=file("a.txt"))
    assert "New request: Provider" in service.press("Continue")


@pytest.mark.parametrize("keeps_cookie", [True, False])
def test_each_step_of_signing_in_and_out_may_be_sent_twice(live, keeps_cookie):
    user = Browser(live)
    login = live.credentials()
    user.open("/")
    steps = (
        ("Sign in", {"Username": login["username"], "Password": login["password"]}, "Two-step"),
        ("Verify", {"Verification code": login["totp"]}, "Choose a payer"),
        ("Sign out", {}, "Sign in"),
    )
    for button, fields, heading in steps:
        before = list(user.http.cookies.jar)
        user.tab().press(button, fields)
        for cookie in () if keeps_cookie else before:
            user.http.cookies.jar.set_cookie(cookie)
        assert user.press(button, fields).startswith(heading)


def test_an_earlier_cookie_opens_nothing_without_the_same_answers(live):
    user = Browser(live)
    login = live.credentials()
    user.open("/")
    user.press("Sign in", {"Username": login["username"], "Password": login["password"]})
    (cookie,) = user.http.cookies.jar
    user.tab().press("Verify", {"Verification code": login["totp"]})
    user.http.cookies.jar.set_cookie(cookie)
    assert user.press("Verify", {"Verification code": "wrong"}).startswith("Sign in")


def test_request_status_lists_only_the_users_own_requests_and_tells_no_decision(user, live):
    text = user.open(f"/payers/{PAYER}/requests")
    assert "You have sent none yet" in text and "RQ-" not in text
    number = live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body()).json()["case_number"]
    text = user.open(f"/payers/{PAYER}/requests")
    assert text.count("RQ-") == 1 and "Approved" not in text and "PA-" not in text
    link = user.page.find("a", string=number)["href"]
    assert "Decision Approved" in user.load(user.http.get(link))
