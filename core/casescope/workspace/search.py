"""The indexes of the cases' ids, their patients' identifiers and their reports' words."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Case
from casescope.readers.patients import folded
from casescope.workspace.database import AMONG, Database
from casescope.workspace.rows import to_json

_NUMBER = re.compile(r"0*([0-9]+)")
# These scripts put no spaces between words, so each character is indexed as one.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_UNINDEXABLE = re.compile("[\0\ud800-\udfff]")


def index_cases(database: Database, cases: Sequence[tuple[int, Case]]) -> None:
    ids = ((_sort_key(case.id), index, case.id.casefold()) for index, case in cases)
    database.execute_many("INSERT INTO case_ids VALUES (CAST(? AS TEXT), ?, CAST(? AS TEXT))", ids)
    index_identifiers(database, cases)
    database.execute_many("INSERT INTO words (rowid, text) VALUES (?, CAST(? AS TEXT))", _texts(cases))


def index_identifiers(database: Database, cases: Sequence[tuple[int, Case]]) -> None:
    database.execute_many("INSERT INTO identifiers VALUES (CAST(? AS TEXT), ?)", _identifiers(cases))


def unindex_cases(database: Database, cases: Sequence[tuple[int, Case]]) -> None:
    """The index keeps no text, so it must be given the cases exactly as it was before."""
    ids = ((_sort_key(case.id), index) for index, case in cases)
    database.execute_many("DELETE FROM case_ids WHERE sort_key = CAST(? AS TEXT) AND case_index = ?", ids)
    statement = "DELETE FROM identifiers WHERE token = CAST(? AS TEXT) AND case_index = ?"
    database.execute_many(statement, _identifiers(cases))
    statement = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, CAST(? AS TEXT))"
    database.execute_many(statement, _texts(cases))


def forget_words(database: Database) -> None:
    """FTS5 only marks deleted words, which stay in the file until it merges its segments."""
    database.execute("INSERT INTO words (words) VALUES ('optimize')")


def identifiers_of(case: Case) -> set[str]:
    """Cases that share none of these are not the same patient's, as far as anyone can tell."""
    found = {f"#{report.origin.person.social_security}" for report in case.reports} - {"#"}
    if case.key != ():
        found |= {"-".join(map(folded, filter(None, case.key or (case.id,)))), folded(case.patient)}
    return found - {""}


def with_identifiers(database: Database, tokens: Iterable[str]) -> list[tuple[str, int]]:
    query = f"SELECT * FROM identifiers WHERE token {AMONG}"
    return database.execute(query, to_json(list(tokens))).fetchall()


def in_order_of_id(database: Database) -> Ints:
    return cases_in(database, "case_ids ORDER BY sort_key, case_index")


def with_id_holding(database: Database, term: str) -> Ints:
    return cases_in(database, "case_ids WHERE instr(folded, ?)", _spaced(term, ""))


def with_key(database: Database, key: tuple[str, ...] | None) -> list[int]:
    return sorted(cases_in(database, "cases WHERE key = ?", to_json(key)).tolist())


def with_words(database: Database, term: str) -> Ints:
    """The term's words in a row, the last of them perhaps only begun. None of it is FTS5's syntax."""
    phrase = _spaced(term).replace('"', '""')
    return indices(database, "SELECT rowid AS found FROM words WHERE words MATCH ?", f'"{phrase}"*')


def cases_in(database: Database, source: str, *parameters: object) -> Ints:
    return indices(database, f"SELECT case_index AS found FROM {source}", *parameters)


def indices(database: Database, query: str, *parameters: object) -> Ints:
    """The column `found`. As one string it crosses into Python ten times as fast as row by row."""
    with database.reading():
        joined = database.value(f"SELECT group_concat(found) FROM ({query} LIMIT -1)", *parameters)
    return np.fromstring(joined or "", dtype=np.int64, sep=",")


def _sort_key(case_id: str) -> str:
    """Each number after its length, so that "case 2" comes before "case 10"."""
    return _NUMBER.sub(lambda number: f"{len(number[1]):02}{number[1]}", case_id.casefold())


def _identifiers(cases: Sequence[tuple[int, Case]]) -> list[tuple[str, int]]:
    return [(token, index) for index, case in cases for token in identifiers_of(case)]


def _texts(cases: Sequence[tuple[int, Case]]) -> list[tuple[int, str]]:
    return [(index, _spaced("\n".join(report.text for report in case.reports))) for index, case in cases]


def _spaced(text: str, gap: str = " ") -> str:
    if text.isascii():
        return text.replace("\0", " ")
    return _UNSPACED.sub(rf"{gap}\g<0>{gap}", _UNINDEXABLE.sub(" ", text))
