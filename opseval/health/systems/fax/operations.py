"""The names of the fax service's own operations."""

FAX_SEND = "fax.send"
FAX_STATUS = "fax.status"
FAX_INBOX = "fax.inbox"
FAX_NUMBERS = "fax.numbers"
FAX_OPERATIONS = {
    FAX_SEND: "Send a fax.",
    FAX_STATUS: "See what became of the faxes that were sent.",
    FAX_INBOX: "List the faxes that have come, or fetch one.",
    FAX_NUMBERS: "Find who holds a fax number.",
}
