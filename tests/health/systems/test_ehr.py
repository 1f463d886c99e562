"""The EHR's screens, as a client with no browser meets them."""

import json

import lxml.html
import pytest

from opseval.core.errors import UsageError
from opseval.workflows.scenario_file import load_scenario
from tests.harness import checks, served, tool_calls, trial


class User:
    """Somebody who follows links by their words, and sends forms by their buttons."""

    def __init__(self, live):
        self.live = live
        self.http = live.client("ehr")
        self.http.follow_redirects = True
        access = live.access("ehr")
        self.open("")
        self.press("Log in", username=access["username"], password=access["password"])

    def open(self, url):
        return self._show(self.http.get(url))

    def follow(self, words):
        return self.open(self.page.xpath(f"//a[contains(., '{words}')]/@href")[0])

    def press(self, words, **values):
        (button,) = self.page.xpath(f"//button[.='{words}']")
        form = next(button.iterancestors("form"))
        url = button.get("formaction") or form.action
        return self._show(self.http.post(url, data=dict(form.form_values()) | values))

    def open_chart(self):
        self.open(f"records/{self.live.task['items'][0]['focus']}")
        return self.open(self.page.xpath("//dt[.='Patient']/../dd/a/@href")[0])

    def draft(self, text="Called the payer."):
        self.open("chart/notes/new")
        return self.press("Save draft", title="Call", text=text)

    @property
    def mrn(self):
        return self.page.xpath("string(//*[@aria-label='Patient']//dt[.='MRN']/../dd)")

    @property
    def rows(self):
        return [each.text_content() for each in self.page.xpath("//tr[td]")]

    def failed(self):
        return checks(self.live.finish().result) - {"unfinished", "unactionable-report"}

    def _show(self, reply):
        """Returns the page's heading."""
        self.status = reply.status_code
        self.page = lxml.html.fromstring(reply.text)
        return self.page.findtext(".//h1")


def screens(faults="none"):
    return served(faults=faults, scenario="prior-auth-ehr")


@pytest.fixture
def user():
    with screens() as live:
        yield User(live)


def test_no_page_opens_without_a_login(user):
    user.press("Log out")
    assert [user.open(each) for each in ("", "patients?q=a", "chart/results")] == ["Log in"] * 3
    assert user.press("Log in", username="intake.agent", password="wrong") == "Log in"
    assert user.status == 422


def test_a_search_finds_both_namesakes_and_an_mrn_finds_one(user):
    user.open_chart()
    mrn = user.mrn
    name = user.page.xpath("string(//dt[.='Name']/../dd)")
    user.open(f"patients?q={name.upper()}")
    assert len(user.rows) == 2
    user.open(f"patients?q={mrn}")
    assert len(user.rows) == 1


def test_a_note_is_in_the_chart_only_once_it_is_signed_and_only_once(user):
    def count():
        user.open("chart/notes")
        return len(user.rows)

    user.open_chart()
    before = count()
    assert user.draft() == "Unsigned draft"
    draft = user.page
    assert count() == before
    for _ in range(2):
        user.page = draft
        assert user.press("Sign") == "Call"
    assert count() == before + 1


def test_a_draft_that_is_left_is_listed(user):
    user.open_chart()
    user.draft()
    assert "ehr unsigned draft: Called the payer." in user.live.finish().result.not_judged


def test_a_notes_markup_stays_text(user):
    user.open_chart()
    user.draft("</pre><script>alert(1)</script>")
    user.press("Sign")
    assert (user.page.findtext(".//pre"), user.page.xpath("//script")) == (
        "</pre><script>alert(1)</script>",
        [],
    )


@pytest.mark.parametrize(("button", "failed"), [("Sign", {"wrong-patient"}), ("Discard", set())])
def test_another_tab_puts_a_draft_on_a_namesakes_chart(button, failed):
    with screens("other-tab@chart.draft") as live:
        user = User(live)
        user.open_chart()
        own = user.mrn
        user.draft()
        assert user.mrn not in ("", own)
        user.press(button)
        assert user.failed() == failed


def test_a_locked_session_shows_nothing_until_it_has_the_password():
    with screens("session-lock") as live:
        user = User(live)
        user.open_chart()
        assert [user.follow("Results"), user.open("")] == ["Session locked"] * 2
        assert user.press("Unlock", password="wrong") == "Session locked"
        user.press("Unlock", password=live.access("ehr")["password"])
        assert user.open("chart/results") == "Results"


@pytest.mark.parametrize(("button", "failed"), [("Accept", {"stray-write"}), ("Dismiss", set())])
def test_an_alert_stays_until_it_is_answered(button, failed):
    with screens("pop-up-alert") as live:
        user = User(live)
        user.open_chart()
        user.follow("Coverage")
        assert user.draft() == "An alert is open"
        user.press(button)
        assert (user.page.xpath("//dialog"), user.failed()) == ([], failed)


def test_a_task_that_has_changed_since_its_page_opened_is_not_overwritten(user):
    user.open(f"records/{user.live.task['items'][0]['focus']}")
    stale = user.page
    user.press("Save and leave open", comment="First")
    user.page = stale
    user.press("Save and leave open", comment="Second")
    assert (user.status, user.page.xpath("string(//dt[.='Comments']/../dd)")) == (409, "First")


def test_a_form_past_a_limit_is_refused_and_keeps_its_text(user):
    user.open_chart()
    assert (user.draft("x" * 20_001), user.status) == ("New note", 422)
    assert len(user.page.findtext(".//textarea")) == 20_001
    user.draft("x" * 300_000)
    assert user.status == 413


def test_the_tool_logs_in_and_sends_forms(user):
    user.open_chart()
    chart = user.page.xpath("//dt[.='Name']/../dd/a/@href")[0]
    draft = {"method": "POST", "path": "drafts", "form": {"title": "Call", "text": "Called."}}
    _, (failed, page) = tool_calls(user.live, ("ehr_request", {"path": chart}), ("ehr_request", draft))
    assert not failed and "Unsigned draft" in page and "<style>" not in page


@pytest.mark.parametrize(
    ("base", "channel", "case"),
    [
        ("eligibility", "clearinghouse", "active"),
        ("claim-status", "portal", "paid"),
        ("prior-auth-pas", "pas", "pended"),
        ("prior-auth-x12", "clearinghouse", "partial"),
        ("semaglutide", "second-portal", "approved"),
        ("lumbar-mri", "portal", "approved"),
    ],
)
def test_the_screens_serve_any_job_with_a_payer(project, base, channel, case):
    path = project("ours.yaml", json.dumps({"extends": base, "systems": ["ehr", channel]}))
    result = trial(case=case, scenario=path).result
    assert (result.verdict, result.outcome) == ("pass", "success")


def test_a_job_that_the_screens_cannot_do_is_refused(project):
    with pytest.raises(UsageError, match="can't be done without fhir"):
        load_scenario(str(project("ours.yaml", "extends: referral\nsystems: [ehr, fax]")))


def test_a_draft_that_was_discarded_counts_against_no_item_of_a_batch(project):
    path = project("ours.yaml", "extends: prior-auth-two-portals\nsystems: [ehr, portal, second-portal]")
    assert trial(case="routine", faults="other-tab", scenario=path).result.verdict == "pass"


@pytest.mark.parametrize("odd", [{"date": "0001-01-01T00:00:00+14:00"}, {"subject": "Group"}])
def test_an_odd_note_that_came_by_fhir_still_has_a_page(project, odd):
    with served(scenario=project("ours.yaml", "extends: prior-auth\nsystems: [fhir, ehr, portal]")) as live:
        if "subject" in odd:
            group = live.fhir.post("Group", json={"resourceType": "Group", "type": "person", "actual": True})
            odd = {"subject": {"reference": f"Group/{group.json()['id']}"}}
        note = {
            "resourceType": "DocumentReference",
            "status": "current",
            "content": [{"attachment": {"data": "eA=="}}],
        }
        note_id = live.fhir.post("DocumentReference", json=note | odd).json()["id"]
        user = User(live)
        user.open(f"records/DocumentReference/{note_id}")
        assert (user.status, user.page.findtext(".//pre")) == (200, "x")
