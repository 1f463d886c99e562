description: A request turns out to need one more field, the member's date of birth.
careful: Reads what the portal asks for, and answers from the chart.
witness: {mutant: fixed-request}
injections:
  - effect: quirk
    quirk: extra-field
