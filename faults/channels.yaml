description: Trouble on the phone, at the clearinghouse and on the HL7 interface, and in the agent itself.
include: [long-hold, dropped-call, menu-change, garbled-number, payer-down, lost-ack, crash]
