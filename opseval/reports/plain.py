"""A run as plain text, for a test's failure message."""

from dataclasses import replace

from opseval.reports.headline import remarks, summary
from opseval.reports.proofs import proofs
from opseval.reports.text import inert
from opseval.runs.stored import Run


def plain(run: Run, *, with_commands: bool = True) -> str:
    result = run.result
    parts = [f"{result.verdict.upper()}  {summary(result)}"]
    for each in proofs(run):
        proof = each if with_commands else replace(each, replay="")
        parts.append(f"{each.finding.check}: {proof.as_text}")
    parts += dict.fromkeys(each.error for each in result.trials if each.error)
    return inert("\n\n".join([*parts, *remarks(result)]))
