"""A run's heading, summary and remarks, in no format."""

from collections.abc import Iterator

from opseval.core.models import counted
from opseval.core.results import Comparison, RunResult, Verdict
from opseval.reports.text import one_line

MAX_ERRORS = 30
NO_TREND = (
    "There is no trend from night to night yet. It needs an earlier soak in this store that passed or "
    "failed, with the same agent, scoreboard, faults, cases and systems."
)


def heading(result: RunResult) -> list[str]:
    """Returns the parts of a run's heading, with its name first."""
    parts = [
        result.name if result.verb == "scenario" else f"{result.verb} {result.name}",
        counted(result.trial_count if result.soak else len(result.trials), "trial"),
    ]
    if result.soak:
        parts.append(f"seed {result.soak.seed}")
    parts.append(f"agent: {result.agent}")
    if result.proxy != "default":
        parts.append(f"proxy: {result.proxy}")
    if result.pace == "real":
        parts.append("pace: real")
    parts += [f"{key}={value}" for key, value in result.labels.items()]
    parts.append(f"run {result.run}")
    return [one_line(each, 200) for each in parts]


def summary(result: RunResult) -> str:
    """Returns the sentences that follow the verdict."""
    if shrunk := result.shrunk:
        kept = f"comes down to {', '.join(shrunk.faults)}, now in {shrunk.file}"
        return one_line(
            f"{shrunk.check} in trial {shrunk.trial} {kept if shrunk.file else 'needs no fault'}: "
            f"reproduced {shrunk.reproduced} of {shrunk.of}.",
            1000,
        )
    passed = result.passed
    if result.is_model_graded:
        parts = [f"{passed:,} of {counted(result.trial_count, 'case')} graded."]
        parts += [] if result.comparison else ["No threshold applies."]
    else:
        parts = [f"{passed:,} of {counted(result.trial_count, 'trial')} passed."]
    if result.soak and result.soak.previous:
        parts.append(f"New causes: {sum(bool(each.new) for each in result.failures):,}.")
    if result.waived_count:
        parts.append(f"Waivers cover {result.waived_count:,} more.")
    if broken := [each.name for each in result.rules if each.verdict == "fail"]:
        parts.append(f"Rules broken: {', '.join(broken)}.")
    if result.comparison:
        parts += _against_baseline(result.comparison, result.verdict)
    if result.more_trials:
        parts.append(f"It needs about {counted(result.more_trials, 'more trial')}.")
    if replayed := result.replayed:
        parts.append(
            f"Trial {replayed.trial} ({replayed.check or 'no failure'}): "
            f"reproduced {replayed.reproduced} of {replayed.of}."
        )
    return " ".join(parts)


def _against_baseline(compared: Comparison, verdict: Verdict) -> Iterator[str]:
    """Yields the sentences of a summary that tell how the run differs from its baseline."""
    if dropped := [axis for axis, each in compared.changes.items() if each.verdict == "fail"]:
        yield f"A regression in {', '.join(dropped)}."
    if compared.more_violations:
        rises = (
            f"{each.check} from {each.baseline:,} to {each.count:,}" for each in compared.more_violations
        )
        yield f"More violations than the baseline: {', '.join(rises)}."
    if compared.broke:
        doubt = "" if compared.verdict == "fail" else ", which could be chance"
        change = "scored lower" if compared.score else "broke"
        yield f"{counted(len(compared.broke), 'trial')} {change}{doubt}."
    elif verdict == "pass":
        yield "No regression is shown."


def remarks(result: RunResult) -> list[str]:
    """Returns a run's distinct errors, its doubts and its notes, one to a line."""
    errors = list(dict.fromkeys(f"Error: {each.error}" for each in result.trials if each.error))[:MAX_ERRORS]
    first_night = [NO_TREND] if result.soak and not result.soak.previous else []
    return [one_line(each, 500) for each in (*errors, *result.doubts, *result.notes, *first_night)]
