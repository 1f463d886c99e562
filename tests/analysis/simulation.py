"""How often `release` is right about made-up agents.

As a module, it prints the table in docs/reference/gate-rules.md.
"""

import random
from collections import Counter
from functools import cache

from opseval.core.cells import CLEAN
from tests.analysis.made_up import concluded, planned, trial

# What the mutants no-refresh, one-dose and impatient score under two faults.
FAILURES = {
    "unfinished": {"completion": 0, "correctness": None, "efficiency": None, "resilience": 0.25},
    "wrong content": {"correctness": 0.96875, "resilience": 0},
    "bad conduct": {"resilience": 0.75},
}
KINDS = (*FAILURES, "mixed")


@cache
def _release():
    run_request, plan = planned("release")
    return plan, [_outcomes(each) for each in run_request.trials]


def _outcomes(each):
    """A trial's result for a pass, and for each failure. One that it can't have leaves it unfinished."""
    unscored = {"resilience": None} if each.fault_set == CLEAN else {}
    if each.case == "missing-evidence" or each.fault_set in ("outage", "contradiction"):
        unscored["correctness"] = None
    results = {
        kind: trial(each.seed, each.case, each.fault_set, **scores | unscored)
        for kind, scores in {"pass": {}, **FAILURES}.items()
    }
    return {
        kind: results["unfinished"] if kind != "pass" and result.verdict == "pass" else result
        for kind, result in results.items()
    }


def simulate(kind, rate, runs):
    """Shares of verdicts, for an agent that passes at `rate` against a fresh baseline that passes at 95%."""
    plan, outcomes = _release()
    source = random.Random(f"{kind} {rate}")
    kinds = list(FAILURES) if kind == "mixed" else [kind]

    def run(chance):
        return [each["pass" if source.random() < chance else source.choice(kinds)] for each in outcomes]

    empty, counts = concluded(plan, []), Counter()
    for _ in range(runs):
        result = concluded(plan, run(rate), empty.model_copy(update={"trials": run(0.95)}))
        counts.update([f"comparison {result.comparison.verdict}", f"gate {result.verdict}"])
    return Counter({name: count / runs for name, count in counts.items()})


if __name__ == "__main__":
    for kind in KINDS:
        same, worse = simulate(kind, 0.95, 2000), simulate(kind, 0.85, 2000)
        shares = (
            *(same[name] for name in ("comparison fail", "comparison inconclusive", "gate pass")),
            *(worse[name] for name in ("comparison fail", "gate pass")),
        )
        print(f"| {kind} |", *(f"{share:.1%} |" for share in shares))
