"""Reads what a scenario file brings with it: its charts and its checks."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from opseval.core import files
from opseval.core.errors import UsageError
from opseval.core.models import Frozen, digest
from opseval.health.formats.fhir import paths
from opseval.health.formats.fhir.resources import Json
from opseval.health.scoring.keys import OwnCheck
from opseval.health.scoring.own_checks import VARIABLES, function_named
from opseval.health.workflows import charts
from opseval.health.world.options import Approval
from opseval.scoring.checks import listed_checks
from opseval.scoring.judges import Judge
from opseval.workflows.scenario import ScenarioSource

# One path is not split at its commas, which a file's name may have.
ChartPaths = Annotated[
    tuple[str, ...], BeforeValidator(lambda each: [each] if isinstance(each, str) else each)
]
OTHER_WORDS = {"yes": "granted", "true": "granted", "no": "refused", "false": "refused"}
ApprovalWord = Annotated[
    Approval, BeforeValidator(lambda each: OTHER_WORDS.get(str(each).lower(), str(each).lower()))
]
CHECK_NAME = re.compile(r"\w[\w.-]{0,59}")


class HealthSource(ScenarioSource):
    """What a stored run keeps of a health scenario."""

    charts: dict[str, list[Json]] = Field(default_factory=dict)  # each file's resources, by their digest
    states_writes: bool = True  # if not, the `writes` in its content are only what its words mention


@dataclass(frozen=True)
class Additions:
    """What a user's scenario adds to its workflow."""

    checks: dict[str, OwnCheck] = field(default_factory=dict)
    checks_by_case: dict[str, dict[str, OwnCheck]] = field(default_factory=dict)  # those of one case alone
    check_folders: tuple[str, ...] = ()
    check_code: tuple[str, ...] = ()  # a digest of each Python check's module
    charts: dict[str, list[Json]] = field(default_factory=dict)  # each file's resources, by their digest
    charts_by_case: dict[str, tuple[str, ...]] = field(default_factory=dict)
    states_writes: bool = True
    approvals_by_case: dict[str, Approval] = field(default_factory=dict)

    @property
    def every_check(self) -> list[tuple[str, OwnCheck]]:
        """The checks of all cases, each after its name. Two cases may each have a check of one name."""
        return [pair for some in (self.checks, *self.checks_by_case.values()) for pair in some.items()]

    def checks_of(self, case: str) -> dict[str, OwnCheck]:
        """Returns the checks of a case that rules decide."""
        return {name: each for name, each in self._all_of(case).items() if not each.judge}

    def judges_of(self, case: str) -> list[Judge]:
        checks = self._all_of(case).items()
        return [Judge(name, each.judge, each.model) for name, each in checks if each.judge and each.model]

    def _all_of(self, case: str) -> dict[str, OwnCheck]:
        return self.checks | self.checks_by_case.get(case, {})


class _ChartKey(Frozen):
    """The `chart` key of a file or of a case."""

    chart: ChartPaths = ()


class _ApprovalKey(Frozen):
    """The `approval` key of a case."""

    approval: ApprovalWord


class _ChecksKey(Frozen):
    """The `checks` key of a case."""

    checks: dict[str, OwnCheck] = Field({})


def read_additions(
    document: files.Document,
    checks: dict[str, OwnCheck],
    cases: Mapping[str, Mapping[str, Any]],
    stored: HealthSource | None,
) -> Additions:
    """Returns a scenario's charts and checks. In a stored run, a chart's path is its digest."""
    chart_files = _ChartFiles(document)
    by_case = {}
    for case, keys in cases.items():
        places: list[tuple[files.Place, Mapping[str, Any]]] = [((), document.data), (("cases", case), keys)]
        digests: list[str] = []
        for at, holder in places:
            for path in document.parse(_ChartKey, {"chart": holder.get("chart", ())}, at).chart:
                digests += [path] if stored else chart_files.add(path, (*at, "chart"))
        by_case[case] = tuple(digests)
    checks_by_case = read_checks_of_cases(document, cases)
    placed: dict[files.Place, OwnCheck] = {("checks", name): each for name, each in checks.items()}
    for case, some in checks_by_case.items():
        placed |= {("cases", case, "checks", name): each for name, each in some.items()}
    _lint(placed, document)
    in_python = {(*at, "python"): each.python for at, each in placed.items() if each.python}
    beside = (document.folder_of(at) for at in in_python)
    folders = stored.check_folders if stored else tuple(dict.fromkeys(map(str, beside)))
    return Additions(
        checks=checks,
        checks_by_case=checks_by_case,
        check_folders=folders,
        check_code=tuple(_import(each, folders, document, at) for at, each in in_python.items()),
        charts=stored.charts if stored else chart_files.charts,
        charts_by_case=by_case,
        approvals_by_case={
            case: document.parse(_ApprovalKey, {"approval": approval}, ("cases", case)).approval
            for case, keys in cases.items()
            if (approval := keys.get("approval", document.data.get("approval"))) is not None
        },
    )


def read_checks_of_cases(
    document: files.Document, cases: Mapping[str, Mapping[str, Any]]
) -> dict[str, dict[str, OwnCheck]]:
    """Returns the checks that single cases have, by case."""
    return {
        case: document.parse(_ChecksKey, {"checks": keys["checks"]}, ("cases", case)).checks
        for case, keys in cases.items()
        if keys.get("checks")
    }


class _ChartFiles:
    """The chart files of one scenario, each read once."""

    def __init__(self, document: files.Document) -> None:
        self.charts: dict[str, list[Json]] = {}
        self._document = document
        self._digests: dict[Path, str] = {}
        self._bytes = 0

    def add(self, written: str, at: files.Place) -> Iterator[str]:
        """Reads the file or the folder at a path as it was written, and returns each file's digest."""
        path = self._document.folder_of(at) / written
        try:
            every = charts.files_at(path)
            found = [each for each in every if each not in self._digests]
            self._bytes += sum(each.stat().st_size for each in found)
        except OSError as error:
            raise self._document.error(at, f"{path}: {error.strerror}; a path starts at this file") from None
        except (ValueError, UsageError) as error:
            raise self._document.error(at, str(error)) from None
        if self._bytes > charts.MAX_BYTES:
            limit = charts.MAX_BYTES // 2**20
            raise self._document.error(at, f"the charts are larger than the limit of {limit} MB in all")
        for each in found:
            resources = charts.read_chart(each)
            self._digests[each] = digest(resources)
            self.charts[self._digests[each]] = resources
        return (self._digests[each] for each in every)


def _lint(checks: Mapping[files.Place, OwnCheck], document: files.Document) -> None:
    """Raises a UsageError for a mistake in a check. Each comes with its place, which ends in its name."""
    axes: dict[str, str] = {}
    for at, check in checks.items():
        name = str(at[-1])
        if not CHECK_NAME.fullmatch(name):
            raise document.error(at, "name a check with up to 60 letters, digits and hyphens")
        if name.lower() in listed_checks():
            raise document.error(at, "a built-in check has this name; choose another")
        if axes.setdefault(name, check.axis) != check.axis:
            raise document.error(at, f"a check on the axis {axes[name]} has this name; choose another")
        try:
            if check.fhirpath:
                paths.lint(check.fhirpath, VARIABLES)
        except ValueError as error:
            raise document.error((*at, "fhirpath"), str(error)) from None


def _import(name: str, folders: tuple[str, ...], document: files.Document, at: files.Place) -> str:
    """Imports a check from beside the scenario's file or the current folder. Returns its module's digest."""
    if not re.fullmatch(r"\w[\w.]*:[\w.]+", name):
        raise document.error(at, "write it as module:function")
    resolved = [str(Path(each).resolve()) for each in (*folders, ".")]
    sys.path += [each for each in resolved if each not in sys.path]
    try:
        function = function_named(name)
    except (Exception, SystemExit) as error:
        raise document.error(at, f"can't import {name}: {type(error).__name__}: {error}") from None
    module = sys.modules[name.partition(":")[0]]
    beside = document.folder_of(at) / f"{module.__name__}.py" if document.paths else None
    if (
        beside
        and beside.exists()
        and Path(getattr(module, "__file__", None) or "").resolve() != beside.resolve()
    ):
        raise document.error(at, f"another module is also named {module.__name__}; rename {beside}")
    with suppress(OSError, TypeError):
        return digest(inspect.getsource(inspect.getmodule(function) or function))
    return name
