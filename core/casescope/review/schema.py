"""The tables of a workspace. docs/review.md describes them, and says how the version may change."""

APPLICATION_ID = int.from_bytes(b"CScp")
VERSION = 1

TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL);

CREATE TABLE cases (
    case_index INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, split TEXT NOT NULL, patient TEXT NOT NULL,
    tumour TEXT NOT NULL, checksum INTEGER NOT NULL
);

CREATE TABLE reports (
    case_index INTEGER NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, text TEXT NOT NULL,
    date TEXT NOT NULL, title TEXT NOT NULL, labels TEXT NOT NULL, input_row INTEGER,
    token_ids BLOB, vocabulary TEXT, text_is_decoded INTEGER, embedding BLOB, checksum INTEGER NOT NULL,
    PRIMARY KEY (case_index, position)
);

CREATE TABLE models (digest TEXT PRIMARY KEY, info TEXT NOT NULL, path TEXT, checksum INTEGER NOT NULL);

CREATE TABLE summaries (
    model TEXT NOT NULL, case_index INTEGER NOT NULL, answers TEXT NOT NULL, warning TEXT NOT NULL,
    head_habits BLOB, checksum INTEGER NOT NULL,
    PRIMARY KEY (case_index, model)
);

CREATE TABLE decisions (
    case_index INTEGER PRIMARY KEY, corrections TEXT NOT NULL, sign_off TEXT, flagged INTEGER NOT NULL,
    comment TEXT NOT NULL, checksum INTEGER NOT NULL
);

CREATE TABLE history (
    time TEXT NOT NULL, reviewer TEXT NOT NULL, case_id TEXT NOT NULL,
    action TEXT NOT NULL, subject TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL,
    suggestion TEXT NOT NULL, probability REAL, model TEXT NOT NULL, checksum INTEGER NOT NULL
);
CREATE TRIGGER history_is_never_changed BEFORE UPDATE ON history
    BEGIN SELECT RAISE(ABORT, 'The history is append-only.'); END;
CREATE TRIGGER history_is_never_shortened BEFORE DELETE ON history
    BEGIN SELECT RAISE(ABORT, 'The history is append-only.'); END;
"""
