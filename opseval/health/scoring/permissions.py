"""What a job may do to the chart. The handbook prints these same lists."""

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
