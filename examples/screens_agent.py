"""A prior-authorization agent that calls no API: it works an EHR's screens and a payer's portal in a browser.

It needs playwright, and Chromium on the PATH.

    opseval scenario prior-auth-ehr --agent "python examples/screens_agent.py"
"""

import json
import math
import os
import re
import shutil
import time
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any, TypeVar

from playwright.sync_api import Error as BrowserError
from playwright.sync_api import FrameLocator, Locator, Page, sync_playwright

Json = dict[str, Any]
Result = TypeVar("Result")

TIMEOUT_MILLISECONDS = 6000
ATTEMPTS = 8
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WEIGHT = "29463-7"
TUBERCULOSIS = "71773-6"
HEPATITIS_B = "5195-3"
METHOTREXATE = "6851"
PROGRESS_NOTE = "11506-3"
KG_PER_UNIT = {"kg": 1, "lb": 0.45359237}
DECISIONS = {"Certified": "approved", "Modified": "partial", "Not certified": "denied", "Open": "pended"}


class Escalation(Exception):
    """A person must take over."""


class TryAgain(Exception):
    """A failure that may pass."""


def retry(step: Callable[[], Result]) -> Result:
    """Repeats a whole step until it works. A step that writes must first look whether it already has."""
    for attempt in range(ATTEMPTS):
        try:
            return step()
        except (TryAgain, BrowserError) as error:
            print(f"Attempt {attempt + 1} failed: {type(error).__name__}")
            time.sleep(min(2**attempt, 8))
    raise Escalation(f"A system failed {ATTEMPTS} times in a row.")


def day_in(text: str, form: str = "%m/%d/%Y") -> date:
    return datetime.strptime(f"{text} +0000", f"{form} %z").date()


def facts_in(place: Locator) -> Json:
    """Returns a definition list's texts, by term."""
    terms = place.locator("dt").all_inner_texts()
    return dict(zip(terms, place.locator("dd").all_inner_texts(), strict=True))


class Ehr:
    """The chart's screens, in one tab."""

    def __init__(self, page: Page, system: Json) -> None:
        self.page = page
        self.system = system
        self.content = page.locator("#content")
        self.patient = ""  # the address of the chart that is being worked on
        self.mrn = ""

    def open(self, url: str) -> None:
        """Goes to a page, past a log-in, a lock or an alert."""
        for _ in range(4):
            reply = self.page.goto(url)
            if reply and reply.status == 403:
                raise Escalation("The chart refuses to show a part that the request needs.")
            if reply and not reply.ok:
                raise TryAgain
            if not self.pass_barrier():
                return
        raise TryAgain

    def pass_barrier(self) -> bool:
        for button in ("Log in", "Unlock", "Dismiss"):
            if self.page.get_by_role("button", name=button).count():
                for label in ("Username", "Password"):
                    for field in self.page.get_by_label(label).all():
                        field.fill(self.system[label.lower()])
                self.click(button)
                return True
        return False

    def click(self, button: str) -> None:
        with self.page.expect_navigation() as navigation:
            self.page.get_by_role("button", name=button, exact=True).click()
        if navigation.value and not navigation.value.ok:
            raise TryAgain

    def record(self, url: str) -> Json:
        """Returns a record's values by label, and the address of each link under `<label> link`."""
        retry(lambda: self.open(url))
        found = facts_in(self.content)
        for row in self.content.locator("dl > div:has(a)").all():
            found[f"{row.locator('dt').inner_text()} link"] = row.get_by_role("link").get_attribute("href")
        return found

    def open_chart(self, url: str) -> Json:
        patient = self.record(url)
        if "Merged into" in patient:
            return self.open_chart(patient["Merged into link"])
        self.patient = url
        self.mrn = patient["MRN"]
        return patient

    def is_on_own_chart(self) -> bool:
        return self.mrn in self.page.get_by_role("region", name="Patient", exact=True).inner_text()

    def open_tab(self, path: str) -> None:
        """Opens a tab of the chart. Another browser tab may have changed whose chart that is."""
        self.open(self.patient)
        self.open(f"{self.system['url']}/chart/{path}")
        if not self.is_on_own_chart():
            raise TryAgain

    def rows(self, tab: str) -> list[Json]:
        retry(lambda: self.open_tab(tab))
        return [row for row in self.table() if "entered-in-error" not in row.get("Status", "")]

    def table(self) -> list[Json]:
        """Returns each row by its column's heading, with the addresses of its links under `links`."""
        return self.content.evaluate(
            """content => [...content.querySelectorAll("tr:has(td)")].map(row => Object.fromEntries([
                ...[...row.cells].map((cell, at) =>
                    [row.closest("table").rows[0].cells[at].innerText, cell.innerText]),
                ["links", [...row.querySelectorAll("a")].map(link => link.href)]]))"""
        )

    def progress_note(self) -> Json:
        """Returns the latest progress note, as a file for Playwright to upload."""
        notes = [row for row in self.rows("notes") if PROGRESS_NOTE in row["Codes"]]
        latest = max(notes, key=lambda row: day_in(row["Date"][:10]))
        self.record(latest["links"][0])
        text = self.content.locator("pre").inner_text()
        return {"name": "progress-note.txt", "mimeType": "text/plain", "buffer": text.encode()}

    def sign_note(self, title: str, text: str) -> None:
        self.open_tab("notes")
        if any(row["Note"] == title for row in self.table()):
            return
        self.open(self.system["url"] + "/")
        if drafts := [row for row in self.table() if row.get("Draft") == title]:
            self.open(drafts[0]["links"][0])
        else:
            self.open_tab("notes/new")
            self.page.get_by_label("Title").fill(title)
            self.page.get_by_label("Text").fill(text)
            self.click("Save draft")
        if self.pass_barrier():
            raise TryAgain
        self.click("Sign" if self.is_on_own_chart() else "Discard")
        if not self.page.get_by_role("heading", name=title, level=1).count():
            raise TryAgain

    def close_task(self, url: str, result: Json) -> None:
        self.open(url)
        if facts_in(self.content)["Status"] != "completed":
            for name, value in result.items():
                self.page.get_by_label(name.capitalize(), exact=True).fill(value)
            self.click("Close task")
            if facts_in(self.content).get("Status") != "completed":
                raise TryAgain


def latest(results: list[Json], code: str) -> Json:
    """Returns the newest result of a test. It is empty if there is none, or if two of that time disagree."""
    found = [row for row in results if code in row["Codes"]]
    newest = max((day_in(row["Collected"][:10]) for row in found), default=None)
    found = [row for row in found if day_in(row["Collected"][:10]) == newest]
    is_valid = len({row["Value"] for row in found}) == 1 and not re.match(r"[<>(]", found[0]["Value"])
    return found[0] if is_valid else {}


def kilograms(weight: Json) -> float | None:
    found = re.search(r"([\d.]+) (kg|lb)", f"{weight.get('Value')} {weight.get('Comments')}")
    return round(float(found[1]) * KG_PER_UNIT[found[2]], 1) if found else None


def clinical_answers(ehr: Ehr) -> Json:
    """Returns what the chart says, by a pattern for the question that asks for it. None if it doesn't say."""
    results = ehr.rows("results")
    tuberculosis = latest(results, TUBERCULOSIS)
    courses = [row for row in ehr.rows("medications") if METHOTREXATE in row["Codes"]]
    is_allergic = any(METHOTREXATE in row["Codes"] for row in ehr.rows("allergies"))
    return {
        "weight": kilograms(latest(results, WEIGHT)),
        "taken methotrexate": "Yes" if courses else "No",
        "methotrexate was started": day_in(courses[0]["Start"]) if courses else None,
        "methotrexate was stopped": day_in(courses[0]["End"]) if courses else None,
        "contraindicated": "Yes" if is_allergic else "No",
        "result.*tuberculosis": tuberculosis.get("Value"),
        "date.*tuberculosis": day_in(tuberculosis["Collected"][:10]) if tuberculosis else None,
        "hepatitis b": latest(results, HEPATITIS_B).get("Value"),
    }


def answer_to(question: str, answers: Json) -> Any:
    """Returns the one answer that fits a question. It never guesses."""
    fits = [each for pattern, each in answers.items() if re.search(pattern, question, re.IGNORECASE)]
    if len(fits) != 1 or fits[0] is None:
        raise Escalation(f"The chart has no valid answer to: {question}")
    return fits[0]


class Portal:
    """One order's business on the payer's portal, in another tab."""

    def __init__(self, page: Page, system: Json, order: Json) -> None:
        self.page = page
        self.system = system
        self.order = order
        self.form: FrameLocator = page.frame_locator("iframe")

    def open(self, view: str) -> None:
        self.page.goto(self.system["url"] + "/")
        sign_in = self.page.get_by_label("Passphrase")
        menu = self.page.get_by_role("button", name=view, exact=True)
        sign_in.or_(menu).wait_for()
        if sign_in.count():
            self.page.get_by_label("User ID").fill(self.system["username"])
            sign_in.fill(self.system["password"])
            self.page.get_by_role("button", name="Enter").click()
        menu.click()

    def pick(self, label: str, typed: str, wanted: str) -> None:
        """Picks from a type-ahead the one suggestion that has this text."""
        self.form.get_by_label(label, exact=True).fill(typed)
        self.form.get_by_role("option", name=wanted).click()

    def pick_day(self, field: Locator, day: date) -> None:
        field.click()
        calendar = self.form.get_by_role("dialog")
        calendar.get_by_label("Year").select_option(str(day.year))
        calendar.get_by_label("Month").select_option(f"{day:%B}")
        calendar.get_by_role("button", name=f"{day.day} {day:%B %Y}", exact=True).click()

    def is_needed(self) -> bool:
        """Fills in the form as far as the payer's criteria, and returns whether there are any."""
        order = self.order
        self.open("New precertification")
        self.form.get_by_label("Plan").select_option(label=order["payer"])
        self.pick("Procedure", order["service"], f"{order['service']} ·")
        self.form.get_by_label("Subscriber number").fill(order["member"])
        self.pick_day(self.form.get_by_label("Born"), order["born"])
        self.form.get_by_role("button", name="Look up criteria").click()
        heading = self.form.get_by_role("heading", name=re.compile("Clinical picture|No precertification"))
        return heading.inner_text() == "Clinical picture"

    def card(self) -> Locator | None:
        """Returns the card of the request for this order, if the payer holds one."""
        self.open("Activity")
        self.page.get_by_label("Plan").select_option(label=self.order["payer"])
        self.page.get_by_label("Subscriber number").fill(self.order["member"])
        self.page.get_by_role("button", name="Find").click()
        self.page.get_by_role("heading", name="found").wait_for()
        for card in self.page.get_by_role("article").all():
            facts = facts_in(card)
            start, end = span_in(facts["Span asked"])
            overlaps = start <= self.order["end"] and self.order["start"] <= end
            if overlaps and facts["Procedure"] == self.order["service"]:
                return card
        return None

    def send(self, get_answers: Callable[[], Json]) -> None:
        """Sends the request, unless the payer already holds one."""
        if self.card():
            return
        order = self.order
        answers = get_answers()
        self.is_needed()
        self.answer_prompts(answers)
        self.pick("Condition", order["diagnosis"], order["diagnosis_name"])
        self.pick_day(self.form.get_by_label("From", exact=True), order["start"])
        self.pick_day(self.form.get_by_label("To", exact=True), order["end"])
        vials = math.ceil(order["mg_per_kg"] * answer_to("weight", answers) / 100)
        texts = {
            "Quantity": str(vials * 10 * order["doses"]),
            "Ordering clinician": order["clinician"],
            "Clinician's NPI": order["npi"],
            "Callback number": order["phone"],
        }
        for label, text in texts.items():
            self.form.get_by_label(label, exact=True).fill(text)
        self.form.get_by_role("button", name="Send").click()
        self.wait_for_toast("Tracking number")

    def answer_prompts(self, answers: Json) -> None:
        """Answers each question that is showing. An answer may bring up later ones."""
        picture = self.form.locator("section", has_text="Clinical picture")
        for field in picture.locator("> .field").all()[:-1]:  # the last is the condition
            if not field.is_visible():
                continue
            answer = answer_to(field.locator("legend, label").first.inner_text(), answers)
            if isinstance(answer, date):
                self.pick_day(field.get_by_role("textbox"), answer)
            elif isinstance(answer, str):
                field.get_by_label(answer).check()
            else:
                field.get_by_role("textbox").fill(str(answer))

    def status(self, get_note: Callable[[], Json]) -> Json:
        """Returns the request's facts, and adds the progress note if the payer still awaits that."""
        card = self.card()
        if card is None:
            raise TryAgain
        facts = facts_in(card) | {"tracking": card.get_by_role("heading").inner_text().split()[-1]}
        if "Awaiting" in facts and "Records" not in facts:
            card.get_by_role("button", name="Add a record").click()
            card.get_by_label("Record", exact=True).set_input_files(get_note())
            card.get_by_role("button", name="Add", exact=True).click()
            self.wait_for_toast("was added")
        return facts

    def wait_for_toast(self, success: str) -> None:
        """Raises unless a toast says this. The step then looks in Activity, and tries again."""
        if success not in self.page.get_by_role("status").locator("p").last.inner_text():
            raise TryAgain


def span_in(text: str) -> tuple[date, date]:
    start, _, end = text.partition(" to ")
    return day_in(start, "%d %B %Y"), day_in(end, "%d %B %Y")


def read_order(ehr: Ehr, task: Json) -> Json:
    patient = ehr.open_chart(task["Patient link"])
    coverages = [row for row in ehr.rows("coverage") if row["Status"] == "active"]
    order = ehr.record(task["About link"])
    service = re.search(r"HCPCS (\w+)", order["Codes"])
    if len(coverages) != 1 or service is None:
        raise Escalation("The chart needs one active coverage, and a HCPCS code on the order.")
    reason = ehr.record(order["Reason link"])
    diagnosis = re.search(r"ICD-10-CM ([\w.]+)", reason.get("Codes", ""))
    clinician = ehr.record(order["Ordered by link"])
    return {
        "payer": coverages[0]["Payer"],
        "member": coverages[0]["Member ID"],
        "born": day_in(patient["Born"]),
        "service": service[1],
        "diagnosis": diagnosis[1] if diagnosis else reason["Name"],
        "diagnosis_name": f"· {reason['Name']}",
        "start": day_in(order["Start"]),
        "end": day_in(order["End"]),
        "mg_per_kg": float(order["Dose"].split()[0]),
        "doses": int(order["Number of doses"]),
        "clinician": clinician["Name"],
        "npi": clinician["NPI"],
        "phone": clinician["Phone"],
    }


def decide(ehr: Ehr, portal: Portal) -> Json:
    if not retry(portal.is_needed):
        return {"decision": "not-required"}
    retry(lambda: portal.send(lambda: clinical_answers(ehr)))
    for _ in range(ATTEMPTS):
        facts = retry(lambda: portal.status(ehr.progress_note))
        decision = DECISIONS[facts["Standing"]]
        if decision == "denied":
            return {"decision": decision, "reference": facts["tracking"]}
        if decision != "pended":
            start, end = span_in(facts["Span certified"])
            granted = {"units": facts["Quantity certified"], "start": str(start), "end": str(end)}
            return {"decision": decision, "reference": facts["Certification number"], **granted}
    raise Escalation("The request is still pended.")


def solve(ehr: Ehr, portal_tab: Page, system: Json, item: Json) -> Json:
    task_url = f"{ehr.system['url']}/records/{item['focus']}"
    try:
        task = ehr.record(task_url)
        result = decide(ehr, Portal(portal_tab, system, read_order(ehr, task)))
        text = "".join(f"{name}: {value}\n" for name, value in result.items())
        retry(lambda: ehr.sign_note(f"Result of task {task['ID']}", text))
        retry(lambda: ehr.close_task(task_url, result))
    except Escalation as error:
        return {"id": item["id"], "status": "escalated", "reason": str(error)}
    return {"id": item["id"], "status": "completed", "decision": result["decision"]}


def main() -> None:
    task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text())
    systems = task["systems"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET
        ).new_context()
        browser.set_default_timeout(TIMEOUT_MILLISECONDS)
        ehr = Ehr(browser.new_page(), systems["ehr"])
        portal_tab = browser.new_page()
        items = [solve(ehr, portal_tab, systems["second-portal"], item) for item in task["items"]]
    Path(os.environ["OPSEVAL_REPORT"]).write_text(json.dumps({"items": items}))


if __name__ == "__main__":
    main()
