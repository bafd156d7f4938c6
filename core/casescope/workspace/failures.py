"""What can go wrong with a workspace's file, in plain words."""

import os
import sqlite3
from pathlib import Path

from casescope.errors import WorkspaceError


class NotWritableError(WorkspaceError):
    """The workspace is write-protected or has another writer. It can still be opened read-only."""


def refuse_unusable(path: Path, *, to_write: bool) -> None:
    mode = path.stat().st_mode
    if not path.is_file():
        raise WorkspaceError(f"{path} is not a regular file. Choose a .casescope file.")
    if not os.access(path, os.R_OK):
        raise WorkspaceError(f"You may not read {path}. Ask its owner for a copy.")
    # The journal is written beside the file, so the folder must be writable too.
    writable = mode & 0o222 and os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
    if to_write and not writable:
        raise _write_protected(path)


def damaged(path: Path) -> WorkspaceError:
    return WorkspaceError(
        f"{path} is damaged, or is not a CaseScope workspace. It was left as it is. Restore it from a backup."
    )


def moved(path: Path) -> WorkspaceError:
    return WorkspaceError(
        f"{path} was moved or deleted while it was open. Save your work under another name."
    )


def explain(error: sqlite3.Error, path: Path) -> WorkspaceError:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    kept = "The last change was not saved; everything before it is safe."
    if code == sqlite3.SQLITE_READONLY_DBMOVED:
        return moved(path)
    match code & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return NotWritableError(
                f"{path} is in use by another CaseScope window or program. Close it there, then try again."
            )
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return _write_protected(path)
        case sqlite3.SQLITE_FULL:
            return WorkspaceError(
                f"The disk that holds {path} is full. {kept} Free some space, or save elsewhere."
            )
        case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN:
            return WorkspaceError(
                f"The disk failed to read or write {path}; it may be full or disconnected. {kept} "
                "Check the disk, or save elsewhere."
            )
    return damaged(path)


def _write_protected(path: Path) -> WorkspaceError:
    return NotWritableError(
        f"{path} or its folder is read-only. Make it writable, or work on a copy in another folder."
    )
