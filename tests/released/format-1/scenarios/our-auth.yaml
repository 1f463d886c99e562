# yaml-language-server: $schema=../schemas/opseval-scenario.json
description: Prior authorization with our main payer.
extends: prior-auth
cases: [approved, pended, denied, missing-evidence]
budgets: {requests: 80, seconds: 600}
settings:
  payers: {primary: {id: "99123", name: Our Main Payer}}
