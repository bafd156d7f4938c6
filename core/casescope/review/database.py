"""A workspace's SQLite connection: one writer at a time, durable commits, and failures in plain words."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from casescope.errors import WorkspaceError
from casescope.review import schema
from casescope.review.rows import Row

# How long a commit waits for a reader, such as `casescope export`, and a reader for a commit.
_PATIENCE_MS = 5_000


class NotWritableError(WorkspaceError):
    """The workspace is write-protected or has another writer. It can still be opened read-only."""


class Database:
    """Any one thread at a time may use it.

    A writer keeps a transaction open between its commits. That holds SQLite's RESERVED lock, which admits
    readers, shuts out other writers, and is released by the operating system if the process dies.
    """

    def __init__(self, path: Path, *, read_only: bool = False, shown_as: Path | None = None) -> None:
        self.path = shown_as or path
        self.read_only = read_only
        self._seen_version: int | None = None
        with self.explained():
            self._refuse_unusable(path)
            # Even a reader asks for write access: it may have to roll back what a killed writer left.
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                uri=True,
                timeout=_PATIENCE_MS / 1000,
                isolation_level=None,
                check_same_thread=False,
            )
        self._connection.text_factory = lambda data: data.decode("utf-8", "surrogatepass")

    def create_tables(self) -> None:
        """Fill an empty file that nobody else knows of. Its caller makes it durable, or deletes it."""
        with self.explained():
            self._connection.executescript(f"PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF;{schema.TABLES}")

    def claim(self) -> None:
        """Check that this is a workspace that we can read and, unless `read_only`, become its writer."""
        with self.explained():
            if self.value("PRAGMA application_id") != schema.APPLICATION_ID:
                raise WorkspaceError(f"{self.path} is not a CaseScope workspace. Choose another file.")
            if (version := self.value("PRAGMA user_version")) > schema.VERSION:
                raise WorkspaceError(
                    f"{self.path} was written by a newer CaseScope (format {version}; this one reads up to "
                    f"{schema.VERSION}). Update CaseScope to open it. The file was not changed."
                )
            self.execute("PRAGMA trusted_schema = OFF")
            self.execute("PRAGMA secure_delete = ON")
            self.execute("PRAGMA synchronous = EXTRA")
            if self.read_only:
                self.execute("PRAGMA query_only = ON")
            else:
                self._reserve()

    def close(self) -> None:
        self._connection.close()

    def execute(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, parameters)

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(query, *parameters).fetchall()
        return rows[0][0] if rows else None

    def put(self, table: str, rows: Iterable[Row]) -> None:
        """Insert whole rows with their checksums, replacing those with the same key."""
        # Text is bound as bytes, because sqlite3 refuses the lone surrogates that file names can hold.
        types = [column[2] for column in self.execute(f"PRAGMA table_info({table})")]
        slots = ", ".join("CAST(? AS TEXT)" if kind == "TEXT" else "?" for kind in types)
        sealed = ((*cells, _checksum(cells)) for cells in map(_encoded, rows))
        self._connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({slots})", sealed)

    def get(self, table: str, clause: str = "", *parameters: object) -> Iterator[Row]:
        """Whole rows, as they were put. SQLite checks its own structure, but not the bytes of a value."""
        for row in self.execute(f"SELECT * FROM {table} {clause}", *parameters):
            if _checksum(_encoded(row[:-1])) != row[-1]:
                raise self.damaged()
            yield row[:-1]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every query in the block sees the same state of the file."""
        with self.explained():
            self.execute("SAVEPOINT reading")
            try:
                yield
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise self.damaged() from error
            finally:
                with suppress(sqlite3.Error):
                    self.execute("RELEASE reading")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """When the block ends, all of its changes are on the disk; if it raises, none is."""
        if self.read_only:
            raise NotWritableError(f"{self.path} is open read-only. Save it under another name to change it.")
        with self.explained():
            self._reserve()
            try:
                yield
                self.execute("COMMIT")
            finally:
                # A failure here must hide neither a commit nor its error. The next write tries again.
                with suppress(sqlite3.Error, WorkspaceError):
                    self._connection.rollback()
                    self._reserve()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise  # Our mistake, such as using a closed workspace. Nothing is wrong with the file.
        except sqlite3.Error as error:
            raise self._explain(error) from error
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes.
            raise self.damaged() from error
        except OSError as error:
            raise WorkspaceError(f"Cannot open {self.path}: {error.strerror}.") from error

    def damaged(self) -> WorkspaceError:
        return WorkspaceError(
            f"{self.path} is damaged, or is not a CaseScope workspace. It was left as it is. If it is still "
            "open in CaseScope, save it under another name; otherwise restore it from a backup."
        )

    def _refuse_unusable(self, path: Path) -> None:
        mode = path.stat().st_mode
        if not path.is_file():
            raise WorkspaceError(f"{self.path} is not a regular file. Choose a .casescope file.")
        if not os.access(path, os.R_OK):
            raise WorkspaceError(f"You may not read {self.path}. Ask its owner for a copy.")
        # The journal is written beside the file, so the folder must be writable too.
        writable = mode & 0o222 and os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
        if not self.read_only and not writable:
            raise self._write_protected()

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

    def _write_protected(self) -> WorkspaceError:
        return NotWritableError(
            f"{self.path} or its folder is read-only. Make it writable, or work on a copy in another folder."
        )

    def _explain(self, error: sqlite3.Error) -> WorkspaceError:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
        kept = "The last change was not saved; everything before it is safe."
        if code == sqlite3.SQLITE_READONLY_DBMOVED:
            return WorkspaceError(
                f"{self.path} was moved or deleted while it was open. Save your work under another name."
            )
        match code & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return NotWritableError(
                    f"{self.path} is in use by another CaseScope window or program. "
                    "Close it there, then try again."
                )
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return self._write_protected()
            case sqlite3.SQLITE_FULL:
                return WorkspaceError(
                    f"The disk that holds {self.path} is full. {kept} Free some space, or save elsewhere."
                )
            case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN:
                return WorkspaceError(
                    f"The disk failed to read or write {self.path}; it may be full or disconnected. {kept} "
                    "Check the disk, or save elsewhere."
                )
        return self.damaged()


def _encoded(row: Row) -> list[Any]:
    return [cell.encode("utf-8", "surrogatepass") if isinstance(cell, str) else cell for cell in row]


def _checksum(cells: list[Any]) -> int:
    parts = [cell if isinstance(cell, bytes) else b"" if cell is None else b"%.17g" % cell for cell in cells]
    return zlib.crc32(b"\0".join(parts))
