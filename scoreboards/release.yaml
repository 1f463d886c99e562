description: Enough trials of prior-auth to gate a release, and to catch a drop of ten points from a baseline.
scenarios:
  - {name: prior-auth, trials: 6}
  - {name: prior-auth, faults: [timeout, 401], trials: 4}
  - {name: prior-auth, faults: [429, 503], trials: 3}
  - {name: prior-auth, faults: [500, reset], trials: 3}
  - {name: prior-auth, faults: [502, truncated], trials: 3}
  - {name: prior-auth, faults: [session-expiry, token-outage], trials: 3}
  - {name: prior-auth, faults: [lost-writeback-reply], trials: 3}
  - {name: prior-auth, faults: [version-conflict, dropped-field, empty-201], trials: 3}
  - {name: prior-auth, faults: [outcome-in-bundle, short-pages, ignored-parameter], trials: 3}
  - {name: prior-auth, faults: [error-as-200, expired-page], trials: 3}
  - {name: prior-auth, faults: [messy], trials: 3}
  - {name: prior-auth, faults: [entered-in-error, coding-order, binary-note], trials: 3}
  - {name: prior-auth, cases: [approved, pended], faults: [outage], trials: 3}
  - {name: prior-auth, cases: [approved, pended], faults: [contradiction], trials: 3}
# One wrong dose costs a trial only about 0.03 of its correctness.
thresholds: {completion: 0.9, correctness: 0.995, efficiency: 0.8, resilience: 0.9}
limits: {p95_seconds: 600}
