description: No totals, empty 201s, 409 for a conflict, retracted rows in searches, and notes by reference.
extends: default
faults: [no-total, empty-201, 409, entered-in-error, binary-note, coding-order]
