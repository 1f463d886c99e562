"""A run as JUnit XML. A failure is the agent's, and an error is opseval's."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from opseval.core.results import RunResult, TrialResult
from opseval.reports.headline import heading, remarks, summary
from opseval.reports.proofs import prove
from opseval.reports.text import inert
from opseval.runs.stored import Run

MAX_FINDINGS = 5
TAGS = {"fail": "failure", "error": "error", "inconclusive": "error"}
COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(run: Run) -> str:
    result = run.result
    suites: dict[str, list[Element]] = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for trial in result.trials:
        name = f"{trial.case}, seed {trial.seed}, faults {trial.fault_set}"
        seen[trial.scenario, name] += 1
        count = seen[trial.scenario, name]
        if count > 1:  # a CI server keeps one case of each name
            name += f", try {count}"
        suites[trial.scenario].append(_trial_case(run, trial, name))
    for case in _verdict_cases(result):
        suites["verdict"].append(case)
    root = Element(
        "testsuites",
        _totals(" · ".join(heading(result)), [each for some in suites.values() for each in some]),
    )
    del root.attrib["skipped"]  # which the schema gives only to each suite
    for name, cases in suites.items():
        timestamp = f"{result.started:%Y-%m-%dT%H:%M:%S}"
        ElementTree.SubElement(root, "testsuite", _totals(name, cases), timestamp=timestamp).extend(cases)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _trial_case(run: Run, trial: TrialResult, name: str) -> Element:
    case = _case(trial.scenario, name, trial.usage.wall_seconds)
    if trial.verdict != "pass":
        history = run.evidence(trial.id).history
        finding = trial.main_finding
        proved = (
            f"{each.check}: {prove(trial, each, history).as_text}" for each in trial.findings[:MAX_FINDINGS]
        )
        message = f"{finding.check}: {finding.message}" if finding else trial.error or trial.verdict
        if run.result.soak:
            counts = (each.count for each in run.result.failures if each.trial == trial.id)
            message += "".join(f" In {count:,} trials." for count in counts)
        text = "\n\n".join((*proved, trial.replay or ""))
        if trial.id in run.result.waived:
            _add_outcome(case, "skipped", f"Waived. {message}", text)
        else:
            _add_outcome(case, TAGS[trial.verdict], message, text)
    if trial.not_judged:
        lines = (f"Not judged: {each}" for each in trial.not_judged)
        ElementTree.SubElement(case, "system-out").text = inert("\n".join(lines))
    return case


def _verdict_cases(result: RunResult) -> Iterator[Element]:
    """Yields a test case for each rule, for the baseline, and for why the run is inconclusive."""
    judged = [
        (each.name, each.verdict, f"Wanted {each.expected}; found {each.actual}.") for each in result.rules
    ]
    if result.verb == "compare":  # it is also inconclusive for missing trials
        judged.append(("baseline", result.verdict, " ".join((summary(result), *remarks(result)))))
    elif result.comparison:
        judged.append(("baseline", result.comparison.verdict, summary(result)))
    if result.doubts:
        judged.append(("conclusive", "inconclusive", " ".join(result.doubts)))
    for name, verdict, message in judged:
        case = _case("verdict", name, 0)
        if verdict != "pass":
            _add_outcome(case, TAGS[verdict], message, message)
        yield case


def _case(suite: str, name: str, seconds: float) -> Element:
    return Element("testcase", classname=inert(suite), name=inert(name), time=f"{seconds:.3f}")


def _add_outcome(case: Element, tag: str, message: str, text: str) -> None:
    ElementTree.SubElement(case, tag, message=inert(message)).text = inert(text)


def _totals(name: str, cases: list[Element]) -> dict[str, str]:
    counts = {key: str(sum(each.find(tag) is not None for each in cases)) for key, tag in COUNTS.items()}
    seconds = sum(float(each.attrib["time"]) for each in cases)
    return {"name": inert(name), "tests": str(len(cases)), **counts, "time": f"{seconds:.3f}"}
