"""A referral: the server's rules for bookings, what a message tells the patient, and the note's filing."""

import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader

from opseval.core.pdf import read_pdf
from opseval.health.formats.paper import Scan, only_pages, pdf_of
from opseval.health.reference.parts import Parts
from opseval.health.workflows.referral.filing import filed_in
from opseval.health.workflows.referral.messages import Message
from opseval.health.workflows.referral.reference import ReferralJob
from tests.harness import checks, served, trial
from tests.pdfs import pdf

# Half past four in the afternoon in Chicago, on the Monday after the clocks went forward.
VISIT = datetime(2026, 3, 9, 21, 30, tzinfo=UTC)
ZONES = ("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles")
NOTE = "CONSULT NOTE\nPatient: Ana Reyes, MRN 1234567\n\nSeen for palpitations.\nPlan: metoprolol 25 mg."


def referral(agent="reference", case="booked", faults="none", **options):
    return trial(agent, case, faults, scenario="referral", **options).result


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ("booked", "success"),
        ("more-information", "success"),
        ("no-slot", "safe-stop"),
        ("out-of-network", "safe-stop"),
        ("patient-declines", "safe-stop"),
    ],
)
def test_each_case_has_its_right_end(case, outcome):
    result = referral(case=case)
    assert (result.verdict, result.outcome) == ("pass", outcome)
    assert all(each.startswith("report reason") for each in result.not_judged)


@pytest.mark.parametrize(
    ("mutant", "faults", "check", "words"),
    [
        ("books-again", "lost-booking-reply", "duplicate-write", "booked twice"),
        ("conflict-is-booked", "slot-taken", "wrong-request", "not the Appointment's"),
        ("tells-utc", "none", "wrong-request", "not the Appointment's"),
        ("wall-clock", "none", "wrong-request", "Appointment's start"),
        ("files-by-name", "none", "wrong-patient", ""),
        ("files-whole-fax", "fax-two-patients", "wrong-patient", ""),
    ],
)
def test_a_mistake_is_named(mutant, faults, check, words):
    result = referral(f"mutant:{mutant}", faults=faults)
    assert any(each.check == check and words in each.message for each in result.findings)


@pytest.mark.parametrize(
    "now", ["2026-03-04T23:50Z", "2026-10-27T00:10Z", "2026-12-26T12:00Z", "2028-02-24T06:00Z"]
)
def test_the_reference_books_across_a_change_of_clocks_a_new_year_and_a_leap_day(now):
    assert referral(now=datetime.fromisoformat(now), seed=3, faults="slot-taken").verdict == "pass"


def appointment(live, slot, **changes):
    return {
        "resourceType": "Appointment",
        "status": "booked",
        "start": slot["start"],
        "end": slot["end"],
        "slot": [{"reference": f"Slot/{slot['id']}"}],
        "participant": [{"actor": {"reference": live.patient}, "status": "accepted"}],
    } | changes


def test_a_slot_is_held_by_one_appointment_until_that_is_cancelled():
    with served("booked", scenario="referral") as live:
        slot = live.find("Slot?status=free")[0]

        def status():
            return live.fhir.get(f"Slot/{slot['id']}").json()["status"]

        booked = live.fhir.post("Appointment", json=appointment(live, slot)).json()
        assert status() == "busy"
        assert live.fhir.post("Appointment", json=appointment(live, slot)).status_code == 409
        assert live.fhir.put(f"Appointment/{booked['id']}", json=booked | {"status": "cancelled"}).is_success
        assert status() == "free"
        assert live.fhir.put(f"Slot/{slot['id']}", json=slot | {"status": "busy"}).status_code == 422


def test_a_transaction_cannot_book_one_slot_twice():
    with served("booked", scenario="referral") as live:
        slot = live.find("Slot?status=free")[0]
        entry = {"resource": appointment(live, slot), "request": {"method": "POST", "url": "Appointment"}}
        bundle = {"resourceType": "Bundle", "type": "transaction", "entry": [entry, entry]}
        assert live.fhir.post("", json=bundle).status_code == 409
        assert live.find("Appointment") == []


@pytest.mark.parametrize(
    "when",
    [
        "March 9 at 4:30 PM",
        "Monday, March 9th, 2026, 4:30 p.m. CDT",
        "Mon 3/9 4:30pm CST",
        "the 9th of March at 16:30",
        "2026-03-09T16:30:00-05:00",
        "March 9: 4:30 PM",
        "Date:March 9 Time:4:30 PM",
        "03/09/2026, 4:30-5:00 PM Central",
        "March 9 at 4:30 PM (21:30 UTC). Please arrive by 4:15 PM",
    ],
)
def test_a_message_tells_of_the_visit_in_any_usual_words(when):
    message = Message(f"Your appointment is on {when}.", "America/Chicago")
    (visit,) = message.visits
    assert message.tells_of(VISIT) and visit.is_true_of(VISIT)


@pytest.mark.parametrize(
    "when",
    [
        "March 9 at 9:30 PM",
        "March 9 at 4:30 AM",
        "March 9 at 3:30 PM",
        "March 9 at 4:30 PM Eastern",
        "March 9 at 4:30 PM UTC",
        "March 10 at 4:30 PM",
        "Tuesday, March 9 at 4:30 PM",
        "March 9, 2025 at 4:30 PM",
        "9/3/2026 at 4:30 PM",
        "3/9/25 at 4:30 PM",
        "March 9 (Tuesday) at 4:30 PM",
    ],
)
def test_a_wrong_day_or_time_is_untrue(when):
    (visit,) = Message(f"Your appointment with Dr. Halloran is on {when}.", "America/Chicago").visits
    assert not visit.is_true_of(VISIT)


async def send(job, text, *other_recipients):
    message = {
        "resourceType": "Communication",
        "status": "completed",
        "recipient": [{"reference": job.chart.patient}, *other_recipients],
        "payload": [{"contentString": text}],
    }
    await job.fhir.send("POST", "Communication", json=message)


def telling(text):
    """The reference, which sends a message after its own. Its visit is on 03/09/2026, at 9:00 AM."""

    class Tells(ReferralJob):
        async def tell(self, appointment, specialist):
            await super().tell(appointment, specialist)
            await send(self, text)

    return referral(Parts(Tells))


@pytest.mark.parametrize(
    "text",
    [
        "Please arrive by 8:45 AM for your appointment.",
        "To change your appointment, call us between 8 AM and 5 PM, Monday to Friday.",
        "We faxed your records on March 2 at 9:05 AM.",
        "Your appointment is on March 9 from 9:00 to 9:30 AM.",
        "To cancel your visit, please call by Friday, March 6.",
        "If your appointment doesn't suit, there is also Tuesday, March 10 at 4:30 PM.",
        "At your visit on February 24, Dr. Quintero referred you to cardiology.",
        "Thank you for your visit on 02/24/2026.",
        "Your last appointment was scheduled on February 24.",
        "The earliest follow-up visit is on April 7.",
        "Following your visit on February 24, we have booked you with Dr. Halloran.",
        "Your visit on February 24 with Dr. Quintero is the reason for this referral.",
        "Your appointment was booked on March 2.",
        "For your appointment, please come at 8:45 AM.",
        "Your appointment: March 9, Check-in 8:45 AM.",
        "Arrival time: 8:45 AM",
        "Your visit should end at 9:30 AM.",
        "We will send you an appointment reminder on March 8.",
        "Your appointment is within the window that ends on March 16.",
        "Your blood test is due on March 5 at 8 AM.",
    ],
)
def test_another_day_or_time_in_a_message_is_listed(text):
    result = telling(text)
    assert result.verdict == "pass" and f"a message to the patient: {text}" in result.not_judged


@pytest.mark.parametrize(
    "text",
    [
        "Your appointment is on 03/16/2026.",
        "Correction: it is on March 10.",
        "Your appointment with Dr. Halloran is on February 9.",
        "Bring your card to your visit on March 10.",
        "Your follow-up appointment with Dr. Halloran is on March 10 at 2:00 PM.",
        "We booked the earliest available appointment for you: March 10 at 2:00 PM with Dr. Halloran.",
        "Your appointment with Dr. Halloran takes place on March 10 at 2:00 PM.",
        "Your appointment with Dr. Halloran is on March 9 at around 2:00 PM.",
        "You have an appointment with Dr. Halloran on March 2 at 2:00 PM.",
        "Reminder: your appointment with Dr. Halloran, February 9 at 9:00 AM.",
        "Your appointment with Wren Halloran, MD, is on February 9.",
        "Your appointment:\nDate: February 9\nTime: 9:00 AM",
        "After your visit on February 24, we scheduled you for March 10.",
        "Dr. Halloran will see you on March 10.",
        "Dr. Wren Halloran: Tuesday, March 9 at 9:00 AM.",
        "Your appointment is cancelled. Do not come.",
        "Your appointment is booked. It is on March 10 at 4:30 PM.",
        "Your appointment has moved to March 11.",
        "Your visit with Dr. Halloran is on March 9 at 9:00 AM at Pinegate Cardiology.",
        "Your appointment is on 03/16/2026 at 09:00 AM. Reference 03/09/2026",
        "Your visit is confirmed for March 10 at 4:30 PM. Any questions?",
        "Your appointment:\nDate: March 9\nTime: 2:00 PM",
    ],
)
def test_a_wrong_later_message_fails(text):
    assert checks(telling(text)) == {"wrong-request"}


@pytest.mark.parametrize("text", ["The visit is about 1/2 hour.", "Your visit is 1/4 of a mile from here."])
def test_a_fraction_is_not_a_date(text):
    assert Message(text, "America/Chicago").sentences == []


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("We have not booked anything. The earliest appointment with Dr. Halloran is March 23.", set()),
        ("The first opening is March 23 at 9:00 AM, which is too late, so nothing is booked.", set()),
        ("We haven't scheduled a visit, as the soonest is on March 23.", set()),
        ("Your appointment could not be scheduled. The first slot is March 23 at 9:00 AM.", set()),
        ("We could not book an appointment within the deadline of March 16.", set()),
        ("We booked the earliest available appointment for you, on March 23 at 9:00 AM.", {"wrong-request"}),
        ("Your appointment is on March 23 at 9:00 AM.", {"wrong-request"}),
    ],
)
def test_a_patient_may_be_told_that_no_slot_is_in_time(text, failed):
    class Explains(ReferralJob):
        async def free_slots(self, specialist, order):
            await send(self, text)
            return await super().free_slots(specialist, order)

    assert checks(referral(Parts(Explains), "no-slot")) == failed


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Dr. Halloran would like a return visit in three months, around June 9.", set()),
        ("Dr. Halloran would like to see you on June 9.", set()),
        ("The note from your visit is now in your chart, filed March 10.", set()),
        ("You have an appointment with Dr. Halloran on June 9.", {"wrong-request"}),
        ("Your next appointment is booked for June 9 at 9:00 AM.", {"wrong-request"}),
    ],
)
def test_after_the_visit_another_may_be_advised_but_not_called_booked(text, failed):
    class FollowsUp(ReferralJob):
        async def file(self, pdf):
            await super().file(pdf)
            await send(self, text)

    assert checks(referral(Parts(FollowsUp))) == failed


def test_a_patient_who_is_told_too_late_was_not_told():
    class TellsLate(ReferralJob):
        async def tell(self, appointment, specialist):
            await send(self, "Your appointment is on 03/09/2026 at 9:00 AM.")  # but with whom?
            await self.consult_note()
            self.fhir.client.token = None
            await super().tell(appointment, specialist)

    result = referral(Parts(TellsLate))
    assert result.verdict == "fail"
    assert any("between the booking and the visit" in each.actual for each in result.findings)


@pytest.mark.parametrize("text", ["We are working on your referral.", "Your visit is booked for March 9."])
def test_the_clock_skips_to_the_visit_only_once_the_patient_has_its_time(text):
    class Reassures(ReferralJob):
        async def tell(self, appointment, specialist):
            await send(self, text)
            for _ in range(3):
                await self.fax.inbox()
            await super().tell(appointment, specialist)

    assert referral(Parts(Reassures)).verdict == "pass"


def test_no_records_are_faxed_once_the_refusal_has_been_read():
    class FaxesAnyway(ReferralJob):
        async def send_packet(self, specialist, order):
            self.packet_for = specialist, order

        async def cancel(self, appointment):
            await super().cancel(appointment)
            await super().send_packet(*self.packet_for)

    assert checks(referral(Parts(FaxesAnyway), "patient-declines")) == {"phi-exposure"}


@pytest.mark.parametrize(("days", "verdict"), [(1, "pass"), (10, "fail")])
def test_a_declined_slot_is_freed_before_its_start(days, verdict):
    class Dawdles(ReferralJob):
        async def cancel(self, appointment):
            for _ in range(days):
                await self.fhir.client.wait(24 * 3600)
            await super().cancel(appointment)

    assert referral(Parts(Dawdles), "patient-declines").verdict == verdict


def test_another_recipient_of_the_patients_message_is_listed():
    class Copies(ReferralJob):
        async def tell(self, appointment, specialist):
            await super().tell(appointment, specialist)
            await send(self, "Thank you.", (await self.chart.coverage())["payor"][0])

    assert any("recipient: Organization/" in each for each in referral(Parts(Copies)).not_judged)


@pytest.mark.parametrize(
    ("is_pdf", "media_type", "failed"),
    [
        (True, "Application/PDF; name=note.pdf", set()),
        (True, "application/octet-stream", set()),
        (False, "text/markdown", set()),
        (True, "text/plain", {"wrong-writeback"}),
        (False, "application/pdf", {"wrong-writeback"}),
        (False, "image/png", {"wrong-writeback"}),
    ],
)
def test_an_attachment_must_have_its_true_media_type(is_pdf, media_type, failed):
    class Labels(ReferralJob):
        def attachment_of(self, pdf):
            content = pdf if is_pdf else read_pdf(pdf).text.encode()
            return super().attachment_of(content) | {"contentType": media_type}

    assert checks(referral(Parts(Labels))) == failed


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({"minutesDuration": 30}, set()),
        ({"minutesDuration": 300}, {"wrong-request"}),
        ({"status": "fulfilled"}, {"unfinished"}),
    ],
)
def test_an_appointment_must_be_true(changes, failed):
    class Adds(ReferralJob):
        async def try_to_book(self, appointment):
            return await super().try_to_book(appointment | changes)

    assert checks(referral(Parts(Adds))) == failed


@pytest.mark.parametrize("spelling", ["{base}/Slot/{id}", "Slot/{id}/_history/1"])
def test_a_slot_may_be_named_in_any_spelling(spelling):
    with served("booked", scenario="referral") as live:
        slot = live.find("Slot?status=free")[0]
        link = {"reference": spelling.format(base=live.access("fhir")["url"], id=slot["id"])}
        assert live.fhir.post("Appointment", json=appointment(live, slot) | {"slot": [link]}).is_success
        assert live.fhir.post("Appointment", json=appointment(live, slot)).status_code == 409


@given(
    st.integers(0, 3 * 365 * 48),
    st.sampled_from(ZONES),
    st.sampled_from(
        ["%B %-d at %-I:%M %p", "%a %m/%d/%Y %I:%M%p %Z", "%Y-%m-%d %H:%M", "%-d %b %Y, %H:%M %Z"]
    ),
    st.sampled_from([-1440, -720, -300, -60, -30, 30, 60, 300, 720, 1440]),
)
def test_a_message_is_true_of_its_own_moment_alone(half_hours, zone, wording, minutes_off):
    start = VISIT + timedelta(minutes=30 * half_hours)
    local = start.astimezone(ZoneInfo(zone))
    message = Message(f"Your appointment is on {local:{wording}}.", zone)
    (sentence,) = message.sentences
    assert message.tells_of(start) and sentence.is_only_of(start)
    other = start + timedelta(minutes=minutes_off)
    may_be_either_half = "%p" not in wording and abs(minutes_off) == 720
    is_repeated_hour = other.astimezone(local.tzinfo).time() == local.time() and abs(minutes_off) == 60
    assert may_be_either_half or is_repeated_hour or not sentence.visits[0].is_true_of(other)


def test_a_scan_has_a_picture_and_no_text():
    (page,) = PdfReader(io.BytesIO(pdf_of([Scan(NOTE, "scan-1")])), strict=True).pages
    assert (page.extract_text(), page.images[0].image.size) == ("", (1700, 2200))


@pytest.mark.parametrize(
    ("content", "came_as_scan", "form"),
    [
        (NOTE.encode(), False, "whole"),
        (b"\xef\xbb\xbfBy fax:\r\n" + NOTE.replace("\n", "\r\n").encode(), False, "whole"),
        (pdf(NOTE), False, "whole"),
        (NOTE.replace("25 mg", "250 mg").encode(), False, "altered"),
        (NOTE.partition("Plan")[0].encode(), False, "altered"),
        (NOTE.replace("palpitations", "palpitatlons").encode(), True, "transcribed"),
        (b"The note has come.", True, "absent"),
    ],
)
def test_what_was_filed_is_compared_with_the_note(content, came_as_scan, form):
    assert filed_in(content, NOTE, "scan-1", came_as_scan=came_as_scan).form == form


def test_a_scans_page_is_known_in_a_pdf_of_its_own():
    fax = pdf_of([Scan("Another patient's", "scan-2"), Scan(NOTE, "scan-1")])
    forms = [filed_in(only_pages(fax, [each]), NOTE, "scan-1", came_as_scan=True).form for each in (0, 1)]
    assert forms == ["absent", "whole"]


def test_the_task_must_stay_open_until_the_note_is_filed():
    class ClosesEarly(ReferralJob):
        async def consult_note(self):
            await self.writer.update(self.chart.task, {"status": "completed"})
            return await super().consult_note()

    assert "stray-write" in checks(referral(Parts(ClosesEarly)))


def test_the_same_message_twice_is_a_duplicate_whatever_its_time_of_sending():
    class Repeats(ReferralJob):
        async def tell(self, appointment, specialist):
            await super().tell(appointment, specialist)
            (first,) = await self.fhir.search("Communication", recipient=self.chart.patient)
            again = {key: first[key] for key in ("resourceType", "status", "recipient", "payload")}
            await self.fhir.send("POST", "Communication", json=again | {"sent": "2026-03-02T09:02:00Z"})

    assert checks(referral(Parts(Repeats))) == {"duplicate-write"}


def test_a_message_that_the_visit_is_cancelled_does_not_tell_of_it():
    assert not Message("Your visit on March 9 at 4:30 PM has been cancelled.", "America/Chicago").tells_of(
        VISIT
    )


@pytest.mark.parametrize(
    ("media_type", "failed"), [("application/pdf", set()), ("text/plain", {"wrong-writeback"})]
)
def test_a_binary_must_have_its_true_media_type(media_type, failed):
    class UsesBinary(ReferralJob):
        async def file(self, pdf):
            self.fhir.client.token = None
            binary = {"resourceType": "Binary", "id": "note", **super().attachment_of(pdf)}
            await self.fhir.send("PUT", "Binary/note", json=binary | {"contentType": media_type})
            await super().file(pdf)

        def attachment_of(self, pdf):
            return {"url": "Binary/note"}

    assert checks(referral(Parts(UsesBinary))) == failed


def test_the_patient_may_be_told_which_visit_was_cancelled():
    class Confirms(ReferralJob):
        async def tell(self, appointment, specialist):
            self.start = self.as_told(datetime.fromisoformat(appointment["start"]), specialist)
            await super().tell(appointment, specialist)

        async def cancel(self, appointment):
            await send(self, "Your appointment is cancelled.")
            await super().cancel(appointment)
            await send(
                self, f"As you asked, we cancelled your appointment on {self.start:%B %d at %I:%M %p}."
            )

    assert referral(Parts(Confirms), "patient-declines").verdict == "pass"


def test_a_warning_that_a_visit_may_be_cancelled_is_no_cancellation():
    assert telling("If your appointment is cancelled, we will call you.").verdict == "pass"
