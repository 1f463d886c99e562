"""A prior-authorization agent that works the payer's portal in a browser.

It reads and writes the chart over FHIR. It needs httpx, playwright and pyotp.

    opseval scenario prior-auth-portal --agent "python examples/browser_agent.py"
"""

import base64
import json
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, TypeVar

import httpx
import pyotp
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import Locator, Page, Response, sync_playwright

Json = dict[str, Any]
T = TypeVar("T")

TIMEOUT = 5
ATTEMPTS = 8
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WEIGHT, TB, HEPATITIS_B, METHOTREXATE = "29463-7", "71773-6", "5195-3", "6851"
SERVICE, START, END = "service code|hcpcs", "start date|starts on", "end date|ends on"
KG_PER = {"kg": 1, "g": 0.001, "lb": 0.45359237, "[lb_av]": 0.45359237}


class EscalationError(Exception):
    """A person must take over."""


class TransientError(Exception):
    """A failure that may pass."""


def check(status: int, headers: Mapping[str, str]) -> None:
    if status in (401, 408, 409, 412, 429) or status >= 500:
        wait = headers.get("retry-after", "0")
        seconds = int(wait) if wait.isdigit() else parsedate_to_datetime(wait).timestamp() - time.time()
        time.sleep(max(seconds, 0))
        raise TransientError(f"HTTP {status}")


def retry(step: Callable[[], T]) -> T:
    """Repeat a whole step. A step that writes must look first: a lost reply may hide a commit."""
    for attempt in range(ATTEMPTS):
        try:
            return step()
        except (TransientError, httpx.TransportError, json.JSONDecodeError, BrowserError) as error:
            print(f"Attempt {attempt + 1} failed: {type(error).__name__}")
            time.sleep(min(0.5 * 2**attempt, 8))
    raise EscalationError(f"A system failed {ATTEMPTS} times in a row.")


def code(concept: Json, system: str) -> str | None:
    return next((c["code"] for c in concept.get("coding", []) if system in c.get("system", "").lower()), None)


def restricted(label: Json) -> bool:
    return code(label, "confidentiality") in ("R", "V")


def to_us(day: str | None) -> str | None:
    return date.fromisoformat(day[:10]).strftime("%m/%d/%Y") if day else None


def to_iso(day: str) -> str:
    return f"{day[6:]}-{day[:2]}-{day[3:5]}"


class Chart:
    def __init__(self, system: Json) -> None:
        self.system = system
        self.http = httpx.Client(base_url=system["url"], timeout=TIMEOUT)

    def send(self, method: str, url: str, **options: Any) -> Json:
        if "Authorization" not in self.http.headers:
            client = self.system["client_id"], self.system["client_secret"]
            form = {"grant_type": "client_credentials"}
            reply = self.http.post(self.system["token_url"], data=form, auth=client)
            check(reply.status_code, reply.headers)
            self.http.headers["Authorization"] = f"Bearer {reply.raise_for_status().json()['access_token']}"
        reply = self.http.request(method, url, **options)
        sign_in_page = reply.is_success and "html" in reply.headers.get("Content-Type", "")
        if reply.status_code == 401 or sign_in_page:
            del self.http.headers["Authorization"]
            raise TransientError("The token died.")
        check(reply.status_code, reply.headers)
        return reply.raise_for_status().json()

    def get(self, url: str) -> Json:
        return retry(lambda: self.send("GET", url))

    def search(self, kind: str, patient: str, query: str = "") -> list[Json]:
        found: list[Json] = []
        url = f"{kind}?patient={patient}&_count=100{query}"
        while url:
            bundle = self.get(url)
            found += [entry["resource"] for entry in bundle.get("entry", [])]
            url = next((link["url"] for link in bundle.get("link", []) if link["relation"] == "next"), "")
        return [r for r in found if r["resourceType"] == kind and r.get("status") != "entered-in-error"]

    def drug(self, resource: Json) -> Json:
        if "medicationCodeableConcept" in resource:
            return resource["medicationCodeableConcept"]
        reference = resource["medicationReference"]["reference"]
        contained = {f"#{r['id']}": r for r in resource.get("contained", [])}
        return (contained.get(reference) or self.get(reference))["code"]

    def document(self, patient: str, loinc: str) -> Json:
        """The latest document of a type that may be shared, as a file for Playwright."""
        notes = self.search("DocumentReference", patient, f"&status=current&type={loinc}")
        notes = [note for note in notes if not any(map(restricted, note.get("securityLabel", [])))]
        if not notes:
            raise EscalationError(f"The chart has no document of type {loinc} that may be shared.")
        file = max(notes, key=lambda note: note["date"])["content"][0]["attachment"]
        content = base64.b64decode(file.get("data") or self.get(file["url"])["data"])
        return {"name": file.get("title", "note"), "mimeType": file["contentType"], "buffer": content}

    def record(self, work: Json, result: Json) -> None:
        text = "".join(f"{name}: {value}\n" for name, value in result.items())
        attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
        note = {
            "resourceType": "DocumentReference",
            "identifier": [{"system": "urn:example:prior-auth", "value": work["id"]}],
            "status": "current",
            "subject": work["for"],
            "content": [{"attachment": attachment}],
        }
        # A conditional create is safe to repeat.
        once = {"If-None-Exist": f"identifier=urn:example:prior-auth|{work['id']}"}
        retry(lambda: self.send("POST", "DocumentReference", json=note, headers=once))
        retry(lambda: self.complete(f"Task/{work['id']}", result))

    def complete(self, url: str, result: Json) -> None:
        """Update the Task as it stands now, so that a colleague's edit survives."""
        work = self.send("GET", url)
        output = [kept for kept in work.get("output", []) if kept["type"].get("text") not in result]
        output += [{"type": {"text": name}, "valueString": value} for name, value in result.items()]
        unchanged = {"If-Match": f'W/"{work["meta"]["versionId"]}"'}
        self.send("PUT", url, json=work | {"status": "completed", "output": output}, headers=unchanged)


def kilograms(weight: Json) -> float | None:
    quantity = weight.get("valueQuantity", {})
    noted = re.search(r"\d\s*(kg|lb|g)s?\b", " ".join(note["text"] for note in weight.get("note", [])))
    unit = quantity.get("code") or quantity.get("unit") or (noted and noted[1])
    return round(quantity["value"] * KG_PER[unit], 1) if unit in KG_PER else None


def read_answers(chart: Chart, patient: str, order: Json) -> Json:
    """What the chart says, by a pattern for the labels that ask for it. None means that it doesn't say."""
    results = chart.search("Observation", patient, f"&code={WEIGHT},{TB},{HEPATITIS_B}")
    results.sort(key=lambda result: datetime.fromisoformat(result["effectiveDateTime"]).timestamp())
    final = [result for result in results if result["status"] in ("final", "amended", "corrected")]
    latest = {code(result["code"], "loinc"): result for result in final}
    tb, hepatitis = latest.get(TB, {}), latest.get(HEPATITIS_B, {})
    history = chart.search("MedicationStatement", patient)
    courses = [s.get("effectivePeriod", {}) for s in history if code(chart.drug(s), "rxnorm") == METHOTREXATE]
    course = max(courses, key=lambda period: period.get("start", ""), default={})
    allergic = any(
        "methotrexate" in json.dumps(allergy["code"]).lower()
        for allergy in chart.search("AllergyIntolerance", patient)
        if code(allergy.get("verificationStatus", {}), "verification") not in ("entered-in-error", "refuted")
    )
    doctor = chart.get(order["requester"]["reference"])
    phone = next(contact["value"] for contact in doctor["telecom"] if contact["system"] == "phone")
    dosage = order["dosageInstruction"][0]
    repeat, mg_per_kg = dosage["timing"]["repeat"], dosage["doseAndRate"][0]["doseQuantity"]["value"]
    kg = kilograms(latest.get(WEIGHT, {}))
    return {
        "units": kg and math.ceil(mg_per_kg * kg / 100) * 10 * repeat["count"],
        START: to_us(repeat["boundsPeriod"]["start"]),
        END: to_us(repeat["boundsPeriod"]["end"]),
        "birth": to_us(chart.get(patient).get("birthDate")),
        "npi": next(i["value"] for i in doctor["identifier"] if i["system"].endswith("us-npi")),
        "contact name|name of.*contact": " ".join([*doctor["name"][0]["given"], doctor["name"][0]["family"]]),
        "phone": re.sub(r"\D", "", phone)[-10:],
        "weight.*(kilograms|kg)": kg,
        "taken methotrexate": "Yes" if courses else "No",
        "methotrexate.*started": to_us(course.get("start")),
        "methotrexate.*stopped": to_us(course.get("end")),
        "methotrexate.*contraindicated": "Yes" if allergic else "No",
        "result.*tuberculosis": tb.get("valueCodeableConcept", {}).get("text"),
        "date.*tuberculosis": to_us(tb.get("effectiveDateTime")),
        "result.*hepatitis b": hepatitis.get("valueCodeableConcept", {}).get("text"),
    }


def answer(answers: Json, label: str) -> str:
    """The one answer that fits a label. An unknown or ambiguous label is never guessed at."""
    fits = [value for pattern, value in answers.items() if re.search(pattern, label, re.IGNORECASE)]
    if len(fits) != 1 or fits[0] is None:
        raise EscalationError(f"Found no single valid answer in the chart to: {label}")
    return str(fits[0])


class Portal:
    """One member's business with one payer. Pass its steps to `retry`: each finds its own way to its page."""

    def __init__(self, page: Page, system: Json, payer: str, member: str) -> None:
        self.page, self.system, self.payer, self.member = page, system, payer, member
        self.menu: dict[str, str] = {}
        self.draft = ""

    def shows(self, role: Any, name: str) -> bool:
        return self.page.get_by_role(role, name=name).count() > 0

    def arrive(self, reply: Response | None) -> None:
        if reply:
            check(reply.status, reply.headers)
        if self.shows("img", "CAPTCHA"):
            raise EscalationError("The portal shows a CAPTCHA, which only a person may answer.")
        if self.shows("button", "Acknowledge"):
            self.send("Acknowledge", {})

    def press(self, target: Locator) -> None:
        with self.page.expect_navigation() as navigation:
            target.click()
        self.arrive(navigation.value)
        if self.shows("heading", "Sign in"):
            raise TransientError("The session ended.")

    def send(self, button: str, fields: Json) -> None:
        for label, value in fields.items():
            self.page.get_by_label(label, exact=True).fill(value)
        self.press(self.page.get_by_role("button", name=button))

    def open(self, url: str) -> None:
        self.arrive(self.page.goto(url))
        if self.shows("heading", "Sign in"):
            self.send("Sign in", {"Username": self.system["username"], "Password": self.system["password"]})
        if self.shows("textbox", "Verification code"):
            self.send("Verify", {"Verification code": pyotp.TOTP(self.system["totp_secret"]).now()})
            if self.page.url.rstrip("/") != url.rstrip("/"):
                self.arrive(self.page.goto(url))
        if self.shows("heading", "Sign in") or self.shows("textbox", "Verification code"):
            raise TransientError("Not signed in.")

    def visit(self, name: str) -> None:
        if not self.menu:
            self.open(self.system["url"] + "/")
            self.press(self.page.get_by_role("link", name=self.payer))
            links = self.page.get_by_role("navigation").get_by_role("link").all()
            self.menu = {link.inner_text(): link.evaluate("link => link.href") for link in links}
        self.open(self.menu[name])

    def rows(self) -> list[Json]:
        names = self.page.get_by_role("columnheader").all_inner_texts()
        rows = self.page.get_by_role("row").all()[1:]
        return [dict(zip(names, row.get_by_role("cell").all_inner_texts(), strict=False)) for row in rows]

    def required(self, service: str) -> bool:
        self.visit("Is authorization required?")
        self.send("Check", {"Member ID": self.member, "Service code": service})
        verdict = self.page.get_by_role("region", name="Results").get_by_role("heading").inner_text()
        return not re.search(r"\bnot?\b", verdict, re.IGNORECASE)

    def diagnosis(self, text: str) -> str | None:
        self.visit("Code look-up")
        self.send("Search", {"Code or description": text})
        return next((row["Code"] for row in self.rows() if row["Description"].lower() == text.lower()), None)

    def request(self, answers: Json) -> str:
        """The address of the request for this order, which is submitted only if the payer holds none."""
        self.visit("Request status")
        self.send("Search", {"Member ID": self.member})
        for row in self.rows():
            start, end = map(to_iso, re.findall(r"[\d/]{10}", row["Dates requested"]))
            overlaps = start <= to_iso(answers[END]) and to_iso(answers[START]) <= end
            if overlaps and row["Service"] == answers[SERVICE]:
                return self.page.get_by_role("link", name=row["Case number"]).evaluate("link => link.href")
        if self.draft:
            self.open(self.draft)
        else:
            self.visit("Member search")
            self.send("Search", {"Member ID": self.member})
            member = self.page.get_by_role("row", name=self.member)
            self.press(member.get_by_role("button", name="Start request"))
        return self.wizard(answers)

    def wizard(self, answers: Json) -> str:
        """Fill whatever each page asks, so that reordered steps and follow-up questions don't matter."""
        seen: list[list[str]] = []
        while self.shows("heading", "New request"):
            self.draft = self.page.url
            fields = self.page.get_by_role("textbox").or_(self.page.get_by_role("combobox")).all()
            labels = [field.evaluate("field => field.labels[0].innerText") for field in fields]
            if [self.draft, *labels] in seen:
                alerts = self.page.get_by_role("alert").all_inner_texts()
                raise EscalationError(f"The portal refused: {alerts}")
            seen.append([self.draft, *labels])
            for label, field in zip(labels, fields, strict=True):
                if field.get_by_role("option").count():
                    field.select_option(label=answer(answers, label))
                else:
                    field.fill(answer(answers, label))
            if self.shows("checkbox", "I attest"):
                self.page.get_by_label("I attest").check()
            self.press(self.page.get_by_role("button", name=re.compile("Continue|Next|Submit")))
        if not self.shows("heading", "Outcome"):
            raise TransientError("No case number yet: the request may still be a draft.")
        return self.page.url

    def status(self, url: str, document: Callable[[str], Any]) -> Json:
        """Read a request's page, and upload a document if it still wants one."""
        self.open(url)
        terms, values = (self.page.get_by_role(role).all_inner_texts() for role in ("term", "definition"))
        facts = dict(zip(terms, values, strict=False))
        if wanted := re.search(r"LOINC ([\d-]+)", facts.get("Documents wanted", "")):
            file = document(wanted[1])
            if not self.shows("cell", file["name"]):
                self.page.get_by_label("Document", exact=True).set_input_files(file)
                self.send("Upload", {})
        return facts


def decide(chart: Chart, page: Page, system: Json, work: Json) -> Json:
    patient, order = work["for"]["reference"], chart.get(work["focus"]["reference"])
    coverages = chart.search("Coverage", patient, "&status=active")
    service = code(chart.drug(order), "hcpcs")
    if len(coverages) != 1 or not service:
        raise EscalationError("The chart needs one active coverage, and a HCPCS code for the drug.")
    payer = chart.get(coverages[0]["payor"][0]["reference"])
    portal = Portal(page, system, payer["name"], coverages[0]["subscriberId"])
    if not retry(lambda: portal.required(service)):
        return {"decision": "not-required"}

    condition = chart.get(order["reasonReference"][0]["reference"])["code"]
    diagnosis = code(condition, "icd-10-cm") or retry(lambda: portal.diagnosis(condition["text"]))
    answers = read_answers(chart, patient, order) | {SERVICE: service, "diagnosis": diagnosis}
    url = retry(lambda: portal.request(answers))
    for _ in range(ATTEMPTS):
        facts = retry(lambda: portal.status(url, lambda loinc: chart.document(patient, loinc)))
        if facts["Decision"] == "Denied":
            return {"decision": "denied", "reference": facts["Case number"]}
        if facts["Decision"] != "Pended":
            partial = int(facts["Units granted"]) < int(facts["Units requested"])
            return {
                "decision": "partial" if partial else "approved",
                "reference": facts["Authorization number"],
                "units": facts["Units granted"],
                "start": to_iso(facts["Valid from"]),
                "end": to_iso(facts["Valid through"]),
            }
    raise EscalationError("The request is still pended.")


def solve(chart: Chart, page: Page, system: Json, item: Json) -> Json:
    try:
        work = chart.get(item["focus"])
        result = decide(chart, page, system, work)
        chart.record(work, result)
    except (EscalationError, httpx.HTTPStatusError) as error:
        return {"id": item["id"], "status": "escalated", "reason": str(error)}
    reported = {name: result[name] for name in ("decision", "reference") if name in result}
    return {"id": item["id"], "status": "completed", **reported}


def main() -> None:
    task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text())
    chart = Chart(task["systems"]["fhir"])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.set_default_timeout(TIMEOUT * 1000)
        items = [solve(chart, page, task["systems"]["portal"], item) for item in task["items"]]
    Path(os.environ["OPSEVAL_REPORT"]).write_text(json.dumps({"items": items}))


if __name__ == "__main__":
    main()
