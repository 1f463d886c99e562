# yaml-language-server: $schema=../schemas/opseval-scoreboard.json
# With this name, it is what a plain `opseval gate` runs, in the place of the built-in one.
description: What every change must pass.
scenarios:
  - {name: our-auth}
  - {name: our-auth, cases: [approved], faults: [timeout, 401]}
  - {name: our-auth, cases: [pended], faults: [upload-error-200]}
thresholds: {completion: 1, correctness: 1, resilience: 1}
