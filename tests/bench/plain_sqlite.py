"""What SQLite alone takes to write and read a gallery, as durably as faced does."""

import sqlite3
import uuid
from contextlib import closing

from bench.measure import seconds
from bench.serving import name_of

BATCH = 1000
# Those that have a row for each face, and those of them that a restart reads.
WRITTEN = "people", "faces", "samples", "features"
READ = "people", "faces", "features"


def connect(path):
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;"
        "PRAGMA wal_autocheckpoint = 8192"
    )
    return closing(database)


def commit(database, statements):
    database.execute("BEGIN")
    for statement, rows in statements:
        database.executemany(statement, rows)
    database.execute("COMMIT")


def write_one_table(path, gallery):
    """The least that a face server could keep: an id and a name to find a face by, and features."""
    with connect(path) as database:
        database.executescript(
            "CREATE TABLE faces (uuid BLOB UNIQUE, name TEXT, floats BLOB);"
            "CREATE INDEX faces_by_name ON faces (name)"
        )
        taken = 0
        for first in range(0, len(gallery), BATCH):
            faces = enumerate(gallery[first : first + BATCH], first)
            rows = [(uuid.uuid4().bytes, name_of(i), face.tobytes()) for i, face in faces]
            taken += seconds(commit, database, [("INSERT INTO faces VALUES (?, ?, ?)", rows)])
        return taken


def write_same_rows(path, source, faces):
    """Copies the rows of faced's own database into the same tables and indexes. The time includes
    reading them there, in place of binding them one by one from Python."""
    with connect(path) as database:
        database.execute("ATTACH ? AS source", [str(source)])
        schema = "SELECT sql FROM source.sqlite_schema WHERE sql NOT NULL"
        for (statement,) in database.execute(schema).fetchall():
            database.execute(statement)
        copies = [
            f"INSERT INTO {table} SELECT * FROM source.{table} "
            f"WHERE rowid > (SELECT coalesce(max(rowid), 0) FROM main.{table}) LIMIT {BATCH}"
            for table in WRITTEN
        ]
        batch = [(statement, [()]) for statement in copies]
        taken = sum(seconds(commit, database, batch) for _ in range(faces // BATCH))
        assert database.execute("SELECT count(*) FROM main.features").fetchone() == (faces,)
        return taken


def read(path, tables):
    """max() makes SQLite fetch every value, without handing any to Python."""
    with connect(path) as database:
        for table in tables:
            columns = database.execute("SELECT name FROM pragma_table_info(?)", [table])
            maxima = ", ".join(f"max({name})" for (name,) in columns)
            database.execute(f"SELECT {maxima} FROM {table}").fetchall()
