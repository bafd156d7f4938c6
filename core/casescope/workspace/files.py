"""A workspace's file: creating, opening, copying and discarding it."""

import secrets
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date
from itertools import count
from pathlib import Path
from typing import Self

from casescope.errors import WorkspaceError
from casescope.output import WORKSPACE_SUFFIX, private_folder
from casescope.progress import Progress, no_progress
from casescope.readers.imported import Import
from casescope.readers.options import ReadOptions
from casescope.workspace import schema
from casescope.workspace.batches import add_batch
from casescope.workspace.database import Database
from casescope.workspace.migration import CHECKED_ON_OPENING_BYTES, upgrade
from casescope.workspace.store import Workspace


class WorkspaceFile(Workspace):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._adopt(database)

    @classmethod
    def open(cls, path: Path, progress: Progress = no_progress, *, read_only: bool = False) -> Self:
        """No model is needed. After a NotWritableError, `read_only` will still work, and changes nothing."""
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(Database(path, read_only=read_only)))
            if (version := database.claim()) < schema.VERSION:
                with database.changing_a_copy() if read_only else ExitStack():
                    upgrade(database, version, progress)
            elif path.stat().st_size < CHECKED_ON_OPENING_BYTES:
                database.check_whole()
            workspace = cls(database)
            on_failure.pop_all()
        return workspace

    @classmethod
    def create(
        cls,
        path: Path,
        imported: Import,
        source: Path | None = None,
        options: ReadOptions | None = None,
        progress: Progress = no_progress,
        *,
        scratch: bool = False,
    ) -> Self:
        """A `scratch` one is deleted on closing, unless something was decided or added."""
        with _claimed(path) as database, database.writing_at_length("created"):
            if scratch:
                database.delete_at_exit(True)
            with database.writing():
                for statement in schema.STATEMENTS:
                    database.execute(statement)
                database.put_settings(
                    name=imported.name, place={}, scratch=scratch, identity=secrets.token_hex(8)
                )
            add_batch(Workspace(database), imported, source, options, progress)
        return cls(database)

    def save_as(self, path: Path, progress: Progress = no_progress) -> None:
        """Copy everything to `path` and go on there. This works even if the open file has been deleted."""
        own = self.database.path
        if own.exists() and path.exists() and path.samefile(own):
            with self.database.writing():
                self.keep_file()
        else:
            with _claimed(path) as copy:
                self.database.copy_to(copy, progress)
                with copy.writing():
                    copy.put_settings(scratch=False, place=self.place)
            release, self.database = self._release, copy
            release()
            self._adopt(copy)
        self.is_scratch = False

    def close(self) -> None:
        self._release()

    def _adopt(self, database: Database) -> None:
        database.remember_identity()
        # Also when it is dropped or the program ends: a cohort that was only looked at must not stay on disk.
        self._release = weakref.finalize(self, _release, database)


def new_scratch_path(folder: Path) -> Path:
    """An empty file that nobody else has taken, named by the day."""
    try:
        private_folder(folder)
        for number in count(1):
            path = folder / f"review-{date.today()}-{number}{WORKSPACE_SUFFIX}"
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
                break
    except OSError as error:
        raise WorkspaceError(
            f"Cannot create {error.filename}: {error.strerror}. CaseScope keeps the open cases there."
        ) from error
    return path


def discard_leftovers(folder: Path) -> None:
    """Delete the scratch workspaces of a program that was killed. One that is in use is locked, and stays."""
    for path in folder.glob(f"*{WORKSPACE_SUFFIX}"):
        with suppress(WorkspaceError, OSError), closing(Database(path)) as database:
            database.claim(may_be_empty=True)
            _release(database)


def _release(database: Database) -> None:
    is_scratch = False
    with suppress(WorkspaceError), database.reading():
        is_empty = not database.value("SELECT count(*) FROM sqlite_master")
        if not database.read_only and database.is_at_its_path():
            is_scratch = is_empty or (database.setting("scratch") and not database.get("history", "LIMIT 1"))
    database.close()
    if is_scratch:
        with suppress(OSError):
            database.path.unlink()
        database.delete_at_exit(False)  # Another window may take the name.


@contextmanager
def _claimed(path: Path) -> Iterator[Database]:
    """An empty file at `path`, locked. It is made in place, so of two programs only one gets it."""
    try:
        if not path.exists():
            path.touch(mode=0o600)
        elif path.is_file() and not path.stat().st_size:
            path.chmod(0o600)
    except OSError as error:
        raise WorkspaceError(f"Cannot write {path}: {error.strerror}. Choose another location.") from error
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(Database(path)))
        # A file that cannot be read as a workspace is not replaced either: it may be a damaged one.
        if database.claim(may_be_empty=True):
            raise WorkspaceError(
                f"{path} is a workspace, which CaseScope never overwrites. Choose another name, or add "
                "reports to it with `casescope add`."
            )
        on_failure.callback(_release, database)
        yield database
        on_failure.pop_all()
