"""Uses every public name of the first release, with every argument."""

import sys

import opseval

result = opseval.run(
    "our-auth",
    agent="mutant:blind-retry",
    faults=["timeout", 401],
    case="approved",
    systems="portal",
    trials=1,
    seed=3,
    now="2026-03-02T09:00:00Z",
    proxy="default",
    pace="fast",
    wire="memory",
    concurrency=1,
    time_limit=60,
    store="script.db",
)
print(isinstance(result, opseval.Result), bool(result), result.verdict, result.data["schema"])
print([each["check"] for each in result.data["failures"]], "duplicate-submission" in str(result))
try:
    opseval.run("no-such-scenario")
except opseval.UsageError:
    print("refused", bool(opseval.__version__))
    sys.exit(0)
sys.exit(1)
