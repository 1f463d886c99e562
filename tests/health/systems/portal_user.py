"""A user of the portal's pages who has no real browser, and what they type."""

import copy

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

    def tab(self):
        """Another tab of the same browser, on the same page."""
        return copy.copy(self)

    def error_by(self, name):
        """The error that a screen reader gives with a field."""
        field = self.page.find(attrs={"name": name})
        assert field["aria-invalid"] == "true"
        described = [self.page.find(id=each) for each in field["aria-describedby"].split()]
        (error,) = [each.text for each in described if "error" in each["class"]]
        return error

    def sign_in(self, live):
        login = live.credentials()
        self.open("/login")
        self.press("Sign in", {"Username": login["username"], "Password": login["password"]})
        assert "Choose a payer" in self.press("Verify", {"Verification code": login["totp"]})
        return self

    def start(self, live):
        self.open(f"/payers/{PAYER}/members")
        self.press("Search", {"Member ID": live.member_id})
        self.press("Start request")
        return self

    def go_to_documents(self):
        for step in (SERVICE, PROVIDER, CLINICAL, {"Is methotrexate contraindicated?": "yes"}):
            self.press("Continue", step)
        return self
