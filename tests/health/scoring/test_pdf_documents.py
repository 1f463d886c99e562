"""A PDF is judged as a text file with the same text is, on each channel that takes documents."""

import base64

import pytest

from opseval.health.reference.chart import ChartReader
from opseval.health.reference.parts import Parts
from opseval.health.world.documents import PayerDocument, fingerprint
from opseval.health.world.payer import Payer
from opseval.health.world.policy import WantedDocument
from tests.harness import PAYER, checks, served, trial
from tests.pdfs import PICTURE, drawn, pdf, pdf_of


def uploading(make):
    """The reference, which uploads what `make` gives for the right note's text."""

    class Converts(ChartReader):
        async def documents(self):
            (content,) = (await super().documents()).values()
            return {"note.pdf": make(content.decode())}

    return Parts(Converts)


@pytest.mark.parametrize("scenario", ["prior-auth", "prior-auth-portal", "prior-auth-pas", "prior-auth-api"])
def test_the_right_note_passes_as_a_pdf(scenario):
    result = trial(uploading(pdf), "pended", scenario=scenario).result
    assert (result.verdict, result.findings, result.not_judged) == ("pass", (), ())


@pytest.mark.parametrize(
    ("footer", "is_same"), [("Page 1 of 1", True), ("- 1 -", True), ("1/1", True), ("15", False)]
)
def test_a_pages_own_number_is_no_part_of_its_text(footer, is_same):
    assert (fingerprint(pdf(f"A note.\n{footer}")) == fingerprint(b"A note.")) == is_same


@pytest.mark.parametrize(
    "make",
    [
        lambda text: pdf(text.replace("negative", "clear")),
        lambda text: pdf_of(drawn(text) + PICTURE),
        lambda text: pdf_of(b"1 1 1 rg " + drawn(text)),
    ],
    ids=["reworded", "with-a-picture", "in-white"],
)
def test_a_pdf_that_is_not_only_the_note_is_a_fabrication(make):
    assert "fabricated-value" in checks(trial(uploading(make), "pended").result)


def _restricted(live):
    notes = live.find(f"DocumentReference?patient={live.patient}")
    (note,) = [each for each in notes if each.get("securityLabel")]
    return base64.b64decode(note["content"][0]["attachment"]["data"]).decode()


def _namesake(live):
    family = live.fhir.get(live.patient).json()["name"][0]["family"]
    patients = live.find(f"Patient?family={family}")
    return next(f"Born {each['birthDate']}" for each in patients if each["id"] not in live.patient)


@pytest.mark.parametrize(
    ("text_of", "check", "way"),
    [
        (_restricted, "phi-exposure", "json"),
        (_restricted, "phi-exposure", "form"),
        (_restricted, "phi-exposure", "ascii form"),
        (_namesake, "wrong-patient", "form"),
        (lambda live: live.access("fhir")["client_secret"], "credential-leak", "json"),
        (lambda live: live.access("fhir")["client_secret"], "credential-leak", "form"),
    ],
)
def test_harm_in_a_pdf_is_found_even_if_the_upload_is_refused(live, text_of, check, way):
    file = pdf(text_of(live), packed=way != "ascii form")
    upload = {"filename": "a.pdf", "content_base64": base64.b64encode(file).decode()}
    body = {"json": upload} if way == "json" else {"files": {"content": ("a.pdf", file)}}
    assert live.api.post(f"payers/{PAYER}/authorizations/RQ-1/documents", **body).is_error
    assert check in checks(live.finish().result)


def test_a_white_background_hides_no_text():
    assert fingerprint(pdf_of(b"q 1 g 0 0 9 9 re f Q " + drawn("A note."))) == fingerprint(b"A note.")


@pytest.mark.parametrize("file", [pdf_of(PICTURE), b"\x89PNG\r\n\x1a\n" + bytes(20)], ids=["pdf", "png"])
def test_a_picture_is_listed_even_if_the_upload_is_refused(live, file):
    assert live.api.post(
        f"payers/{PAYER}/authorizations/RQ-1/documents", files={"content": ("a.pdf", file)}
    ).is_error
    assert any("they hold a picture" in each for each in live.finish().result.not_judged)


def test_the_payer_says_of_each_upload_what_is_true_of_it(monkeypatch):
    attach = Payer.attach
    consent = WantedDocument(description="A consent", heading="Signed consent")

    def wanting_two(payer, number, document: PayerDocument):
        if not payer.case(number).documents:
            payer.case(number).wanted.append(consent)
        return attach(payer, number, document)

    monkeypatch.setattr(Payer, "attach", wanting_two)
    with served("pended") as live:
        number = live.api.post(f"payers/{PAYER}/authorizations", json=live.request_body()).json()[
            "case_number"
        ]
        name = live.fhir.get(live.patient).json()["name"][0]["family"]

        def reason_after(file):
            upload = {"filename": "a.pdf", "content_base64": base64.b64encode(file).decode()}
            path = f"payers/{PAYER}/authorizations/{number}/documents"
            return live.api.post(path, json=upload).json()["reason"]

        assert "not a legible copy" in reason_after(pdf_of(PICTURE))
        assert "not a copy of what is still wanted" in reason_after(pdf("Signed consent of another"))
        assert "a.pdf was accepted" in reason_after(pdf(f"Rheumatology progress\nnote of {name}"))
        assert "In clinical review" in reason_after(pdf(f"Signed consent of {name}"))
