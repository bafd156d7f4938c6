"""A workspace's SQLite connection: one writer at a time, and durable commits."""

import json
import sqlite3
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any

from casescope.errors import WorkspaceError
from casescope.leftovers import delete_at_exit
from casescope.progress import Progress
from casescope.workspace import failures, schema
from casescope.workspace.failures import NotWritableError
from casescope.workspace.rows import DbRow, to_json

# How long a commit waits for a reader, such as `casescope export`, and a reader for a commit.
_PATIENCE_MS = 5_000
# A commit waits for the disk, and a running model answers many times a second.
_SECONDS_BETWEEN_LAZY_COMMITS = 1.0
_CACHE_KIB = 32_000
_PAGES_COPIED_AT_ONCE = 2_000
_DIGITS = b"%.17g"
_IDENTITY = "SELECT value FROM settings WHERE name = 'identity'"
AMONG = "IN (SELECT value FROM json_each(?))"
"""Takes a list as JSON."""


def sqlite_uri(path: PurePath) -> str:
    r"""SQLite takes no host in a URI, so \\server\share must be part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


class Database:
    """Threads take turns, a `reading` or `writing` block at a time, so keep those short.

    A writer keeps a transaction open between its commits. That holds SQLite's RESERVED lock, which admits
    readers, shuts out other writers, and is released by the operating system if the process dies.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self.read_only = path, read_only
        self.is_lost = False
        """The file is no longer the one that was opened."""
        self.is_copy = False
        self._lock = threading.RLock()
        self._is_closed = False
        self._long_job: tuple[int, str] | None = None
        self._lazy_commit_due = 0.0
        self._seen_version: int | None = None
        self._seen_file: tuple[int, int, int] | None = None
        self._identity: str | None = None
        self._types: dict[str, dict[str, str]] = {}
        with self.explained():
            failures.refuse_unusable(path, to_write=not read_only)
            # Even a reader asks for write access: it may have to roll back what a killed writer left.
            self._connection = _connect(f"{sqlite_uri(path.resolve())}?mode=rw")

    def claim(self, *, may_be_empty: bool = False) -> int:
        """Unless `read_only`, become the file's one writer. Returns its format, or 0 if it is empty."""
        with self.explained():
            self.execute("PRAGMA trusted_schema = OFF")
            self.execute("PRAGMA secure_delete = ON")
            self.execute("PRAGMA synchronous = EXTRA")
            self.execute("PRAGMA fullfsync = ON")  # Or macOS leaves a commit in the drive's cache.
            self.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            if self.read_only:
                self.execute("PRAGMA query_only = ON")
            else:
                self._reserve()
                self._seen_file = self._look_at_file()
            if may_be_empty and not self.value("SELECT count(*) FROM sqlite_master"):
                return 0
            if self.value("PRAGMA application_id") != schema.APPLICATION_ID:
                raise WorkspaceError(f"{self.path} is not a CaseScope workspace. Choose another file.")
            version: int = self.value("PRAGMA user_version")
            if version > schema.VERSION:
                raise WorkspaceError(
                    f"{self.path} was written by a newer CaseScope (format {version}; this one reads up to "
                    f"{schema.VERSION}). Update CaseScope to open it. The file was not changed."
                )
            return version

    @contextmanager
    def changing_a_copy(self) -> Iterator[None]:
        """From now on, read a copy in a temporary file with no name. Only this block may change it."""
        with self.explained():
            copy = _connect("")
            self._connection.backup(copy)
            self._connection.close()
        self._connection, self.read_only, self.is_copy = copy, False, True
        try:
            yield
        finally:
            self.read_only = True

    def close(self) -> None:
        with self._lock:
            if not self._is_closed:
                with suppress(WorkspaceError):  # Only the model's answers can be waiting.
                    self.commit()
                self._is_closed = True
                self._connection.close()

    def execute(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, parameters)

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(query, *parameters).fetchall()
        return rows[0][0] if rows else None

    def put(self, table: str, rows: Iterable[DbRow]) -> None:
        """Insert whole rows with their checksums, replacing those with the same key."""
        # Text is bound as bytes, because sqlite3 refuses the lone surrogates that file names can hold.
        slots = ("CAST(? AS TEXT)" if kind == "TEXT" else "?" for kind in self._columns(table).values())
        sealed = ((*cells, _checksum(cells)) for cells in map(_encoded, rows))
        self._connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join(slots)}, ?)", sealed)

    def execute_many(self, statement: str, rows: Iterable[DbRow]) -> None:
        """Text is bound as bytes: cast it."""
        self._connection.executemany(statement, map(_encoded, rows))

    def get(self, table: str, clause: str = "", *parameters: object, only: str = "") -> list[DbRow]:
        """Whole rows, as they were put, or `only` some columns."""
        with self.reading():
            return list(self.scan(table, clause, *parameters, only=only))

    def scan(self, table: str, clause: str = "", *parameters: object, only: str = "") -> Iterator[DbRow]:
        """Inside a block. SQLite checks its own structure, but not the bytes of a value."""
        columns = self._columns(table)
        # The bytes that `_checksum` was given. SQLite joins them several times as fast as Python.
        cells = (
            f"iif({name} ISNULL, '', digits({name}))" if kind == "REAL" else f"ifnull({name}, '')"
            for name, kind in columns.items()
        )
        sealed = " || x'00' || ".join(cells)
        query = f"SELECT {only or ', '.join(columns)}, CAST({sealed} AS BLOB), checksum FROM {table} {clause}"
        for row in self.execute(query, *parameters):
            if zlib.crc32(row[-2]) != row[-1]:
                raise self.damaged()
            yield row[:-2]

    def of_cases(self, table: str, indices: Iterable[int], then: str = "", *, only: str = "") -> list[DbRow]:
        """The rows of these cases, in order of index and `then` of that column."""
        clause = f"WHERE case_index {AMONG} ORDER BY case_index{then and ', '}{then}"
        return self.get(table, clause, to_json(list(indices)), only=only)

    def setting(self, name: str) -> Any:
        return next((json.loads(value) for _, value in self.get("settings", "WHERE name = ?", name)), None)

    def put_settings(self, **settings: object) -> None:
        self.put("settings", ((name, to_json(value)) for name, value in settings.items()))

    def _columns(self, table: str) -> dict[str, str]:
        """The type of each but the checksum."""
        if table not in self._types:
            *described, _ = self.execute(f"PRAGMA table_info({table})").fetchall() or [None]
            self._types[table] = {name: kind for _, name, kind, *_ in described}
        return self._types[table]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every query in the block sees the same state of the file."""
        with self._turn():
            self._refuse_changed_file(to_write=False)
            self.execute("SAVEPOINT reading")
            try:
                yield
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise self.damaged() from error
            finally:
                with suppress(sqlite3.Error):
                    self.execute("RELEASE reading")

    @contextmanager
    def writing(self, *, lazily: bool = False) -> Iterator[None]:
        """When the block ends, all of its changes are on the disk; if it raises, none is.

        Changes made `lazily` wait for up to a second and then for the next one. A failure drops them.
        """
        with self._turn():
            self._refuse_to_write()
            if self._long_job:
                yield
                return
            self._refuse_changed_file(to_write=True)
            self._reserve()
            seen_file, self._seen_file = self._seen_file, None
            is_waiting = False
            try:
                yield
                is_waiting = lazily and time.monotonic() < self._lazy_commit_due
                if not is_waiting:
                    self._commit(seen_file)
            finally:
                self._begin_again(seen_file, keep=is_waiting)

    @contextmanager
    def writing_at_length(self, purpose: str) -> Iterator[None]:
        """One transaction around many `writing` blocks. Between them, other threads may only read."""
        if self._long_job and self._long_job[0] == threading.get_ident():
            yield
            return
        with self._turn():
            self._refuse_to_write()
            self.commit()
            self._refuse_changed_file(to_write=True)
            self._reserve()
            self._long_job = threading.get_ident(), purpose
            seen_file, self._seen_file = self._seen_file, None
        try:
            yield
            with self._turn():
                self._commit(seen_file)
        finally:
            with self._lock:
                self._long_job = None
                self._begin_again(seen_file, keep=False)

    def commit(self) -> None:
        """Whatever was written lazily."""
        if not self.read_only and self._lazy_commit_due:
            with self.writing():
                pass

    def copy_to(self, target: "Database", progress: Progress) -> None:
        """`target` is claimed. It is replaced in one transaction."""

        def report(_status: int, left: int, total: int) -> None:
            if left:  # With the last page the copy is committed, and it is too late to cancel.
                progress(total - left, total)

        progress(0, 1)
        with self._turn():
            with suppress(WorkspaceError):
                self.commit()
            self._refuse_changed_file(to_write=False)
            self._long_job = threading.get_ident(), "saved under another name"
            self._connection.rollback()
        try:
            with target.explained():
                # SQLite copies between idle connections only. This keeps the target's lock meanwhile.
                target.execute("PRAGMA locking_mode = EXCLUSIVE")
                target._connection.rollback()
                self._connection.backup(target._connection, pages=_PAGES_COPIED_AT_ONCE, progress=report)
                target.execute("PRAGMA locking_mode = NORMAL")
                target._seen_version = None
                target.claim()
        finally:
            with self._lock:
                self._long_job = None
                if not self.read_only:
                    self._begin_again(self._seen_file, keep=False)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock, self.explained():
            if self._is_closed:
                raise WorkspaceError(f"{self.path} has been closed.")
            yield

    def _refuse_to_write(self) -> None:
        if self.read_only:
            raise NotWritableError(f"{self.path} is open read-only. Save it under another name to change it.")
        if self._long_job and self._long_job[0] != threading.get_ident():
            raise WorkspaceError(f"The workspace is being {self._long_job[1]}. Try again when that is done.")

    def _commit(self, seen_file: tuple[int, int, int] | None) -> None:
        self.execute("COMMIT")
        self._lazy_commit_due = time.monotonic() + _SECONDS_BETWEEN_LAZY_COMMITS
        if seen_file and self._look_at_file()[0] != seen_file[0]:
            raise failures.moved(self.path)

    def _begin_again(self, seen_file: tuple[int, int, int] | None, *, keep: bool) -> None:
        # A failure here must hide neither a commit nor its error. The next write tries again.
        with suppress(sqlite3.Error, WorkspaceError):
            if not keep:
                self._connection.rollback()
                self._reserve()
        self._seen_file = seen_file and (seen_file[0], *self._look_at_file()[1:])

    def _look_at_file(self) -> tuple[int, int, int]:
        try:
            status = self.path.stat()
        except OSError:
            return -1, 0, 0
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _refuse_changed_file(self, *, to_write: bool) -> None:
        """A program that copies over the file heeds no lock, and SQLite would not notice."""
        if self._seen_file is None:
            return
        inode, size, _ = now = self._look_at_file()
        if inode != self._seen_file[0] and not self.is_lost:
            if to_write:
                raise failures.moved(self.path)
        elif self.is_lost or size != self._seen_file[1] or (now != self._seen_file and not self._is_intact()):
            self.is_lost = True
            raise WorkspaceError(
                f"Another program changed, overwrote or truncated {self.path} while it was open, so "
                "nothing more can be saved in it. Restore it from a backup if necessary, then open it again."
            )
        else:
            self._seen_file = now

    def _is_intact(self) -> bool:
        """A backup program or a file server may change only the file's time."""
        try:
            self._connection.rollback()
            self.execute("PRAGMA shrink_memory")
            self._reserve()
            return bool(self._identity == self.value(_IDENTITY))
        except (sqlite3.Error, WorkspaceError):
            return False

    def check_whole(self) -> None:
        counts = """SELECT (SELECT total(report_count) FROM cases), (SELECT count(*) FROM contents), count(*)
            FROM reports"""
        with self.reading():
            if self.value("PRAGMA quick_check(1)") != "ok" or len(set(self.execute(counts).fetchone())) > 1:
                raise self.damaged()
            for table in schema.SEALED_TABLES:
                deque(self.scan(table), maxlen=0)

    def delete_at_exit(self, wanted: bool) -> None:
        for path in (self.path.with_name(f"{self.path.name}-journal"), self.path):
            delete_at_exit(path, wanted)

    def is_at_its_path(self) -> bool:
        return self._seen_file is not None and self._look_at_file()[0] == self._seen_file[0]

    def remember_identity(self) -> None:
        with self.reading():
            self._identity = self.value(_IDENTITY)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise  # Our mistake, such as using a closed workspace. Nothing is wrong with the file.
        except sqlite3.Error as error:
            raise failures.explain(error, self.path) from error
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes.
            raise self.damaged() from error
        except OSError as error:
            raise WorkspaceError(f"Cannot open {self.path}: {error.strerror}.") from error

    def damaged(self) -> WorkspaceError:
        return failures.damaged(self.path)

    def _reserve(self) -> None:
        if not self._connection.in_transaction:
            # Waiting would let a second writer slip in between two of the first one's transactions.
            self.execute("PRAGMA busy_timeout = 0")
            try:
                self.execute("BEGIN IMMEDIATE")
            finally:
                self.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        version = self.value("PRAGMA data_version")
        if self._seen_version not in (None, version):
            self._connection.rollback()
            raise WorkspaceError(
                f"Another program changed {self.path}. Open it again, or save your work under another name."
            )
        self._seen_version = version


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, uri=True, timeout=_PATIENCE_MS / 1000, isolation_level=None, check_same_thread=False
    )
    connection.text_factory = lambda data: data.decode("utf-8", "surrogatepass")
    connection.create_function("digits", 1, _DIGITS.__mod__)
    return connection


def _encoded(row: DbRow) -> list[Any]:
    return [cell.encode("utf-8", "surrogatepass") if isinstance(cell, str) else cell for cell in row]


def _checksum(cells: list[Any]) -> int:
    parts = [cell if isinstance(cell, bytes) else b"" if cell is None else _DIGITS % cell for cell in cells]
    return zlib.crc32(b"\0".join(parts))
