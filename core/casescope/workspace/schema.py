"""The tables of a workspace. docs/workspace.md describes them, and says how the version may change."""

from casescope.output import WORKSPACE_SIGNATURE

APPLICATION_ID = int.from_bytes(WORKSPACE_SIGNATURE)
VERSION = 4

_SEALED = "checksum INTEGER NOT NULL"
SEALED_TABLES = (
    *("settings", "batches", "cases", "reports", "contents", "models", "summaries", "refusals"),
    *("decisions", "history", "listing", "codes"),
    *("removed", "homes", "exported", "questions"),
)

# The migration runs them too, so each leaves alone what a file has.
STATEMENTS = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    f"CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL, {_SEALED})",
    f"CREATE TABLE IF NOT EXISTS models (digest TEXT PRIMARY KEY, info TEXT NOT NULL, path TEXT, {_SEALED})",
    f"""CREATE TABLE IF NOT EXISTS summaries (
        model TEXT NOT NULL, case_index INTEGER NOT NULL, answers TEXT NOT NULL, warning TEXT NOT NULL,
        head_habits BLOB, {_SEALED}, PRIMARY KEY (case_index, model)
    )""",
    f"""CREATE TABLE IF NOT EXISTS decisions (
        case_index INTEGER PRIMARY KEY, corrections TEXT NOT NULL, sign_off TEXT, flagged INTEGER NOT NULL,
        comment TEXT NOT NULL, {_SEALED}
    )""",
    f"""CREATE TABLE IF NOT EXISTS history (
        time TEXT NOT NULL, reviewer TEXT NOT NULL, case_id TEXT NOT NULL,
        action TEXT NOT NULL, subject TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL,
        suggestion TEXT NOT NULL, probability REAL, model TEXT NOT NULL, {_SEALED}
    )""",
    """CREATE TRIGGER IF NOT EXISTS history_is_never_changed BEFORE UPDATE ON history
        BEGIN SELECT RAISE(ABORT, 'The history is append-only.'); END""",
    """CREATE TRIGGER IF NOT EXISTS history_is_never_shortened BEFORE DELETE ON history
        BEGIN SELECT RAISE(ABORT, 'The history is append-only.'); END""",
    f"CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY, details TEXT NOT NULL, {_SEALED})",
    f"""CREATE TABLE IF NOT EXISTS cases (
        case_index INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT, split TEXT NOT NULL,
        patient TEXT NOT NULL, tumour TEXT NOT NULL, report_count INTEGER NOT NULL,
        fingerprint TEXT NOT NULL, seal TEXT NOT NULL, {_SEALED}
    )""",
    "CREATE INDEX IF NOT EXISTS cases_by_key ON cases (key)",
    "CREATE INDEX IF NOT EXISTS nameless_cases ON cases (fingerprint) WHERE key IS NULL OR key = '[]'",
    # Apart from the contents, so that a pass over the labels does not read the texts.
    f"""CREATE TABLE IF NOT EXISTS reports (
        number INTEGER PRIMARY KEY, case_index INTEGER NOT NULL, position INTEGER NOT NULL, batch INTEGER,
        id TEXT NOT NULL, date TEXT NOT NULL, title TEXT NOT NULL, labels TEXT NOT NULL, input_row INTEGER,
        ordering TEXT NOT NULL, cells TEXT NOT NULL, {_SEALED}
    )""",
    "CREATE INDEX IF NOT EXISTS reports_by_case ON reports (case_index, position)",
    "CREATE INDEX IF NOT EXISTS reports_by_batch ON reports (batch, case_index)",
    f"""CREATE TABLE IF NOT EXISTS contents (
        number INTEGER PRIMARY KEY, text TEXT NOT NULL, token_ids BLOB, vocabulary TEXT,
        text_is_decoded INTEGER, embedding BLOB, {_SEALED}
    )""",
    f"""CREATE TABLE IF NOT EXISTS refusals (
        model TEXT NOT NULL, case_index INTEGER NOT NULL, reason TEXT NOT NULL, {_SEALED},
        PRIMARY KEY (case_index, model)
    )""",
    "CREATE INDEX IF NOT EXISTS history_by_case ON history (case_id)",
    f"""CREATE TABLE IF NOT EXISTS removed (
        number INTEGER PRIMARY KEY, patient TEXT NOT NULL, case_id TEXT NOT NULL, batch INTEGER,
        details TEXT NOT NULL, text TEXT NOT NULL, token_ids BLOB, vocabulary TEXT, text_is_decoded INTEGER,
        embedding BLOB, {_SEALED}
    )""",
    "CREATE INDEX IF NOT EXISTS removed_by_patient ON removed (patient)",
    "CREATE INDEX IF NOT EXISTS removed_by_case ON removed (case_id)",
    f"""CREATE TABLE IF NOT EXISTS homes (
        patient TEXT NOT NULL, case_id TEXT NOT NULL, follows INTEGER NOT NULL, {_SEALED},
        PRIMARY KEY (patient, case_id)
    )""",
    f"CREATE TABLE IF NOT EXISTS exported (case_index INTEGER PRIMARY KEY, details TEXT NOT NULL, {_SEALED})",
    f"""CREATE TABLE IF NOT EXISTS questions (
        case_index INTEGER NOT NULL, other INTEGER NOT NULL, kind TEXT NOT NULL, report TEXT NOT NULL,
        reason TEXT NOT NULL, batch INTEGER NOT NULL, {_SEALED}, PRIMARY KEY (case_index, other, kind, report)
    )""",
    "CREATE INDEX IF NOT EXISTS questions_by_other ON questions (other)",
    # The rest only repeats the above, in the form in which the worklist asks for it.
    f"""CREATE TABLE IF NOT EXISTS listing (
        model TEXT NOT NULL, part INTEGER NOT NULL, block INTEGER NOT NULL, facts BLOB NOT NULL, {_SEALED},
        PRIMARY KEY (model, part, block)
    )""",
    f"""CREATE TABLE IF NOT EXISTS codes (
        number INTEGER PRIMARY KEY, task TEXT NOT NULL, label TEXT NOT NULL, {_SEALED}, UNIQUE (task, label)
    )""",
    """CREATE TABLE IF NOT EXISTS case_ids (
        sort_key TEXT NOT NULL, case_index INTEGER NOT NULL, folded TEXT NOT NULL,
        PRIMARY KEY (sort_key, case_index)
    ) WITHOUT ROWID""",
    "CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', columnsize = 0)",
    """CREATE TABLE IF NOT EXISTS identifiers (
        token TEXT NOT NULL, case_index INTEGER NOT NULL, PRIMARY KEY (token, case_index)
    ) WITHOUT ROWID""",
)
