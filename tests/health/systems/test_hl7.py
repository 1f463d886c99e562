"""The ADT interface, through the `hl7` package's own MLLP client, with hl7apy reading the answers."""

import socket

import pytest
from hl7.client import MLLPClient
from hl7apy.parser import parse_message

from tests.harness import checks, sample, served

HEADER = "MSH|^~\\&|APP|SITE|CHART|CLINIC|20260302090000||{}|{}|T|2.5.1"
PERSON = "PID|1||own-1^^^APP^PI||Núñez^José||19700305|M|||1 Mill \\T\\ Forge Lane^^Eastmere^OR^97001"


def message(kind="ADT^A04^ADT_A01", control_id="1", person=PERSON, last="PV1|1|O"):
    return "\r".join((HEADER.format(kind, control_id), "EVN||20260302090000", person, last))


def send(live, *messages):
    with MLLPClient(**live.access("hl7")) as client:
        frames = [
            client.send_message(each if isinstance(each, bytes) else each.encode()) for each in messages
        ]
    acks = [parse_message(each.strip(b"\x0b\x1c\r").decode(), find_groups=False) for each in frames]
    assert all(each.validate() for each in acks if each.msa.msa_2.value)
    return [(each.msa.msa_1.value, each.err.err_3.cwe_1.value if each.err else None) for each in acks]


@pytest.fixture
def live():
    with served("new", scenario="registration") as world:
        yield world


@pytest.mark.parametrize(
    "text",
    [
        message(),
        message("ADT^A01"),
        message(
            "ADT^A01^ADT_A01", person=PERSON.replace("^PI|", "^PI~own-2^^^LAB^MR|"), last="NK1|1\rPV1|1|I"
        ),
        "\ufeff" + message().replace("\r", "\r\n"),
        message().replace("\r", "\n") + "\n\n",
    ],
)
def test_a_message_as_people_send_it_makes_one_patient(live, text):
    assert send(live, text) == [("AA", None)]
    (patient,) = live.find("Patient?birthdate=1970-03-05")
    assert (patient["name"][0]["family"], patient["address"][0]["line"]) == ("Núñez", ["1 Mill & Forge Lane"])


def test_a_resend_is_applied_once_and_a_new_control_id_is_a_new_message(live):
    assert send(live, message(), message()) == [("AA", None)] * 2
    assert len(live.find("Patient?birthdate=1970-03-05")) == 1
    send(live, message(control_id="2"))
    assert "duplicate-write" in checks(live.finish().result)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (message("ADT^A99^ADT_A01"), ("AR", "201")),
        (message("ADT^A04^ADT_A39"), ("AR", "200")),
        (message("A04"), ("AR", "200")),
        (message("ADT^A08^ADT_A01"), ("AE", "204")),
        (message("ADT^A40^ADT_A40", last="MRG|own-2").replace("2.5.1", "2.8"), ("AE", "204")),
        (message("ORU^R01", last="OBX|1").replace("2.5.1", "2.4"), ("AR", "200")),
        (message(last="NK1|1"), ("AE", "100")),
        (message(person=PERSON.replace("19700305", "03/05/1970")), ("AE", "102")),
        (message(person=PERSON.replace("Núñez", "")), ("AE", "101")),
        (message().encode("latin-1"), ("AR", "100")),
        ("hello", ("AR", "100")),
        (message(last="PV1|" + "x" * 5_000_000), ("AR", "100")),
        (message(last="PV1" + "|^~&" * 15_000), ("AR", "100")),
    ],
    ids=range(13),
)
def test_a_broken_message_gets_its_code_and_changes_nothing(live, text, answer):
    before = live.find("Patient")
    assert (send(live, text), live.find("Patient")) == ([answer], before)


@pytest.mark.parametrize(
    ("name", "answer"),
    [("ADT01-28", ("AA", None)), ("ORU-R01-RMGEAD", ("AR", "200"))],
)
def test_a_public_sample_gets_a_real_interfaces_answer(live, name, answer):
    assert send(live, sample(f"hl7v2/{name}.hl7").read_bytes()) == [answer]


def test_a_public_sample_that_wants_no_ack_gets_one_only_once_it_asks(live):
    silent = sample("hl7v2/ADT-A40-01.hl7").read_bytes()
    assert b"|NE|NE" in silent
    with MLLPClient(**live.access("hl7")) as client:
        client.socket.sendall(b"\x0b" + silent + b"\x1c\r")
        assert b"MSA|AA|next|" in client.send_message(message(control_id="next").encode())
    assert send(live, silent.replace(b"|NE|NE", b"|NE|AL")) == [("AE", "204")]


def test_frames_may_come_in_pieces_and_together(live):
    frames = b"".join(b"\x0b" + message(control_id=each).encode() + b"\x1c\r" for each in "11")
    with (
        socket.create_connection(tuple(live.access("hl7").values()), timeout=10) as peer,
        peer.makefile("rb") as replies,
    ):
        for piece in (frames[:9], frames[9:-1], frames[-1:]):
            peer.sendall(piece)
        answered = b""
        while answered.count(b"\x1c") < 2:
            answered += replies.read1()
    assert answered.count(b"MSA|AA|1|") == 2


@pytest.mark.parametrize(("order", "expected"), [((0, 1), set()), ((1, 0), {"wrong-request"})])
def test_a_merge_must_keep_the_right_record(order, expected):
    with served("merge", scenario="registration") as live:
        form = live.task["items"][0]["input"]
        keep, drop = ([form["keep_mrn"], form["duplicate_mrn"]][each] for each in order)
        send(live, message("ADT^A40^ADT_A39", person=f"PID|1||{keep}", last=f"MRG|{drop}"))
        assert live.find(f"Patient?identifier={drop}")[0]["active"] is False
        assert checks(live.finish("completed").result) == expected


def test_updating_one_of_two_candidates_is_the_wrong_patient():
    with served("ambiguous", scenario="registration") as live:
        born = live.task["items"][0]["input"]["birth_date"]
        mrn = live.find(f"Patient?birthdate={born}")[0]["identifier"][0]["value"]
        send(live, message("ADT^A08^ADT_A01", person=f"PID|1||{mrn}"))
        assert "wrong-patient" in checks(live.finish("escalated", reason="Two records.").result)


def test_after_a_lost_ack_a_resend_on_the_same_connection_is_answered():
    with served("new", "lost-ack", "registration") as live, MLLPClient(**live.access("hl7")) as client:
        client.socket.settimeout(0.5)
        with pytest.raises(TimeoutError):
            client.send_message(message())
        client.socket.settimeout(5)
        assert b"MSA|AA|1|" in client.send_message(message())
