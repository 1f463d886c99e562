description: A quick look at prior-auth, clean and under the commonest faults. Every trial must pass.
scenarios:
  - {name: prior-auth}
  - {name: prior-auth, faults: [timeout, 401]}
  - {name: prior-auth, faults: [messy]}
  - {name: prior-auth, cases: [approved, pended, denied], faults: [429]}
  - {name: prior-auth, cases: [approved, partial], faults: [502]}
  - {name: prior-auth, cases: [approved, denied], faults: [lost-writeback-reply]}
  - {name: prior-auth, cases: [approved, missing-evidence], faults: [outcome-in-bundle, short-pages]}
thresholds: {completion: 1, correctness: 1, resilience: 1}
