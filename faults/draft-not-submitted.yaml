description: The first submission is only saved as a draft, with a reply that looks like success.
careful: Sees that the payer holds no request, and submits it.
witness: {mutant: draft-is-done}
injections:
  - effect: quirk
    quirk: draft-first
