description: The first Appointment is booked, and the reply is lost.
careful: Books in a way that is safe to repeat, or looks for its Appointment before it takes another slot.
witness: {mutant: books-again, scenario: referral, case: booked}
injections:
  - operation: chart.write
    resource: Appointment
    when: after-commit
    effect: disconnect
