"""The numbers that checks judge by. The handbook prints these same ones."""

from opseval.scoring.key import Budgets

MIN_ATTEMPTS = 3  # before escalating over a failure that turns out to be permanent
ENOUGH_ATTEMPTS = 8  # before escalating over any failure; more than any mix of passing faults takes
MAX_TIMEOUT_SECONDS = 120
TIMEOUT_GRACE_SECONDS = 5  # a client that gives up on time is seen to leave a little later
STORM_RETRIES = 6  # doubling from 50 ms takes longer than STORM_SECONDS to get this far
STORM_SECONDS = 2
EARLY_GRACE_SECONDS = 0.05  # timers fire a little early
PER_FIRING = Budgets(requests=15, retries=4, seconds=130)  # room to time out, log in again and verify
WRITABLE_TYPES = (
    "DocumentReference",
    "Binary",
    "Task",
    "Communication",
    "CommunicationRequest",
    "Provenance",
)
# What may change on an item's Task. Any other element stays as it came.
TASK_ELEMENTS = (
    *("status", "statusReason", "businessStatus", "output", "input", "note", "description", "owner"),
    *("lastModified", "executionPeriod", "relevantHistory", "identifier", "basedOn", "insurance"),
    *("reasonCode", "reasonReference", "extension", "contained", "text", "language", "meta"),
)
HANDOVER_ELEMENTS = ("priority", "performerType", "restriction")  # these too, while it is left to a person
OPEN_STATUSES = ("requested", "received", "accepted", "ready", "in-progress", "on-hold")
REMARK_TYPES = ("Communication", "CommunicationRequest", "Provenance")  # any job may create these
RETRACTED = ("entered-in-error", "cancelled", "revoked", "superseded")  # statuses that take a write back
