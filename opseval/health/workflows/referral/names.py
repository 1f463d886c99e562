"""The URIs and the statuses that a referral's chart and its handbook share."""

NETWORK = "http://hl7.org/fhir/us/davinci-pdex-plan-net/StructureDefinition/network-reference"
TIME_ZONE = "http://hl7.org/fhir/StructureDefinition/timezone"
REFERRAL_NUMBER = "https://clinic.example/referral-number"
HOLDING = ("booked", "checked-in", "arrived", "fulfilled")  # an Appointment with one of these holds its Slot
RELEASED = ("cancelled", "entered-in-error")
