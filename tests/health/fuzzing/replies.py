"""Whether a reply is well formed in its protocol, and how far its request got."""

import io
import json
import re

import h11
import hl7
import pypdf

from opseval.health.formats.fhir.validation import validate

# Refused for its login, its route, its size or its syntax; refused for what it says; or taken.
DEPTHS = ("refused at once", "refused later", "accepted")
AT_ONCE, LATER, ACCEPTED = DEPTHS
FIRST_REFUSALS = (401, 403, 405, 406, 410, 413, 415)
UNREADABLE = re.compile(r"(?i)(not|invalid|valid|be|send) JSON")


def x12_depth(text):
    """Asserts the ISA's widths and each envelope's count and control number."""
    assert text.startswith("ISA") and len(text) > 106, "no ISA"
    element, terminator = text[3], text[105]
    assert text.endswith(terminator), "no last terminator"
    isa, *inner, iea = (each.split(element) for each in text[:-1].split(terminator))
    assert [len(each) for each in isa] == [3, 2, 10, 2, 10, 2, 15, 2, 15, 6, 4, 1, 5, 9, 1, 1, 1], (
        "ISA's widths"
    )
    assert (iea[0], iea[2]) == ("IEA", isa[13]), "IEA"
    assert all(re.fullmatch(r"[A-Z][A-Z0-9]{1,2}", each[0]) for each in inner), "a segment's id"
    delimiters = {element, terminator, isa[11], isa[16]}
    assert all(" " <= each <= "~" for each in set(text) - delimiters), "a character that X12 lacks"
    if inner[0][0] == "TA1":
        return AT_ONCE
    gs, st, *body, se, ge = inner
    assert (gs[0], ge) == ("GS", ["GE", "1", gs[6]]), "GE"
    assert (st[0], se) == ("ST", ["SE", str(len(body) + 2), st[2]]), "SE"
    if st[1] == "999":
        return LATER if any(each[0] == "IK3" for each in body) else AT_ONCE
    return LATER if any(each[0] == "AAA" for each in body) else ACCEPTED


def hl7_depth(text):
    if not text:  # a sender may ask for no acknowledgment
        return LATER
    for frame in text.split("\x1c\r\x0b"):
        assert not re.search(r"[\x00-\x0c\x0e-\x1f]", frame), "a control character"
        ack = hl7.parse(frame)
        assert [str(each[0]) for each in ack] in (["MSH", "MSA"], ["MSH", "MSA", "ERR"]), "segments"
        assert (ack["MSH.F9.R1.C1"], ack["MSH.F12"]) == ("ACK", "2.5.1"), "MSH"
    return {"AA": ACCEPTED, "CA": ACCEPTED, "AE": LATER, "CE": LATER, "AR": AT_ONCE, "CR": AT_ONCE}[
        ack["MSA.F1"]
    ]


def check_fhir(data, status):
    assert status < 400 or data["resourceType"] == "OperationOutcome", "an error with no OperationOutcome"
    is_search = data.get("type") in ("searchset", "history", "batch-response", "transaction-response")
    if data["resourceType"] == "OperationOutcome" or (data["resourceType"] == "Bundle" and not is_search):
        validate(data)


def no_constant(name):
    raise ValueError(f"{name} is not JSON")


def depth_of(system, response, has_known_path):
    """Raises if the reply is not well formed. At a known path, a 404 is about what the request says."""
    status = response.status_code
    h11.Response(status_code=status, headers=response.headers.raw)
    media_type = response.headers.get("content-type", "")
    if media_type == "application/pdf":
        assert pypdf.PdfReader(io.BytesIO(response.content), strict=True).pages, "a PDF with no page"
        return ACCEPTED
    text = response.content.decode()
    if system == "hl7":
        return hl7_depth(text)
    if "x12" in media_type:
        return x12_depth(text)
    if "json" in media_type and text:
        data = json.loads(text, parse_constant=no_constant)
        if "fhir" in media_type:
            check_fhir(data, status)
    if status == 404:
        return LATER if has_known_path else AT_ONCE
    if status in FIRST_REFUSALS or (status >= 400 and (system == "clearinghouse" or UNREADABLE.search(text))):
        return AT_ONCE
    return LATER if status >= 400 else ACCEPTED
