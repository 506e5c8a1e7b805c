"""Changes to what a stopped daemon has stored."""

import contextlib
import sqlite3

from harness.daemon import ON_POSTGRES
from harness.postgres import shared_postgres


def run_sql(daemon, script):
    if ON_POSTGRES:
        shared_postgres().sql(shared_postgres().database(daemon.data), script)
    else:
        with contextlib.closing(sqlite3.connect(daemon.data / "faced.db")) as database:
            database.executescript(script)
