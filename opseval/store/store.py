"""Saves and reads runs and trials. Each record is compressed JSON, whose checksum also shows damage."""

import errno
import json
import secrets
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from opseval.core.errors import UsageError
from opseval.core.models import Frozen, first_problem
from opseval.core.results import RunResult, TrialResult, Verdict
from opseval.store.database import Database, StoreError
from opseval.store.records import RunPlan, TrialEvidence
from opseval.store.schema import runs, trials

LAST = "last"
MIN_PREFIX = 4
BATCH = 200
Column = sa.ColumnElement[Any]
Record = TypeVar("Record", bound=BaseModel)


class RunListing(Frozen):
    """One line in the list of stored runs."""

    run: str
    started: datetime
    verb: str
    name: str
    agent: str
    verdict: Verdict | None  # None while it is unfinished
    trial_count: int  # those that are stored


class TrialRow(NamedTuple):
    """A trial, ready to be saved."""

    id: str
    place: int
    verdict: str
    result: bytes
    evidence: bytes

    @classmethod
    def of(cls, place: int, result: TrialResult, evidence: TrialEvidence) -> "TrialRow":
        return cls(result.id, place, result.verdict, _pack(result), _pack(evidence))


class RunProgress(NamedTuple):
    """How far a run has come."""

    end: int  # the place after its last trial
    gaps: set[int]  # the places before that which are empty, or hold an error
    elapsed_seconds: float

    def is_due(self, place: int) -> bool:
        return place >= self.end or place in self.gaps


class Store:
    """The runs and trials in one database."""

    def __init__(self, where: str | None, *, to_write: bool = False) -> None:
        self.database = Database(where, to_write=to_write)

    def close(self) -> None:
        self.database.close()

    def begin(self, plan: RunPlan) -> str:
        """Stores a new run, and returns its id."""
        run_id = secrets.token_hex(6)
        started = datetime.now(UTC).isoformat(timespec="microseconds")
        named = plan.model_dump(include={"verb", "name", "agent"})
        with self.database.writing() as connection:
            connection.execute(runs.insert().values(id=run_id, started=started, plan=_pack(plan), **named))
        return run_id

    def save(self, run_id: str, rows: Sequence[TrialRow], elapsed_seconds: float = 0) -> None:
        """Stores trials.

        Each takes the place of an `error` trial. If another process has filled a place, that one stays.
        """
        at_these_places = (trials.c.run_id == run_id) & trials.c.place.in_([each.place for each in rows])
        shared = {"run_id": run_id, "elapsed_seconds": elapsed_seconds}
        with self.database.writing() as connection:
            if not connection.scalar(sa.select(runs.c.id).where(runs.c.id == run_id).with_for_update()):
                raise UsageError(
                    f"run {run_id} was pruned from {self.database.name} while it ran; start it again"
                )
            earlier = {
                row.place: row.verdict
                for row in connection.execute(sa.select(*trials.c["place", "verdict"]).where(at_these_places))
            }
            if "error" in earlier.values():
                connection.execute(trials.delete().where(at_these_places, trials.c.verdict == "error"))
            new = [row._asdict() | shared for row in rows if earlier.get(row.place) in (None, "error")]
            if new:
                connection.execute(trials.insert(), new)

    def conclude(self, run_id: str, result: RunResult | None) -> None:
        """Keeps the verdict as it was given. None marks a run as under way again."""
        verdict = result.verdict if result else None
        summary = _pack(result.model_copy(update={"trials": ()})) if result else None
        with self.database.writing() as connection:
            update = runs.update().where(runs.c.id == run_id)
            connection.execute(update.values(verdict=verdict, result=summary))

    def delete(self, run_id: str) -> None:
        with self.database.writing() as connection:
            connection.execute(trials.delete().where(trials.c.run_id == run_id))
            connection.execute(runs.delete().where(runs.c.id == run_id))

    def listed(self, limit: int | None = None, run_id: str | None = None) -> list[RunListing]:
        """Returns the stored runs, the newest first."""
        count = sa.select(sa.func.count()).where(trials.c.run_id == runs.c.id).scalar_subquery()
        columns = (runs.c.id.label("run"), *runs.c["started", "verb", "name", "agent", "verdict"])
        query = sa.select(*columns, count.label("trial_count")).order_by(runs.c.started.desc()).limit(limit)
        with self.database.reading() as connection:
            rows = connection.execute(query.where(runs.c.id == run_id) if run_id else query).mappings()
            try:
                return [RunListing.model_validate(dict(row)) for row in rows]
            except ValidationError as error:
                raise self.database.damaged(first_problem(error)) from None

    def find(self, name: str) -> tuple[str, str | None]:
        """Returns the id of a run, and of a trial if one is named: by an id, the start of one, or `last`."""
        wanted = name.strip().lower()
        if wanted == LAST and (newest := self.listed(1)):
            return newest[0].run, None
        found: list[Any] = []
        if len(wanted) >= MIN_PREFIX and wanted.isascii() and wanted.isalnum():
            with self.database.reading() as connection:
                for query, ids in (
                    (sa.select(runs.c.id, sa.null()), runs.c.id),
                    (sa.select(trials.c.run_id, trials.c.id), trials.c.id),
                ):
                    found += connection.execute(query.where(ids.startswith(wanted)).limit(2))
        if len(found) != 1:
            problem = "several runs or trials start with" if found else "no run or trial is named"
            raise UsageError(f"in {self.database.name}, {problem} {name!r}; 'opseval show' lists the runs")
        return found[0][0], found[0][1]

    def plan(self, run_id: str) -> RunPlan:
        return self._unpack(RunPlan, self._value(runs.c.plan, runs.c.id == run_id))

    def conclusion(self, run_id: str) -> RunResult | None:
        """Returns a run's result without its trials, or None while it is unfinished."""
        packed = self._value(runs.c.result, runs.c.id == run_id)
        return self._unpack(RunResult, packed) if packed else None

    def results(self, run_id: str, places: range | None = None) -> dict[int, TrialResult]:
        """Returns the results of a run's trials by their places, in order."""
        among = [trials.c.place.between(places.start, places.stop - 1)] if places is not None else []
        with self._rows(run_id, trials.c.result, where=among) as rows:
            return {row.place: self._unpack(TrialResult, row.result) for row in rows}

    def results_from(self, run_id: str, place: int, most: int) -> dict[int, TrialResult]:
        """Returns the results of some trials from a place on, by their places, in order."""
        with self._rows(run_id, trials.c.result, where=[trials.c.place >= place], most=most) as rows:
            return {row.place: self._unpack(TrialResult, row.result) for row in rows}

    def has_trial(self, run_id: str, trial_id: str) -> bool:
        return bool(self._value(trials.c.run_id, trials.c.id == trial_id) == run_id)

    def timed(self, run_id: str) -> Iterator[tuple[TrialResult, float]]:
        """Yields each trial's result in order, with the run's elapsed seconds. It reads in batches."""
        for row in self._paged(run_id, trials.c.result, trials.c.elapsed_seconds):
            yield self._unpack(TrialResult, row.result), row.elapsed_seconds

    def errors(self, run_id: str, most: int) -> list[TrialResult]:
        with self._rows(run_id, trials.c.result, where=[trials.c.verdict == "error"], most=most) as rows:
            return [self._unpack(TrialResult, row.result) for row in rows]

    def progress(self, run_id: str) -> RunProgress:
        end = 0
        gaps: set[int] = set()
        elapsed_seconds = 0.0
        for row in self._paged(run_id, trials.c.verdict, trials.c.elapsed_seconds):
            gaps.update(range(end, row.place))
            if row.verdict == "error":
                gaps.add(row.place)
            end = row.place + 1
            elapsed_seconds = max(elapsed_seconds, row.elapsed_seconds)
        return RunProgress(end, gaps, elapsed_seconds)

    def result(self, trial_id: str) -> TrialResult:
        return self._unpack(TrialResult, self._value(trials.c.result, trials.c.id == trial_id))

    def evidence(self, trial_id: str) -> TrialEvidence:
        return self._unpack(TrialEvidence, self._value(trials.c.evidence, trials.c.id == trial_id))

    def export(self, run_id: str, path: Path) -> None:
        """Writes a store of one run to one file, which appears whole or not at all."""
        path = path.resolve()
        if path.exists() and not path.is_file():  # a device or a pipe would be replaced
            raise OSError(errno.EINVAL, "it is not a regular file")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".opseval-") as folder:
            draft = Path(folder, path.name)
            with self.database.reading() as source:
                run = source.execute(runs.select().where(runs.c.id == run_id)).mappings().one()
            with closing(Database(str(draft), to_write=True)) as copy:
                others = (each for each in trials.c if each is not trials.c.place)
                with copy.writing() as target, self._rows(run_id, *others) as rows:
                    target.execute(runs.insert(), dict(run))
                    for row in rows:
                        target.execute(trials.insert(), row._asdict())
                copy.mark_as_export()
            draft.replace(path)

    @contextmanager
    def _rows(
        self, run_id: str, *columns: Column, where: Sequence[Column] = (), most: int | None = None
    ) -> Iterator[Iterable[Any]]:
        query = sa.select(trials.c.place, *columns).where(trials.c.run_id == run_id, *where)
        query = query.order_by(trials.c.place).limit(most)
        with (
            self.database.reading() as connection,
            connection.execute(query.execution_options(yield_per=BATCH)) as rows,
        ):
            yield rows

    def _paged(self, run_id: str, *columns: Column) -> Iterator[Any]:
        """Yields a run's rows in order.

        It holds no connection between batches, so its reader may use the store.
        """
        last = -1
        while True:
            with self._rows(run_id, *columns, where=[trials.c.place > last], most=BATCH) as rows:
                batch = list(rows)
            if not batch:
                return
            yield from batch
            last = batch[-1].place

    def _value(self, column: sa.ColumnElement[Any], which: sa.ColumnElement[bool]) -> Any:
        with self.database.reading() as connection:
            return connection.scalar(sa.select(column).where(which))

    def _unpack(self, kind: type[Record], packed: bytes) -> Record:
        try:
            # json, since an agent's answer may nest as deep as pydantic's parser goes, and here is deeper.
            return kind.model_validate(json.loads(zlib.decompress(packed)))
        except ValidationError as error:
            raise StoreError(
                f"{self.database.name} has a record that this opseval can't read ({first_problem(error)}); "
                "if a newer one wrote it, upgrade opseval"
            ) from None
        except (zlib.error, ValueError, TypeError):
            raise self.database.damaged("a record is unreadable") from None


def _pack(record: BaseModel) -> bytes:
    return compressed(record_json(record))


def record_json(record: BaseModel) -> bytes:
    """Returns what `model_dump_json` does, without a copy as text, which may be four times as large."""
    return record.__pydantic_serializer__.to_json(record)


def compressed(content: bytes) -> bytes:
    return zlib.compress(content, 3)
