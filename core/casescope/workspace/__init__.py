"""The store: reports, answers, decisions and their history in one SQLite file, and the queries on it."""
