"""Opens a store's database, and brings its schema up to date. What is damaged or newer is left as it is."""

import os
import re
import shutil
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from opseval.core.errors import UsageError
from opseval.core.leftovers import temporary_folder
from opseval.store import schema

DEFAULT_PATH = Path(".opseval/runs.db")
EXPORT_MARK = b"opsv"  # SQLite's application id, in an exported file
MARK_OFFSET = 68
LOCK_SECONDS = 60
CONNECT_SECONDS = 10
MIGRATION_LOCK = int.from_bytes(EXPORT_MARK)
# A mistyped URL, or libpq's other syntax, must not become the name of a file with the password in it.
NO_PATH = re.compile(r"://|^\s*postgres[\w+]*:|password\s*=", re.IGNORECASE)


class StoreError(UsageError):
    """The store can't be read or written."""


def is_export(path: Path) -> bool:
    return _header(path)[MARK_OFFSET:] == EXPORT_MARK


def is_live_store(path: Path) -> bool:
    return _header(path).startswith(b"SQLite format 3") and not is_export(path)


def _header(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(MARK_OFFSET + len(EXPORT_MARK))
    return b""


class Database:
    """A store's database, at a URL or the path of a SQLite file. An exported file is read from a copy."""

    def __init__(self, where: str | None, *, to_write: bool) -> None:
        url = _parse(where) if where else sa.URL.create("sqlite", database=str(DEFAULT_PATH))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.path: Path | None = None
        if self.is_sqlite and url.database and url.database != ":memory:":
            self.path = Path(url.database)
        self.name = str(self.path or _without_password(url))
        self.is_default = self.path == DEFAULT_PATH
        self.was_named = bool(where)  # even the default, where opseval.toml or a variable may name another
        self._is_read_only = False
        self.is_export = self.path is not None and is_export(self.path)
        if self.is_export and to_write:
            raise StoreError(
                f"{self.name} is an exported run, which is never written to; give another --store"
            )
        with self._as_store_errors():
            self._engine = self._sqlite_engine(to_write) if self.is_sqlite else _postgresql(url)
        weakref.finalize(self, self._engine.dispose)  # which folds SQLite's log into its one file
        try:
            self._prepare(to_write)
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._as_store_errors(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        if self._is_read_only:
            raise StoreError(f"{self.name} or its folder is read-only; copy it to where it can be written")
        with self._as_store_errors(), self._engine.begin() as connection:
            if self.is_sqlite:  # A transaction that began as a reader could not wait for another writer.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def damaged(self, detail: str) -> StoreError:
        """Returns the error for a damaged store."""
        advice = "export it again" if self.is_export else "move it aside, or give another --store"
        return StoreError(f"{self.name} is damaged, or is no opseval store ({detail}); {advice}")

    def compact(self) -> None:
        """Gives a file's free pages back. A server does that by itself."""
        if self.is_sqlite:
            with self.reading() as connection:
                connection.exec_driver_sql("VACUUM")

    def mark_as_export(self) -> None:
        with self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(EXPORT_MARK)}")
            connection.exec_driver_sql("PRAGMA journal_mode = DELETE")  # so that it is one file

    def _sqlite_engine(self, to_write: bool) -> sa.Engine:
        """Returns the engine. SQLite can't make its side files beside a store that is read-only."""
        path = self._sqlite_file(to_write)
        if (
            to_write
            or path is None
            or all(os.access(each, os.W_OK) for each in (path, path.resolve().parent))
        ):
            return _sqlite(path)
        self._is_read_only = True
        if path.with_name(f"{path.name}-wal").exists():  # which has its latest trials
            return _sqlite(self._copied(path, "", "-wal"))
        return _sqlite(path, is_immutable=True)

    def _copied(self, path: Path, *suffixes: str) -> Path:
        """Returns the path of a copy of a store's files."""
        self._copy = temporary_folder()
        for suffix in suffixes:
            shutil.copyfile(f"{path}{suffix}", Path(self._copy.name, f"copy{suffix}"))
        return Path(self._copy.name, "copy")

    def _sqlite_file(self, to_write: bool) -> Path | None:
        """Returns the file to open, with its folder made ready. None stands for a store in memory."""
        path = self.path
        if path and path.exists() and not path.is_file():
            raise StoreError(f"{path} is not a file; name one, such as {DEFAULT_PATH}")
        if path and self.is_export:
            path = self._copied(path, "")
        elif path and to_write:
            path.parent.mkdir(parents=True, exist_ok=True)
            if self.is_default and not path.exists():
                path.with_name(".gitignore").write_text("*\n")
        elif path and not path.exists():
            if not self.is_default:
                raise StoreError(f"{path}: no such file; check the path")
            path = self.path = None  # no run yet, which an empty store in memory says as well
        return path

    def _prepare(self, to_write: bool) -> None:
        """Checks the database, and migrates it if its schema is old or missing."""
        with self.reading() as connection:
            revision = self._revision(connection)
            if self.is_sqlite and (to_write or self.is_export or revision != schema.REVISION):
                finding = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
                if finding != "ok":
                    raise self.damaged(finding.splitlines()[-1])
            is_in_memory = self.is_sqlite and self.path is None
            if revision is None and not (to_write or is_in_memory):
                raise StoreError(f"{self.name} holds no opseval runs; check the path or URL")
        if revision != schema.REVISION:
            self._migrate()
        if self.is_sqlite and to_write:
            # Readers then block no writer. Another process that is making the same change has the lock.
            with self.reading() as connection, suppress(sa.exc.OperationalError):
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def _revision(self, connection: sa.Connection) -> str | None:
        """Returns the schema's revision, or None if there is no schema. Raises a StoreError if unusable."""
        tables = set(sa.inspect(connection).get_table_names())
        if tables.isdisjoint((schema.VERSION_TABLE, *schema.metadata.tables)):
            if tables and self.is_sqlite:  # A server's database may be shared, but a file is one program's.
                raise StoreError(f"{self.name} is another program's database; check the path")
            return None
        query = sa.select(sa.column("version_num", sa.String)).select_from(sa.table(schema.VERSION_TABLE))
        revision = str(connection.scalar(query) or "") if schema.VERSION_TABLE in tables else ""
        if revision.isdecimal() and revision > schema.REVISION:
            raise StoreError(
                f"{self.name} is from a newer opseval (its format is {revision}, and this one reads up to "
                f"{schema.REVISION}); upgrade opseval"
            )
        if not revision.isdecimal() or (
            revision == schema.REVISION and not tables.issuperset(schema.metadata.tables)
        ):
            raise self.damaged("a table or its version is missing")
        return revision

    def _migrate(self) -> None:
        from alembic import command  # it takes a third of a second, and is seldom needed
        from alembic.config import Config
        from alembic.util import CommandError

        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "opseval.store:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise self.damaged("its version is unknown") from None

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        """Turns the block's errors from the driver or the disk into StoreErrors."""
        try:
            yield
        except (sa.exc.DBAPIError, OSError) as error:
            cause = getattr(error, "orig", error)
            detail = getattr(cause, "strerror", None) or str(cause).partition("\n")[0]
            if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise self.damaged(detail) from None
            raise StoreError(f"can't use the store {self.name}: {detail}") from error


def _parse(where: str) -> sa.URL:
    if not NO_PATH.search(where):
        return sa.URL.create("sqlite", database=str(Path(where).expanduser()))
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(where.strip())
        kind = url.get_backend_name()
        # After a second @, part of the password would be taken for the host, and be shown.
        if kind == "sqlite" or (kind in ("postgresql", "postgres") and where.count("@") <= 1):
            return url
    raise StoreError(
        "can't read --store; give a file's path, or a URL like postgresql://user:password@host/database, "
        "with any other @ written as %40"
    )


def _without_password(url: sa.URL) -> str:
    parts = url._replace(password=None).difference_update_query(["password", "sslpassword"])
    return parts.render_as_string()


def _sqlite(path: Path | None, *, is_immutable: bool = False) -> sa.Engine:
    target = path.resolve().as_uri() if path else "file::memory:"
    if is_immutable:
        target += "?immutable=1"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(target, timeout=LOCK_SECONDS, check_same_thread=False, uri=True)
        try:
            connection.execute("PRAGMA synchronous = NORMAL")  # a power cut may lose trials, but no more
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    return sa.create_engine(
        "sqlite://",
        creator=connect,
        poolclass=sa.QueuePool,
        pool_size=1,
        max_overflow=0,
        pool_timeout=10 * LOCK_SECONDS,
    )


def _postgresql(url: sa.URL) -> sa.Engine:
    query = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8", **url.query}
    try:
        return sa.create_engine(url.set(drivername="postgresql+psycopg", query=query), pool_pre_ping=True)
    except ImportError:
        raise StoreError("a PostgreSQL store needs its driver; run: pip install 'psycopg[binary]'") from None
