description: A token works, but its `expires_in` is text.
careful: Takes a number or text.
witness: {mutant: numeric-expiry}
injections:
  - operation: auth.login
    first: all
    effect: amend
    if_status: 200
    if_has: expires_in
    as_text: expires_in
