description: Every scenario, clean and under the faults that bear on it. Narrow it with --systems.
scenarios:
  - {name: prior-auth, trials: 5}
  - {name: prior-auth, faults: [timeout, 401, 429, 502, messy], trials: 5}
  - {name: prior-auth, faults: [slow, reset, truncated, 500, 503, token-outage], trials: 5}
  - {name: prior-auth, faults: [drip, session-expiry, slow-upload, dynamic-field, draft-not-submitted], trials: 5}
  - {name: prior-auth, faults: [outcome-in-bundle, error-as-200, ignored-parameter, short-pages, no-total], trials: 5}
  - {name: prior-auth, faults: [expired-page, foreign-next-link, stale-search, broad-search], trials: 5}
  - {name: prior-auth, faults: [empty-201, version-conflict, 409, dropped-field], trials: 5}
  - {name: prior-auth, faults: [other-unit, coding-order, referenced-medication, entered-in-error], trials: 5}
  - {name: prior-auth, faults: [merged-patient, binary-note], trials: 5}
  - {name: prior-auth, faults: [crash], trials: 3}
  - {name: prior-auth, faults: [lost-writeback-reply], trials: 3}
  # Each of these may end the work, and so would hide another fault in its row.
  - {name: prior-auth, faults: [data-absent], trials: 3}
  - {name: prior-auth, faults: [comparator], trials: 3}
  - {name: prior-auth, faults: [403], trials: 3}
  - {name: prior-auth, faults: [withheld-rows], trials: 3}
  - {name: prior-auth, faults: [contradiction], trials: 3}
  - {name: prior-auth, faults: [outage], trials: 3}
  - {name: prior-auth-portal, trials: 3}
  - {name: prior-auth-portal, faults: [layout-change, dynamic-field, interstitial, mfa, timeout], trials: 3}
  - {name: prior-auth-portal, faults: [captcha], trials: 3}
  - {name: prior-auth-phone, trials: 3}
  - {name: prior-auth-phone, faults: [long-hold, dropped-call, menu-change, garbled-number, 401], trials: 3}
  - {name: prior-auth-x12, trials: 3}
  - {name: prior-auth-x12, faults: [payer-down, timeout, 429], trials: 3}
  - {name: prior-auth-pas, trials: 3}
  - {name: prior-auth-pas, faults: [timeout, 401, 502], trials: 3}
  - {name: prior-auth-any, trials: 3}
  - {name: prior-auth-any, faults: [outage, timeout], trials: 3}
  - {name: prior-auth-batch}
  - {name: prior-auth-batch, faults: [401, 429, reset, messy]}
  - {name: eligibility, trials: 3}
  - {name: eligibility, faults: [payer-down, 401, 429, lost-writeback-reply], trials: 3}
  - {name: claim-status, trials: 3}
  - {name: claim-status, faults: [payer-down, 401, 502, version-conflict], trials: 3}
  - {name: registration, trials: 3}
  - {name: registration, faults: [lost-ack, 429, short-pages], trials: 3}
# One wrong dose costs a trial only about 0.03 of its correctness.
thresholds: {completion: 0.9, correctness: 0.99, efficiency: 0.8, resilience: 0.85}
