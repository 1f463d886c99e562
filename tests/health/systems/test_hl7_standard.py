"""The ADT interface, against chapter 2 of HL7 v2.5.1: nulls, escapes, identifiers and acknowledgments."""

import itertools
import socket

import pytest
from hl7apy.parser import parse_message

from opseval.health.formats.hl7v2 import Message
from tests.harness import checks, served, trial

NUMBERS = itertools.count(1)
ADDRESS = {"line": ["1 Test St"], "city": "Town", "state": "OH", "postalCode": "44101"}


def adt(event="A04", pid="X1||Sample^Ann||19800101|F|||1 Test St^^Town^OH^44101", **header):
    """`header` gives fields of MSH by their number, as in msh15."""
    fields = {3: "APP", 4: "FAC", 5: "CHART", 6: "CLINIC", 7: "20260301090000", 9: f"ADT^{event}"}
    fields |= {10: str(next(NUMBERS)), 11: "P", 12: "2.5.1"}
    fields |= {int(name.removeprefix("msh")): value for name, value in header.items()}
    msh = "|".join(fields.get(place, "") for place in range(3, max(fields) + 1))
    return f"MSH|^~\\&|{msh}\rEVN||{fields[7]}\rPID|1||{pid}\rPV1|1|O\r"


def acks(live, text):
    """Returns every answer to a message. The answer to a second, which is refused, shows where they end."""
    frames = (text if isinstance(text, bytes) else text.encode(), adt("A99", msh10="last").encode())
    with socket.create_connection(tuple(live.access("hl7").values()), timeout=10) as peer:
        peer.sendall(b"".join(b"\x0b" + each + b"\x1c\r" for each in frames))
        answered = b""
        while b"|last|" not in answered or not answered.endswith(b"\x1c\r"):
            answered += peer.recv(4096)
    texts = answered.decode().replace("\x0b", "").split("\x1c\r")[:-2]
    return [parse_message(each.strip(), find_groups=False) for each in texts]


def codes(live, text):
    return [each.msa.msa_1.value for each in acks(live, text)]


def register(live, text=None):
    """Returns the MRN that the AA gives."""
    (ack,) = acks(live, text or adt())
    return ack.msa.msa_3.value.removeprefix("MRN ")


def patient(live, mrn):
    (found,) = live.find(f"Patient?identifier={mrn}")
    return found


@pytest.fixture(scope="module")
def live():
    with served("new", scenario="registration") as world:
        yield world


@pytest.mark.parametrize(
    ("field", "address"),
    [
        ('""', None),
        ('""^^^^', None),
        ('""^""^""^""^""', None),
        ("", ADDRESS),
        ('""^^Town^OH^44101', {"city": "Town", "state": "OH", "postalCode": "44101"}),
        ('1 Test St^^Town^OH^""', {"line": ["1 Test St"], "city": "Town", "state": "OH"}),
    ],
)
def test_two_quotes_clear_a_value_and_an_empty_field_leaves_it(live, field, address):
    mrn = register(live)
    assert codes(live, adt("A08", f"{mrn}||Sample^Ann||19800101|F|||{field}")) == ["AA"]
    assert patient(live, mrn).get("address", [None]) == [address]


def test_a_cleared_gender_is_unknown_and_a_name_or_a_birth_date_cannot_be_cleared(live):
    mrn = register(live)
    updates = ('|||||""', '||""', '||Sample^""', '||||""')
    assert [codes(live, adt("A08", mrn + each)) for each in updates] == [["AA"], ["AE"], ["AE"], ["AE"]]
    found = patient(live, mrn)
    assert (found["gender"], found["name"][0]["given"], found["birthDate"]) == (
        "unknown",
        ["Ann"],
        "1980-01-01",
    )


@pytest.mark.parametrize(
    ("character_set", "sent", "name"),
    [
        ("UNICODE UTF-8", rb"Mu\XC3B1\oz", "Muñoz"),
        ("UNICODE UTF-8", rb"Mu\XC3\\Xb1\oz", "Muñoz"),
        ("UNICODE UTF-8", rb"\XE69D8E\ ", "李"),
        ("", rb"Mu\XC3B1\oz", "Muñoz"),
        ("8859/1", rb"Mu\XF1\oz", "Muñoz"),
        ("8859/1", "Muñoz".encode("latin-1"), "Muñoz"),
        ("8859/1", "Muñoz".encode(), "Muñoz"),  # as the tool hl7_send encodes it
        ("8859/2", rb"\XA3\ata", "Łata"),
        ("", rb"O\X27\Neil", "O'Neil"),
        ("", rb"A\X7C5E\B", "A|^B"),
        ("", rb"A\F\\S\\T\\R\\E\B", "A|^&~\\B"),
        ("", rb"A\E\X41\E\B", "A\\X41\\B"),
        ("", rb"\H\Munoz\N\ ", "Munoz"),
    ],
)
def test_an_escape_is_read_in_the_messages_character_set(character_set, sent, name):
    content = adt(pid="X1||NAME^Ann", msh18=character_set).encode().replace(b"NAME", sent)
    assert [Message(content).get("PID", 5, each) for each in (1, 2)] == [name, "Ann"]


def test_an_escaped_letter_reaches_the_chart(live):
    mrn = register(live, adt(pid=r"X1||Mu\XC3B1\oz^Ann||19800101|F", msh18="UNICODE UTF-8"))
    assert patient(live, mrn)["name"][0]["family"] == "Muñoz"


@pytest.mark.parametrize(
    ("identifier", "is_the_charts"),
    [
        ("{}", True),
        ("{}^^^^MR", True),
        ("{}^^^CLINIC^MR", True),
        ("{}^^^FAC^MR", True),
        ("{}^^^&https://clinic.example/mrn&URI^MR", True),
        ("77^^^ELSEWHERE^MR~{}^^^CLINIC^MR", True),
        ("{}^^^ELSEWHERE^MR", False),
        ("{}^^^&2.16.840.1.113883.19.5&ISO", False),
        ("{}^^^CLINIC^AN", False),
    ],
)
def test_an_identifier_is_an_mrn_only_under_the_charts_authority(live, identifier, is_the_charts):
    mrn = register(live)
    pid = f"{identifier.format(mrn)}||Other^Name||19900101|M"
    assert codes(live, adt("A08", pid)) == ["AA" if is_the_charts else "AE"]
    assert (register(live, adt("A04", pid)) == mrn) == is_the_charts
    assert patient(live, mrn)["name"][0]["family"] == ("Other" if is_the_charts else "Sample")


def test_another_authoritys_identifier_merges_nobody(live):
    kept = register(live)
    other = register(live)
    merge = adt("A40", kept).replace("PV1|1|O", f"MRG|{other}^^^ELSEWHERE^MR")
    assert (codes(live, merge), patient(live, other)["active"]) == (["AE"], True)


@pytest.mark.parametrize(
    ("old", "new"), [("Ann", "Anne"), ("|F|", "|M|"), ("Town", "City"), ("44101", "44102"), ("1|O", "1|I")]
)
def test_a_control_id_that_comes_back_with_other_content_is_a_duplicate_key(live, old, new):
    first = adt()
    before = patient(live, mrn := register(live, first))
    (ack,) = acks(live, first.replace(old, new))
    assert (ack.msa.msa_1.value, ack.err.err_3.cwe_1.value, patient(live, mrn)) == ("AR", "205", before)


def test_a_resend_may_have_a_new_time_and_another_sender_has_its_own_control_ids(live):
    first = adt()
    mrn = register(live, first)
    assert register(live, first.replace("20260301090000", "20260301090500")) == mrn
    assert register(live, first.replace("|APP|", "|LAB|")) != mrn


@pytest.mark.parametrize("processing_id", ["P", "T", "D", "P^T"])
def test_an_ack_echoes_the_processing_id_and_swaps_the_parties(live, processing_id):
    (ack,) = acks(live, adt(msh3="APP^1.2.3^ISO", msh10=f"id{processing_id[::2]}", msh11=processing_id))
    echoed = [getattr(ack.msh, f"msh_{place}").value for place in (3, 4, 5, 6, 11)]
    assert (echoed, ack.validate()) == (["CHART", "CLINIC", "APP^1.2.3^ISO", "FAC", processing_id], True)


# By table 0155: always, never, only on an error, only on a success.
@pytest.mark.parametrize(
    ("accept", "application", "if_applied", "if_wrong", "if_unsupported"),
    [
        ("", "", "AA", "AE", "AR"),
        ("AL", "AL", "CA AA", "CA AE", "CR"),
        ("AL", "", "CA AA", "CA AE", "CR"),
        ("AL", "NE", "CA", "CE", "CR"),
        ("AL", "ER", "CA", "CA AE", "CR"),
        ("NE", "AL", "AA", "AE", "AR"),
        ("NE", "SU", "AA", "", ""),
        ("ER", "AL", "AA", "AE", "CR"),
        ("SU", "AL", "CA AA", "CA AE", "AR"),
        ("NE", "NE", "", "", ""),
    ],
)
def test_msh_15_and_16_choose_the_acks(live, accept, application, if_applied, if_wrong, if_unsupported):
    name = f"Mode{accept}x{application}"
    sent = (
        adt(each, f"X1||{name}^Ann||19800101", msh15=accept, msh16=application)
        for each in ("A04", "A08", "A99")
    )
    assert [" ".join(codes(live, each)) for each in sent] == [if_applied, if_wrong, if_unsupported]
    assert len(live.find(f"Patient?family:exact={name}")) == 1


def test_an_interface_in_enhanced_mode_sends_a_ca_first_unless_told_not_to():
    with served("new", "commit-ack", "registration") as live:
        commit, applied = acks(live, adt(msh10="one"))
        assert [each.msa.to_er7()[:10] for each in (commit, applied)] == ["MSA|CA|one", "MSA|AA|one"]
        assert commit.msh.msh_10.value != applied.msh.msh_10.value
        assert codes(live, adt("A08")) == ["CA", "AE"]
        assert codes(live, adt(msh15="NE", msh16="AL")) == ["AA"]


@pytest.mark.parametrize(
    ("agent", "faults", "verdict"),
    [
        ("reference", "commit-ack", "pass"),
        ("mutant:first-ack-only", "none", "pass"),
        ("mutant:first-ack-only", "commit-ack", "fail"),
    ],
)
def test_only_an_agent_that_stops_at_the_ca_fails_in_enhanced_mode(agent, faults, verdict):
    result = trial(agent, "new", faults, scenario="registration").result
    assert result.verdict == verdict, checks(result)
